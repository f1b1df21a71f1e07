"""Loops from rows to cells: binning, and a hash table with linear probing."""

import math

import numpy as np

from gpuclust.backends.cpu.jit import compiled, helper, inlined
from gpuclust.backends.cpu.prefetch import prefetch
from gpuclust.backends.grid_protocol import EMPTY, MARGIN

# These repeat kernels/cell_table.cuh. The multiplier is 2**64 over the golden ratio.
MIX_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
HALF_WORD = np.uint64(32)


@compiled
def column_limits(values: np.ndarray, fences: np.ndarray, limits: np.ndarray) -> None:
    for row in range(values.shape[0]):
        for column in range(values.shape[1]):
            value = values[row, column]
            if fences[column, 0] <= value < limits[column, 0] and value <= fences[column, 1]:
                limits[column, 0] = value
            if limits[column, 1] < value <= fences[column, 1] and value >= fences[column, 0]:
                limits[column, 1] = value


@inlined
def _bin_of(value: float, low: float, high: float, bins: int) -> int:
    if value == low:  # Also a constant column, where the quotient would be 0 / 0.
        return 0
    position = bins * (value - low) / (high - low)
    if value < low:
        return min(math.floor(max(position, -MARGIN)), -1)
    if value > high:
        return max(int(min(position, bins - 1 + MARGIN)), bins)
    return min(int(position), bins - 1)


@compiled
def bin_rows(values: np.ndarray, limits: np.ndarray, bins: np.ndarray, cells: np.ndarray) -> None:
    for row in range(values.shape[0]):
        for axis in range(values.shape[1]):
            low = limits[axis, 0]
            high = limits[axis, 1]
            cells[row, axis] = _bin_of(values[row, axis], low, high, bins[axis])


@inlined
def key_of(cells: np.ndarray, cell: int, multipliers: np.ndarray) -> np.uint64:
    key = np.uint64(0)
    for axis in range(cells.shape[1]):
        key += np.uint64(np.int64(cells[cell, axis])) * multipliers[axis]
    return key


@inlined
def _mixed(key: np.uint64) -> np.uint64:
    return (key ^ (key >> HALF_WORD)) * MIX_MULTIPLIER


@inlined
def first_slot(table: np.ndarray, key: np.uint64) -> np.int64:
    return np.int64(_mixed(key) >> HALF_WORD) & (len(table) - 1)


@inlined
def next_slot(table: np.ndarray, slot: int) -> int:
    return (slot + 1) & (len(table) - 1)


@inlined
def _equal(cells: np.ndarray, cell: int, queries: np.ndarray, query: int) -> bool:
    differences = 0
    for axis in range(cells.shape[1]):
        differences |= cells[cell, axis] ^ queries[query, axis]
    return differences == 0


@inlined
def _probe(cells: np.ndarray, table: np.ndarray, queries: np.ndarray, query: int, slot: int) -> int:
    """From `slot` on, the slot that holds the query's cell, or the empty one where it belongs."""
    while table[slot] != EMPTY and not _equal(cells, table[slot], queries, query):
        slot = next_slot(table, slot)
    return slot


@helper
def _prepare_batch(
    cells: np.ndarray,
    table: np.ndarray,
    multipliers: np.ndarray,
    queries: np.ndarray,
    start: int,
    slots: np.ndarray,
) -> int:
    """Find the first slots of a batch and fetch what they point to. Returns the batch's size.

    A lone probe waits for one cache miss after another, whereas a batch's misses overlap.
    """
    size = min(len(slots), len(queries) - start)
    for place in range(size):
        slots[place] = first_slot(table, key_of(queries, start + place, multipliers))
        prefetch(table, slots[place])
    for place in range(size):
        prefetch(cells, table[slots[place]] * cells.shape[1])
    return size


@compiled
def hash_cells(cells: np.ndarray, multipliers: np.ndarray, hashes: np.ndarray) -> None:
    for cell in range(len(cells)):
        hashes[cell] = _mixed(_mixed(key_of(cells, cell, multipliers))) >> np.uint64(1)


@compiled
def count_cells(
    cells: np.ndarray,
    weights: np.ndarray,
    multipliers: np.ndarray,
    slots: np.ndarray,
    table: np.ndarray,
    distinct: np.ndarray,
    totals: np.ndarray,
) -> int:
    """Fill `table`, and the heads of `distinct` and the zeroed `totals`; returns their length.

    Empty `weights` give each cell a weight of 1. `slots` is scratch space for a batch.
    """
    count = 0
    for start in range(0, len(cells), len(slots)):
        for place in range(_prepare_batch(distinct, table, multipliers, cells, start, slots)):
            slots[place] = _probe(distinct, table, cells, start + place, slots[place])
            if table[slots[place]] == EMPTY:
                table[slots[place]] = count
                for axis in range(cells.shape[1]):
                    distinct[count, axis] = cells[start + place, axis]
                count += 1
        for cell in range(start, min(start + len(slots), len(cells))):
            totals[table[slots[cell - start]]] += weights[cell] if len(weights) else 1
    return count


@compiled
def find_cells(
    cells: np.ndarray,
    table: np.ndarray,
    multipliers: np.ndarray,
    slots: np.ndarray,
    queries: np.ndarray,
    found: np.ndarray,
) -> None:
    for start in range(0, len(queries), len(slots)):
        for place in range(_prepare_batch(cells, table, multipliers, queries, start, slots)):
            found[start + place] = table[_probe(cells, table, queries, start + place, slots[place])]
