"""The primitives of grid clustering: binning, counting, adjacency and line of sight.

A *cell* is a row of int32 coordinates. Every array is C-contiguous and on the backend's device,
unless it is said to be on the host.
"""

from functools import cache
from typing import NamedTuple, Protocol

import numpy as np

from gpuclust.backends.arrays import Array

# These three are repeated in kernels/: cell_table.cuh, sight.cu and binning.cu.
EMPTY = -1
WORD_BITS = 64
# A row beyond the grid is held this many cells out: far enough to touch no cell inside.
MARGIN = 2


class SortedCells(NamedTuple):
    """Distinct cells, sorted with the last axis most significant, and readable as a trie."""

    cells: Array

    run_ends: Array
    """int32, like `cells`: the end of the run of cells that share all the later axes."""


class Components(NamedTuple):
    """The connected components of the cells, in int32."""

    members: Array
    """The cells, with those of a component next to each other."""

    starts: Array
    """For each cell, where its component starts in `members`."""

    stops: Array
    """For each cell, where its component stops in `members`."""


class GridPrimitives(Protocol):
    """Each result is the same on every backend, unless its order is said to be free."""

    def column_limits(self, values: Array, fences: Array) -> np.ndarray:
        """On the host, each column's (least, greatest) value within its (lower, upper) fences.

        A column with no such value gives (inf, -inf).
        """

    def bin_rows(self, values: Array, limits: Array, bins: Array) -> Array:
        """The cell of each float64 row, given (low, high) and an int32 bin count for each column.

        A value within the limits gives min(floor(bins (x - low) / (high - low)), bins - 1). Others
        continue the grid outwards by at most MARGIN cells.
        """

    def hash_cells(self, cells: Array) -> Array:
        """A well-mixed, non-negative int64 for each cell."""

    def count_cells(self, cells: Array, weights: Array | None) -> tuple[Array, Array]:
        """The distinct cells, in free order, and their total int64 weights. None counts rows."""

    def index_cells(self, cells: Array) -> Array:
        """A hash table of distinct cells, which any backend's `find_cells` can read."""

    def find_cells(self, cells: Array, table: Array, queries: Array) -> Array:
        """The int32 position of each query in `cells`, or EMPTY."""

    def count_adjacent(self, trie: SortedCells, sources: Array) -> Array:
        """For each int32 source, the number of other cells within 1 of it on every axis."""

    def list_adjacent(self, trie: SortedCells, offsets: Array, total: int) -> Array:
        """All `total` adjacent cells as int32, each cell's in order from its int64 offset."""

    def line_of_sight(self, cells: Array, components: Components) -> Array:
        """The uint64 bit matrix of the pairs that see each other, lowest bit first."""

    def count_shared(self, bits: Array, rows: Array, mask: Array) -> Array:
        """For each int32 entry of `rows`, the number of bits that the row shares with `mask`."""


@cache
def hash_multipliers(n_axes: int) -> np.ndarray:
    """Fixed odd numbers. A cell's key is their dot product with it, modulo 2**64.

    The key is linear so that a neighbour's key is a few subtractions away.
    """
    return np.random.SeedSequence(0).generate_state(n_axes, np.uint64) | np.uint64(1)


def table_size(n_cells: int) -> int:
    """The power of two that leaves a table at least half empty."""
    return 1 << (2 * n_cells - 1).bit_length()


def words_for(n_bits: int) -> int:
    return -(-n_bits // WORD_BITS)
