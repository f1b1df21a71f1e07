// Counting equal cells, and looking cells up, with a thread for each.
#include "cell_table.cuh"

__device__ inline bool are_equal(const int* first, const int* second, int n_axes) {
  for (int axis = 0; axis < n_axes; ++axis) {
    if (first[axis] != second[axis]) return false;
  }
  return true;
}

__global__ void hash_cells(const int* cells, int64 n_cells, int n_axes, const uint64* multipliers,
                           int64* hashes) {
  const int64 cell = global_thread();
  if (cell >= n_cells) return;
  hashes[cell] = int64(mixed(mixed(key_of(cells + cell * n_axes, n_axes, multipliers))) >> 1);
}

// The first thread to claim a slot stands for its cell. The others compare with that thread's
// coordinates, which are input, so no thread waits for another.
template <bool WEIGHTED>
__global__ void count_cells(const int* cells, int* table, int64 n_slots, const uint64* multipliers,
                            int64 n_cells, int n_axes, const int64* weights, uint64* totals) {
  const int64 cell = global_thread();
  if (cell >= n_cells) return;
  const int* own = cells + cell * n_axes;
  int64 slot = first_slot(key_of(own, n_axes, multipliers), n_slots);
  while (true) {
    const int holder = atomicCAS(table + slot, EMPTY, int(cell));
    if (holder == EMPTY || are_equal(cells + int64(holder) * n_axes, own, n_axes)) break;
    slot = next_slot(slot, n_slots);
  }
  atomicAdd(totals + slot, WEIGHTED ? uint64(weights[cell]) : 1ull);
}

__global__ void find_cells(const int* cells, const int* table, int64 n_slots,
                           const uint64* multipliers, const int* queries, int64 n_queries,
                           int n_axes, int* found) {
  const int64 query = global_thread();
  if (query >= n_queries) return;
  const int* own = queries + query * n_axes;
  int64 slot = first_slot(key_of(own, n_axes, multipliers), n_slots);
  while (table[slot] != EMPTY && !are_equal(cells + int64(table[slot]) * n_axes, own, n_axes)) {
    slot = next_slot(slot, n_slots);
  }
  found[query] = table[slot];
}
