// Points in the user's own dtype, widened to float64 as they are loaded. It is the `Coordinates` of
// gpuclust/backends/coordinates.py. The format is the same for all threads, so testing it on each
// load diverges nowhere, and one kernel serves every dtype.
#pragma once
#include "ptx.cuh"

enum Format { INT8, UINT8, FLOAT16, FLOAT32, FLOAT64 };

constexpr double DIRECTION_STEPS = 0x1p36;

constexpr uint32 SIGN_BIT = 0x80000000u;
constexpr uint32 SMALLEST_NORMAL_BITS = 0x00800000u;
constexpr double SUBNORMAL_STEP = 0x1p-149;

// CuPy compiles with -ftz=true, so a plain cast would lose subnormals.
__device__ inline double from_single(uint32 bits) {
  const uint32 magnitude = bits & ~SIGN_BIT;
  if (magnitude >= SMALLEST_NORMAL_BITS) return __uint_as_float(bits);
  return magnitude * (bits & SIGN_BIT ? -SUBNORMAL_STEP : SUBNORMAL_STEP);
}

// The inverse of from_single.
__device__ inline uint32 to_single(double value) {
  if (fabs(value) >= SMALLEST_NORMAL_BITS * SUBNORMAL_STEP) return __float_as_uint(float(value));
  return uint32(fabs(value) / SUBNORMAL_STEP) | (value < 0 ? SIGN_BIT : 0);
}

// One point.
struct Point {
  const unsigned char* values;
  int format;
  double length;  // 0 unless the point is a direction.

  __device__ double operator[](int column) const {
    const double value = stored(column);
    return length == 0 ? value : floor(value / length * DIRECTION_STEPS + 0.5) * (1 / DIRECTION_STEPS);
  }

  __device__ double stored(int column) const {
    if (format == FLOAT32) return from_single(reinterpret_cast<const uint32*>(values)[column]);
    if (format == FLOAT64) return reinterpret_cast<const double*>(values)[column];
    if (format == FLOAT16) return from_half(reinterpret_cast<const uint16*>(values)[column]);
    return format == INT8 ? int(static_cast<signed char>(values[column])) : int(values[column]);
  }
};

struct Coordinates {
  const unsigned char* values;
  int64 row_bytes;
  int format;
  const int* rows;
  const double* lengths;
  bool has_lengths;

  __device__ Point operator[](int64 point) const {
    return {values + rows[point] * row_bytes, format, has_lengths ? lengths[point] : 0.0};
  }
};

// A kernel's parameters are arrays and scalars, so it takes the members one by one, as
// `as_arguments` in gpuclust/backends/cuda/convert.py gives them, and puts them together again.
#define COORDINATE_PARAMETERS(name)                                                          \
  const unsigned char* __restrict__ name##_values, int64 name##_row_bytes, int name##_format, \
      const int* __restrict__ name##_rows, const double* __restrict__ name##_lengths,         \
      bool name##_has_lengths

#define GATHER_COORDINATES(name)                                            \
  const Coordinates name = {name##_values, name##_row_bytes, name##_format, \
                            name##_rows,   name##_lengths,   name##_has_lengths}
