// Barriers, votes and shuffles.
#pragma once

namespace emulator {

inline int barrier_votes(int line, bool vote) { return wait(arrive_at_barrier(line, vote)); }

inline int own_lane() { return threadIdx.x % warpSize; }

template <class Value>
inline Bits bits_of(Value value) {
  static_assert(sizeof(Value) == 4 || sizeof(Value) == 8, "Lanes exchange 4 or 8 bytes.");
  if constexpr (sizeof(Value) == 4) {
    return __builtin_bit_cast(unsigned, value);
  } else {
    return __builtin_bit_cast(Bits, value);
  }
}

// Unary plus promotes bool and short, as CUDA's overloads do, and refuses a struct.
template <class Value>
inline auto shuffle(unsigned mask, Value value, int source_lane) {
  using Promoted = decltype(+value);
  const Bits offered = bits_of(+value);
  const Bits bits = wait(arrive_in_warp(WarpOperation::shuffle, mask, offered, source_lane));
  if constexpr (sizeof(Promoted) == 4) {
    return __builtin_bit_cast(Promoted, unsigned(bits));
  } else {
    return __builtin_bit_cast(Promoted, bits);
  }
}

}  // namespace emulator

// The default argument tells one barrier from another.
inline void __syncthreads(int line = __builtin_LINE()) { emulator::barrier_votes(line, false); }

inline int __syncthreads_count(int vote, int line = __builtin_LINE()) {
  return emulator::barrier_votes(line, vote);
}

inline int __syncthreads_or(int vote, int line = __builtin_LINE()) {
  return emulator::barrier_votes(line, vote) != 0;
}

inline int __syncthreads_and(int vote, int line = __builtin_LINE()) {
  return emulator::barrier_votes(line, !vote) == 0;
}

inline void __syncwarp(unsigned mask = 0xffffffffu) {
  using namespace emulator;
  wait(arrive_in_warp(WarpOperation::sync, mask, 0, 0));
}

inline unsigned __ballot_sync(unsigned mask, int vote) {
  using namespace emulator;
  return wait(arrive_in_warp(WarpOperation::ballot, mask, vote != 0, 0));
}

inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }

inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }

template <class Value>
inline unsigned __match_any_sync(unsigned mask, Value value) {
  using namespace emulator;
  return wait(arrive_in_warp(WarpOperation::match, mask, bits_of(+value), 0));
}

#if __CUDA_ARCH__ >= 800

#define EMULATOR_REDUCTION(name, operation, Value)                         \
  inline Value name(unsigned mask, Value value) {                          \
    using namespace emulator;                                              \
    return wait(arrive_in_warp(WarpOperation::operation, mask, value, 0)); \
  }

EMULATOR_REDUCTION(__reduce_min_sync, minimum, int)
EMULATOR_REDUCTION(__reduce_min_sync, minimum, unsigned)
EMULATOR_REDUCTION(__reduce_max_sync, maximum, int)
EMULATOR_REDUCTION(__reduce_max_sync, maximum, unsigned)
EMULATOR_REDUCTION(__reduce_add_sync, sum, int)
EMULATOR_REDUCTION(__reduce_add_sync, sum, unsigned)

#endif

// `width` splits the warp into groups. A lane whose source is beyond its group keeps its value.

template <class Value>
inline auto __shfl_sync(unsigned mask, Value value, int source, int width = warpSize) {
  const int group_start = emulator::own_lane() & -width;
  return emulator::shuffle(mask, value, group_start | (source & (width - 1)));
}

template <class Value>
inline auto __shfl_down_sync(unsigned mask, Value value, int distance, int width = warpSize) {
  const int lane = emulator::own_lane();
  return emulator::shuffle(mask, value, lane % width + distance < width ? lane + distance : lane);
}

template <class Value>
inline auto __shfl_up_sync(unsigned mask, Value value, int distance, int width = warpSize) {
  const int lane = emulator::own_lane();
  return emulator::shuffle(mask, value, lane % width >= distance ? lane - distance : lane);
}

template <class Value>
inline auto __shfl_xor_sync(unsigned mask, Value value, int flipped, int width = warpSize) {
  const int lane = emulator::own_lane();
  const int group_stop = (lane & -width) + width;
  return emulator::shuffle(mask, value, (lane ^ flipped) < group_stop ? lane ^ flipped : lane);
}
