// The matrix product of the search on tensor cores. See tensor.cuh.
//
// A block multiplies one tile of queries by a run of tiles of points, and each of its four warps
// one strip by another. Operands go from the cache straight to registers, since packing has already
// put them in the instruction's order.
#include "tensor.cuh"

// Repeated in gpuclust/backends/cuda/tensor.py.
constexpr int FILTER_THREADS = 128;

constexpr int STRIP_GROUPS = STRIP_SLOTS / GROUP_SLOTS;

// Filing a pair waits for an atomic, so pairs that pass queue up in their lane. The queue is
// looked at after each batch of groups, and emptied if another batch might not fit.
constexpr int BATCH_GROUPS = 4;
constexpr int QUEUE_SLACK = 6;
constexpr int QUEUE_LENGTH = 4 * BATCH_GROUPS + QUEUE_SLACK;

struct Strip {
  uint4 fragments[STRIP_FRAGMENTS];
};

// Entry e of sums[down][across] pairs the query in slot (16 down + lane / 4 + 8 (e / 2)) of one
// strip with the point in slot (8 across + 2 (lane % 4) + e % 2) of the other.
using Sums = float[STRIP_FRAGMENTS][STRIP_GROUPS][4];

struct __align__(8) Passed {
  float sum;
  int code;  // (Tile of the run, query's slot in its strip, point's slot in its strip).
};

__device__ inline const uint4* strip_at(const uint16* packed, int64 first_slot, int steps) {
  const int64 fragment = first_slot / FRAGMENT_SLOTS * steps;
  return reinterpret_cast<const uint4*>(packed) + fragment * WARP_SIZE + lane_index();
}

__device__ inline Strip load_step(const uint4* strip, int step) {
  Strip loaded;
#pragma unroll
  for (int fragment = 0; fragment < STRIP_FRAGMENTS; fragment++) {
    loaded.fragments[fragment] = strip[(step * STRIP_FRAGMENTS + fragment) * WARP_SIZE];
  }
  return loaded;
}

__device__ inline void multiply_step(Sums& sums, const Strip& queries, const Strip& points) {
#pragma unroll
  for (int down = 0; down < STRIP_FRAGMENTS; down++) {
#pragma unroll
    for (int fragment = 0; fragment < STRIP_FRAGMENTS; fragment++) {
      const uint4 both = points.fragments[fragment];
      multiply(sums[down][2 * fragment], queries.fragments[down], both.x, both.z);
      multiply(sums[down][2 * fragment + 1], queries.fragments[down], both.y, both.w);
    }
  }
}

// This lane's two queries of a fragment, and its two points of a group.
__device__ inline float2 for_queries(const float* values, int down) {
  const float* first = values + down * FRAGMENT_SLOTS + lane_index() / 4;
  return {first[0], first[8]};
}

__device__ inline float2 for_points(const float* values, int across) {
  return reinterpret_cast<const float2*>(values + across * GROUP_SLOTS)[lane_index() % 4];
}

// `steps` is even. Each step's loads are under way while the one before is multiplied.
__device__ inline void multiply_strips(Sums& sums, const uint4* queries, const float* query_starts,
                                       const uint4* points, const float* point_starts, int steps) {
  Strip even_queries = load_step(queries, 0);
  Strip even_points = load_step(points, 0);
#pragma unroll
  for (int down = 0; down < STRIP_FRAGMENTS; down++) {
#pragma unroll
    for (int across = 0; across < STRIP_GROUPS; across++) {
      const float2 query = for_queries(query_starts, down);
      const float2 point = for_points(point_starts, across);
      sums[down][across][0] = query.x + point.x;
      sums[down][across][1] = query.x + point.y;
      sums[down][across][2] = query.y + point.x;
      sums[down][across][3] = query.y + point.y;
    }
  }
#pragma unroll 1
  for (int step = 0; step < steps; step += 2) {
    const Strip odd_queries = load_step(queries, step + 1);
    const Strip odd_points = load_step(points, step + 1);
    multiply_step(sums, even_queries, even_points);
    if (step + 2 < steps) {
      even_queries = load_step(queries, step + 2);
      even_points = load_step(points, step + 2);
    }
    multiply_step(sums, odd_queries, odd_points);
  }
}

