// Finds the memory of a kernel's library. Its thread-local segment serves as shared memory.
#pragma once

#include <link.h>

#include <cstddef>

namespace emulator {

struct Span {
  char* start;
  size_t size;

  bool holds(const char* address, size_t bytes = 1) const {
    return size_t(address - start) < size && size_t(address - start) + bytes <= size;
  }
};

struct Library {
  Span image;  // Code and constants.
  Span shared;
};

struct ThreadLocalIndex {
  size_t module;
  size_t offset;
};

// The loader's own look-up, which allocates the segment on a thread's first use.
extern "C" void* __tls_get_addr(ThreadLocalIndex* index);

static Library find_library(void* code, size_t shared_size) {
  struct Search {
    char* code;
    Span image;
    size_t module;
  } search = {static_cast<char*>(code)};

  const auto visit = [](dl_phdr_info* loaded, size_t, void* data) -> int {
    Search& search = *static_cast<Search*>(data);
    search.image = {reinterpret_cast<char*>(loaded->dlpi_addr), 0};
    search.module = loaded->dlpi_tls_modid;
    for (int number = 0; number < loaded->dlpi_phnum; ++number) {
      const auto& segment = loaded->dlpi_phdr[number];
      if (segment.p_type == PT_LOAD) search.image.size = segment.p_vaddr + segment.p_memsz;
    }
    return search.image.holds(search.code);
  };
  dl_iterate_phdr(visit, &search);

  if (shared_size == 0) return {search.image, {}};
  ThreadLocalIndex index = {search.module, 0};
  return {search.image, {static_cast<char*>(__tls_get_addr(&index)), shared_size}};
}

}  // namespace emulator
