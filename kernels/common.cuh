// Shared by every kernel. NVRTC has no system headers, so the sized types are spelled out here.
#pragma once

using int64 = long long;
using uint64 = unsigned long long;
using uint32 = unsigned int;
using uint16 = unsigned short;

// These two are repeated in gpuclust/backends/cuda/device.py.
constexpr int WARP_SIZE = 32;
constexpr int BLOCK_THREADS = 256;

constexpr int BLOCK_WARPS = BLOCK_THREADS / WARP_SIZE;
constexpr uint32 ALL_LANES = 0xffffffffu;
constexpr int LARGEST_INT = 0x7fffffff;
constexpr int64 LARGEST_INT64 = 0x7fffffffffffffffll;
constexpr int64 INFINITY_BITS = 0x7ff0000000000000ll;

__device__ inline double infinity() { return __longlong_as_double(INFINITY_BITS); }

__device__ inline int64 global_thread() { return int64(blockIdx.x) * blockDim.x + threadIdx.x; }

__device__ inline int64 global_warp() { return global_thread() / WARP_SIZE; }

__device__ inline int lane_index() { return threadIdx.x % WARP_SIZE; }

// The lowest lane whose bit is set in a non-empty ballot.
__device__ inline int first_lane(uint32 ballot) { return __ffs(ballot) - 1; }

// The reductions below need all 32 lanes, and give the result to each.

template <class Value>
__device__ inline Value warp_min(Value value) {
  for (int offset = WARP_SIZE / 2; offset > 0; offset /= 2) {
    const Value other = __shfl_xor_sync(ALL_LANES, value, offset);
    value = other < value ? other : value;
  }
  return value;
}

template <class Value>
__device__ inline Value warp_max(Value value) {
  for (int offset = WARP_SIZE / 2; offset > 0; offset /= 2) {
    const Value other = __shfl_xor_sync(ALL_LANES, value, offset);
    value = other > value ? other : value;
  }
  return value;
}

template <class Value>
__device__ inline Value warp_sum(Value value) {
  for (int offset = WARP_SIZE / 2; offset > 0; offset /= 2) {
    value += __shfl_xor_sync(ALL_LANES, value, offset);
  }
  return value;
}

// One instruction from Ampere on.
__device__ inline int warp_total(int value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_add_sync(ALL_LANES, value);
#else
  return warp_sum(value);
#endif
}
