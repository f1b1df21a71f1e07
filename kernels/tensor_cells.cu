// The matrix product of the approximate search, in which a query meets only the cells that it
// probes. It fills the lists that tensor.cuh describes, from rows that are packed whole.
//
// A warp takes a *band* of up to 32 queries that probe one cell, wherever their rows lie, through a
// run of that cell's points.
#include "tensor.cuh"

// Repeated in gpuclust/backends/cuda/tensor_cells.py.
constexpr int CELL_THREADS = 128;

// A warp multiplies its band by 32 points at a time.
constexpr int BAND_FRAGMENTS = WARP_SIZE / FRAGMENT_SLOTS;
constexpr int BAND_GROUPS = WARP_SIZE / GROUP_SLOTS;

// The extra column puts the rows in different shared-memory banks.
using BandSums = float[WARP_SIZE][WARP_SIZE + 1];

// One side of a product: this lane's share of row (8 group + lane / 4), for each group.
struct Side {
  const uint4* rows[BAND_GROUPS];

  // Each lane names one row by its slot.
  __device__ Side(const uint16* packed, int slot, int steps) {
#pragma unroll
    for (int group = 0; group < BAND_GROUPS; group++) {
      const int64 row = __shfl_sync(ALL_LANES, slot, group * GROUP_SLOTS + lane_index() / 4);
      rows[group] = reinterpret_cast<const uint4*>(packed + row * steps * STEP_COLUMNS);
      rows[group] += lane_index() % 4;
    }
  }
};

// Leaves in sums[q][p] the product of lane q's query and lane p's point, for the first `count`
// points. A lane loads eight adjacent columns, which is not the instruction's order of columns.
// Both sides take them in the same order, so the terms are the same.
__device__ inline void multiply_band(BandSums& sums, const Side& queries, float query_start,
                                     const Side& points, float point_start, int count, int steps) {
  const auto query_of = [](int down, int entry) {
    return down * FRAGMENT_SLOTS + lane_index() / 4 + entry / 2 * 8;
  };
  const auto point_of = [](int across, int entry) {
    return across * GROUP_SLOTS + lane_index() % 4 * 2 + entry % 2;
  };
  float own[BAND_FRAGMENTS][BAND_GROUPS][4];
  const auto for_each_sum = [&](auto use) {
#pragma unroll
    for (int place = 0; place < BAND_FRAGMENTS * BAND_GROUPS * 4; place++) {
      const int down = place / (BAND_GROUPS * 4);
      const int across = place / 4 % BAND_GROUPS;
      use(own[down][across][place % 4], query_of(down, place % 4), point_of(across, place % 4));
    }
  };

  for_each_sum([&](float& sum, int query, int point) {
    sum = __shfl_sync(ALL_LANES, query_start, query) + __shfl_sync(ALL_LANES, point_start, point);
  });
#pragma unroll 1
  for (int step = 0; step < steps; step += 2) {
    uint4 asked[BAND_GROUPS];
    uint4 offered[BAND_GROUPS];
#pragma unroll
    for (int group = 0; group < BAND_GROUPS; group++) {
      asked[group] = queries.rows[group][2 * step];
      offered[group] = points.rows[group][2 * step];
    }
#pragma unroll
    for (int across = 0; across < BAND_GROUPS; across++) {
      if (across * GROUP_SLOTS >= count) break;
#pragma unroll
      for (int down = 0; down < BAND_FRAGMENTS; down++) {
        const uint4 upper = asked[2 * down];
        const uint4 lower = asked[2 * down + 1];
        const uint4 point = offered[across];
        multiply(own[down][across], {upper.x, lower.x, upper.y, lower.y}, point.x, point.y);
        multiply(own[down][across], {upper.z, lower.z, upper.w, lower.w}, point.z, point.w);
      }
    }
  }
  __syncwarp();  // The last sums have been read.
  for_each_sum([&](float& sum, int query, int point) { sums[query][point] = sum; });
  __syncwarp();
}

// A warp for each band. Its queries' slots are the entries `band_starts` to `band_stops` of
// `visitors`, and its cell has `cell_sizes` slots from `cell_starts` on. Of a cell of m points, a
// launch takes those from m >> `first_shift` to m >> `last_shift`.
__global__ void __launch_bounds__(CELL_THREADS, 4)
filter_cells(const uint16* __restrict__ packed_queries, const float* __restrict__ query_starts,
             const int* __restrict__ slot_queries, const uint16* __restrict__ packed_points,
             const float* __restrict__ point_starts, const int* __restrict__ slot_points, int steps,
             const int* __restrict__ visitors, int64 bands, const int64* __restrict__ band_starts,
             const int64* __restrict__ band_stops, const int64* __restrict__ cell_starts,
             const int64* __restrict__ cell_sizes, int first_shift, int last_shift,
             const int* __restrict__ avoid, const float* __restrict__ floors, int capacity,
             uint64* candidates, int* counts) {
  __shared__ BandSums all_sums[CELL_THREADS / WARP_SIZE];
  const int64 band = global_warp();
  if (band >= bands) return;
  const int first = int(cell_starts[band] + (cell_sizes[band] >> first_shift));
  const int last = int(cell_starts[band] + (cell_sizes[band] >> last_shift));
  if (first == last) return;

  BandSums& sums = all_sums[threadIdx.x / WARP_SIZE];
  const int lane = lane_index();
  const int64 visitor = band_starts[band] + lane;
  const int slot = visitors[min(visitor, band_stops[band] - 1)];
  const float floor = visitor < band_stops[band] ? floors[slot] : closed_floor();
  const int64 query = slot_queries[slot];
  const int avoided = avoid[query];
  const Side queries(packed_queries, slot, steps);

  for (int begin = first; begin < last; begin += WARP_SIZE) {
    const int count = min(WARP_SIZE, last - begin);
    const int other = begin + min(lane, count - 1);
    const int position = slot_points[other];
    multiply_band(sums, queries, query_starts[slot], Side(packed_points, other, steps),
                  point_starts[other], count, steps);

    // Each lane files its own query's pairs, with one atomic.
    uint32 passed = 0;
    for (int point = 0; point < count; point++) {
      const bool is_avoided = __shfl_sync(ALL_LANES, position, point) == avoided;
      passed |= uint32(sums[lane][point] >= floor && !is_avoided) << point;
    }
    int place = passed ? atomicAdd(counts + query, __popc(passed)) : 0;
    for (; passed && place < capacity; passed &= passed - 1) {
      const int point = first_lane(passed);
      candidates[query * capacity + place++] =
          as_candidate(sums[lane][point], slot_points[begin + point]);
    }
  }
}
