"""The CPU's search primitives: a tree for few dimensions, and blocks for many."""

from itertools import pairwise

import numpy as np

from gpuclust.backends.coordinates import Coordinates
from gpuclust.backends.cpu import lanes
from gpuclust.backends.cpu.block_order import block_order
from gpuclust.backends.cpu.blocks import BlockIndex
from gpuclust.backends.cpu.jit import compiled, read_only
from gpuclust.backends.cpu.tree import TreeIndex, measure_leaf, pack_leaves
from gpuclust.backends.cpu.tree_order import LEAF_SIZE, tree_order
from gpuclust.backends.cpu.widening import widened
from gpuclust.backends.protocol import Backend
from gpuclust.backends.search_protocol import MOST_TREE_COLUMNS, Norm, SearchIndex

# A search of so few rows² × columns takes some tens of milliseconds even with no filter, and the
# tree compiles in a third of the time that the blocks take.
FEW_PRODUCTS = 1 << 28


class CpuSearch:
    """Implements `SearchPrimitives`."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def widened(self, points: Coordinates, columns: range | None = None) -> np.ndarray:
        return widened(points, columns)

    def store_means(self, points: Coordinates, ends: np.ndarray, means: np.ndarray) -> None:
        for run, (start, stop) in enumerate(pairwise([0, *ends])):
            if start < stop:
                means[run] = widened(points[start:stop]).mean(axis=0)

    def spatial_order(self, points: Coordinates) -> np.ndarray:
        if points.columns <= MOST_TREE_COLUMNS:
            return tree_order(self._backend, self._as_matrix(points))
        return block_order(self._backend, points)[0]

    def index_bytes(self, columns: int) -> int:
        return 9 if columns <= MOST_TREE_COLUMNS else 3

    def build_index(
        self,
        points: Coordinates,
        ranks: np.ndarray,
        norm: Norm = Norm.EUCLIDEAN,
        is_own: bool = False,
    ) -> SearchIndex:
        is_brief = is_own and len(points) ** 2 * points.columns <= FEW_PRODUCTS
        if points.columns <= MOST_TREE_COLUMNS or norm != Norm.EUCLIDEAN or is_brief:
            # The tree holds its own copy in its leaves.
            return TreeIndex.build(self._backend, self._as_matrix(points), ranks, norm)
        return BlockIndex.build(self._backend, points, ranks)

    def build_cell_index(
        self, points: Coordinates, ranks: np.ndarray, cells: np.ndarray
    ) -> BlockIndex:
        return BlockIndex.build(self._backend, points, ranks, cells)

    def squared_distances(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        order = np.arange(len(second), dtype=np.int32)
        leaves, _, _ = pack_leaves(self._wide(second), order)
        squared = np.empty((len(first), len(leaves) * LEAF_SIZE))
        _measure_all(self._wide(first), leaves, squared)
        return squared[:, : len(second)]

    def _as_matrix(self, points: Coordinates) -> np.ndarray:
        """In their `float_dtype`. Points that are just the rows of such a matrix need no copy."""
        if points.lengths is not None:
            return read_only(widened(points))
        values, rows = points.values, points.rows
        if len(rows) != len(values) or np.any(rows[1:] <= rows[:-1]):
            values = values.take(rows, axis=0)
        return read_only(values.astype(points.float_dtype, copy=False))

    def _wide(self, points: np.ndarray) -> np.ndarray:
        return read_only(self._backend.as_float64(points))


@compiled
def _measure_all(queries: np.ndarray, leaves: np.ndarray, squared: np.ndarray) -> None:
    for leaf in range(len(leaves)):
        for row in range(len(queries)):
            lanes.store(squared[row], leaf * LEAF_SIZE, measure_leaf(leaves, leaf, queries[row]))
