// Passes that compare the labels in a neighbour table of `count` rows and `width` columns, with a
// warp for each row. gpuclust/backends/graph_protocol.py defines the results.
#include "common.cuh"

constexpr int NO_LABEL = -1;

__global__ void count_alike(const int* __restrict__ indices, int64 count, int width, int k,
                            const int* __restrict__ labels, int* counts) {
  const int64 point = global_warp();
  if (point >= count) return;
  int alike = 0;
  for (int column = lane_index(); column < k; column += WARP_SIZE) {
    alike += labels[indices[point * width + column]] == labels[point];
  }
  alike = warp_sum(alike);
  if (lane_index() == 0) counts[point] = alike;
}

// Lane 0 holds the point's own label and the next k lanes its neighbours', so k is below 32.
__global__ void neighbor_modes(const int* __restrict__ indices, int64 count, int width,
                               const uint16* __restrict__ mutual, int k,
                               const int* __restrict__ labels, int* modes) {
  const int64 point = global_warp();
  if (point >= count) return;
  const int lane = lane_index();
  int label = lane == 0 ? labels[point] : NO_LABEL;
  bool is_mutual = lane == 0;
  if (0 < lane && lane <= k) {
    const int64 entry = point * width + lane - 1;
    label = labels[indices[entry]];
    is_mutual = mutual[entry] < width;
  }
  const uint32 alike = __match_any_sync(ALL_LANES, label);
  const uint32 mutual_alike = alike & __ballot_sync(ALL_LANES, is_mutual);
  const int votes = label == NO_LABEL ? 0 : WARP_SIZE * __popc(mutual_alike) + __popc(alike);
  const int most = warp_max(votes);
  if (lane == first_lane(__ballot_sync(ALL_LANES, votes == most))) modes[point] = label;
}
