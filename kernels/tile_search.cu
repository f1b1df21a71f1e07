// Exact search in many dimensions. A block takes one tile of queries through the tiles of points
// that their bounding balls cannot rule out. A float32 matrix product filters each pair of tiles,
// and the few pairs that pass get the deciding distance.
//
// Both sides are measured from the centre of the queries' tile, so the filter's error (see
// filter_margin in tiles.py) does not grow with the distance from the origin.
#include "coordinates.cuh"
#include "neighbor_lists.cuh"
#include "tiles.cuh"

// A warp owns eight queries and each lane four points: 32 products for three shared loads.
// The tiles' sizes are repeated in gpuclust/backends/cuda/tiles.py.
constexpr int WARP_QUERIES = 8;
constexpr int LANE_POINTS = 4;
constexpr int TILE_QUERIES = BLOCK_WARPS * WARP_QUERIES;
constexpr int TILE_POINTS = WARP_SIZE * LANE_POINTS;

// Columns in shared memory at a time. 24 kB lets two blocks share the smallest multiprocessor.
constexpr int STAGED_COLUMNS = 32;

// Far above the rounding of a float64 distance in a million dimensions.
constexpr double BALL_MARGIN = 1e-9;

// Moving a point to the queries' centre rounds three times, each by at most 2^-24 of the span
// from that centre to the far side of the point's ball. This is over twice their sum.
constexpr double SHIFT_ERROR = 0x1p-21;

// More than a float32 filter can lose to underflow.
constexpr float TINY_PRODUCT = 1e-30f;

// Scaled spans beyond this could overflow float32, so such tiles pass unfiltered.
constexpr double FARTHEST_FILTERED = 1e15;

struct Staging {
  float4 queries[STAGED_COLUMNS][TILE_QUERIES / 4];
  float4 points[STAGED_COLUMNS][WARP_SIZE];
  float4 partial_norms[BLOCK_WARPS][WARP_SIZE];
  float shifts[BLOCK_THREADS];
};

struct Products {
  float dots[WARP_QUERIES][LANE_POINTS];
  float norms[LANE_POINTS];
};

__device__ inline void accumulate(float* dots, float query, float4 points) {
  dots[0] = fmaf(query, points.x, dots[0]);
  dots[1] = fmaf(query, points.y, dots[1]);
  dots[2] = fmaf(query, points.z, dots[2]);
  dots[3] = fmaf(query, points.w, dots[3]);
}

__device__ inline void multiply_staged(const Staging& staging, int columns, Products& products) {
  const int warp = threadIdx.x / WARP_SIZE;
#pragma unroll 4
  for (int column = 0; column < columns; column++) {
    const float4 points = staging.points[column][lane_index()];
#pragma unroll
    for (int half = 0; half < 2; half++) {
      const float4 queries = staging.queries[column][2 * warp + half];
      accumulate(products.dots[4 * half], queries.x, points);
      accumulate(products.dots[4 * half + 1], queries.y, points);
      accumulate(products.dots[4 * half + 2], queries.z, points);
      accumulate(products.dots[4 * half + 3], queries.w, points);
    }
  }
}

// The whole block multiplies two packed tiles. `shift(column)` leads from the points' centre to
// the queries'.
template <class Shift>
__device__ inline Products multiply_tiles(Staging& staging, const float4* queries,
                                          const float4* points, int columns, Shift shift) {
  const int warp = threadIdx.x / WARP_SIZE;
  const int lane = lane_index();
  Products products = {};
  float4 norms = {0, 0, 0, 0};
  for (int first = 0; first < columns; first += STAGED_COLUMNS) {
    const int staged = min(STAGED_COLUMNS, columns - first);
    if (first % BLOCK_THREADS == 0 && first + int(threadIdx.x) < columns) {
      staging.shifts[threadIdx.x] = shift(first + threadIdx.x);
    }
    __syncthreads();
    for (int item = threadIdx.x; item < staged * TILE_QUERIES / 4; item += BLOCK_THREADS) {
      staging.queries[item / (TILE_QUERIES / 4)][item % (TILE_QUERIES / 4)] =
          queries[int64(first) * (TILE_QUERIES / 4) + item];
    }
    for (int column = warp; column < staged; column += BLOCK_WARPS) {
      const float4 own = points[int64(first + column) * WARP_SIZE + lane];
      const float by = staging.shifts[(first + column) % BLOCK_THREADS];
      const float4 moved = {own.x - by, own.y - by, own.z - by, own.w - by};
      staging.points[column][lane] = moved;
      norms = {fmaf(moved.x, moved.x, norms.x), fmaf(moved.y, moved.y, norms.y),
               fmaf(moved.z, moved.z, norms.z), fmaf(moved.w, moved.w, norms.w)};
    }
    if (first + staged == columns) staging.partial_norms[warp][lane] = norms;
    __syncthreads();
    multiply_staged(staging, staged, products);
  }
  for (int part = 0; part < BLOCK_WARPS; part++) {
    accumulate(products.norms, 1.0f, staging.partial_norms[part][lane]);
  }
  return products;
}

