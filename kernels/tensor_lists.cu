// The lists of the search on tensor cores: narrowing them, and measuring what is left.
//
// Why no neighbour is lost
// ------------------------
// Take a query x and a point y, both centred and scaled, at distance D. Rounded to half precision
// they are a and b, of lengths A and B, at distance R.
//
// 1. The product. It starts from -(1 - slip)(A² + B²)/2 and adds the d terms of a·b, each exact
//    in float32. No partial sum exceeds A² + B² by more than its rounding. PTX promises at least
//    float32 for the sums, in any order and with any rounding; Fasi, Higham, Mikaitis and Pranesh
//    (2021) measured what cards do. So allow each term two cuts, one to align it and one to round
//    the sum, of a whole last place each: 2^-23 (A² + B²). The starts round three times. With
//    slip = (d + 32) 2^-21 the result is off by less than slip (A² + B²)/2, and so minus twice the
//    result, the *bound* L, has
//
//        R² - 2 slip (A² + B²) <= L <= R².
//
// 2. The rounding. Packing measured that |a - x| <= e, and that |b - y| <= share B + flush for
//    every point. As B <= A + R, with m = e + share A + flush,
//
//        |D - R| <= m + share R.
//
// 3. Suppose that k points have L <= K. As B² <= 2 A² + 2 R², step 1 puts each of them within
//    R' = sqrt((K + 6 slip A²) / (1 - 4 slip)), and then step 2 within D' = (1 + share) R' + m.
//
// 4. A true neighbour is no farther than the k-th of those, so its D <= D'. Step 2 gives it
//    R <= (D' + m) / (1 - share), which is the *reach*, and step 1 gives L <= reach². So it passes
//    every test, whenever it comes, ties included.
//
// "No farther" is by the deciding distance, which is off by under 2^-36 of itself in 2^16 columns.
// REACH_MARGIN covers that and the float64 arithmetic here. What the deciding distance loses to
// underflow is far below `flush`, since the scale is at most 2^400, and m counts `flush` twice.
#include "coordinates.cuh"
#include "neighbor_lists.cuh"
#include "tensor.cuh"

constexpr double REACH_MARGIN = 0x1p-30;

// The k-th bound is found to this many units in its last place, and rounded up.
constexpr uint32 BOUND_GRAIN = 256;

// Repeated in gpuclust/backends/cuda/tensor.py. Four warps' staging fits in shared memory.
constexpr int DECIDE_THREADS = 128;

__device__ inline double reach_of(double kth_bound, double norm, double error, double share,
                                  double slip, int columns) {
  const double moved = error + share * sqrt(norm) + 2 * flushing_error(columns);
  const double rounded = sqrt((kth_bound + 6 * slip * norm) / (1 - 4 * slip));
  return ((1 + share) * rounded + 2 * moved) / (1 - share) * (1 + REACH_MARGIN);
}

// At least the k-th smallest bound of a list, found bit by bit.
__device__ inline float kth_bound(const uint64* list, int held, int k) {
  uint32 bits = 0;
  for (uint32 bit = 1u << 30; bit >= BOUND_GRAIN; bit /= 2) {
    int below = 0;
    for (int place = lane_index(); place < held; place += WARP_SIZE) {
      below += bound_bits(list[place]) < bits + bit;
    }
    if (warp_total(below) < k) bits += bit;
  }
  return __uint_as_float(bits + BOUND_GRAIN);
}

