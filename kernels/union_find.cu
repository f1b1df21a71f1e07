// Connected components.
#include "union_find.cuh"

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
