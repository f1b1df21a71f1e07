// The launch in progress. There is one at a time, and its blocks run one after another.
#pragma once

#include <cstdarg>
#include <cstddef>
#include <cstdio>

#include "interface.h"

// Kernels see these as constants.
extern "C" {
uint3 threadIdx, blockIdx, blockDim, gridDim;
}

namespace emulator {

constexpr int WARP_LANES = 32;
constexpr int MOST_THREADS = 1024;
constexpr int MOST_WARPS = MOST_THREADS / WARP_LANES;
constexpr unsigned EVERY_LANE = 0xffffffffu;

// Argument and Launch are repeated as ctypes structures in kernel.py.
struct Argument {
  char* address;  // Of an array's first item, or of a scalar's value.
  size_t size;
  size_t item_size;
  bool is_array;
  bool is_writable;
  size_t bytes_read;
  size_t sectors_touched;
  size_t fewest_sectors;
};

struct Launch {
  void (*entry)(void** addresses);
  Argument* arguments;
  const bool* is_shared_byte;  // False in the gaps between shared variables.
  size_t shared_size;
  int argument_count;
  int blocks;
  int threads;
  unsigned seed;
  bool is_checked;
  bool measures_traffic;
  size_t fault_offset;  // Of the faulty instruction within the kernel's library; 0 if unknown.
  char fault[400];
};

// A logical clock that ticks at each synchronisation. 0 is before the launch.
using Tick = unsigned;

// The masks have one bit a lane. A live lane is running, ready, waiting or at the barrier.
struct Warp {
  unsigned live;
  unsigned ready;
  unsigned waiting;

  // What each waiting lane asked for.
  unsigned masks[WARP_LANES];
  WarpOperation operations[WARP_LANES];
  int source_lanes[WARP_LANES];
  Bits offered[WARP_LANES];

  // The last __syncwarp of the whole warp, and the last partial one that two lanes shared.
  Tick synced_at;
  Tick pair_synced_at[WARP_LANES][WARP_LANES];
};

struct Block {
  Fiber fibers[MOST_THREADS];
  Warp warps[MOST_WARPS];
  int warp_count;
  Tick now;
  Tick started_at;
  Tick barrier_at;
};

static Launch* launch;
static Block block;
static Fiber launcher;  // Python's own stack, resumed when a block ends or fails.
static void* fault_code;

static int current_thread() { return threadIdx.x; }

static int warp_of(unsigned thread) { return thread / WARP_LANES; }

static int lane_of(unsigned thread) { return thread % WARP_LANES; }

static unsigned lane_bit(int lane) { return 1u << lane; }

static int lowest_lane(unsigned lanes) { return __builtin_ctz(lanes); }

template <class Visit>
static void for_each_lane(unsigned lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) {
    visit(lowest_lane(lanes));
  }
}

// Abandons the launch from within one of its threads. `code` is the instruction to blame, if any.
[[noreturn]] __attribute__((format(printf, 2, 3))) static void fail(void* code, const char* format,
                                                                    ...) {
  const int used = sprintf(launch->fault, "block %u, thread %u: ", blockIdx.x, threadIdx.x);
  va_list values;
  va_start(values, format);
  vsnprintf(launch->fault + used, sizeof launch->fault - used, format, values);
  va_end(values);
  fault_code = code;
  wait({&block.fibers[current_thread()], &launcher});
  __builtin_unreachable();
}

}  // namespace emulator
