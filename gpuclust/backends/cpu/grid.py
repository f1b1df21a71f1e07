"""The grid primitives on the CPU.

Those over rows run on the calling thread, because their callers already share out the chunks.
"""

from itertools import product

import numpy as np

from gpuclust.backends.cpu import grid_adjacency, grid_cells, grid_sight
from gpuclust.backends.cpu.jit import read_only
from gpuclust.backends.grid_protocol import (
    EMPTY,
    Components,
    SortedCells,
    hash_multipliers,
    table_size,
    words_for,
)
from gpuclust.backends.protocol import Backend

# A task may visit this many coordinates, which takes a few tenths of a second at worst.
TASK_COORDINATES = 1 << 25

# A walk over a sparse grid visits a sliver of the cells, so a task takes at least this many.
FEWEST_WALKS = 512

# Probes whose cache misses overlap; their cache lines stay within the first-level cache.
PROBE_BATCH = 128

# The sweep is compiled for each number of axes up to this, which about halves its time.
MOST_UNROLLED_AXES = 8

# Up to this many axes, listing the neighbours in all 3^D directions is quicker than hashing.
MOST_LISTED_AXES = 4


class CpuGrid:
    """Implements `GridPrimitives`."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def column_limits(self, values: np.ndarray, fences: np.ndarray) -> np.ndarray:
        limits = np.tile([np.inf, -np.inf], (values.shape[1], 1))
        grid_cells.column_limits(read_only(values), read_only(fences), limits)
        return limits

    def bin_rows(self, values: np.ndarray, limits: np.ndarray, bins: np.ndarray) -> np.ndarray:
        cells = np.empty(values.shape, np.int32)
        grid_cells.bin_rows(read_only(values), read_only(limits), read_only(bins), cells)
        return cells

    def hash_cells(self, cells: np.ndarray) -> np.ndarray:
        hashes = np.empty(len(cells), np.int64)
        grid_cells.hash_cells(cells, hash_multipliers(cells.shape[1]), hashes)
        return hashes

    def count_cells(
        self, cells: np.ndarray, weights: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        return _tally(cells, weights)[1:]

    def index_cells(self, cells: np.ndarray) -> np.ndarray:
        return _tally(cells, None)[0]

    def find_cells(self, cells: np.ndarray, table: np.ndarray, queries: np.ndarray) -> np.ndarray:
        found = np.empty(len(queries), np.int32)
        multipliers = hash_multipliers(cells.shape[1])
        slots = np.empty(PROBE_BATCH, np.int64)
        grid_cells.find_cells(
            read_only(cells), read_only(table), multipliers, slots, queries, found
        )
        return found

    def count_adjacent(self, trie: SortedCells, sources: np.ndarray) -> np.ndarray:
        counts = np.empty(len(sources), np.int32)
        unlisted = np.empty(0, np.int32)

        def count(start: int, stop: int) -> None:
            grid_adjacency.walk_adjacent(*trie, sources[start:stop], counts[start:stop], unlisted)

        self._backend.map_chunks(count, len(sources), item_bytes=1, most=_walks_per_task(trie))
        return counts

    def list_adjacent(self, trie: SortedCells, offsets: np.ndarray, total: int) -> np.ndarray:
        adjacent = np.empty(total, np.int32)

        def fill(start: int, stop: int) -> None:
            sources = np.arange(start, stop, dtype=np.int32)
            counts = np.empty_like(sources)
            grid_adjacency.walk_adjacent(*trie, sources, counts, adjacent[offsets[start] :])

        self._backend.map_chunks(fill, len(trie.cells), item_bytes=1, most=_walks_per_task(trie))
        return adjacent

    def line_of_sight(self, cells: np.ndarray, components: Components) -> np.ndarray:
        n_cells, n_axes = cells.shape
        table = self.index_cells(cells)
        lookup = (cells, table, hash_multipliers(n_axes), self._neighbors(cells, table))
        bits = np.zeros((n_cells, words_for(n_cells)), np.uint64)

        def sweep(start: int, stop: int) -> None:
            scratch = np.empty((2, n_cells + 1), np.int32)
            intervals = np.empty((n_cells, 2), np.int64)
            for source in range(start, stop):
                members = components.members[components.starts[source] : components.stops[source]]
                origin = tuple(cells[source]) if n_axes <= MOST_UNROLLED_AXES else cells[source]
                grid_sight.sweep(*lookup, source, origin, members, scratch, intervals, bits[source])

        def keep_mutual(start: int, stop: int) -> None:
            grid_sight.keep_mutual(bits, start, stop)

        # A sweep passes over each coordinate about eight times.
        most = max(1, TASK_COORDINATES // (8 * cells.size))
        self._backend.map_chunks(sweep, n_cells, item_bytes=1, most=most, stage="Line of sight")
        self._backend.map_chunks(keep_mutual, n_cells, item_bytes=bits[0].nbytes)
        return bits

    def count_shared(self, bits: np.ndarray, rows: np.ndarray, mask: np.ndarray) -> np.ndarray:
        counts = np.empty(len(rows), np.int32)
        grid_sight.count_shared(bits, rows, mask, counts)
        return counts

    def _neighbors(self, cells: np.ndarray, table: np.ndarray) -> np.ndarray:
        """A row for each cell, with its neighbour in each direction; none for many axes."""
        if cells.shape[1] > MOST_LISTED_AXES:
            return np.empty((0, 0), np.int32)
        steps = np.array(list(product((-1, 0, 1), repeat=cells.shape[1])), np.int32)
        return np.column_stack([self.find_cells(cells, table, cells + step) for step in steps])


def _tally(
    cells: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The table, the distinct cells in order of appearance, and their total weights."""
    table = np.full(table_size(len(cells)), EMPTY, np.int32)
    distinct = np.empty_like(cells)
    totals = np.zeros(len(cells), np.int64)
    slots = np.empty(PROBE_BATCH, np.int64)
    weights = np.empty(0, np.int64) if weights is None else weights
    multipliers = hash_multipliers(cells.shape[1])
    count = grid_cells.count_cells(
        read_only(cells), read_only(weights), multipliers, slots, table, distinct, totals
    )
    return table, distinct[:count].copy(), totals[:count].copy()


def _walks_per_task(trie: SortedCells) -> int:
    return max(FEWEST_WALKS, TASK_COORDINATES // trie.cells.size)
