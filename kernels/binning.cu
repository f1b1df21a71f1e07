// From rows to cells. Consecutive threads read consecutive values.
#include "common.cuh"

// A value beyond the grid is held this many cells out: far enough to touch no cell inside.
constexpr int MARGIN = 2;

// Thread (team, column) finds the limits, within the fences, of every n_teams-th row.
__global__ void column_limits(const double* values, int64 n_rows, int n_columns,
                              const double* fences, int n_teams, double* partial_limits) {
  const int64 thread = global_thread();
  const int64 stride = int64(n_teams) * n_columns;
  if (thread >= stride) return;
  const int column = thread % n_columns;
  const double lower_fence = fences[2 * column];
  const double upper_fence = fences[2 * column + 1];
  double low = infinity();
  double high = -infinity();
  for (int64 place = thread; place < n_rows * n_columns; place += stride) {
    const double value = values[place];
    if (value < lower_fence || value > upper_fence) continue;
    low = value < low ? value : low;
    high = value > high ? value : high;
  }
  partial_limits[2 * thread] = low;
  partial_limits[2 * thread + 1] = high;
}

__device__ inline int bin_of(double value, double low, double high, int bins) {
  if (value == low) return 0;  // Also a constant column, where the quotient would be 0 / 0.
  const double position = bins * (value - low) / (high - low);
  if (value < low) return min(int(floor(fmax(position, double(-MARGIN)))), -1);
  if (value > high) return max(int(fmin(position, double(bins - 1 + MARGIN))), bins);
  return min(int(position), bins - 1);
}

__global__ void bin_rows(const double* values, int64 n_rows, int n_axes, const double* limits,
                         const int* bins, int* cells) {
  const int64 place = global_thread();
  if (place >= n_rows * n_axes) return;
  const int axis = place % n_axes;
  cells[place] = bin_of(values[place], limits[2 * axis], limits[2 * axis + 1], bins[axis]);
}
