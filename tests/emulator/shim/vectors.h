// Vector types, with CUDA's alignments.
#pragma once

#define EMULATOR_PAIR(Name, Item)         \
  struct alignas(2 * sizeof(Item)) Name { \
    Item x, y;                            \
  };                                      \
  inline Name make_##Name(Item x, Item y) { return {x, y}; }

#define EMULATOR_QUAD(Name, Item)         \
  struct alignas(4 * sizeof(Item)) Name { \
    Item x, y, z, w;                      \
  };                                      \
  inline Name make_##Name(Item x, Item y, Item z, Item w) { return {x, y, z, w}; }

EMULATOR_PAIR(int2, int)
EMULATOR_PAIR(uint2, unsigned)
EMULATOR_PAIR(float2, float)
EMULATOR_PAIR(double2, double)
EMULATOR_PAIR(longlong2, long long)
EMULATOR_PAIR(ulonglong2, unsigned long long)
EMULATOR_QUAD(int4, int)
EMULATOR_QUAD(uint4, unsigned)
EMULATOR_QUAD(float4, float)

template <class Value>
inline Value __ldg(const Value* address) {
  return *address;
}
