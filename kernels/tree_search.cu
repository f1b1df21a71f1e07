// Exact search in few dimensions. A warp walks the tree of tree_build.cu for one query, nearer
// boxes first, with a lane for each child of a node or each point of a leaf.
//
// Rounding is monotone, and both sums run over the columns in the same order, so the distance to
// a box never exceeds the deciding distance to a point inside it. Pruning needs no margin.
#include "coordinates.cuh"
#include "neighbor_lists.cuh"

// 2^31 points need six levels of inner nodes.
constexpr int MOST_LEVELS = 6;

// A child waits as one word: the top bits of its box's distance, which round it down, above its
// lane. So a single minimum over the warp names the nearest child and bounds its distance.
constexpr uint32 LANE_BITS = WARP_SIZE - 1;
constexpr uint32 NOT_WAITING = 0xffffffffu;

__device__ inline uint32 top_bits(int64 key) { return uint32(key >> 32) & ~LANE_BITS; }

__device__ inline uint32 first_waiting(uint32 waiting) {
#if __CUDA_ARCH__ >= 800
  return __reduce_min_sync(ALL_LANES, waiting);
#else
  return warp_min(waiting);
#endif
}

enum Norm { EUCLIDEAN, MANHATTAN, CHEBYSHEV };

// The bits of the squared length of the vector whose entries `difference` gives. The norm is the
// same for all threads.
template <class Difference>
__device__ inline int64 squared_length(int norm, int columns, Difference difference) {
  double total = 0;
  if (norm == EUCLIDEAN) {
    for (int column = 0; column < columns; column++) total += square(difference(column));
    return __double_as_longlong(total);
  }
  for (int column = 0; column < columns; column++) {
    const double magnitude = fabs(difference(column));
    total = norm == MANHATTAN ? total + magnitude : fmax(total, magnitude);
  }
  return __double_as_longlong(square(total));
}

__device__ inline int64 distance_to_box(const double* box, const double* query, int norm,
                                        int columns) {
  return squared_length(norm, columns, [=](int column) {
    const double below = box[2 * column * WARP_SIZE] - query[column];
    const double above = query[column] - box[(2 * column + 1) * WARP_SIZE];
    return fmax(fmax(below, above), 0.0);
  });
}

__device__ inline int64 distance_to_point(Point point, const double* query, int norm, int columns) {
  return squared_length(norm, columns, [=](int column) {
    return point.stored(column * WARP_SIZE) - query[column];
  });
}

// Nodes are numbered level by level from the root. `level_starts` has an entry for each of the
// `levels` of inner nodes, and one for the leaves.
template <class List>
__global__ void __launch_bounds__(BLOCK_THREADS, 3)
search_tree(const unsigned char* __restrict__ leaves, bool is_single,
            const double* __restrict__ boxes,
            const int* __restrict__ level_starts, int levels, const int* __restrict__ node_groups,
            const int* __restrict__ groups, const int* __restrict__ ranks,
            const double* __restrict__ floors, bool has_floors, int norm, int columns,
            const double* __restrict__ queries, const int* __restrict__ avoid,
            const double* __restrict__ limits, int64 query_count, int k, double* squared,
            int* found) {
  const int64 row = global_warp();
  if (row >= query_count) return;
  const int lane = lane_index();
  const double* query = queries + row * columns;
  const int avoided = avoid[row];
  int64 limit = __double_as_longlong(fmin(limits[row], LARGEST_KEY));
  List list(squared + row * k, found + row * k, k);

  const auto open_node = [&](int level, int node) {
    const double* box = boxes + int64(level_starts[level] + node) * columns * 2 * WARP_SIZE;
    const int64 key = distance_to_box(box + lane, query, norm, columns);
    const int child = level_starts[level + 1] + node * WARP_SIZE + lane;
    return key > limit || node_groups[child] == avoided ? NOT_WAITING : top_bits(key) | lane;
  };

  const auto scan_leaf = [&](int leaf) {
    const int64 first = int64(leaf) * columns * WARP_SIZE + lane;
    int64 key = is_single
                    ? distance_to_point({leaves + 4 * first, FLOAT32}, query, norm, columns)
                    : distance_to_point({leaves + 8 * first, FLOAT64}, query, norm, columns);
    const int position = leaf * WARP_SIZE + lane;
    if (has_floors && key <= limit) key = max(key, __double_as_longlong(floors[position]));
    limit = admit(list, {key, position}, key <= limit && groups[position] != avoided, limit, ranks);
  };

  uint32 waiting_above[MOST_LEVELS];
  int level = 0;
  int node = 0;  // Counted within its level.
  uint32 waiting = open_node(level, node);
  while (true) {
    const uint32 next = first_waiting(waiting);
    if ((next & ~LANE_BITS) > top_bits(limit)) {
      if (level == 0) break;
      waiting = waiting_above[--level];
      node /= WARP_SIZE;
      continue;
    }
    if (waiting == next) waiting = NOT_WAITING;
    const int child = node * WARP_SIZE + int(next & LANE_BITS);
    if (level + 1 == levels) {
      scan_leaf(child);
    } else {
      waiting_above[level++] = waiting;
      node = child;
      waiting = open_node(level, node);
    }
  }
  list.finish();
}
