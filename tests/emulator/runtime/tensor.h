// Half precision, and the matrix instruction with float32 sums.
//
// The layout is that of the PTX ISA's sections "Matrix Fragments for mma.m16n8k8" and "Matrix
// Fragments for mma.m16n8k16 with floating point type". The ISA leaves the order of the sums, their
// rounding and subnormal inputs unspecified, so this takes a bad case of each: one term at a time,
// cut to the last place of the larger addend and cut again after adding, always the same way.
#pragma once

#include <algorithm>
#include <cfenv>
#include <cmath>

#include "state.h"

namespace emulator {

constexpr int HALF_FRACTION_BITS = 10;
constexpr int HALF_LOWEST_EXPONENT = -14;
constexpr unsigned HALF_SIGN = 0x8000;
constexpr unsigned HALF_INFINITY = 0x7c00;
constexpr unsigned HALF_NAN = 0x7fff;

unsigned short round_to_half(double value) {
  if (std::isnan(value)) return HALF_NAN;
  const double magnitude = std::min(std::fabs(value), 0x1p16);
  const int exponent = std::max(std::ilogb(magnitude), HALF_LOWEST_EXPONENT);
  const unsigned units = std::nearbyint(std::ldexp(magnitude, HALF_FRACTION_BITS - exponent));
  const unsigned bits = ((exponent - HALF_LOWEST_EXPONENT) << HALF_FRACTION_BITS) + units;
  return (std::signbit(value) ? HALF_SIGN : 0) | bits;
}

// Moved into a float32's fields, a normal half is 2^112 times too small.
static float widen_or_flush(unsigned bits) {
  const unsigned exponent = bits & HALF_INFINITY;
  const unsigned special = exponent == HALF_INFINITY ? 0x7f800000u : 0;
  const unsigned magnitude = exponent == 0 ? 0 : (bits & ~HALF_SIGN) << 13 | special;
  return __builtin_bit_cast(float, (bits & HALF_SIGN) << 16 | magnitude) * 0x1p112f;
}

float widen_half(unsigned short bits) {
  if (bits & HALF_INFINITY) return widen_or_flush(bits);
  return (bits & HALF_SIGN ? -0x1p-24f : 0x1p-24f) * float(bits & ~HALF_SIGN);
}

constexpr int MMA_ROWS = 16;
constexpr int MMA_COLUMNS = 8;
constexpr int MMA_SUMS = MMA_ROWS * MMA_COLUMNS;
constexpr int DEEPEST = 16;

// Adding a power of two, and taking it away again, cuts a smaller number at its last place.
static inline float add_coarsely(float sum, float term) {
  const float larger = std::fabs(sum) > std::fabs(term) ? sum : term;
  const float smaller = std::fabs(sum) > std::fabs(term) ? term : sum;
  const unsigned exponent = __builtin_bit_cast(unsigned, larger) & 0x7f800000u;
  const unsigned sign = __builtin_bit_cast(unsigned, smaller) & 0x80000000u;
  const float power = __builtin_bit_cast(float, sign | std::min(exponent, 0x7f000000u));
  return larger + ((smaller + power) - power);
}

// Runs while the processor rounds down, so a sum whose sign is turned is rounded up.
#ifdef __x86_64__
__attribute__((target_clones("avx2", "default")))
#endif
__attribute__((noinline)) static void accumulate(const float* __restrict__ a,
                                                 const float* __restrict__ b,
                                                 const float* __restrict__ signs, int depth,
                                                 float* __restrict__ sums) {
  for (int step = 0; step < depth; ++step) {
    for (int row = 0; row < MMA_ROWS; ++row) {
#pragma GCC unroll 1
      for (int column = 0; column < MMA_COLUMNS; ++column) {
        const int entry = row * MMA_COLUMNS + column;
        const float term = a[row * DEEPEST + step] * b[step * MMA_COLUMNS + column];
        sums[entry] = signs[entry] * add_coarsely(signs[entry] * sums[entry], signs[entry] * term);
      }
    }
  }
}

// Seed 0 pushes every sum down, seed 1 up, and other seeds push some each way.
static float turn_of(unsigned entry) {
  const unsigned seed = launch->seed;
  const bool is_up = seed < 2 ? seed : (entry + 1) * (entry + seed) * 2654435761u >> 31;
  return is_up ? -1.0f : 1.0f;
}

static void deliver_product(const Warp& warp, unsigned lanes, int depth) {
  if (lanes != EVERY_LANE) fail(nullptr, "the matrix instruction needs all 32 lanes, not %08x", lanes);
  float a[MMA_ROWS * DEEPEST], b[DEEPEST * MMA_COLUMNS], sums[MMA_SUMS], signs[MMA_SUMS];
  const auto element = [](const unsigned* registers, int i) {
    return widen_or_flush(registers[i / 2] >> (i % 2 * 16) & 0xffff);
  };
  const auto sum_place = [](int lane, int i) {
    return (lane / 4 + (i < 2 ? 0 : 8)) * MMA_COLUMNS + lane % 4 * 2 + (i & 1);
  };
  for (int lane = 0; lane < WARP_LANES; ++lane) {
    const Fragments& held = *reinterpret_cast<const Fragments*>(warp.offered[lane]);
    const int group = lane / 4;
    const int in_group = lane % 4;
    for (int i = 0; i < depth / 2; ++i) {
      const int row = i < 2 || (4 <= i && i < 6) ? group : group + 8;
      a[row * DEEPEST + in_group * 2 + (i & 1) + (i < 4 ? 0 : 8)] = element(held.a, i);
    }
    for (int i = 0; i < depth / 4; ++i) {
      b[(in_group * 2 + (i & 1) + (i < 2 ? 0 : 8)) * MMA_COLUMNS + group] = element(held.b, i);
    }
    for (int i = 0; i < 4; ++i) sums[sum_place(lane, i)] = held.sums[i];
  }
  for (int entry = 0; entry < MMA_SUMS; ++entry) signs[entry] = turn_of(entry);

  std::fesetround(FE_DOWNWARD);
  accumulate(a, b, signs, depth, sums);
  std::fesetround(FE_TONEAREST);

  for (int lane = 0; lane < WARP_LANES; ++lane) {
    Fragments& held = *reinterpret_cast<Fragments*>(warp.offered[lane]);
    for (int i = 0; i < 4; ++i) held.sums[i] = sums[sum_place(lane, i)];
  }
}

}  // namespace emulator
