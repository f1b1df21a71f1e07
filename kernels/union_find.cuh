// Union-find without locks. A root hooks to a lower one, so parents only ever fall, and a thread
// that reads a stale parent still reads an ancestor.
#pragma once
#include "common.cuh"

constexpr int NO_ROOT = -1;

__device__ inline int find(volatile int* parents, int vertex) {
  int parent = parents[vertex];
  for (int grandparent; (grandparent = parents[parent]) != parent;) {
    parents[vertex] = grandparent;
    vertex = parent;
    parent = grandparent;
  }
  return parent;
}

// Returns the root that this call hooked, or NO_ROOT if the two were in one set already.
__device__ inline int unite(int* parents, int first, int second) {
  while (true) {
    first = find(parents, first);
    second = find(parents, second);
    if (first == second) return NO_ROOT;
    const int high = max(first, second);
    if (atomicCAS(parents + high, high, min(first, second)) == high) return high;
  }
}

// The rest serves Borůvka rounds.

// The whole block calls this, each thread with what `unite` returned.
__device__ inline void count_joins(int* joins, int gone) {
  const int joined = __syncthreads_count(gone != NO_ROOT);
  if (threadIdx.x == 0 && joined > 0) atomicAdd(joins, joined);
}

// Looking first spares most edges the atomic, which matters once pieces are few.
__device__ inline void lower(int64* least, int64 value) {
  if (value < *static_cast<volatile int64*>(least)) atomicMin(least, value);
}

__device__ inline int64 ordered_pair(int rank, int other_rank) {
  return int64(min(rank, other_rank)) << 32 | max(rank, other_rank);
}
