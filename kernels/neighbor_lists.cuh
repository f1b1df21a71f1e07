// One query's nearest points so far, kept sorted by a whole warp. All 32 lanes call each method
// with the same arguments.
#pragma once
#include "search.cuh"

// Squared distances are not negative, so they are ordered like their bits. Comparing those keeps
// the work off the float64 units, of which most GPUs have few.
struct Neighbor {
  int64 key;
  int position;
};

__device__ inline bool is_before(Neighbor first, Neighbor second, const int* ranks) {
  if (first.key != second.key) return first.key < second.key;
  return ranks[first.position] < ranks[second.position];
}

// Up to 32 * SLOTS neighbours in registers, SLOTS consecutive ones to a lane. The places before
// the first real one hold keys that nothing beats, so the k-th is always the very last.
template <int SLOTS>
struct RegisterList {
  Neighbor entries[SLOTS];
  int first_place;  // Of this lane's entries; negative for padding.
  double* squared;
  int* found;

  __device__ RegisterList(double* squared, int* found, int k) : squared(squared), found(found) {
    first_place = k - (WARP_SIZE - lane_index()) * SLOTS;
#pragma unroll
    for (int slot = 0; slot < SLOTS; slot++) {
      entries[slot] = {first_place + slot < 0 ? -1 : INFINITY_BITS, NOT_FOUND};
    }
  }

  // Returns the key of the k-th entry.
  __device__ int64 insert(Neighbor newcomer, const int* ranks) {
    const Neighbor previous = {__shfl_up_sync(ALL_LANES, entries[SLOTS - 1].key, 1),
                               __shfl_up_sync(ALL_LANES, entries[SLOTS - 1].position, 1)};
    bool displaced = is_before(newcomer, entries[SLOTS - 1], ranks);
#pragma unroll
    for (int slot = SLOTS - 1; slot >= 0; slot--) {
      const Neighbor lower = slot > 0 ? entries[slot > 0 ? slot - 1 : 0] : previous;
      const bool lower_displaced =
          (slot > 0 || lane_index() > 0) && is_before(newcomer, lower, ranks);
      if (displaced) entries[slot] = lower_displaced ? lower : newcomer;
      displaced = lower_displaced;
    }
    return __shfl_sync(ALL_LANES, entries[SLOTS - 1].key, WARP_SIZE - 1);
  }

  __device__ void finish() {
#pragma unroll
    for (int slot = 0; slot < SLOTS; slot++) {
      if (first_place + slot < 0) continue;
      squared[first_place + slot] = __longlong_as_double(entries[slot].key);
      found[first_place + slot] = entries[slot].position;
    }
  }
};

// Any number of neighbours, in the result's own row, which starts as (infinity, NOT_FOUND).
struct MemoryList {
  double* squared;
  int* found;
  int k;

  __device__ MemoryList(double* squared, int* found, int k)
      : squared(squared), found(found), k(k) {}

  __device__ Neighbor at(int place) const {
    return {__double_as_longlong(squared[place]), found[place]};
  }

  // Shifts the tail up, 32 places at a time. Returns the key of the k-th entry.
  __device__ int64 insert(Neighbor newcomer, const int* ranks) {
    int64 last_key = 0;
    for (int top = k - 1; top >= 0; top -= WARP_SIZE) {
      const int place = top - lane_index();
      Neighbor entry = place >= 0 ? at(place) : Neighbor{-1, NOT_FOUND};
      const Neighbor lower = place > 0 ? at(place - 1) : Neighbor{-1, NOT_FOUND};
      const bool lower_displaced = is_before(newcomer, lower, ranks);
      __syncwarp();
      if (is_before(newcomer, entry, ranks)) {
        entry = lower_displaced ? lower : newcomer;
        squared[place] = __longlong_as_double(entry.key);
        found[place] = entry.position;
      }
      __syncwarp();
      if (top == k - 1) last_key = __shfl_sync(ALL_LANES, entry.key, 0);
      if (!__all_sync(ALL_LANES, lower_displaced)) break;
    }
    return last_key;
  }

  __device__ void finish() {}
};

// Inserts the neighbours of the lanes that offer one, as long as they are within `limit`, which
// falls to the k-th key. Returns that limit.
template <class List>
__device__ inline int64 admit(List& list, Neighbor own, bool offers, int64 limit, const int* ranks) {
  uint32 offering = __ballot_sync(ALL_LANES, offers);
  while (offering) {
    const int source = first_lane(offering);
    const Neighbor newcomer = {__shfl_sync(ALL_LANES, own.key, source),
                               __shfl_sync(ALL_LANES, own.position, source)};
    limit = min(limit, list.insert(newcomer, ranks));
    offering &= (offering - 1) & __ballot_sync(ALL_LANES, own.key <= limit);
  }
  return limit;
}
