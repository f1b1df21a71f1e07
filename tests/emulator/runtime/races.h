// Two uses of a memory cell race if one writes, one is not atomic, and nothing orders them.
#pragma once

#include "state.h"

namespace emulator {

struct Use {
  Tick tick;  // 0 if there was none.
  unsigned short thread;
  bool is_atomic;
};

// A write must be ordered after all reads. Keeping every reader would be too slow, so keep one
// for each kind of synchronisation that could be missing.
struct Cell {
  Use write;
  Use last_read;
  Use read_by_other_lane;
  Use read_by_other_warp;
};

static bool is_from_earlier_block(Use use) { return use.tick != 0 && use.tick < block.started_at; }

static bool is_ordered_before_now(Use earlier) {
  if (is_from_earlier_block(earlier)) return false;
  const int thread = current_thread();
  if (earlier.tick < block.barrier_at || earlier.thread == thread) return true;
  if (warp_of(earlier.thread) != warp_of(thread)) return false;
  const Warp& warp = block.warps[warp_of(thread)];
  return earlier.tick < warp.synced_at ||
         earlier.tick < warp.pair_synced_at[lane_of(thread)][lane_of(earlier.thread)];
}

static bool races_with(Use earlier, Use now) {
  return !(earlier.is_atomic && now.is_atomic) && !is_ordered_before_now(earlier);
}

// Returns the earlier use that `now` races with, or null.
static const Use* find_race(const Cell& cell, Use now, bool writes) {
  if (races_with(cell.write, now)) return &cell.write;
  if (!writes) return nullptr;
  if (races_with(cell.last_read, now)) return &cell.last_read;
  if (races_with(cell.read_by_other_lane, now)) return &cell.read_by_other_lane;
  if (races_with(cell.read_by_other_warp, now)) return &cell.read_by_other_warp;
  return nullptr;
}

static void record_read(Cell& cell, Use now) {
  const Use last = cell.last_read;
  if (is_from_earlier_block(last) || warp_of(last.thread) != warp_of(now.thread)) {
    // Nothing can order another block's read, so it is never forgotten.
    if (!is_from_earlier_block(cell.read_by_other_warp)) cell.read_by_other_warp = last;
  } else if (last.thread != now.thread) {
    cell.read_by_other_lane = last;
  }
  cell.last_read = now;
}

}  // namespace emulator
