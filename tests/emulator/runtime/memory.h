// Checked mode's verdict on each load and store.
#pragma once

#include <vector>

#include "library.h"
#include "races.h"
#include "scheduler.h"
#include "traffic.h"

namespace emulator {

struct Access {
  const char* address;
  size_t size;
  bool reads;
  bool writes;
  bool is_atomic;  // Volatile counts as atomic: it is how a kernel marks an intended race.
  void* code;

  const char* verb() const { return writes ? "write" : "read"; }
};

static Library library;
static std::vector<Cell> shared_cells;                    // One a byte.
static std::vector<Cell> argument_cells[MOST_ARGUMENTS];  // One an item of a writable array.

static void check_cell(Cell& cell, const Access& access, const char* space) {
  const Use now = {block.now, static_cast<unsigned short>(current_thread()), access.is_atomic};
  if (const Use* rival = find_race(cell, now, access.writes)) {
    fail(access.code, "race in %s memory: %s against a %s by thread %d of %s block", space,
         access.verb(), rival == &cell.write ? "write" : "read", rival->thread,
         is_from_earlier_block(*rival) ? "another" : "this");
  }
  if (access.writes) {
    cell.write = now;
  } else {
    record_read(cell, now);
  }
}

static void check_shared(const Access& access) {
  const size_t offset = access.address - library.shared.start;
  for (size_t byte = offset; byte < offset + access.size; ++byte) {
    if (!launch->is_shared_byte[byte]) {
      fail(access.code, "out-of-bounds %s between shared variables", access.verb());
    }
    if (access.reads && shared_cells[byte].write.tick == 0) {
      fail(access.code, "uninitialised shared read, or a missing barrier");
    }
    check_cell(shared_cells[byte], access, "shared");
  }
}

static void check_global(const Access& access, int number) {
  Argument& argument = launch->arguments[number];
  const size_t offset = access.address - argument.address;
  if (launch->measures_traffic && !access.writes) {
    record_load({access.code, &argument, offset, access.size});
  }
  if (!argument.is_writable) {
    if (access.writes) fail(access.code, "write to argument %d, which is const", number);
    return;
  }
  const size_t last_item = (offset + access.size - 1) / argument.item_size;
  for (size_t item = offset / argument.item_size; item <= last_item; ++item) {
    check_cell(argument_cells[number][item], access, "global");
  }
}

// Local variables, constants, and what the shim reads of the runtime.
static bool is_private(const char* address) {
  return Span{stacks[0], sizeof stacks}.holds(address) || library.image.holds(address) ||
         Span{reinterpret_cast<char*>(&block), sizeof block}.holds(address);
}

static void check_access(const Access& access) {
  if (is_private(access.address)) return;
  if (access.is_atomic && is_order_random()) give_way();
  if (library.shared.holds(access.address, access.size)) return check_shared(access);
  for (int number = 0; number < launch->argument_count; ++number) {
    const Argument& argument = launch->arguments[number];
    const Span span = {argument.address, argument.size};
    if (argument.is_array && span.holds(access.address, access.size)) {
      return check_global(access, number);
    }
  }
  fail(access.code, "out-of-bounds %s of %zu bytes", access.verb(), access.size);
}

}  // namespace emulator
