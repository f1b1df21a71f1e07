// A Borůvka round of the exact spanning tree, with a thread for each point. Squared lengths are
// ordered like their bits. gpuclust/backends/graph_protocol.py describes the arrays.
#include "union_find.cuh"

constexpr int NO_COLUMN = -1;

__global__ void shortest_exits(const int* __restrict__ indices, int64 count, int width,
                               const int64* __restrict__ squared, const int* __restrict__ names,
                               int* columns, int64* shortest) {
  const int64 point = global_thread();
  if (point >= count) return;
  int column = 0;
  while (column < width && names[indices[point * width + column]] == names[point]) column++;
  columns[point] = column < width ? column : NO_COLUMN;
  if (column < width) lower(shortest + names[point], squared[point * width + column]);
}

// Keeps only the exits that are their pieces' shortest, and finds the lowest pair of ranks of those.
__global__ void lower_exit_pairs(const int* __restrict__ indices, int64 count, int width,
                                 const int64* __restrict__ squared, const int* __restrict__ names,
                                 const int64* __restrict__ shortest, const int* __restrict__ ranks,
                                 int* columns, int64* pairs) {
  const int64 point = global_thread();
  if (point >= count || columns[point] == NO_COLUMN) return;
  const int64 entry = point * width + columns[point];
  if (squared[entry] == shortest[names[point]]) {
    lower(pairs + names[point], ordered_pair(ranks[point], ranks[indices[entry]]));
  } else {
    columns[point] = NO_COLUMN;
  }
}

// `parents` starts as a copy of `names`.
__global__ void take_first_exits(const int* __restrict__ indices, int64 count, int width,
                                 const int64* __restrict__ squared, const int* __restrict__ names,
                                 const int* __restrict__ ranks, const int* __restrict__ columns,
                                 const int64* __restrict__ pairs, int* parents, int* firsts,
                                 int* seconds, int64* lengths, int* joins) {
  const int64 point = global_thread();
  int gone = NO_ROOT;
  if (point < count && columns[point] != NO_COLUMN) {
    const int64 entry = point * width + columns[point];
    const int other = indices[entry];
    if (ordered_pair(ranks[point], ranks[other]) == pairs[names[point]]) {
      gone = unite(parents, names[point], names[other]);
    }
    if (gone != NO_ROOT) {
      firsts[gone] = int(point);
      seconds[gone] = other;
      lengths[gone] = squared[entry];
    }
  }
  count_joins(joins, gone);
}
