// Sort keys for one level of a balanced kd-tree. Sorting by them halves every run of `width`
// positions across its widest axis, and moves no point out of its run.
#include "coordinates.cuh"

// A key holds the run's number above this many bits of a coordinate: its sign, its exponent
// and 24 bits of its fraction.
constexpr int COORDINATE_BITS = 36;

// A warp for each run. Its lanes sample the run evenly, which also ignores lone outliers.
__global__ void choose_axes(COORDINATE_PARAMETERS(points), const int* __restrict__ order,
                            int64 count, int columns, int64 width, int* axes, double* origins) {
  GATHER_COORDINATES(points);
  const int64 run = global_warp();
  const int64 start = run * width;
  if (start >= count) return;
  const int64 size = min(width, count - start);
  // An odd step past each even share keeps the sample from falling in with a period of the rows.
  const int64 place = (size * lane_index() / WARP_SIZE + lane_index()) % size;
  const Point sample = points[order[start + place]];

  int widest = 0;
  double widest_span = -1;
  double origin = 0;
  for (int column = 0; column < columns; column++) {
    const double value = sample[column];
    const double low = warp_min(value);
    const double span = warp_max(value) - low;
    if (span > widest_span) {
      widest = column;
      widest_span = span;
      origin = low;
    }
  }
  if (lane_index() == 0) {
    axes[run] = widest;
    origins[run] = origin;
  }
}

// Coordinates are taken from an origin inside the run, so that the kept bits tell them apart.
__global__ void split_keys(COORDINATE_PARAMETERS(points), const int* __restrict__ order,
                           int64 count, int64 width, const int* __restrict__ axes,
                           const double* __restrict__ origins, int64* keys) {
  GATHER_COORDINATES(points);
  const int64 position = global_thread();
  if (position >= count) return;
  const int64 run = position / width;
  const double value = points[order[position]][axes[run]] - origins[run];
  const int64 bits = __double_as_longlong(value);
  const uint64 ordered = bits < 0 ? ~uint64(bits) : uint64(bits) | 1ull << 63;
  keys[position] = run << COORDINATE_BITS | int64(ordered >> (64 - COORDINATE_BITS));
}
