// The shim's intrinsics. NVRTC compiles this too, and a real GPU must give the same results.
constexpr unsigned ALL_LANES = 0xffffffffu;

// Each thread writes a row of results.
template <class Value>
struct Row {
  Value* next;

  __device__ Row(Value* table, int width) : next(table + threadIdx.x * width) {}
  __device__ void add(Value value) { *next++ = value; }
};

template <class Value>
__global__ void shuffles(const Value* values, Value* table) {
  const Value value = values[threadIdx.x];
  Row<Value> row(table, 6);
  row.add(__shfl_sync(ALL_LANES, value, 31));
  row.add(__shfl_sync(ALL_LANES, value, 2, 8));
  row.add(__shfl_up_sync(ALL_LANES, value, 3));
  row.add(__shfl_down_sync(ALL_LANES, value, 3, 16));
  row.add(__shfl_xor_sync(ALL_LANES, value, 5));
  const unsigned own_parity = 0x55555555u << (threadIdx.x % 2);
  row.add(__shfl_xor_sync(own_parity, value, 2));
}

__global__ void votes(const int* values, unsigned* table) {
  const int value = values[threadIdx.x];
  Row<unsigned> row(table, 7);
  row.add(__ballot_sync(ALL_LANES, value));
  row.add(__any_sync(ALL_LANES, value));
  row.add(__all_sync(ALL_LANES, value));
  row.add(__match_any_sync(ALL_LANES, value));
  row.add(__syncthreads_count(value));
  row.add(__syncthreads_or(value) != 0);
  row.add(__syncthreads_and(value) != 0);
}

template <class Value>
__global__ void reductions(const Value* values, Value* table) {
  const Value value = values[threadIdx.x];
  Row<Value> row(table, 3);
#if __CUDA_ARCH__ >= 800
  row.add(__reduce_min_sync(ALL_LANES, value));
  row.add(__reduce_max_sync(ALL_LANES, value));
  row.add(__reduce_add_sync(ALL_LANES, value));
#else
  Value least = value;
  Value most = value;
  Value sum = 0;
  for (int lane = 0; lane < 32; ++lane) {
    const Value other = __shfl_sync(ALL_LANES, value, lane);
    least = min(least, other);
    most = max(most, other);
    sum += other;
  }
  row.add(least);
  row.add(most);
  row.add(sum);
#endif
}

__global__ void bit_counts(const unsigned long long* values, unsigned* table) {
  const unsigned long long wide = values[threadIdx.x];
  const unsigned narrow = unsigned(wide);
  Row<unsigned> row(table, 7);
  row.add(__popc(narrow));
  row.add(__popcll(wide));
  row.add(__ffs(narrow));
  row.add(__ffsll(wide));
  row.add(__clz(narrow));
  row.add(__clzll(wide));
  row.add(__brev(narrow));
}

__global__ void roundings(const double* values, float* table) {
  const double value = __longlong_as_double(__double_as_longlong(values[threadIdx.x]));
  Row<float> row(table, 3);
  row.add(__int_as_float(__float_as_int(__double2float_rd(value))));
  row.add(__uint_as_float(__float_as_uint(__double2float_rn(value))));
  row.add(__double2float_ru(value));
}

__global__ void float64_maths(const double* firsts, const double* seconds, double* table) {
  const double first = firsts[threadIdx.x];
  const double second = seconds[threadIdx.x];
  Row<double> row(table, 6);
  row.add(sqrt(fabs(first)));
  row.add(floor(first));
  row.add(fmin(first, second));
  row.add(fmax(first, second));
  row.add(abs(second));
  row.add(first * first - second);
}

__global__ void float32_maths(const float* values, float addend, float* table) {
  const float value = values[threadIdx.x];
  Row<float> row(table, 4);
  row.add(value * value + addend);
  row.add(__fmaf_rn(value, value, addend));
  row.add(fmaxf(value, 0.0f));
  row.add(value > 0.0f);
}

template <class Value>
__global__ void atomics(const Value* values, Value* results) {
  const Value value = values[threadIdx.x];
  atomicMin(results + 0, value);
  atomicMax(results + 1, value);
  atomicAnd(results + 2, value);
  atomicOr(results + 3, value);
  atomicXor(results + 4, value);
}

__global__ void narrow_types(const bool* __restrict__ flags, const volatile unsigned char* bytes,
                             int count, bool negate, unsigned short step, unsigned short* results) {
  const int item = threadIdx.x;
  if (item < count) results[item] = flags[item] != negate ? bytes[item] * step : 0;
}
