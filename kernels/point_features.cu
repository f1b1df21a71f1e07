// What the network that settles points is told of each, with a thread for each point, since its
// sums run in the order of the columns. gpuclust/backends/point_layout.py lays out the tables.
#include "common.cuh"

enum Trait { R1, R3, R6, R12, R24, SHIFT, LISTED, WEIGHT, DISTANCES, TRAITS = 12 };

constexpr int BACK_STEPS = 5;
constexpr int CLUSTER_TRAITS = 9;
constexpr int RIVAL_TRAITS = 4;
constexpr int CONTRASTS = 14;
constexpr int SHARES = 10;
constexpr int POINT_FEATURES = CONTRASTS + SHARES + CLUSTER_TRAITS - 1 + RIVAL_TRAITS;
constexpr float CONTRAST_LIMIT = 5;
constexpr int NEAR_COLUMNS = 6;
constexpr int MOST_COLUMNS = 24;

// One point's row of the table. Its links lie in shared memory, a block's threads apart.
struct Row {
  const int* indices;
  const float* distances;
  float* links;
  int width;

  __device__ float& link(int column) const { return links[column * BLOCK_THREADS]; }
};

// The neighbours with one label.
struct Side {
  float links, count, near, radius, least;
};

__device__ inline const float* traits_of(const float* traits, int64 point) {
  return traits + point * TRAITS;
}

__device__ inline int back_step(const float* other, float distance) {
  int step = 0;
  for (int radius = 0; radius < BACK_STEPS - 1; radius++) step += distance > other[DISTANCES + radius];
  return step;
}

// The first column of the other cluster with the most links.
__device__ inline int rival_column(const Row& row, const int* labels, int own) {
  int rival = 0;
  float most = 0;
  for (int column = 0; column < row.width; column++) {
    const int label = labels[row.indices[column]];
    if (label == own || (most != 0 && label == labels[row.indices[rival]])) continue;
    float total = 0;
    for (int later = column; later < row.width; later++) {
      if (labels[row.indices[later]] == label) total += row.link(later);
    }
    if (total > most) {
      rival = column;
      most = total;
    }
  }
  return rival;
}

__device__ inline Side side_of(const Row& row, const float* traits, const int* labels, int label,
                               float own_radius) {
  Side side = {0, 0, 0, 0, row.distances[row.width - 1]};
  for (int column = 0; column < row.width; column++) {
    if (labels[row.indices[column]] != label) continue;
    side.links += row.link(column);
    side.count += 1;
    side.near += column < NEAR_COLUMNS;
    side.radius += traits_of(traits, row.indices[column])[R12];
    if (row.distances[column] < side.least) side.least = row.distances[column];
  }
  side.radius = side.count > 0 ? side.radius / side.count : own_radius;
  return side;
}

__global__ void describe_points(const int* __restrict__ indices, const float* __restrict__ distances,
                                const float* __restrict__ traits,
                                const float* __restrict__ strengths, const int* __restrict__ labels,
                                const float* __restrict__ clusters, float sharpness, int width,
                                const int* __restrict__ points, int64 count, float* features,
                                int* rivals) {
  __shared__ float links[MOST_COLUMNS * BLOCK_THREADS];
  const int64 place = global_thread();
  if (place >= count) return;
  const int64 point = points[place];
  const Row row = {indices + point * width, distances + point * width, links + threadIdx.x, width};
  const float* mine = traits_of(traits, point);
  const int own = labels[point];

  float total = 0, mutual = 0, near_radii = 0, far_radii = 0;
  bool has_rival = false;
  for (int column = 0; column < width; column++) {
    const float* other = traits_of(traits, row.indices[column]);
    const int step = back_step(other, row.distances[column]);
    row.link(column) = strengths[column * BACK_STEPS + step];
    total += row.link(column);
    mutual += step < BACK_STEPS - 1;
    if (column < NEAR_COLUMNS) near_radii += other[R6];
    far_radii += other[R24];
    has_rival |= labels[row.indices[column]] != own;
  }

  const int rival_point = has_rival ? row.indices[rival_column(row, labels, own)] : int(point);
  rivals[place] = rival_point;
  const int rival = labels[rival_point];
  const Side ours = side_of(row, traits, labels, own, mine[R12]);
  const Side nobody = {0, 0, 0, mine[R12], ours.least};
  const Side theirs = has_rival ? side_of(row, traits, labels, rival, mine[R12]) : nobody;
  const float* own_cluster = clusters + int64(own) * CLUSTER_TRAITS;
  const float* rival_cluster = clusters + int64(rival) * CLUSTER_TRAITS;
  const float columns = float(width), near_columns = float(min(width, NEAR_COLUMNS));

  const float contrasts[CONTRASTS] = {
      mine[R3] - mine[R1],
      mine[R6] - mine[R3],
      mine[R12] - mine[R6],
      mine[R24] - mine[R12],
      mine[R12],
      mine[R6] - near_radii / near_columns,
      mine[R24] - far_radii / columns,
      mine[R1] - traits_of(traits, row.indices[0])[R3],
      mine[R12] - traits_of(traits, row.indices[(width - 1) / 2])[R12],
      mine[R12] - own_cluster[0],
      mine[R12] - rival_cluster[0],
      mine[R12] - ours.radius,
      mine[R12] - theirs.radius,
      (theirs.least - ours.least) / (theirs.least + ours.least),
  };
  const float shares[SHARES] = {
      ours.links / total,   ours.count / columns,   ours.near / near_columns,
      theirs.links / total, theirs.count / columns, theirs.near / near_columns,
      mutual / columns,     total,                  mine[LISTED],
      mine[WEIGHT],
  };
  float* out = features + place * POINT_FEATURES;
  for (int index = 0; index < CONTRASTS; index++) {
    const float contrast = contrasts[index] * sharpness;
    *out++ = contrast / (1 + (contrast < 0 ? -contrast : contrast) / CONTRAST_LIMIT);
  }
  for (int index = 0; index < SHARES; index++) *out++ = shares[index];
  for (int index = 1; index < CLUSTER_TRAITS; index++) *out++ = own_cluster[index];
  for (int index = 1; index <= RIVAL_TRAITS; index++) *out++ = rival_cluster[index];
}
