// Who runs next. Seed 0 goes forward, seed 1 backward, and any other seed at random.
#pragma once

#include "state.h"

namespace emulator {

constexpr int NO_THREAD = -1;

static Bits random_state;

// Knuth's 64-bit linear congruential generator, whose high bits are the good ones.
static unsigned random_below(unsigned limit) {
  random_state = random_state * 6364136223846793005ull + 1442695040888963407ull;
  return (random_state >> 32) * limit >> 32;
}

static bool is_order_random() { return launch->seed > 1; }

// Chooses among the set bits of a non-empty mask.
static int choose_bit(unsigned candidates) {
  if (launch->seed == 0) return lowest_lane(candidates);
  if (launch->seed == 1) return 31 - __builtin_clz(candidates);
  const unsigned from_random_bit = candidates & (EVERY_LANE << random_below(32));
  return lowest_lane(from_random_bit != 0 ? from_random_bit : candidates);
}

static int take_lane(int warp, int lane) {
  block.warps[warp].ready &= ~lane_bit(lane);
  return warp * WARP_LANES + lane;
}

static int take_any_ready_thread() {
  unsigned ready_warps = 0;
  for (int warp = 0; warp < block.warp_count; ++warp) {
    ready_warps |= unsigned(block.warps[warp].ready != 0) << warp;
  }
  if (ready_warps == 0) return NO_THREAD;
  const int warp = choose_bit(ready_warps);
  return take_lane(warp, choose_bit(block.warps[warp].ready));
}

// Fast mode stays within a warp for as long as it can, which keeps its stacks in the cache.
__attribute__((always_inline)) static inline int take_ready_thread() {
  const int warp = warp_of(current_thread());
  const unsigned ready = block.warps[warp].ready;
  if (ready != 0 && !launch->is_checked) return take_lane(warp, lowest_lane(ready));
  return take_any_ready_thread();
}

}  // namespace emulator
