// The line-of-sight sweep, and counts over its bit matrix. See docs/path-length.md.
//
// The sweep from a source gives each cell an interval that covers the sums of Manhattan distances
// along the admissible paths to it. It uses integers only.
#include "cell_table.cuh"

constexpr int WORD_BITS = 64;

// The low end of an empty interval: above any sum, yet safe to add a distance to.
constexpr int64 UNREACHED = 1ll << 62;

struct Interval {
  int64 low;
  int64 high;

  __device__ bool is_empty() const { return low > high; }
};

__device__ inline int64 words_for(int64 n_bits) { return (n_bits + WORD_BITS - 1) / WORD_BITS; }

// The cells as seen from one source.
struct View {
  const int* cells;
  const int* table;
  int64 n_slots;
  const uint64* multipliers;
  int n_axes;
  int source;

  __device__ const int* coordinates(int cell) const { return cells + int64(cell) * n_axes; }

  __device__ int offset(int cell, int axis) const {
    return coordinates(cell)[axis] - coordinates(source)[axis];
  }

  // The greatest distance from the source, on any one axis, that is under `bound`.
  __device__ int offset_below(int cell, int bound) const {
    int greatest = 0;
    for (int axis = 0; axis < n_axes; ++axis) {
      const int distance = abs(offset(cell, axis));
      if (distance < bound) greatest = max(greatest, distance);
    }
    return greatest;
  }

  __device__ int layer_of(int cell) const { return offset_below(cell, LARGEST_INT); }

  // The move on one axis towards the source, if the axis is at least `least` away from it.
  __device__ int step_back(int cell, int axis, int least) const {
    return (offset(cell, axis) <= -least) - (offset(cell, axis) >= least);
  }

  __device__ bool is_step_back(int before, int cell, int least) const {
    for (int axis = 0; axis < n_axes; ++axis) {
      const int expected = coordinates(cell)[axis] + step_back(cell, axis, least);
      if (coordinates(before)[axis] != expected) return false;
    }
    return true;
  }

  // The cell one step nearer to the source on the axes at least `least` away, or EMPTY.
  __device__ int predecessor(int cell, int least) const {
    uint64 key = key_of(coordinates(cell), n_axes, multipliers);
    for (int axis = 0; axis < n_axes; ++axis) {
      key += uint64(int64(step_back(cell, axis, least))) * multipliers[axis];
    }
    int64 slot = first_slot(key, n_slots);
    while (table[slot] != EMPTY && !is_step_back(table[slot], cell, least)) {
      slot = next_slot(slot, n_slots);
    }
    return table[slot];
  }

  // A cell's interval, from those of the layer before.
  __device__ Interval reach(int cell, int layer, const Interval* intervals) const {
    int64 manhattan = 0;
    int slanted_axes = 0;
    for (int axis = 0; axis < n_axes; ++axis) {
      const int distance = abs(offset(cell, axis));
      manhattan += distance;
      slanted_axes += distance > 0 && distance < layer;
    }
    const int64 twice_ideal = (layer + 1) * manhattan;
    const int64 tolerance = int64(layer) * max(1, slanted_axes);
    const Interval window{(twice_ideal - tolerance + 1) / 2, (twice_ideal + tolerance) / 2};

    Interval cover{UNREACHED, -UNREACHED};
    for (int least = layer; least > 0; least = offset_below(cell, least)) {
      const int before = predecessor(cell, least);
      if (before == EMPTY) continue;
      const Interval clipped{max(intervals[before].low + manhattan, window.low),
                             min(intervals[before].high + manhattan, window.high)};
      if (clipped.is_empty()) continue;
      cover = {min(cover.low, clipped.low), max(cover.high, clipped.high)};
    }
    return cover;
  }
};

