// The instructions that kernels/ptx.cuh wraps. runtime/tensor.h does their arithmetic.
#pragma once

#include "synchronisation.h"
#include "vectors.h"

inline unsigned short to_half(double value) { return emulator::round_to_half(value); }

inline float from_half(unsigned short bits) { return emulator::widen_half(bits); }

namespace emulator {

// The fragments stay on this lane's stack while it waits for the others.
inline void multiply_in_warp(WarpOperation shape, float (&sums)[4], uint4 a, uint2 b) {
  Fragments own = {{a.x, a.y, a.z, a.w}, {b.x, b.y}, {sums[0], sums[1], sums[2], sums[3]}};
  wait(arrive_in_warp(shape, 0xffffffffu, reinterpret_cast<Bits>(&own), 0));
  for (int entry = 0; entry < 4; ++entry) sums[entry] = own.sums[entry];
}

}  // namespace emulator

inline void mma_m16n8k8(float (&sums)[4], uint2 a, unsigned b) {
  emulator::multiply_in_warp(emulator::WarpOperation::m16n8k8, sums, {a.x, a.y}, {b});
}

#if __CUDA_ARCH__ >= 800
inline void mma_m16n8k16(float (&sums)[4], uint4 a, uint2 b) {
  emulator::multiply_in_warp(emulator::WarpOperation::m16n8k16, sums, a, b);
}
#endif