// Pairs the tile of queries t with the tiles of points t + offset, round the end, for each offset
// from `first_offset` to `last_offset`. `slot_queries` and `slot_points` number the lists and the
// positions. If `mutual`, the queries are the points, and a product serves both of its sides.
__global__ void __launch_bounds__(FILTER_THREADS, 2)
filter_tiles(const uint16* __restrict__ packed_queries, const float* __restrict__ query_starts,
             const int* __restrict__ slot_queries, const uint16* __restrict__ packed_points,
             const float* __restrict__ point_starts, const int* __restrict__ slot_points, int tiles,
             int steps, bool mutual, const int* __restrict__ avoid,
             const float* __restrict__ floors, int first_offset, int last_offset, int run,
             int capacity, uint64* candidates, int* counts) {
  __shared__ Passed queues[QUEUE_LENGTH][FILTER_THREADS];
  const int lane = lane_index();
  const int warp = threadIdx.x / WARP_SIZE;
  const int runs = (last_offset - first_offset + run - 1) / run;
  const int tile = blockIdx.x / runs;
  const int begin = first_offset + blockIdx.x % runs * run;
  const int end = min(begin + run, last_offset);
  const int own = tile * TILE_SLOTS + warp / 2 * STRIP_SLOTS;
  int queued = 0;

  const auto other_strip = [&](int offset) {
    return (tile + offset) % tiles * TILE_SLOTS + warp % 2 * STRIP_SLOTS;
  };

  // At no offset, and at exactly half way round, the mirrored product is also made.
  const auto serves_both = [&](int offset) { return mutual && offset > 0 && 2 * offset != tiles; };

  const auto append = [&](int64 query, int position, float sum) {
    if (position == avoid[query]) return;
    const int place = atomicAdd(counts + query, 1);
    if (place < capacity) candidates[query * capacity + place] = as_candidate(sum, position);
  };

  const auto empty_queue = [&] {
#pragma unroll 1
    for (; queued > 0; queued--) {
      const Passed passed = queues[queued - 1][threadIdx.x];
      const int offset = begin + passed.code / (STRIP_SLOTS * STRIP_SLOTS);
      const int here = own + passed.code / STRIP_SLOTS % STRIP_SLOTS;
      const int there = other_strip(offset) + passed.code % STRIP_SLOTS;
      if (passed.sum >= floors[here]) append(slot_queries[here], slot_points[there], passed.sum);
      if (serves_both(offset) && passed.sum >= floors[there]) {
        append(slot_points[there], slot_queries[here], passed.sum);
      }
    }
  };

  for (int offset = begin; offset < end; offset++) {
    const int other = other_strip(offset);
    Sums sums;
    multiply_strips(sums, strip_at(packed_queries, own, steps), query_starts + own,
                    strip_at(packed_points, other, steps), point_starts + other, steps);

    float2 point_floors[STRIP_GROUPS];
#pragma unroll
    for (int across = 0; across < STRIP_GROUPS; across++) {
      point_floors[across] = serves_both(offset) ? for_points(floors + other, across)
                                                 : float2{closed_floor(), closed_floor()};
    }
    const int first_code = ((offset - begin) * STRIP_SLOTS + lane / 4) * STRIP_SLOTS + lane % 4 * 2;
#pragma unroll
    for (int down = 0; down < STRIP_FRAGMENTS; down++) {
      const float2 query_floors = for_queries(floors + own, down);
      const auto passes = [&](int across, int entry) {
        const float sum = sums[down][across][entry];
        return (sum >= (entry / 2 ? query_floors.y : query_floors.x)) |
               (sum >= (entry % 2 ? point_floors[across].y : point_floors[across].x));
      };
#pragma unroll
      for (int batch = 0; batch < STRIP_GROUPS; batch += BATCH_GROUPS) {
        bool any = false;
#pragma unroll
        for (int pair = 0; pair < 4 * BATCH_GROUPS; pair++) any |= passes(batch + pair / 4, pair % 4);
        if (!__any_sync(ALL_LANES, any)) continue;
#pragma unroll
        for (int pair = 0; pair < 4 * BATCH_GROUPS; pair++) {
          const int across = batch + pair / 4;
          const int query = down * FRAGMENT_SLOTS + pair % 4 / 2 * 8;
          const int code = first_code + query * STRIP_SLOTS + across * GROUP_SLOTS + pair % 2;
          if (passes(across, pair % 4)) {
            queues[queued++][threadIdx.x] = {sums[down][across][pair % 4], code};
          }
        }
        if (__any_sync(ALL_LANES, queued > QUEUE_SLACK)) empty_queue();
      }
    }
  }
  empty_queue();
}
