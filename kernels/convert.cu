// Exact widening to float64.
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
