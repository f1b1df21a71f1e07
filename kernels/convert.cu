// Exact float32 to float64. CuPy compiles with -ftz=true, so a plain cast would lose subnormals.
#include "common.cuh"

constexpr uint32 SIGN_BIT = 0x80000000u;
constexpr uint32 SMALLEST_NORMAL_BITS = 0x00800000u;
constexpr double SUBNORMAL_STEP = 0x1p-149;

__global__ void widen(const uint32* bits, int64 count, double* wide) {
  const int64 item = global_thread();
  if (item >= count) return;
  const uint32 magnitude_bits = bits[item] & ~SIGN_BIT;
  const double magnitude = magnitude_bits < SMALLEST_NORMAL_BITS
                               ? magnitude_bits * SUBNORMAL_STEP
                               : double(__uint_as_float(magnitude_bits));
  wide[item] = bits[item] & SIGN_BIT ? -magnitude : magnitude;
}
