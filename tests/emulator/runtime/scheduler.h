// Runs the threads of one block. A thread runs until it must wait, then hands over to another.
#pragma once

#include "order.h"
#include "state.h"
#include "warps.h"

namespace emulator {

// Far more than a kernel's frame. Threads' stacks differ in their low address bits, or their
// tops would compete for the same few cache lines.
constexpr size_t STACK_BYTES = 64 << 10;
constexpr size_t STACK_STAGGER_BYTES = 320;

alignas(64) static char stacks[MOST_THREADS][STACK_BYTES + STACK_STAGGER_BYTES];
static void* argument_addresses[MOST_ARGUMENTS];

struct Barrier {
  int arrivals;
  int votes;
  int line;
};

static Barrier barrier;

static unsigned launched_lanes(int warp) {
  const int count = launch->threads - warp * WARP_LANES;
  return count >= WARP_LANES ? EVERY_LANE : lane_bit(count) - 1;
}

// A warp that has exited whole no longer counts at a barrier, as on a GPU.
static void require_whole_warps_at_barrier() {
  for (int number = 0; number < block.warp_count; ++number) {
    const Warp& warp = block.warps[number];
    if (warp.waiting != 0) {
      fail(nullptr, "divergent warp: lanes %08x of warp %d wait for mask %08x, which never meets",
           warp.waiting, number, warp.masks[lowest_lane(warp.waiting)]);
    }
    if (warp.live != 0 && warp.live != launched_lanes(number)) {
      fail(nullptr, "divergent barrier: part of warp %d exited before __syncthreads on line %d",
           number, barrier.line);
    }
  }
}

// No thread is ready, so all wait at the barrier, or all have exited, or the block is deadlocked.
__attribute__((noinline)) static int release_barrier() {
  require_whole_warps_at_barrier();
  if (launch->measures_traffic) settle_block_loads();
  for (int thread = 0; thread < launch->threads; ++thread) {
    block.fibers[thread].received = barrier.votes;
  }
  for (int warp = 0; warp < block.warp_count; ++warp) {
    block.warps[warp].ready = block.warps[warp].live;
  }
  barrier = {};
  block.barrier_at = ++block.now;
  return take_any_ready_thread();
}

__attribute__((always_inline)) static inline Handover hand_over() {
  Fiber* from = &block.fibers[current_thread()];
  int next = take_ready_thread();
  if (next == NO_THREAD) next = release_barrier();
  if (next == NO_THREAD) return {from, &launcher};
  threadIdx.x = next;
  return {from, &block.fibers[next]};
}

Handover arrive_at_barrier(int line, bool vote) {
  if (barrier.arrivals > 0 && barrier.line != line) {
    fail(nullptr, "divergent barrier: __syncthreads on lines %d and %d", barrier.line, line);
  }
  barrier.arrivals += 1;
  barrier.votes += vote;
  barrier.line = line;
  return hand_over();
}

Handover arrive_in_warp(WarpOperation operation, unsigned mask, Bits offered, int source_lane) {
  const int lane = lane_of(current_thread());
  Warp& warp = block.warps[warp_of(current_thread())];
  if (!(mask & lane_bit(lane))) {
    fail(__builtin_return_address(0), "lane %d is missing from its own mask %08x", lane, mask);
  }
  warp.masks[lane] = mask;
  warp.operations[lane] = operation;
  warp.offered[lane] = offered;
  warp.source_lanes[lane] = source_lane;
  warp.waiting |= lane_bit(lane);
  if (has_everyone_arrived(warp, mask)) try_to_complete(warp_of(current_thread()), lane);
  return hand_over();
}

// Lets any other thread run first, which is how lock-free code gets interleaved.
static void give_way() {
  block.warps[warp_of(current_thread())].ready |= lane_bit(lane_of(current_thread()));
  wait(hand_over());
}

static void run_thread() {
  launch->entry(argument_addresses);
  const int number = warp_of(current_thread());
  Warp& warp = block.warps[number];
  warp.live &= ~lane_bit(lane_of(current_thread()));
  // A warp operation may have been waiting for this lane alone.
  for_each_lane(warp.waiting, [&](int lane) {
    if (warp.waiting & lane_bit(lane)) try_to_complete(number, lane);
  });
  wait(hand_over());
}

static void run_block(unsigned number) {
  blockIdx.x = number;
  block.started_at = ++block.now;
  block.barrier_at = block.now;
  barrier = {};
  for (int warp = 0; warp < block.warp_count; ++warp) {
    block.warps[warp].live = launched_lanes(warp);
    block.warps[warp].ready = launched_lanes(warp);
    block.warps[warp].waiting = 0;
  }
  for (int thread = 0; thread < launch->threads; ++thread) {
    prepare_context(block.fibers[thread].context, stacks[thread], STACK_BYTES, run_thread);
  }
  threadIdx.x = take_any_ready_thread();
  wait({&launcher, &block.fibers[current_thread()]});
}

}  // namespace emulator
