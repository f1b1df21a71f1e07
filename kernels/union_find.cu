// Union-find without locks. A root hooks to a lower one, so parents only ever fall, and a thread
// that reads a stale parent still reads an ancestor.
#include "common.cuh"

__device__ inline int find(volatile int* parents, int vertex) {
  int parent = parents[vertex];
  for (int grandparent; (grandparent = parents[parent]) != parent;) {
    parents[vertex] = grandparent;
    vertex = parent;
    parent = grandparent;
  }
  return parent;
}

__device__ inline void unite(int* parents, int first, int second) {
  while (true) {
    first = find(parents, first);
    second = find(parents, second);
    const int high = max(first, second);
    if (first == second || atomicCAS(parents + high, high, min(first, second)) == high) return;
  }
}

__global__ void unite_edges(const int* __restrict__ first, const int* __restrict__ second,
                            int64 count, int* parents) {
  const int64 edge = global_thread();
  if (edge < count) unite(parents, first[edge], second[edge]);
}

// A warp for each row.
__global__ void unite_mutual(const int* __restrict__ indices, int64 count, int width,
                             const uint16* __restrict__ mutual, int k,
                             const bool* __restrict__ members, int* parents) {
  const int64 point = global_warp();
  if (point >= count || !members[point]) return;
  for (int column = lane_index(); column < k; column += WARP_SIZE) {
    const int other = indices[point * width + column];
    if (other < point && mutual[point * width + column] < k && members[other]) {
      unite(parents, int(point), other);
    }
  }
}

__global__ void find_roots(int* parents, int64 count, int* roots) {
  const int64 vertex = global_thread();
  if (vertex < count) roots[vertex] = find(parents, int(vertex));
}
