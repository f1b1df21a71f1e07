// The deciding distance between all pairs of rows. A block computes a 32 x 32 tile of the result.
#include "search.cuh"

constexpr int TILE = WARP_SIZE;
constexpr int THREAD_ROWS = TILE / BLOCK_WARPS;

// The extra column puts a tile's rows in different shared-memory banks.
using Staged = double[TILE][TILE + 1];

// Entries past the edge are zero on both sides, so they add nothing.
__device__ inline void stage(Staged& staged, const double* matrix, int64 rows, int columns,
                             int64 first_row, int first_column) {
  const int column = first_column + lane_index();
  for (int row = threadIdx.x / WARP_SIZE; row < TILE; row += BLOCK_WARPS) {
    const bool present = first_row + row < rows && column < columns;
    staged[row][lane_index()] = present ? matrix[(first_row + row) * columns + column] : 0.0;
  }
}

__global__ void __launch_bounds__(BLOCK_THREADS)
pairwise_squared(const double* __restrict__ first, int64 first_rows,
                 const double* __restrict__ second, int64 second_rows, int columns,
                 double* squared) {
  __shared__ Staged first_tile;
  __shared__ Staged second_tile;
  const int64 tiles_across = (second_rows + TILE - 1) / TILE;
  const int64 top = blockIdx.x / tiles_across * TILE;
  const int64 left = blockIdx.x % tiles_across * TILE;
  const int own_top = threadIdx.x / WARP_SIZE * THREAD_ROWS;

  double totals[THREAD_ROWS] = {};
  for (int first_column = 0; first_column < columns; first_column += TILE) {
    stage(first_tile, first, first_rows, columns, top, first_column);
    stage(second_tile, second, second_rows, columns, left, first_column);
    __syncthreads();
    for (int column = 0; column < min(TILE, columns - first_column); column++) {
#pragma unroll
      for (int row = 0; row < THREAD_ROWS; row++) {
        totals[row] += square(first_tile[own_top + row][column] - second_tile[lane_index()][column]);
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int row = 0; row < THREAD_ROWS; row++) {
    if (top + own_top + row < first_rows && left + lane_index() < second_rows) {
      squared[(top + own_top + row) * second_rows + left + lane_index()] = totals[row];
    }
  }
}
