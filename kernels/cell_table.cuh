// A hash table of cells with linear probing. A slot holds the number of a cell, or EMPTY.
// The layout repeats gpuclust/backends/cpu/grid_cells.py, so either side reads the other's tables.
#pragma once
#include "common.cuh"

constexpr int EMPTY = -1;

// 2^64 over the golden ratio.
constexpr uint64 MIX_MULTIPLIER = 0x9e3779b97f4a7c15ull;

__device__ inline uint64 key_of(const int* cell, int n_axes, const uint64* multipliers) {
  uint64 key = 0;
  for (int axis = 0; axis < n_axes; ++axis) key += uint64(int64(cell[axis])) * multipliers[axis];
  return key;
}

__device__ inline uint64 mixed(uint64 key) { return (key ^ (key >> 32)) * MIX_MULTIPLIER; }

// The number of slots is a power of two.
__device__ inline int64 first_slot(uint64 key, int64 n_slots) {
  return int64(mixed(key) >> 32) & (n_slots - 1);
}

__device__ inline int64 next_slot(int64 slot, int64 n_slots) { return (slot + 1) & (n_slots - 1); }
