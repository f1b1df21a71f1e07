// Only functions that are exactly rounded on a GPU too. Logarithms and the like are left out on
// purpose: their results would differ from the CPU's.
#pragma once

#include "bits.h"

namespace emulator {

// In checked mode, assembly.py flushes float32 arithmetic. Library calls and selections need this.
inline float flushed(float value) {
#ifdef EMULATOR_CHECKED
  constexpr unsigned EXPONENT_BITS = 0x7f800000u;
  constexpr unsigned SIGN_BIT = 0x80000000u;
  const unsigned bits = __float_as_uint(value);
  if ((bits & EXPONENT_BITS) == 0) return __uint_as_float(bits & SIGN_BIT);
#endif
  return value;
}

}  // namespace emulator

inline double sqrt(double value) { return __builtin_sqrt(value); }
inline double fabs(double value) { return __builtin_fabs(value); }
inline double floor(double value) { return __builtin_floor(value); }
inline double ceil(double value) { return __builtin_ceil(value); }
inline double fmin(double first, double second) {
  return second < first || first != first ? second : first;
}
inline double fmax(double first, double second) {
  return second > first || first != first ? second : first;
}
inline double fma(double first, double second, double addend) {
  return __builtin_fma(first, second, addend);
}

inline float sqrtf(float value) { return __builtin_sqrtf(value); }
inline float fabsf(float value) { return __builtin_fabsf(emulator::flushed(value)); }
inline float floorf(float value) { return __builtin_floorf(emulator::flushed(value)); }
inline float fminf(float first, float second) {
  return emulator::flushed(second < first || first != first ? second : first);
}
inline float fmaxf(float first, float second) {
  return emulator::flushed(second > first || first != first ? second : first);
}
inline float fmaf(float first, float second, float addend) {
  using emulator::flushed;
  return flushed(__builtin_fmaf(flushed(first), flushed(second), flushed(addend)));
}
inline float __fmaf_rn(float first, float second, float addend) {
  return fmaf(first, second, addend);
}

inline bool isnan(double value) { return __builtin_isnan(value); }
inline bool isinf(double value) { return __builtin_isinf(value); }
inline bool isfinite(double value) { return __builtin_isfinite(value); }

inline float __double2float_rn(double value) { return float(value); }

inline float __double2float_ru(double value) {
  const float nearest = float(value);
  if (!(nearest < value)) return nearest;
  return emulator::flushed(__builtin_nextafterf(nearest, __builtin_inff()));
}

inline float __double2float_rd(double value) { return -__double2float_ru(-value); }

inline int abs(int value) { return value < 0 ? -value : value; }
inline long long abs(long long value) { return value < 0 ? -value : value; }
inline float abs(float value) { return fabsf(value); }
inline double abs(double value) { return fabs(value); }

// Operands of two types do not compile here. CUDA would compare int with unsigned as unsigned.
template <class Integer>
inline Integer min(Integer first, Integer second) {
  return second < first ? second : first;
}
template <class Integer>
inline Integer max(Integer first, Integer second) {
  return second > first ? second : first;
}
inline float min(float first, float second) { return fminf(first, second); }
inline float max(float first, float second) { return fmaxf(first, second); }
inline double min(double first, double second) { return fmin(first, second); }
inline double max(double first, double second) { return fmax(first, second); }
