// What a compiled kernel may ask of the runtime. It has no system headers, like NVRTC.
#pragma once

#include "fiber.h"

struct uint3 {
  unsigned x, y, z;
};

namespace emulator {

// Repeated in kernel.py.
constexpr int MOST_ARGUMENTS = 64;

using Bits = unsigned long long;

enum class WarpOperation : unsigned {
  shuffle,
  ballot,
  match,
  minimum,
  maximum,
  sum,
  sync,
  m16n8k8,
  m16n8k16
};

// One lane's share of a matrix instruction. A register holds two halves, the first in its low bits.
struct Fragments {
  unsigned a[4];
  unsigned b[2];
  float sums[4];
};

struct Fiber {
  Context context;
  Bits received;  // The outcome of the barrier or warp operation that it waited at.
};

// The calling thread has to wait, and another is to run. The caller makes the switch itself, so
// that it can be inlined into the kernel.
struct Handover {
  Fiber* from;
  Fiber* to;
};

Handover arrive_at_barrier(int line, bool vote);
Handover arrive_in_warp(WarpOperation operation, unsigned mask, Bits offered, int source_lane);
unsigned short round_to_half(double value);
float widen_half(unsigned short bits);
void check_atomic(const void* address, int size, void* code);
void check_launch_bounds(int most_threads, int least_blocks = 0);

__attribute__((always_inline)) inline Bits wait(Handover handover) {
  switch_context(&handover.from->context, &handover.to->context);
  return handover.from->received;
}

}  // namespace emulator
