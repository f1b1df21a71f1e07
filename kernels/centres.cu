// The primitives of k-means: gpuclust/backends/centre_protocol.py, which has the constants too.
#include "coordinates.cuh"
#include "search.cuh"

constexpr uint64 COLUMN_STEP = 0x9E3779B97F4A7C15ull;
constexpr uint64 MIXER = 0x6A09E667F3BCC909ull;
constexpr int64 FRACTION_BITS = (1ll << 52) - 1;

// A point meets this many centres for each time that it is loaded.
constexpr int CENTRE_GROUP = 8;

__device__ inline uint64 key_term(uint64 bits, int column) {
  bits += uint64(column + 1) * COLUMN_STEP;
  bits = (bits ^ bits >> 32) * MIXER;
  bits = (bits ^ bits >> 32) * MIXER;
  return bits ^ bits >> 32;
}

__device__ inline double lowest_bit_value(double magnitude) {
  const int64 bits = __double_as_longlong(magnitude);
  if ((bits & FRACTION_BITS) == 0) return magnitude;
  return magnitude - __longlong_as_double(bits & (bits - 1));
}

// A thread for each point.
__global__ void survey_points(COORDINATE_PARAMETERS(points), int64 count, int columns, int64* keys,
                              double* largest, double* finest) {
  GATHER_COORDINATES(points);
  const int64 item = global_thread();
  if (item >= count) return;
  const Point point = points[item];
  uint64 key = 0;
  double highest = 0;
  double lowest = infinity();
  for (int column = 0; column < columns; column++) {
    const double value = point[column];
    if (value == 0) continue;
    key += key_term(uint64(__double_as_longlong(value)), column);
    highest = fmax(highest, fabs(value));
    lowest = fmin(lowest, lowest_bit_value(fabs(value)));
  }
  keys[item] = int64(key >> 1);
  largest[item] = highest;
  finest[item] = lowest;
}

// A thread for each point. A warp's lanes all read the same value of a centre.
__global__ void two_nearest(COORDINATE_PARAMETERS(points), int64 count, int columns,
                            const double* __restrict__ centres, int n_centres, int* labels,
                            double* first, double* second) {
  GATHER_COORDINATES(points);
  const int64 item = global_thread();
  if (item >= count) return;
  const Point point = points[item];
  int label = 0;
  double least = infinity();
  double next = infinity();
  for (int group = 0; group < n_centres; group += CENTRE_GROUP) {
    double totals[CENTRE_GROUP] = {};
    for (int column = 0; column < columns; column++) {
      const double value = point[column];
#pragma unroll
      for (int member = 0; member < CENTRE_GROUP; member++) {
        const int64 centre = min(group + member, n_centres - 1);
        totals[member] += square(value - centres[centre * columns + column]);
      }
    }
#pragma unroll
    for (int member = 0; member < CENTRE_GROUP; member++) {
      const double total = group + member < n_centres ? totals[member] : infinity();
      if (total < least) label = group + member;
      next = fmin(next, fmax(least, total));
      least = fmin(least, total);
    }
  }
  labels[item] = label;
  first[item] = least;
  second[item] = next;
}

// A thread for each value. A GPU adds only unsigned words atomically, which wrap to the same bits.
__global__ void add_digits(COORDINATE_PARAMETERS(points), int64 count, int columns,
                           const int* __restrict__ labels, const int64* __restrict__ weights,
                           double scale, double base, int places, uint64* sums) {
  GATHER_COORDINATES(points);
  const int64 item = global_thread();
  if (item >= count * columns) return;
  const int64 point = item / columns;
  const int column = int(item % columns);
  uint64* own = sums + int64(labels[point]) * places * columns + column;
  double rest = points[point][column] * scale;
  for (int place = 0; place < places && rest != 0; place++) {
    rest *= base;
    const int64 digit = int64(rest);
    rest -= double(digit);
    if (digit != 0) atomicAdd(own + int64(place) * columns, uint64(digit * weights[point]));
  }
}