// Bit (query * LANE_POINTS + point) is set where that pair may lie within the query's reach.
__device__ inline uint32 filter(const Products& products, const float* query_norms,
                                const float* reaches, float slack, float margin) {
  uint32 passed = 0;
#pragma unroll
  for (int query = 0; query < WARP_QUERIES; query++) {
    const float reach = reaches[query] + slack;
    const float threshold =
        (1 + margin) * reach * reach + TINY_PRODUCT - (1 - margin) * query_norms[query];
#pragma unroll
    for (int point = 0; point < LANE_POINTS; point++) {
      const float estimate =
          fmaf(-2.0f, products.dots[query][point], (1 - margin) * products.norms[point]);
      passed |= uint32(estimate <= threshold) << (query * LANE_POINTS + point);
    }
  }
  return passed;
}

__device__ inline double deciding_distance(const double* first, Point second, int columns) {
  double total = 0;
  for (int column = 0; column < columns; column++) total += square(first[column] - second[column]);
  return total;
}

// Step s visits tile (home XOR s): the home tile, then its siblings in the kd-tree, outwards.
// The lists stay in `squared` and `found`, so that a launch may cover only some of the steps.
// Unless `probe_count` is 0, a query finds only the points whose cells are in its row of `probes`.
__global__ void __launch_bounds__(BLOCK_THREADS, 2)
search_tiles(COORDINATE_PARAMETERS(points), const int* __restrict__ order, int64 count,
             const float* __restrict__ packed, const double* __restrict__ centres,
             const double* __restrict__ radii, const int* __restrict__ tile_groups,
             const int* __restrict__ groups, const int* __restrict__ ranks,
             const double* __restrict__ floors, bool has_floors,
             const double* __restrict__ queries, int64 query_count,
             const float* __restrict__ packed_queries, const float* __restrict__ query_norms,
             const double* __restrict__ query_centres, const double* __restrict__ query_radii,
             const int* __restrict__ query_groups, const int* __restrict__ homes,
             const int* __restrict__ avoid, const double* __restrict__ given_limits,
             const int* __restrict__ cells, const int* __restrict__ probes, int probe_count,
             int columns, double scale, float margin, int first_step, int last_step, int k,
             double* squared, int* found) {
  GATHER_COORDINATES(points);
  __shared__ Staging staging;
  __shared__ double limits[TILE_QUERIES];  // Squared, and exact.
  __shared__ float reaches[TILE_QUERIES];  // Their roots, scaled and rounded up.
  __shared__ float gaps[BLOCK_THREADS];    // For each step: between the balls, rounded down.
  __shared__ float slacks[BLOCK_THREADS];  // For each step: the error of the shift.

  const int lane = lane_index();
  const int warp_first = threadIdx.x / WARP_SIZE * WARP_QUERIES;
  const int64 first_row = int64(blockIdx.x) * TILE_QUERIES;
  const int tiles = int((count + TILE_POINTS - 1) / TILE_POINTS);
  const int home = homes[blockIdx.x];

  const auto set_limit = [&](int query, double limit) {
    limits[query] = limit;
    reaches[query] = __double2float_ru(sqrt(limit + TINY_SQUARE) * scale * (1 + BALL_MARGIN));
  };

  const auto largest_reach = [&] { return warp_max(fmaxf(reaches[lane], reaches[WARP_SIZE + lane])); };

  // Whether any of some queries probes the cell of any of some positions. Cells ascend.
  const auto is_probed = [&](int64 row, int rows, int64 position, int positions) {
    if (probe_count == 0) return true;
    const int lowest = cells[position];
    const int highest = cells[min(position + positions, count) - 1];
    const int64 end = min(row + rows, query_count) * probe_count;
    for (int64 entry = row * probe_count; entry < end; entry++) {
      if (lowest <= probes[entry] && probes[entry] <= highest) return true;
    }
    return false;
  };

  // A negative gap would never be skipped anyway; NaN marks the steps that have nothing to scan.
  const auto survey = [&](int step) {
    const int tile = home ^ step;
    gaps[threadIdx.x] = __int_as_float(0x7fc00000);
    if (step >= last_step || tile >= tiles) return;
    if (wholly_avoided(tile_groups[tile], query_groups[blockIdx.x])) return;
    if (!is_probed(first_row, TILE_QUERIES, int64(tile) * TILE_POINTS, TILE_POINTS)) return;
    const double distance =
        sqrt(between_centres(query_centres, gridDim.x, blockIdx.x, centres, tiles, tile, columns));
    const double both_radii = radii[tile] + query_radii[blockIdx.x];
    const double gap = distance * (1 - BALL_MARGIN) - both_radii * (1 + BALL_MARGIN);
    gaps[threadIdx.x] = __double2float_rd(gap * scale);
    const bool filtered = (distance + both_radii) * scale < FARTHEST_FILTERED;
    slacks[threadIdx.x] = filtered ? float((distance + radii[tile]) * scale * SHIFT_ERROR) : -1.0f;
  };

  // Each lane measures its own pairs, and then the warp files them one by one.
  const auto admit = [&](int tile, uint32 passed) {
    while (__any_sync(ALL_LANES, passed != 0)) {
      const int pair = max(__ffs(passed) - 1, 0);
      const int query = warp_first + pair / LANE_POINTS;
      const int64 row = first_row + query;
      const int64 position = int64(tile) * TILE_POINTS + lane * LANE_POINTS + pair % LANE_POINTS;
      double key = infinity();
      if (passed && row < query_count && position < count && groups[position] != avoid[row] &&
          is_probed(row, 1, position, 1)) {
        key = deciding_distance(queries + row * columns, points[order[position]], columns);
        if (has_floors) key = fmax(key, floors[position]);
      }
      passed &= passed - 1;

      uint32 offers = ALL_LANES;
      while ((offers &= __ballot_sync(ALL_LANES, key <= limits[query]))) {
        const int source = first_lane(offers);
        offers &= offers - 1;
        const int64 owner = __shfl_sync(ALL_LANES, row, source);
        const Neighbor newcomer = {__shfl_sync(ALL_LANES, __double_as_longlong(key), source),
                                   __shfl_sync(ALL_LANES, int(position), source)};
        MemoryList list(squared + owner * k, found + owner * k, k);
        const double last = __longlong_as_double(list.insert(newcomer, ranks));
        if (lane == source && last < limits[query]) set_limit(query, last);
        __syncwarp();
      }
    }
  };

  const auto scan = [&](int tile, float slack) {
    const auto shift = [&](int64 column) {
      const double from = centres[column * tiles + tile];
      return float((query_centres[column * gridDim.x + blockIdx.x] - from) * scale);
    };
    const Products products = multiply_tiles(
        staging, reinterpret_cast<const float4*>(packed_queries + first_row * columns),
        reinterpret_cast<const float4*>(packed + int64(tile) * TILE_POINTS * columns), columns, shift);
    const uint32 passed =
        filter(products, query_norms + first_row + warp_first, reaches + warp_first, slack, margin);
    admit(tile, slack < 0 ? 0xffffffffu : passed);
  };

  if (threadIdx.x < TILE_QUERIES) {
    const int64 row = first_row + threadIdx.x;
    const bool present = row < query_count;
    set_limit(threadIdx.x,
              present ? fmin(fmin(given_limits[row], LARGEST_KEY), squared[row * k + k - 1]) : 0.0);
  }
  for (int steps = first_step; steps < last_step; steps += BLOCK_THREADS) {
    survey(steps + threadIdx.x);
    __syncthreads();
    float reach = largest_reach();
    for (int step = 0; step < min(BLOCK_THREADS, last_step - steps); step++) {
      if (!(gaps[step] <= reach)) continue;
      scan(home ^ (steps + step), slacks[step]);
      __syncthreads();
      reach = largest_reach();
    }
    __syncthreads();
  }
}
