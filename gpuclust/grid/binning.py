"""A grid, and the pass that counts the rows in its cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from gpuclust.backends import Array, Backend
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.backends.grid_protocol import EMPTY, MARGIN
from gpuclust.grid.rows import Chunk, RowSource

# Differences of coordinates, margins included, must fit an int32.
MOST_BINS = 1 << 30


@dataclass(frozen=True)
class Grid:
    """Equal bins between a low and a high limit on each axis."""

    limits: np.ndarray
    """float64 of shape (n_axes, 2)."""

    bins: np.ndarray
    """int32 of shape (n_axes,)."""

    fences: np.ndarray | None = None
    """The range that the user gave. A row beyond it touches no cell of the grid."""

    def cells_of(self, backend: Backend, values: Array) -> Array:
        xp = backend.xp
        bins = xp.to_device(self.bins)
        cells = backend.grid.bin_rows(values, xp.to_device(self.limits), bins)
        if self.fences is None:
            return cells
        cells = xp.where(values < xp.to_device(self.fences[:, 0]), np.int32(-MARGIN), cells)
        return xp.where(values > xp.to_device(self.fences[:, 1]), bins + (MARGIN - 1), cells)

    def contains(self, cells: np.ndarray) -> np.ndarray:
        return np.all((cells >= 0) & (cells < self.bins), axis=1)

    def centers(self, cells: np.ndarray) -> np.ndarray:
        low, high = self.limits.T
        return low + (cells + 0.5) * ((high - low) / self.bins)


class Census(NamedTuple):
    """Every occupied cell, those in the margin around the grid included."""

    cells: np.ndarray
    populations: np.ndarray


class TooManyCellsError(MemoryError):
    """A count was given up, because the rows occupy more cells than it was allowed."""


def count_rows(rows: RowSource, grid: Grid, most_cells: int) -> Census:
    """The cells in serial order, last axis most significant, with float64 populations."""
    cells, totals = rows.reduce(
        partial(_count_chunk, grid=grid, most_cells=most_cells),
        partial(_merge, most_cells=most_cells),
        "Counting cells",
    )
    order = np.lexsort(cells.T)
    return Census(cells[order], totals[order] / rows.weight_unit)


def _count_chunk(backend: Backend, chunk: Chunk, grid: Grid, most_cells: int) -> Census:
    chunk = chunk.weighted_part(backend)
    return _count(backend, grid.cells_of(backend, chunk.values), chunk.weights, most_cells)


def _merge(parts: Sequence[Census], most_cells: int) -> Census:
    cells = np.concatenate([part.cells for part in parts])
    totals = np.concatenate([part.populations for part in parts])
    return _count(CpuBackend(1), cells, totals, most_cells)


def _count(backend: Backend, cells: Array, weights: Array | None, most_cells: int) -> Census:
    distinct, totals = backend.grid.count_cells(cells, weights)
    if len(distinct) > most_cells:
        raise TooManyCellsError(f"The rows occupy more than {most_cells:,} cells.")
    return Census(backend.xp.to_host(distinct), backend.xp.to_host(totals))


def populations_in(rows: RowSource, grid: Grid, cells: np.ndarray) -> np.ndarray:
    """The fixed-point weight in each of a few distinct cells, however many the rows occupy."""
    return rows.reduce(partial(_count_among, grid=grid, cells=cells), _total, "Probing the grid")


def _count_among(backend: Backend, chunk: Chunk, grid: Grid, cells: np.ndarray) -> np.ndarray:
    xp, primitives = backend.xp, backend.grid
    wanted = xp.to_device(cells)
    queries = grid.cells_of(backend, chunk.values)
    found = primitives.find_cells(wanted, primitives.index_cells(wanted), queries)
    rows = xp.flatnonzero(found != EMPTY)
    weights = None if chunk.weights is None else xp.to_host(xp.take(chunk.weights, rows))
    return np.bincount(xp.to_host(xp.take(found, rows)), weights, len(cells))


def _total(parts: Sequence[np.ndarray]) -> np.ndarray:
    return np.sum(parts, axis=0)


def passes_thresholds(
    populations: np.ndarray, min_population: float, drop_fraction: float
) -> np.ndarray:
    """Which cells exceed `min_population` and are not among the lightest `drop_fraction`.

    Cells of equal population share their fate, so the share dropped may be much less.
    """
    levels, counts = np.unique(populations, return_counts=True)
    held = np.cumsum(levels * counts)
    lightest = levels[held <= drop_fraction * populations.sum()]
    return populations > max(min_population, lightest.max(initial=0))