// A counting sort by the whole block, which leaves the end of each layer in `places`. A connected
// component has no more layers than members, and none of its layers is empty.
__device__ inline void sort_by_layer(const View& view, const int* members, int n_members,
                                     int* places, int* order) {
  for (int layer = threadIdx.x; layer <= n_members; layer += blockDim.x) places[layer] = 0;
  __syncthreads();
  for (int member = threadIdx.x; member < n_members; member += blockDim.x) {
    atomicAdd(places + view.layer_of(members[member]) + 1, 1);
  }
  __syncthreads();
  if (threadIdx.x == 0) {
    for (int layer = 0; places[layer] < n_members; ++layer) places[layer + 1] += places[layer];
  }
  __syncthreads();
  for (int member = threadIdx.x; member < n_members; member += blockDim.x) {
    order[atomicAdd(places + view.layer_of(members[member]), 1)] = members[member];
  }
  __syncthreads();
}

// A block for each source, with its threads across a layer. Each block has its own row of the
// three scratch arrays and of `bits`, which starts clear.
__global__ void sweep(const int* cells, const int* table, int64 n_slots, const uint64* multipliers,
                      int64 n_cells, int n_axes, const int* members, const int* member_starts,
                      const int* member_stops, int first_source, int* all_places, int* all_orders,
                      int64* all_intervals, uint64* bits) {
  const int source = first_source + blockIdx.x;
  const View view{cells, table, n_slots, multipliers, n_axes, source};
  const int n_members = member_stops[source] - member_starts[source];
  int* layer_ends = all_places + blockIdx.x * (n_cells + 1);
  int* order = all_orders + blockIdx.x * n_cells;
  Interval* intervals = reinterpret_cast<Interval*>(all_intervals) + blockIdx.x * n_cells;
  uint64* reached = bits + source * words_for(n_cells);

  if (threadIdx.x == 0) {
    intervals[source] = {0, 0};
    atomicOr(reached + source / WORD_BITS, 1ull << source % WORD_BITS);
  }
  sort_by_layer(view, members + member_starts[source], n_members, layer_ends, order);
  for (int layer = 1; layer_ends[layer - 1] < n_members; ++layer) {
    bool reached_any = false;
    const int stop = layer_ends[layer];
    for (int place = layer_ends[layer - 1] + threadIdx.x; place < stop; place += blockDim.x) {
      const int cell = order[place];
      const Interval interval = view.reach(cell, layer, intervals);
      intervals[cell] = interval;
      if (interval.is_empty()) continue;
      atomicOr(reached + cell / WORD_BITS, 1ull << cell % WORD_BITS);
      reached_any = true;
    }
    if (!__syncthreads_or(reached_any)) return;
  }
}

// Clears, in one 64 × 64 tile, the bits whose mirror image is clear.
__device__ inline void mask_tile(int64 n_cells, int64 tile_row, int64 tile_column, uint64* bits) {
  const int64 n_words = words_for(n_cells);
  const int n_rows = min(int64(WORD_BITS), n_cells - tile_row * WORD_BITS);
  for (int row = 0; row < n_rows; ++row) {
    uint64& word = bits[(tile_row * WORD_BITS + row) * n_words + tile_column];
    uint64 kept = 0;
    for (uint64 pending = word; pending != 0; pending &= pending - 1) {
      const int column = __ffsll(pending) - 1;
      const uint64 mirror = bits[(tile_column * WORD_BITS + column) * n_words + tile_row];
      kept |= (mirror >> row & 1) << column;
    }
    word = kept;
  }
}

// AND with the transpose, in place. A thread owns a tile and its mirror image.
__global__ void keep_mutual(int64 n_cells, uint64* bits) {
  const int64 tile_row = global_thread() / words_for(n_cells);
  const int64 tile_column = global_thread() % words_for(n_cells);
  if (tile_row > tile_column) return;
  mask_tile(n_cells, tile_row, tile_column, bits);
  if (tile_row < tile_column) mask_tile(n_cells, tile_column, tile_row, bits);
}

// A warp for each row.
__global__ void count_shared(const uint64* bits, int n_words, const int* rows, int n_rows,
                             const uint64* mask, int* counts) {
  const int64 place = global_warp();
  if (place >= n_rows) return;
  const uint64* row = bits + int64(rows[place]) * n_words;
  int count = 0;
  for (int word = lane_index(); word < n_words; word += WARP_SIZE) {
    count += __popcll(row[word] & mask[word]);
  }
  count = warp_sum(count);
  if (lane_index() == 0) counts[place] = count;
}
