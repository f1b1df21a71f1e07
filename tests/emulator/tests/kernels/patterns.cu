// Correct kernels in the usual patterns. The tests plant bugs in them by replacing text.
constexpr unsigned ALL_LANES = 0xffffffffu;
constexpr int WARP_SIZE = 32;
constexpr int TILE = 64;

__device__ inline int global_thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <class Value>
__device__ inline Value warp_sum(Value value) {
  for (int offset = WARP_SIZE / 2; offset > 0; offset /= 2) {
    value += __shfl_xor_sync(ALL_LANES, value, offset);
  }
  return value;
}

template <class Value>
__global__ void __launch_bounds__(2 * (TILE + TILE))
    scaled_sum(const Value* __restrict__ values, int count, Value scale, Value* total) {
  __shared__ Value parts[8];
  const int item = global_thread();
  const Value part = warp_sum(item < count ? values[item] * scale : Value(0));
  if (threadIdx.x % WARP_SIZE == 0) parts[threadIdx.x / WARP_SIZE] = part;
  __syncthreads();  // The parts are stored.
  if (threadIdx.x >= WARP_SIZE) return;
  const Value sum = warp_sum(threadIdx.x < blockDim.x / WARP_SIZE ? parts[threadIdx.x] : Value(0));
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

// Each row's product with a vector, which streams through shared memory.
__global__ void tiled_dot(const float* matrix, int rows, const float* vector, int columns,
                          float* products) {
  __shared__ __align__(16) float tile[TILE];
  const int row = global_thread();
  const float* entries = matrix + min(row, rows - 1) * columns;
  float sum = 0;
  for (int start = 0; start < columns; start += TILE) {
    tile[threadIdx.x] = vector[start + threadIdx.x];
    __syncthreads();  // The tile is filled.
    for (int column = 0; column < TILE; column += 4) {
      const float4 four = *reinterpret_cast<const float4*>(tile + column);
      const auto entry = [&](int step) { return entries[start + column + step]; };
      sum += four.x * entry(0) + four.y * entry(1) + four.z * entry(2) + four.w * entry(3);
    }
    __syncthreads();  // The tile is used up.
  }
  if (row < rows) products[row] = sum;
}

__global__ void count_values(const int* values, int count, int* counts) {
  if (global_thread() < count) atomicAdd(counts + values[global_thread()], 1);
}

__global__ void count_above(const float* values, int count, float limit, int* total) {
  const int item = global_thread();
  const unsigned active = __ballot_sync(ALL_LANES, item < count);
  if (item < count) {
    const unsigned above = __ballot_sync(active, values[item] > limit);
    if (threadIdx.x % WARP_SIZE == 0) atomicAdd(total, __popc(above));
  }
  __syncthreads();  // Keeps the idle lanes alive.
}

// The last warp of a block exits whole before the barrier.
__global__ void rotate_in_warp(int* values) {
  __shared__ int slots[TILE];
  const int thread = threadIdx.x;
  if (thread >= TILE) return;
  slots[thread] = values[thread];
  __syncwarp();  // The slots are filled.
  const int rotated = slots[thread / WARP_SIZE * WARP_SIZE + (thread + 1) % WARP_SIZE];
  __syncthreads();  // The slots are read.
  slots[thread] = rotated;
  values[thread] = slots[thread];
}

__device__ inline int find_root(const volatile int* parents, int point) {
  for (int parent = parents[point]; parent != point; parent = parents[point]) {
    point = parent;
  }
  return point;
}

// Lock-free union-find.
__global__ void unite(const int* edges, int count, int* parents) {
  const int edge = global_thread();
  if (edge >= count) return;
  while (true) {
    const int first = find_root(parents, edges[2 * edge]);
    const int second = find_root(parents, edges[2 * edge + 1]);
    if (first == second) return;
    const int higher = max(first, second);
    const int found = atomicCAS(parents + higher, higher, min(first, second));
    if (found == higher) return;
  }
}

// Each thread copies its block's seed, scaled, into a slot of its own.
__global__ void spread(const int* seeds, int scale, int* slots) {
  const int seed = seeds[blockIdx.x];
  slots[global_thread()] = seed * (long long)scale % 1000;
}
