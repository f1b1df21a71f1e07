"""The GPU's search primitives: a tree for few dimensions, and tiles for many."""

import numpy as np

from gpuclust.backends.arrays import Array
from gpuclust.backends.coordinates import Coordinates
from gpuclust.backends.cuda.convert import store_means, widen_points
from gpuclust.backends.cuda.device import BLOCK_THREADS, WARP_SIZE, Device, blocks_for
from gpuclust.backends.cuda.sources import KernelFile
from gpuclust.backends.cuda.tree import TreeIndex, tree_order
from gpuclust.backends.cuda.wide import wide_index
from gpuclust.backends.search_protocol import MOST_TREE_COLUMNS, CellIndex, Norm, SearchIndex

PAIRWISE = KernelFile("pairwise.cu", "pairwise_squared")


class CudaSearch:
    """Implements `SearchPrimitives`."""

    def __init__(self, device: Device) -> None:
        self._device = device

    def widened(self, points: Coordinates, columns: range | None = None) -> Array:
        return widen_points(self._device, points, columns or range(points.columns))

    def store_means(self, points: Coordinates, ends: Array, means: Array) -> None:
        store_means(self._device, points, ends, means)

    def spatial_order(self, points: Coordinates) -> Array:
        return tree_order(self._device, points, WARP_SIZE)

    def index_bytes(self, columns: int) -> int:
        return 8

    def build_index(
        self, points: Coordinates, ranks: Array, norm: Norm = Norm.EUCLIDEAN, is_own: bool = False
    ) -> SearchIndex:
        if points.columns <= MOST_TREE_COLUMNS or norm != Norm.EUCLIDEAN:
            return TreeIndex.build(self._device, points, ranks, norm)
        return wide_index(self._device, points, ranks)

    def build_cell_index(self, points: Coordinates, ranks: Array, cells: Array) -> CellIndex:
        return wide_index(self._device, points, ranks, cells)

    def squared_distances(self, first: Array, second: Array) -> Array:
        squared = self._device.xp.empty((len(first), len(second)), np.float64)
        tiles = blocks_for(len(first), WARP_SIZE) * blocks_for(len(second), WARP_SIZE)
        sides = (
            first,
            np.int64(len(first)),
            second,
            np.int64(len(second)),
            np.int32(first.shape[1]),
        )
        self._device.launch(PAIRWISE, "pairwise_squared", tiles, BLOCK_THREADS, *sides, squared)
        return squared
