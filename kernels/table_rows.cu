// Passes over a neighbour table of `count` rows and `width` columns, with a warp for each row
// unless noted. gpuclust/backends/graph_protocol.py defines the results.
#include "common.cuh"

constexpr int NO_COLUMN = -1;

// The first of a row's k columns whose point passes `test`.
template <class Test>
__device__ inline int first_column(const int* row, int k, Test test) {
  for (int first = 0; first < k; first += WARP_SIZE) {
    const int column = first + lane_index();
    const uint32 passing = __ballot_sync(ALL_LANES, column < k && test(row[column]));
    if (passing) return first + first_lane(passing);
  }
  return NO_COLUMN;
}

// A thread for each entry of `span` columns.
__global__ void count_reverse(const int* __restrict__ indices, int64 count, int width, int start,
                              int span, int* counts) {
  const int64 entry = global_thread();
  if (entry < count * span) atomicAdd(counts + indices[entry / span * width + start + entry % span], 1);
}

// `mutual` starts as all absent. Each pair is looked up once, and both its entries are set.
__global__ void mutual_ranks(const int* __restrict__ indices, int64 count, int width,
                             int64 first_point, uint16* mutual) {
  const int64 point = first_point + global_warp();
  if (point >= count) return;
  for (int column = 0; column < width; column++) {
    const int64 other = indices[point * width + column];
    if (other > point) continue;
    const int back =
        first_column(indices + other * width, width, [&](int listed) { return listed == point; });
    if (back != NO_COLUMN && lane_index() == 0) {
      mutual[point * width + column] = uint16(back);
      mutual[other * width + back] = uint16(column);
    }
  }
}

__global__ void first_higher(const int* __restrict__ indices, int64 count, int width, int k,
                             const int64* __restrict__ major, const int64* __restrict__ minor,
                             int* columns) {
  const int64 point = global_warp();
  if (point >= count) return;
  const int column = first_column(indices + point * width, k, [&](int other) {
    return major[other] != major[point] ? major[other] > major[point] : minor[other] > minor[point];
  });
  if (lane_index() == 0) columns[point] = column;
}

__global__ void first_labels(const int* __restrict__ indices, int64 count, int width,
                             const int* __restrict__ labels, int* firsts) {
  const int64 point = global_warp();
  if (point >= count) return;
  const int* row = indices + point * width;
  int label = labels[point];
  if (label < 0) {
    const int column = first_column(row, width, [&](int other) { return labels[other] >= 0; });
    if (column != NO_COLUMN) label = labels[row[column]];
  }
  if (lane_index() == 0) firsts[point] = label;
}

__global__ void neighbor_sums(const int* __restrict__ indices, int64 count, int width, int k,
                              const int64* __restrict__ values, int64* sums) {
  const int64 point = global_warp();
  if (point >= count) return;
  int64 total = 0;
  for (int column = lane_index(); column < k; column += WARP_SIZE) {
    total += values[indices[point * width + column]];
  }
  total = warp_sum(total);
  if (lane_index() == 0) sums[point] = total;
}

// Bisects on the value, snapping both ends to values that occur, so few passes are needed.
__global__ void neighbor_medians(const int* __restrict__ indices, int64 count, int width, int k,
                                 const int64* __restrict__ values, int64* medians) {
  const int64 point = global_warp();
  if (point >= count) return;
  int64 low = 0;
  int64 high = LARGEST_INT64;
  for (int64 middle = values[point]; low < high; middle = low + (high - low) / 2) {
    int below = 0;
    int at_most = 0;
    int64 next_lower = low;
    int64 next_higher = high;
    for (int column = lane_index(); column <= k; column += WARP_SIZE) {
      const int64 value = values[column < k ? indices[point * width + column] : point];
      below += value < middle;
      at_most += value <= middle;
      if (value < middle) next_lower = max(next_lower, value);
      if (value > middle) next_higher = min(next_higher, value);
    }
    if (warp_sum(below) > k / 2) {
      high = warp_max(next_lower);
    } else if (warp_sum(at_most) <= k / 2) {
      low = warp_min(next_higher);
    } else {
      low = high = middle;
    }
  }
  if (lane_index() == 0) medians[point] = low;
}

__global__ void count_alike(const int* __restrict__ indices, int64 count, int width, int k,
                            const int* __restrict__ labels, int* counts) {
  const int64 point = global_warp();
  if (point >= count) return;
  int alike = 0;
  for (int column = lane_index(); column < k; column += WARP_SIZE) {
    alike += labels[indices[point * width + column]] == labels[point];
  }
  alike = warp_sum(alike);
  if (lane_index() == 0) counts[point] = alike;
}
