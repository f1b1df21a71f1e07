// Adjacent cells, by a walk along the sorted cells that skips whole branches of their trie.
// It needs no stack, so it serves any number of axes.
#include "common.cuh"

struct Trie {
  const int* cells;     // Sorted with the last axis most significant.
  const int* run_ends;  // For a cell and an axis, the end of the run that shares the later axes.
  int64 n_cells;
  int n_axes;

  __device__ int coordinate(int cell, int axis) const { return cells[int64(cell) * n_axes + axis]; }

  __device__ int run_end(int cell, int axis) const { return run_ends[int64(cell) * n_axes + axis]; }

  // The most significant axis on which the cells differ by more than 1, or -1.
  __device__ int last_axis_apart(int source, int cell) const {
    int axis = n_axes - 1;
    while (axis >= 0 && abs(coordinate(cell, axis) - coordinate(source, axis)) <= 1) --axis;
    return axis;
  }

  __device__ int first_at_least(int axis, int least, int start, int stop) const {
    while (start < stop) {
      const int middle = start + (stop - start) / 2;
      if (coordinate(middle, axis) < least) {
        start = middle + 1;
      } else {
        stop = middle;
      }
    }
    return start;
  }

  // The first cell from `cell` on that is adjacent to the source, or n_cells.
  __device__ int next_adjacent(int source, int cell) const {
    while (cell < n_cells) {
      const int axis = last_axis_apart(source, cell);
      if (axis < 0) {
        if (cell != source) break;
        ++cell;
      } else if (coordinate(cell, axis) > coordinate(source, axis)) {
        cell = run_end(cell, axis);
      } else {
        cell = first_at_least(axis, coordinate(source, axis) - 1, cell + 1, run_end(cell, axis));
      }
    }
    return cell;
  }
};

__global__ void count_adjacent(const int* cells, const int* run_ends, int64 n_cells, int n_axes,
                               const int* sources, int n_sources, int* counts) {
  const int64 place = global_thread();
  if (place >= n_sources) return;
  const Trie trie{cells, run_ends, n_cells, n_axes};
  const int source = sources[place];
  int count = 0;
  for (int cell = -1; (cell = trie.next_adjacent(source, cell + 1)) < n_cells;) ++count;
  counts[place] = count;
}

__global__ void list_adjacent(const int* cells, const int* run_ends, int64 n_cells, int n_axes,
                              int first_source, int stop_source, const int64* offsets,
                              int* adjacent) {
  if (global_thread() >= stop_source - first_source) return;
  const Trie trie{cells, run_ends, n_cells, n_axes};
  const int source = first_source + int(global_thread());
  int64 edge = offsets[source];
  for (int cell = -1; (cell = trie.next_adjacent(source, cell + 1)) < n_cells;) {
    adjacent[edge++] = cell;
  }
}
