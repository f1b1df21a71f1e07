// The instructions of kernels/ptx.cuh, with each lane's registers as the arguments give them.
#include "ptx.cuh"

__global__ void halves(const double* values, int count, uint16* bits, float* widened) {
  const int64 item = global_thread();
  if (item >= count) return;
  bits[item] = to_half(values[item]);
  widened[item] = from_half(bits[item]);
}

// Below sm_80 there is only the shallow instruction, and `depth` comes back as 8.
__global__ void product(const uint32* a, const uint32* b, int* depth, float* all_sums) {
  const int lane = lane_index();
  float sums[4];
  for (int entry = 0; entry < 4; entry++) sums[entry] = all_sums[4 * lane + entry];
  const uint4 first = reinterpret_cast<const uint4*>(a)[lane];
  const uint2 second = reinterpret_cast<const uint2*>(b)[lane];
  int used = 8;
#if __CUDA_ARCH__ >= 800
  used = depth[lane];
  if (used == 16) mma_m16n8k16(sums, first, second);
#endif
  if (used == 8) mma_m16n8k8(sums, {first.x, first.y}, second.x);
  depth[lane] = used;
  for (int entry = 0; entry < 4; entry++) all_sums[4 * lane + entry] = sums[entry];
}
