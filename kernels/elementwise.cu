// The elementwise operations, gathers and scatters of gpuclust/backends/arrays.py, for all dtypes
// and strides. CuPy would compile a kernel for each combination, and a fit uses over a hundred.
//
// The operation and the formats are the same for all threads, so testing them diverges nowhere.
// Integers are calculated in 64 bits and cut when stored. Floats are calculated in float64 and
// rounded when stored, which for + - * / and the root gives the narrower type's own result.
#include "ptx.cuh"

// These repeat gpuclust/backends/cuda/elementwise.py.
constexpr int MOST_AXES = 4;

enum Kind { BOOLEAN, SIGNED, UNSIGNED, FLOATING };

enum Operation {
  COPY, COUNT, SEARCH, WHERE, TAKE, PUT, ADD_AT, MINIMUM_AT, MAXIMUM_AT,
  EQUAL, NOT_EQUAL, LESS, LESS_EQUAL, GREATER, GREATER_EQUAL,
  ADD, SUBTRACT, MULTIPLY, MINIMUM, MAXIMUM, NEGATIVE, ABSOLUTE,
  DIVIDE, SQRT, FLOOR, ISFINITE,
  FLOOR_DIVIDE, REMAINDER, BITWISE_AND, BITWISE_OR, BITWISE_XOR, INVERT, LEFT_SHIFT, RIGHT_SHIFT,
};

struct Operand {
  uint64 address;  // A scalar has its own bits here.
  int is_array;
  short kind;
  short bytes;
  int64 strides[MOST_AXES];
};

// `third` is the condition of WHERE, or the indices of a gather or scatter. An index moves `first`
// or `target` by `row_stride`. SEARCH looks for `first` among the `third` entries from `second` on,
// which are `row_stride` apart. Axes go from the innermost outwards.
struct Job {
  int operation;
  int kind;  // Of the values, as the operation takes them.
  int64 count;
  int64 axes;
  int64 row_stride;
  int64 lengths[MOST_AXES];
  Operand target, first, second, third;
};

__device__ inline uint64 load(const Operand& operand, uint64 address) {
  if (!operand.is_array) return address;
  if (operand.bytes == 4) return *reinterpret_cast<const uint32*>(address);
  if (operand.bytes == 8) return *reinterpret_cast<const uint64*>(address);
  if (operand.bytes == 1) return *reinterpret_cast<const unsigned char*>(address);
  return *reinterpret_cast<const uint16*>(address);
}

__device__ inline void store(const Operand& operand, uint64 address, uint64 bits) {
  if (operand.bytes == 4) *reinterpret_cast<uint32*>(address) = uint32(bits);
  if (operand.bytes == 8) *reinterpret_cast<uint64*>(address) = bits;
  if (operand.bytes == 1) *reinterpret_cast<unsigned char*>(address) = (unsigned char)bits;
  if (operand.bytes == 2) *reinterpret_cast<uint16*>(address) = uint16(bits);
}

__device__ inline uint64 as_integer(const Operand& operand, uint64 bits) {
  const int spare = 64 - 8 * operand.bytes;
  return operand.kind == SIGNED ? uint64(int64(bits << spare) >> spare) : bits;
}

__device__ inline double as_real(const Operand& operand, uint64 bits) {
  if (operand.kind == SIGNED) return double(int64(as_integer(operand, bits)));
  if (operand.kind != FLOATING) return double(bits);
  if (operand.bytes == 8) return __longlong_as_double(int64(bits));
  return operand.bytes == 4 ? __uint_as_float(uint32(bits)) : from_half(uint16(bits));
}

// The bits that `target` stores for a value.
template <class Value>
__device__ inline uint64 as_bits(const Operand& target, Value value) {
  if (target.kind == BOOLEAN) return value != 0;
  if (target.kind == SIGNED) return uint64(int64(value));
  if (target.kind == UNSIGNED) return uint64(value);
  if (target.bytes == 8) return uint64(__double_as_longlong(double(value)));
  return target.bytes == 4 ? __float_as_uint(float(value)) : to_half(double(value));
}

// `is_less` and `is_greater` are both false for NaN.
__device__ inline bool compare(int operation, bool is_less, bool is_equal, bool is_greater) {
  switch (operation) {
    case EQUAL: return is_equal;
    case NOT_EQUAL: return !is_equal;
    case LESS: return is_less;
    case LESS_EQUAL: return is_less || is_equal;
    case GREATER: return is_greater;
    default: return is_greater || is_equal;
  }
}

__device__ inline double of_reals(int operation, double first, double second) {
  switch (operation) {
    case COPY: return first;
    case ADD: return first + second;
    case SUBTRACT: return first - second;
    case MULTIPLY: return first * second;
    case DIVIDE: return first / second;
    case MINIMUM: return first != first || first < second ? first : second;
    case MAXIMUM: return first != first || first > second ? first : second;
    case NEGATIVE: return -first;
    case ABSOLUTE: return fabs(first);
    case SQRT: return sqrt(first);
    case FLOOR: return floor(first);
    case ISFINITE: return fabs(first) < infinity();
    default: return compare(operation, first < second, first == second, first > second);
  }
}

