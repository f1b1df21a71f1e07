// What the kernels of the search on tensor cores agree on.
//
// Rows are rounded to half precision and dealt into *slots*, 128 to a tile. A matrix product gives
// a lower bound on the squared distance of every pair. Each query keeps a list of the points whose
// bounds are within its *reach*, which falls as the list shows nearer ones. Only the last
// survivors get the deciding distance. tensor_lists.cu proves that no neighbour is lost.
//
//   packed: (strip of 64 slots, step of 16 columns, fragment of 16 slots, lane, 8 halves)
//           or, as *whole rows*, (slot, column)
#pragma once
#include "ptx.cuh"
#include "search.cuh"

// TILE_SLOTS and STEP_COLUMNS are repeated in gpuclust/backends/cuda/tensor.py.
constexpr int FRAGMENT_SLOTS = 16;
constexpr int STRIP_FRAGMENTS = 4;
constexpr int STRIP_SLOTS = STRIP_FRAGMENTS * FRAGMENT_SLOTS;
constexpr int TILE_SLOTS = 2 * STRIP_SLOTS;
constexpr int STEP_COLUMNS = 16;

// One instruction covers a fragment of queries and this many points, with four sums in each lane.
constexpr int GROUP_SLOTS = 8;

constexpr int EMPTY_SLOT = -1;

// PTX does not say what tensor cores do with subnormal halves, so packing makes them zero.
constexpr double SMALLEST_HALF = 0x1p-14;
constexpr double LARGEST_HALF = 65504;

// The product gives minus half of a bound, and a slot's *floor* is minus half of its squared reach.
// A pair passes when its product is at least the floor. An empty slot's product is minus infinity.
constexpr float OPEN_FLOOR = -0x1.fffffep+127f;

__device__ inline float closed_floor() { return __int_as_float(0x7f800000); }

// sums (16 x 8) += queries (16 x 16) times points (8 x 16) transposed.
__device__ inline void multiply(float (&sums)[4], uint4 queries, uint32 low, uint32 high) {
#if __CUDA_ARCH__ >= 800
  mma_m16n8k16(sums, queries, {low, high});
#else
  mma_m16n8k8(sums, {queries.x, queries.y}, low);
  mma_m16n8k8(sums, {queries.z, queries.w}, high);
#endif
}

// The bound is not negative, so candidates are ordered like their bits.
__device__ inline uint64 as_candidate(float product, int position) {
  const float bound = product < 0 ? -2 * product : 0.0f;
  return uint64(__float_as_uint(bound)) << 32 | uint32(position);
}

__device__ inline uint32 bound_bits(uint64 candidate) { return uint32(candidate >> 32); }

__device__ inline int candidate_position(uint64 candidate) { return int(uint32(candidate)); }

// The most that making small values zero can move a row.
__device__ inline double flushing_error(int columns) { return sqrt(double(columns)) * SMALLEST_HALF; }
