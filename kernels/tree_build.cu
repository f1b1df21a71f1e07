// Leaves, boxes and groups of the search tree. A leaf has 32 points and a node 32 children, each
// stored by column, so that a warp reads one with a lane apiece.
//
//   leaves: (leaf, column, lane)             boxes: (inner node, column, low or high, lane)
//
// Leaves are float32 where that holds every coordinate, and otherwise float64.
#include "coordinates.cuh"
#include "search.cuh"

// Joins the lanes' bounds on one axis, and stores them as those of `child`.
__device__ inline void store_bounds(double* parent_boxes, int64 child, int column, int columns,
                                    double low, double high) {
  low = warp_min(low);
  high = warp_max(high);
  if (lane_index() == 0) {
    double* box = parent_boxes + (child / WARP_SIZE * columns + column) * 2 * WARP_SIZE;
    box[child % WARP_SIZE] = low;
    box[WARP_SIZE + child % WARP_SIZE] = high;
  }
}

// A warp for each leaf.
__global__ void fill_leaves(COORDINATE_PARAMETERS(points), const int* __restrict__ order,
                            int64 count, int columns, unsigned char* leaves, bool is_single,
                            double* parent_boxes) {
  GATHER_COORDINATES(points);
  const int64 leaf = global_warp();
  if (leaf * WARP_SIZE >= count) return;
  const int64 position = global_thread();
  const bool present = position < count;
  const Point point = points[present ? order[position] : 0];
  for (int column = 0; column < columns; column++) {
    const double value = present ? point[column] : infinity();
    const int64 place = (leaf * columns + column) * WARP_SIZE + lane_index();
    if (is_single) {
      reinterpret_cast<uint32*>(leaves)[place] = to_single(value);
    } else {
      reinterpret_cast<double*>(leaves)[place] = value;
    }
    store_bounds(parent_boxes, leaf, column, columns, value, present ? value : -infinity());
  }
}

// A warp for each node of one level.
__global__ void merge_boxes(const double* __restrict__ boxes, int64 count, int columns,
                            double* parent_boxes) {
  const int64 node = global_warp();
  if (node >= count) return;
  for (int column = 0; column < columns; column++) {
    const double* bounds = boxes + (node * columns + column) * 2 * WARP_SIZE + lane_index();
    store_bounds(parent_boxes, node, column, columns, bounds[0], bounds[WARP_SIZE]);
  }
}

// A warp for each run of `width` entries: their only group, or MIXED_GROUPS.
__global__ void common_groups(const int* __restrict__ groups, int64 count, int width, int* common) {
  const int64 run = global_warp();
  const int64 start = run * width;
  if (start >= count) return;
  bool same = true;
  for (int64 item = start + lane_index(); item < min(start + width, count); item += WARP_SIZE) {
    same &= groups[item] == groups[start];
  }
  same = __all_sync(ALL_LANES, same);
  if (lane_index() == 0) common[run] = same ? groups[start] : MIXED_GROUPS;
}