// Rounds down, as Python does. Dividing by zero gives 0, as NumPy does.
__device__ inline uint64 quotient(uint64 first, uint64 second, bool is_signed) {
  if (second == 0) return 0;
  const bool is_first_negative = is_signed && int64(first) < 0;
  const bool is_second_negative = is_signed && int64(second) < 0;
  const uint64 dividend = is_first_negative ? 0 - first : first;
  const uint64 divisor = is_second_negative ? 0 - second : second;
  const bool is_negative = is_first_negative != is_second_negative;
  const uint64 magnitude = (dividend + (is_negative ? divisor - 1 : 0)) / divisor;
  return is_negative ? 0 - magnitude : magnitude;
}

__device__ inline uint64 of_integers(int operation, int kind, uint64 first, uint64 second) {
  const bool is_signed = kind == SIGNED;
  const bool is_less = is_signed ? int64(first) < int64(second) : first < second;
  const uint64 sign = is_signed && int64(first) < 0 ? ~0ull : 0;
  switch (operation) {
    case COPY: case FLOOR: return first;
    case ADD: return first + second;
    case SUBTRACT: return first - second;
    case MULTIPLY: return first * second;
    case MINIMUM: return is_less ? first : second;
    case MAXIMUM: return is_less ? second : first;
    case NEGATIVE: return 0 - first;
    case ABSOLUTE: return sign ? 0 - first : first;
    case ISFINITE: return 1;
    case FLOOR_DIVIDE: return quotient(first, second, is_signed);
    case REMAINDER: return second ? first - quotient(first, second, is_signed) * second : 0;
    case BITWISE_AND: return first & second;
    case BITWISE_OR: return first | second;
    case BITWISE_XOR: return first ^ second;
    case INVERT: return kind == BOOLEAN ? !first : ~first;
    case LEFT_SHIFT: return second < 64 ? first << second : 0;
    case RIGHT_SHIFT: return second < 64 ? ((first ^ sign) >> second) ^ sign : sign;
    default: return compare(operation, is_less, first == second, !is_less && first != second);
  }
}

// How many of the `length` ordered entries are below `sought`.
__device__ inline uint64 search(const Job& job, uint64 sought, uint64 entries, uint64 length) {
  uint64 below = 0;
  while (length > 0) {
    const uint64 half = length / 2;
    const uint64 entry = load(job.second, entries + (below + half) * job.row_stride);
    const bool is_below = job.kind == FLOATING
                              ? as_real(job.second, entry) < as_real(job.first, sought)
                              : of_integers(LESS, job.kind, as_integer(job.second, entry),
                                            as_integer(job.first, sought));
    below += is_below ? half + 1 : 0;
    length = is_below ? length - half - 1 : half;
  }
  return below;
}

template <class Value>
__device__ inline void update(int operation, uint64 address, Value value) {
  Value* entry = reinterpret_cast<Value*>(address);
  if (operation == ADD_AT) atomicAdd(entry, value);
  if (operation == MINIMUM_AT) atomicMin(entry, value);
  if (operation == MAXIMUM_AT) atomicMax(entry, value);
}

// A thread for each item.
__global__ void elementwise(Job job) {
  const int64 item = global_thread();
  if (item >= job.count) return;
  uint64 target = job.target.address;
  uint64 first = job.first.address;
  uint64 second = job.second.address;
  uint64 third = job.third.address;
  uint64 outer = item;
#pragma unroll
  for (int axis = 0; axis < MOST_AXES; axis++) {
    if (axis >= job.axes) break;
    uint64 place = outer;
    if (axis + 1 < job.axes) {
      outer /= uint64(job.lengths[axis]);
      place -= outer * job.lengths[axis];
    }
    target += place * job.target.strides[axis];
    first += place * job.first.strides[axis];
    second += place * job.second.strides[axis];
    third += place * job.third.strides[axis];
  }

  int operation = job.operation;
  const uint64 choice = as_integer(job.third, load(job.third, third));
  if (operation == TAKE) first += choice * job.row_stride;
  if (PUT <= operation && operation <= MAXIMUM_AT) target += choice * job.row_stride;
  const uint64 first_bits = operation == COUNT ? item : load(job.first, first);
  if (operation == SEARCH) {
    return store(job.target, target, search(job, first_bits, second, choice));
  }
  const uint64 second_bits = load(job.second, second);

  if (ADD_AT <= operation && operation <= MAXIMUM_AT) {
    if (job.target.bytes == 4) return update(operation, target, int(first_bits));
    return update(operation, target, first_bits);
  }
  const bool is_swapped = operation == WHERE && !choice;
  if (operation < EQUAL) operation = COPY;

  uint64 result;
  if (job.kind == FLOATING) {
    const double left = as_real(job.first, first_bits);
    const double right = as_real(job.second, second_bits);
    result = as_bits(job.target, of_reals(operation, is_swapped ? right : left, right));
  } else {
    const uint64 left = as_integer(job.first, first_bits);
    const uint64 right = as_integer(job.second, second_bits);
    const uint64 value = of_integers(operation, job.kind, is_swapped ? right : left, right);
    result = job.kind == SIGNED ? as_bits(job.target, int64(value)) : as_bits(job.target, value);
  }
  store(job.target, target, result);
}