// A warp for each slot of queries: sets its floor by its k-th bound, and drops what lies beyond.
// A query that has overflowed, or is out of range, gets a count above `capacity` and no more pairs.
__global__ void tighten(const int* __restrict__ slot_queries, int64 slots, int columns,
                        const double* __restrict__ norms, const double* __restrict__ errors,
                        const float* __restrict__ share, double slip, int k, int capacity,
                        uint64* candidates, int* counts, float* floors) {
  const int64 slot = global_warp();
  if (slot >= slots) return;
  const int lane = lane_index();
  const int64 query = slot_queries[slot];
  if (query == EMPTY_SLOT) {
    if (lane == 0) floors[slot] = closed_floor();
    return;
  }
  uint64* list = candidates + query * capacity;
  int held = errors[slot] < infinity() ? counts[query] : capacity + 1;
  float floor = held > capacity ? closed_floor() : OPEN_FLOOR;
  if (k <= held && held <= capacity) {
    const double reach =
        reach_of(kth_bound(list, held, k), norms[slot], errors[slot], *share, slip, columns);
    const float limit = __double2float_ru(square(reach));
    floor = -0.5f * limit;
    int kept = 0;
    for (int first = 0; first < held; first += WARP_SIZE) {
      const uint64 candidate = first + lane < held ? list[first + lane] : ~0ull;
      const bool stays = bound_bits(candidate) <= __float_as_uint(limit);
      const uint32 staying = __ballot_sync(ALL_LANES, stays);
      __syncwarp();  // These places have been read.
      if (stays) list[kept + __popc(staying & ((1u << lane) - 1))] = candidate;
      kept += __popc(staying);
    }
    held = kept;
  }
  __syncwarp();  // Every lane has read the count.
  if (lane == 0) {
    counts[query] = held;
    floors[slot] = floor;
  }
}

// The extra column puts the rows in different shared-memory banks.
struct Staged {
  double differences[WARP_SIZE][WARP_SIZE + 1];
  int rows[WARP_SIZE];
};

// The deciding distance from a query to each lane's row, for the first `count` lanes. A sum must
// run in column order within one lane, so the warp reads the rows across and passes them on.
__device__ inline double measure(Staged& staged, Point query, const Coordinates& points, int row,
                                 int count, int columns) {
  const int lane = lane_index();
  staged.rows[lane] = row;
  double total = 0;
  for (int first = 0; first < columns; first += WARP_SIZE) {
    const int column = min(first + lane, columns - 1);
    const double own = query[column];
    __syncwarp();
#pragma unroll 16
    for (int other = 0; other < count; other++) {
      staged.differences[other][lane] = own - points[staged.rows[other]][column];
    }
    __syncwarp();
    for (int step = 0; lane < count && step < min(WARP_SIZE, columns - first); step++) {
      total += square(staged.differences[lane][step]);
    }
  }
  return total;
}

// A warp for each query that has not overflowed. `query_rows` says where in `queries` each is.
// Left to itself, the compiler spills registers to fit six blocks on a multiprocessor.
template <class List>
__global__ void __launch_bounds__(DECIDE_THREADS, 4)
decide(COORDINATE_PARAMETERS(points), const int* __restrict__ order,
       const int* __restrict__ ranks, int columns, COORDINATE_PARAMETERS(queries),
       const int* __restrict__ query_rows, const double* __restrict__ limits, int64 query_count,
       int capacity, const uint64* __restrict__ candidates, const int* __restrict__ counts, int k,
       double* squared, int* found) {
  GATHER_COORDINATES(points);
  GATHER_COORDINATES(queries);
  __shared__ Staged staged[DECIDE_THREADS / WARP_SIZE];
  const int64 query = global_warp();
  if (query >= query_count || counts[query] > capacity) return;
  const Point own = queries[query_rows[query]];
  int64 limit = __double_as_longlong(fmin(limits[query], LARGEST_KEY));
  List list(squared + query * k, found + query * k, k);
  for (int first = 0; first < counts[query]; first += WARP_SIZE) {
    const int count = min(WARP_SIZE, counts[query] - first);
    const int place = first + min(lane_index(), count - 1);
    const int position = candidate_position(candidates[query * capacity + place]);
    const int64 key = __double_as_longlong(
        measure(staged[threadIdx.x / WARP_SIZE], own, points, order[position], count, columns));
    limit = admit(list, {key, position}, lane_index() < count && key <= limit, limit, ranks);
  }
  list.finish();
}
