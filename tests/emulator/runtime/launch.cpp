// The runtime's entry point. The headers beside this file form one translation unit with it.
#include <cstring>
#include <utility>
#include <vector>

#include "hooks.h"
#include "memory.h"
#include "scheduler.h"

namespace emulator {

// As in arrays.py. It reads as a huge negative float, or as a wild negative index.
constexpr int POISON_BYTE = 0xFB;

static std::vector<unsigned> block_order() {
  std::vector<unsigned> order(launch->blocks);
  for (unsigned place = 0; place < order.size(); ++place) {
    order[place] = launch->seed == 1 ? order.size() - 1 - place : place;
    if (is_order_random()) std::swap(order[place], order[random_below(place + 1)]);
  }
  return order;
}

static void reset_block() {
  blockDim = {unsigned(launch->threads), 1, 1};
  gridDim = {unsigned(launch->blocks), 1, 1};
  block.warp_count = (launch->threads + WARP_LANES - 1) / WARP_LANES;
  block.now = 0;
  if (launch->is_checked) memset(block.warps, 0, block.warp_count * sizeof(Warp));
  if (launch->measures_traffic) {
    for (auto& loads : pending_loads) {
      loads.clear();  // A failed launch leaves some.
    }
  }
}

static void bind_arguments() {
  for (int number = 0; number < launch->argument_count; ++number) {
    Argument& argument = launch->arguments[number];
    argument_addresses[number] = argument.is_array ? &argument.address : (void*)argument.address;
    const bool can_race = launch->is_checked && argument.is_writable;
    argument_cells[number] = std::vector<Cell>(can_race ? argument.size / argument.item_size : 0);
  }
}

static void reset_shared_memory() {
  if (library.shared.size == 0) return;
  memset(library.shared.start, POISON_BYTE, library.shared.size);
  if (launch->is_checked) shared_cells.assign(library.shared.size, Cell{});
}

// Runs a grid, and leaves the first fault, if any, in `request`.
extern "C" void launch_grid(Launch* request) {
  launch = request;
  library = find_library(reinterpret_cast<void*>(launch->entry), launch->shared_size);
  random_state = launch->seed;
  fault_code = nullptr;
  reset_block();
  bind_arguments();
  for (unsigned number : block_order()) {
    reset_shared_memory();
    run_block(number);
    if (launch->fault[0] != 0) break;
  }
  // A return address lies just past the call that is to blame.
  if (fault_code) launch->fault_offset = static_cast<char*>(fault_code) - library.image.start - 1;
}

}  // namespace emulator
