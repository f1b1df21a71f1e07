// A Borůvka round over a neighbour table; gpuclust/backends/graph_protocol.py describes the arrays.
// An edge's key does not fit one atomic: one launch finds each piece's least (cost, distance), and
// a second the least (lower rank, higher rank) among the edges that have it. A third joins the
// pieces, and a fourth renames them.
#include "union_find.cuh"

constexpr int NO_PIECE = -1;
constexpr int64 NO_EDGE = LARGEST_INT64;

// Calls `visit(other point, its piece, key)` for this lane's share of a row's edges to other pieces.
template <class Visit>
__device__ inline void for_each_exit(const int* indices, const float* distances, int64 point,
                                     int width, int k, const float* radii, const float* stretches,
                                     const int* pieces, Visit visit) {
  for (int column = lane_index(); column < k; column += WARP_SIZE) {
    const int other = indices[point * width + column];
    const int other_piece = pieces[other];
    if (other_piece == pieces[point] || other_piece == NO_PIECE) continue;
    const float distance = distances[point * width + column];
    const float stretched = distance * fmaxf(stretches[point], stretches[other]);
    const float cost = fmaxf(fmaxf(radii[point], radii[other]), stretched);
    visit(other, other_piece, int64(__float_as_int(cost)) << 32 | __float_as_int(distance));
  }
}

__global__ void lower_keys(const int* __restrict__ indices, int64 count, int width, int k,
                           const float* __restrict__ distances, const float* __restrict__ radii,
                           const float* __restrict__ stretches, const int* __restrict__ pieces,
                           bool* bordering, int64* keys) {
  const int64 point = global_warp();
  if (point >= count || !bordering[point]) return;
  int64 least = NO_EDGE;
  for_each_exit(indices, distances, point, width, k, radii, stretches, pieces,
                [&](int, int other_piece, int64 key) {
                  least = min(least, key);
                  lower(keys + other_piece, key);
                });
  least = warp_min(least);
  __syncwarp();  // Every lane has read `bordering`.
  if (lane_index() == 0) {
    bordering[point] = least != NO_EDGE;
    lower(keys + pieces[point], least);
  }
}

__global__ void lower_pairs(const int* __restrict__ indices, int64 count, int width, int k,
                            const float* __restrict__ distances, const float* __restrict__ radii,
                            const float* __restrict__ stretches, const int* __restrict__ pieces,
                            const bool* __restrict__ bordering, const int64* __restrict__ keys,
                            const int* __restrict__ ranks, int64* pairs) {
  const int64 point = global_warp();
  if (point >= count || !bordering[point]) return;
  const int piece = pieces[point];
  for_each_exit(indices, distances, point, width, k, radii, stretches, pieces,
                [&](int other, int other_piece, int64 key) {
                  if (key != keys[piece] && key != keys[other_piece]) return;
                  const int64 pair = ordered_pair(ranks[point], ranks[other]);
                  if (key == keys[piece]) lower(pairs + piece, pair);
                  if (key == keys[other_piece]) lower(pairs + other_piece, pair);
                });
}

// A thread for each name. The names serve as the parents of a union-find.
__global__ void take_exits(int64 count, const int64* __restrict__ keys,
                           const int64* __restrict__ pairs, const int* __restrict__ by_rank,
                           int64 least_size, double tolerance, const int64* __restrict__ sizes,
                           const float* __restrict__ peaks, int* names, int64* taken_keys,
                           int64* taken_pairs, int* joins) {
  const int64 piece = global_thread();
  int gone = NO_ROOT;
  if (piece < count && keys[piece] != NO_EDGE) {
    const double cost = __int_as_float(int(keys[piece] >> 32));
    if (sizes[piece] < least_size || cost <= tolerance * peaks[piece]) {
      gone = unite(names, by_rank[pairs[piece] >> 32], by_rank[uint32(pairs[piece])]);
    }
  }
  if (gone != NO_ROOT) {
    taken_keys[gone] = keys[piece];
    taken_pairs[gone] = pairs[piece];
  }
  count_joins(joins, gone);
}

// A thread for each point. Peaks are ordered like their bits.
__global__ void rename_pieces(int64 count, const int64* __restrict__ keys, int* names, int64* sizes,
                              int* peak_bits) {
  const int64 point = global_thread();
  volatile int* parents = names;
  if (point >= count || parents[point] == NO_PIECE) return;
  // Only its own thread writes a name here, or a late halving could undo the renaming. Showing
  // each step lets the threads of a long chain jump over each other.
  int name = parents[point];
  for (int above; (above = parents[name]) != name; name = above) parents[point] = above;
  if (name != point && keys[point] != NO_EDGE) {  // It named a piece until this round.
    atomicAdd(reinterpret_cast<uint64*>(sizes + name), uint64(sizes[point]));
    atomicMin(peak_bits + name, peak_bits[point]);
  }
}
