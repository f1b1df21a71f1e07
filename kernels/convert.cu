// Exact widening to float64, and means of the widened points.
#include "coordinates.cuh"

__global__ void widen(const uint32* bits, int64 count, double* wide) {
  const int64 item = global_thread();
  if (item < count) wide[item] = from_single(bits[item]);
}

// A thread for each of `columns` columns of each point.
__global__ void widen_points(COORDINATE_PARAMETERS(points), int64 count, int first_column,
                             int columns, double* wide) {
  GATHER_COORDINATES(points);
  const int64 item = global_thread();
  if (item >= count * columns) return;
  wide[item] = points[item / columns][first_column + int(item % columns)];
}

// A thread for each column of each run of points, which are added in their order. An empty run
// leaves its row of `means` as it is.
__global__ void run_means(COORDINATE_PARAMETERS(points), const int64* __restrict__ ends, int64 runs,
                          int columns, double* means) {
  GATHER_COORDINATES(points);
  const int64 item = global_thread();
  if (item >= runs * columns) return;
  const int64 run = item / columns;
  const int64 start = run > 0 ? ends[run - 1] : 0;
  double total = 0;
  for (int64 point = start; point < ends[run]; point++) total += points[point][int(item % columns)];
  if (ends[run] > start) means[item] = total / double(ends[run] - start);
}
