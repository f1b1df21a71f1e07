// Atomics, for just the types that CUDA has them for. One fiber runs at a time, so a plain update
// is atomic.
#pragma once

#ifdef EMULATOR_CHECKED
#define EMULATOR_CHECK_ATOMIC(address) \
  emulator::check_atomic(address, sizeof *address, __builtin_return_address(0))
#else
#define EMULATOR_CHECK_ATOMIC(address)
#endif

#define EMULATOR_ATOMIC(name, Value, updated)                         \
  EMULATOR_UNCHECKED static Value name(Value* address, Value value) { \
    EMULATOR_CHECK_ATOMIC(address);                                   \
    const Value old = *address;                                       \
    *address = (updated);                                             \
    return old;                                                       \
  }

#define EMULATOR_COMPARE_AND_SWAP(Value)                                                   \
  EMULATOR_UNCHECKED static Value atomicCAS(Value* address, Value expected, Value value) { \
    EMULATOR_CHECK_ATOMIC(address);                                                        \
    const Value old = *address;                                                            \
    if (old == expected) *address = value;                                                 \
    return old;                                                                            \
  }

#define EMULATOR_ORDER_AND_BIT_ATOMICS(Value)                  \
  EMULATOR_ATOMIC(atomicMin, Value, value < old ? value : old) \
  EMULATOR_ATOMIC(atomicMax, Value, value > old ? value : old) \
  EMULATOR_ATOMIC(atomicAnd, Value, old & value)               \
  EMULATOR_ATOMIC(atomicOr, Value, old | value)                \
  EMULATOR_ATOMIC(atomicXor, Value, old ^ value)

#define EMULATOR_INTEGER_ATOMICS(Value)          \
  EMULATOR_ORDER_AND_BIT_ATOMICS(Value)          \
  EMULATOR_ATOMIC(atomicAdd, Value, old + value) \
  EMULATOR_ATOMIC(atomicExch, Value, value)      \
  EMULATOR_COMPARE_AND_SWAP(Value)

EMULATOR_INTEGER_ATOMICS(int)
EMULATOR_INTEGER_ATOMICS(unsigned)
EMULATOR_INTEGER_ATOMICS(unsigned long long)
EMULATOR_ORDER_AND_BIT_ATOMICS(long long)
EMULATOR_ATOMIC(atomicSub, int, old - value)
EMULATOR_ATOMIC(atomicSub, unsigned, old - value)
EMULATOR_ATOMIC(atomicAdd, float, old + value)
EMULATOR_ATOMIC(atomicAdd, double, old + value)
