"""Launchers of the grid kernels."""

import numpy as np

from gpuclust import progress
from gpuclust.backends.arrays import Array
from gpuclust.backends.cuda.device import BLOCK_THREADS, Device
from gpuclust.backends.cuda.sources import KernelFile
from gpuclust.backends.grid_protocol import (
    EMPTY,
    Components,
    SortedCells,
    hash_multipliers,
    table_size,
    words_for,
)

BINNING = KernelFile("binning.cu", "column_limits", "bin_rows")
COUNTING = KernelFile(
    "cell_counts.cu", "hash_cells", "count_cells<false>", "count_cells<true>", "find_cells"
)
ADJACENCY = KernelFile("adjacency.cu", "count_adjacent", "list_adjacent")
SIGHT = KernelFile("sight.cu", "sweep", "keep_mutual", "count_shared")

# Threads that share a search for the limits: enough to fill a GPU, and their results are small.
LIMIT_THREADS = 1 << 16
LEAST_ROWS_A_THREAD = 16

# A launch of walks may visit this many coordinates, and always has enough walks to fill a GPU.
WALK_COORDINATES = 1 << 34
FEWEST_WALKS = 1 << 16

# A launch of sweeps covers this many coordinates, so that it ends within about 100 ms. Each sweep
# has scratch space of SWEEP_CELL_BYTES a cell, and they take at most a quarter of what is free.
SWEEP_COORDINATES = 1 << 27
MOST_SWEEPS = 1024
SWEEP_CELL_BYTES = 24


class CudaGrid:
    """Implements `GridPrimitives`."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._xp = device.xp

    def column_limits(self, values: Array, fences: Array) -> np.ndarray:
        n_rows, n_columns = values.shape
        teams = max(1, min(LIMIT_THREADS // n_columns, n_rows // LEAST_ROWS_A_THREAD))
        partial = self._xp.empty((teams, n_columns, 2), np.float64)
        arguments = (values, *_shape(values), fences, np.int32(teams), partial)
        self._device.launch_threads(BINNING, "column_limits", teams * n_columns, *arguments)
        lows, highs = self._xp.to_host(partial).T
        return np.column_stack([lows.min(axis=1), highs.max(axis=1)])

    def bin_rows(self, values: Array, limits: Array, bins: Array) -> Array:
        cells = self._xp.empty(values.shape, np.int32)
        arguments = (values, *_shape(values), limits, bins, cells)
        self._device.launch_threads(BINNING, "bin_rows", len(values) * len(bins), *arguments)
        return cells

    def hash_cells(self, cells: Array) -> Array:
        hashes = self._xp.empty(len(cells), np.int64)
        arguments = (cells, *_shape(cells), self._multipliers(cells), hashes)
        self._device.launch_threads(COUNTING, "hash_cells", len(cells), *arguments)
        return hashes

    def count_cells(self, cells: Array, weights: Array | None) -> tuple[Array, Array]:
        xp = self._xp
        table, totals = self._tally(cells, weights)
        slots = xp.flatnonzero(table != EMPTY)
        return xp.take(cells, xp.take(table, slots)), xp.take(totals, slots)

    def index_cells(self, cells: Array) -> Array:
        return self._tally(cells, None)[0]

    def find_cells(self, cells: Array, table: Array, queries: Array) -> Array:
        found = self._xp.empty(len(queries), np.int32)
        arguments = (cells, *self._lookup(cells, table), queries, *_shape(queries), found)
        self._device.launch_threads(COUNTING, "find_cells", len(queries), *arguments)
        return found

    def count_adjacent(self, trie: SortedCells, sources: Array) -> Array:
        counts = self._xp.empty(len(sources), np.int32)
        for start, stop in _ranges(len(sources), _walks_per_launch(trie)):
            part = (sources[start:stop], np.int32(stop - start), counts[start:stop])
            self._launch_walks("count_adjacent", stop - start, trie, *part)
        return counts

    def list_adjacent(self, trie: SortedCells, offsets: Array, total: int) -> Array:
        adjacent = self._xp.empty(total, np.int32)
        for start, stop in _ranges(len(trie.cells), _walks_per_launch(trie)):
            part = (np.int32(start), np.int32(stop), offsets, adjacent)
            self._launch_walks("list_adjacent", stop - start, trie, *part)
        return adjacent

    def line_of_sight(self, cells: Array, components: Components) -> Array:
        xp, device = self._xp, self._device
        n_cells, n_axes = cells.shape
        bits = xp.full((n_cells, words_for(n_cells)), 0, np.uint64)
        graph = (cells, *self._lookup(cells, self.index_cells(cells)), *_shape(cells), *components)
        affordable = device.free_bytes() // (4 * SWEEP_CELL_BYTES * n_cells)
        quick = SWEEP_COORDINATES // (n_cells * n_axes)
        batch = max(1, min(n_cells, MOST_SWEEPS, affordable, quick))
        scratch = (
            xp.empty((batch, n_cells + 1), np.int32),
            xp.empty((batch, n_cells), np.int32),
            xp.empty((batch, n_cells, 2), np.int64),
        )
        with progress.stage("Line of sight", n_cells) as advance:
            for start, stop in _ranges(n_cells, batch):
                arguments = (*graph, np.int32(start), *scratch, bits)
                device.launch(SIGHT, "sweep", stop - start, BLOCK_THREADS, *arguments)
                device.wait()
                advance(stop - start)
        n_words = words_for(n_cells)
        device.launch_threads(SIGHT, "keep_mutual", n_words * n_words, np.int64(n_cells), bits)
        return bits

    def count_shared(self, bits: Array, rows: Array, mask: Array) -> Array:
        counts = self._xp.empty(len(rows), np.int32)
        # The mask may be a row of the matrix.
        arguments = (bits, np.int32(len(mask)), rows, np.int32(len(rows)), mask.copy(), counts)
        self._device.launch_warps(SIGHT, "count_shared", len(rows), *arguments)
        return counts

    def _multipliers(self, cells: Array) -> Array:
        return self._xp.to_device(hash_multipliers(cells.shape[1]))

    def _lookup(self, cells: Array, table: Array) -> tuple[Array, np.int64, Array]:
        return table, np.int64(len(table)), self._multipliers(cells)

    def _tally(self, cells: Array, weights: Array | None) -> tuple[Array, Array]:
        """A table with one row of each distinct cell, and the total weight in each slot."""
        table = self._xp.full(table_size(len(cells)), EMPTY, np.int32)
        totals = self._xp.full(len(table), 0, np.int64)
        name = "count_cells<false>" if weights is None else "count_cells<true>"
        weights = self._xp.empty(1, np.int64) if weights is None else weights
        lookup = self._lookup(cells, table)
        arguments = (cells, *lookup, *_shape(cells), weights, totals.view(np.uint64))
        self._device.launch_threads(COUNTING, name, len(cells), *arguments)
        return table, totals

    def _launch_walks(self, name: str, walks: int, trie: SortedCells, *rest: Array) -> None:
        self._device.launch_threads(ADJACENCY, name, walks, *trie, *_shape(trie.cells), *rest)
        self._device.wait()


def _shape(matrix: Array) -> tuple[np.int64, np.int32]:
    return np.int64(matrix.shape[0]), np.int32(matrix.shape[1])


def _ranges(total: int, size: int) -> list[tuple[int, int]]:
    return [(start, min(start + size, total)) for start in range(0, total, size)]


def _walks_per_launch(trie: SortedCells) -> int:
    n_cells, n_axes = trie.cells.shape
    return max(FEWEST_WALKS, WALK_COORDINATES // (n_cells * n_axes))
