// Completes a warp operation once every live lane of its mask has arrived.
#pragma once

#include <algorithm>
#include <functional>

#include "state.h"
#include "tensor.h"
#include "traffic.h"

namespace emulator {

static bool lanes_agree(const Warp& warp, unsigned lanes, int leader) {
  unsigned differences = 0;
  const auto compare = [&](int lane) {
    differences |= warp.masks[lane] ^ warp.masks[leader];
    differences |= unsigned(warp.operations[lane]) ^ unsigned(warp.operations[leader]);
  };
  if (lanes == EVERY_LANE) {  // The usual case, as a loop that the compiler vectorises.
    for (int lane = 0; lane < WARP_LANES; ++lane) {
      compare(lane);
    }
  } else {
    for_each_lane(lanes, compare);
  }
  return differences == 0;
}

static unsigned lanes_offering(const Warp& warp, unsigned lanes, Bits value) {
  unsigned found = 0;
  for_each_lane(lanes, [&](int lane) { found |= unsigned(warp.offered[lane] == value) << lane; });
  return found;
}

static void deliver_shuffle(const Warp& warp, unsigned lanes, Fiber* fibers) {
  for_each_lane(lanes, [&](int lane) {
    const int source = warp.source_lanes[lane];
    if (!(lanes & lane_bit(source))) {
      fail(nullptr, "lane %d shuffles from lane %d, which has exited or is not in the mask", lane,
           source);
    }
    fibers[lane].received = warp.offered[source];
  });
}

static void deliver_ballot(const Warp& warp, unsigned lanes, Fiber* fibers) {
  const unsigned ballot = lanes_offering(warp, lanes, true);
  for_each_lane(lanes, [&](int lane) { fibers[lane].received = ballot; });
}

static void deliver_match(const Warp& warp, unsigned lanes, Fiber* fibers) {
  for_each_lane(lanes, [&](int lane) {
    fibers[lane].received = lanes_offering(warp, lanes, warp.offered[lane]);
  });
}

// Lanes offer their 32-bit values widened, so one signed comparison serves int and unsigned.
template <class Combine>
static void deliver_reduction(const Warp& warp, unsigned lanes, Fiber* fibers, Combine combine) {
  long long result = warp.offered[lowest_lane(lanes)];
  const unsigned other_lanes = lanes & (lanes - 1);
  for_each_lane(other_lanes, [&](int lane) { result = combine(result, warp.offered[lane]); });
  for_each_lane(lanes, [&](int lane) { fibers[lane].received = result; });
}

static long long lesser(long long first, long long second) { return std::min(first, second); }

static long long greater(long long first, long long second) { return std::max(first, second); }

// Of the warp operations, CUDA promises to order memory at __syncwarp alone.
static void order_memory(Warp& warp, unsigned lanes) {
  const Tick now = ++block.now;
  if (lanes == EVERY_LANE) {
    warp.synced_at = now;
    return;
  }
  for_each_lane(lanes, [&](int lane) {
    for_each_lane(lanes, [&](int other) { warp.pair_synced_at[lane][other] = now; });
  });
}

static bool has_everyone_arrived(const Warp& warp, unsigned mask) {
  return (mask & warp.live & ~warp.waiting) == 0;
}

// Lanes that disagree stay waiting: they may yet meet others, or else the block deadlocks.
__attribute__((noinline)) static void try_to_complete(int warp_number, int leader) {
  Warp& warp = block.warps[warp_number];
  const unsigned lanes = warp.masks[leader] & warp.live;
  if (!has_everyone_arrived(warp, lanes) || !lanes_agree(warp, lanes, leader)) return;

  Fiber* fibers = block.fibers + warp_number * WARP_LANES;
  switch (warp.operations[leader]) {
    case WarpOperation::shuffle:
      deliver_shuffle(warp, lanes, fibers);
      break;
    case WarpOperation::ballot:
      deliver_ballot(warp, lanes, fibers);
      break;
    case WarpOperation::match:
      deliver_match(warp, lanes, fibers);
      break;
    case WarpOperation::minimum:
      deliver_reduction(warp, lanes, fibers, lesser);
      break;
    case WarpOperation::maximum:
      deliver_reduction(warp, lanes, fibers, greater);
      break;
    case WarpOperation::sum:
      deliver_reduction(warp, lanes, fibers, std::plus<long long>());
      break;
    case WarpOperation::sync:
      if (launch->is_checked) order_memory(warp, lanes);
      break;
    case WarpOperation::m16n8k8:
      deliver_product(warp, lanes, 8);
      break;
    case WarpOperation::m16n8k16:
      deliver_product(warp, lanes, 16);
      break;
  }
  if (launch->measures_traffic) settle_loads(warp_number, lanes);
  warp.waiting &= ~lanes;
  warp.ready |= lanes;
}

}  // namespace emulator
