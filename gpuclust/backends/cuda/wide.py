"""The GPU's search in many dimensions: on tensor cores, unless the pruned search will do better."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gpuclust.backends.arrays import Array
from gpuclust.backends.coordinates import Coordinates
from gpuclust.backends.cuda import tensor
from gpuclust.backends.cuda.convert import widen_points
from gpuclust.backends.cuda.device import Device
from gpuclust.backends.cuda.tensor import Found, TensorSearch
from gpuclust.backends.cuda.tensor_cells import PROBE_BYTES, CellSearch
from gpuclust.backends.cuda.tensor_check import tensor_cores_work
from gpuclust.backends.cuda.tiles import TILE_QUERIES, TileIndex
from gpuclust.backends.search_protocol import CellIndex

# The sample is one tile of queries. A search of only a few tiles costs no more, and needs none.
SAMPLE_ROWS = tensor.TILE_SLOTS
FEWEST_SAMPLED = 8 * SAMPLE_ROWS

# How many pairs the tensor cores get through while the pruned search gets through one.
TENSOR_SPEED = 12

# Overflowed queries are searched twice, and lie too far apart to be pruned well.
MOST_OVERFLOWED = 0.25

# The lists may take this part of the free memory.
SHARE_OF_FREE = 2


def wide_index(
    device: Device, points: Coordinates, ranks: Array, cells: Array | None = None
) -> CellIndex:
    pruned = TileIndex.build(device, points, ranks, cells)
    if points.columns > tensor.MOST_COLUMNS or not tensor_cores_work(device):
        return pruned
    exact = TensorSearch.build(pruned)
    return WideIndex(pruned, exact, None if cells is None else CellSearch.build(exact))


@dataclass(frozen=True)
class WideIndex:
    """Implements `CellIndex`."""

    pruned: TileIndex
    tensor: TensorSearch
    by_cell: CellSearch | None

    @property
    def order(self) -> Array:
        return self.pruned.order

    @property
    def ranks(self) -> Array:
        return self.pruned.ranks

    def regrouped(self, groups: Array, floors: Array | None = None) -> TileIndex:
        """Only the pruned search can skip whole groups."""
        return self.pruned.regrouped(groups, floors)

    def chunk_rows(self, k: int) -> int:
        return self.pruned.chunk_rows(k)

    def nearest(self, queries: Array, k: int, avoid: Array, limits: Array) -> tuple[Array, Array]:
        whole = Coordinates.of(self.pruned.device.xp, queries)
        if not self._suits_tensor_cores(whole, whole.rows, k, avoid, TENSOR_SPEED):
            return self.pruned.nearest(queries, k, avoid, limits)
        found = self._in_parts(
            self.tensor.nearest, self._queries_that_fit(k), queries, k, avoid, limits
        )
        return self._completed(found, whole, whole.rows, avoid, limits)

    def nearest_in(
        self, queries: Array, k: int, avoid: Array, limits: Array, cells: Array
    ) -> tuple[Array, Array]:
        assert self.by_cell is not None
        whole = Coordinates.of(self.pruned.device.xp, queries)
        most = self._queries_that_fit(k, cells.shape[1])
        found = self._in_parts(self.by_cell.nearest, most, queries, k, avoid, limits, cells)
        return self._completed(found, whole, whole.rows, avoid, limits, cells)

    def nearest_of_all(self, k: int, stage: str | None) -> tuple[Array, Array] | None:
        points = self.pruned.points
        if len(points) > self._queries_that_fit(k) or not self._suits_tensor_cores(
            points, self.order, k, self.pruned.groups, 2 * TENSOR_SPEED
        ):
            return None
        return self._completed_for_all(self.tensor.nearest_of_all(k, stage))

    def nearest_of_all_in(
        self, k: int, cells: Array, stage: str | None
    ) -> tuple[Array, Array] | None:
        assert self.by_cell is not None
        if len(cells) > self._queries_that_fit(k, cells.shape[1]):
            return None
        cells = self.pruned.device.xp.take(cells, self.order)
        return self._completed_for_all(self.by_cell.nearest_of_all(k, cells, stage), cells)

    def _in_parts(
        self, search: Callable[..., Found], most: int, queries: Array, k: int, *terms: Array
    ) -> Found:
        device = self.pruned.device
        parts = [
            search(queries[part], k, *(term[part] for term in terms))
            for part in device.in_turns(len(queries), most)
        ]
        return Found(*map(device.xp.concatenate, zip(*parts, strict=True)))

    def _widened(self, matrix: Coordinates, rows: Array) -> Array:
        device = self.pruned.device
        return widen_points(device, matrix.take(device.xp, rows), range(matrix.columns))

    def _queries_that_fit(self, k: int, probes: int = 0) -> int:
        budget = self.pruned.device.free_bytes() // SHARE_OF_FREE
        return budget // (tensor.query_bytes(k, self.pruned.points.columns) + PROBE_BYTES * probes)

    def _suits_tensor_cores(
        self, matrix: Coordinates, rows: Array, k: int, avoid: Array, speed: float
    ) -> bool:
        """Search a sample of the queries, which are the `rows` of `matrix`, on tensor cores.

        That shows how many lists overflow, and how much the pruned search could skip.
        """
        if len(rows) < FEWEST_SAMPLED:
            return True
        xp = self.pruned.device.xp
        tiles = xp.arange(SAMPLE_ROWS, np.int64) * (len(rows) // TILE_QUERIES) // SAMPLE_ROWS
        sampled = tiles * TILE_QUERIES + xp.arange(SAMPLE_ROWS) % TILE_QUERIES
        squared, _, overflowed = self.tensor.nearest(
            self._widened(matrix, xp.take(rows, sampled)),
            k,
            xp.take(avoid, sampled),
            xp.full(SAMPLE_ROWS, np.inf, np.float64),
        )
        members = (tiles[:, None] * TILE_QUERIES + xp.arange(TILE_QUERIES)[None, :]).reshape(-1)
        visits = self.pruned.visits(matrix, xp.take(rows, members), squared[:, -1].copy())
        overflowed, visits = xp.all_to_host([overflowed.astype(np.int32), visits])
        if overflowed.mean() > MOST_OVERFLOWED:
            return False
        return bool(visits[overflowed == 0].mean() * speed > len(self.pruned.tiles.radii))

    def _completed_for_all(self, found: Found, cells: Array | None = None) -> tuple[Array, Array]:
        pruned = self.pruned
        no_limits = pruned.device.xp.full(len(self.order), np.inf, np.float64)
        return self._completed(found, pruned.points, self.order, pruned.groups, no_limits, cells)

    def _completed(
        self,
        found: Found,
        matrix: Coordinates,
        rows: Array,
        avoid: Array,
        limits: Array,
        cells: Array | None = None,
    ) -> tuple[Array, Array]:
        """Have the pruned search answer the queries whose lists overflowed."""
        device, xp = self.pruned.device, self.pruned.device.xp
        k = found.squared.shape[1]
        overflowed = xp.flatnonzero(found.overflowed)
        # It needs no lists, but six times a rounded row's room for its own copies of a query.
        for part in device.in_turns(len(overflowed), self._queries_that_fit(k) // 6):
            again = overflowed[part]
            queries = self._widened(matrix, xp.take(rows, again))
            asked = (queries, k, xp.take(avoid, again), xp.take(limits, again))
            if cells is None:
                answers = self.pruned.nearest(*asked)
            else:
                answers = self.pruned.nearest_in(*asked, xp.take(cells, again))
            xp.put(found.squared, again, answers[0])
            xp.put(found.found, again, answers[1])
        return found.squared, found.found
