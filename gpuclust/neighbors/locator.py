"""Finding the nearest fitted point of new rows."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from gpuclust.backends import Array, Backend, Coordinates
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.backends.cuda.discovery import is_on_gpu, open_device
from gpuclust.backends.search_protocol import NO_GROUP, Norm
from gpuclust.neighbors.coordinates import (
    in_metric_units,
    load_coordinates,
    rescaled,
    scaled,
    within_range,
)
from gpuclust.neighbors.knn import NeighborTable
from gpuclust.neighbors.space import Space

# So few need no order, chunks or table, which would take longer than their search.
FEW_QUERIES = 16


@dataclass
class CoordinateLocator:
    """Implements `Locator`."""

    rows: Array
    """One for each point, in rank order, and in the dtype in which they were given.

    Rows that were given on a GPU stay there. A pickle or a file gets a host copy.
    """

    row_metric: str
    """What turns `rows` into coordinates: `metric`, or "euclidean" if that has been done."""

    scale: float
    metric: str
    norm: Norm = Norm.EUCLIDEAN
    _host_space: Space | None = field(default=None, repr=False)

    @classmethod
    def from_coordinates(cls, coordinates: np.ndarray, scale: float, metric: str) -> Self:
        """For a model that did not keep its rows. `coordinates` are multiplied by `scale`."""
        return cls(scaled(coordinates, 1 / scale), "euclidean", scale, metric)

    def coordinates(self, backend: Backend) -> Coordinates:
        """The fitted points, exactly as the fit had them."""
        return rescaled(backend, load_coordinates(backend, self.rows, self.row_metric), self.scale)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self.on_host())

    def on_host(self) -> Self:
        return replace(self, rows=CpuBackend(1).move(self.rows), _host_space=None)

    def locate(self, backend: Backend, matrix: Any) -> tuple[np.ndarray, np.ndarray]:
        queries = self.as_queries(backend, matrix)
        return self.locate_in(self._space(backend, is_on_gpu(queries.rows)), queries)

    def nearest(self, backend: Backend, matrix: Any, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The ranks of each row's `k` nearest points, and its distances in the metric's units."""
        queries = self.as_queries(backend, matrix)
        ranks, lengths = self._table(self._space(backend, is_on_gpu(queries.rows)), queries, k)
        return ranks, in_metric_units(lengths, self.metric)

    def distances(self, backend: Backend, matrix: Any) -> np.ndarray:
        """From each row to each point, in the metric's units."""
        sides = map(
            backend.search.widened, (self.as_queries(backend, matrix), self.coordinates(backend))
        )
        squared = backend.xp.to_host(backend.search.squared_distances(*sides))
        return np.asarray(in_metric_units(np.sqrt(squared) / self.scale, self.metric))

    def among(self, ranks: np.ndarray) -> Self:
        if not is_on_gpu(self.rows):
            return replace(self, rows=self.rows[ranks], _host_space=None)
        gpu = open_device()
        rows = gpu.xp.take(gpu.adopt(self.rows), gpu.xp.to_device(ranks))
        return replace(self, rows=gpu.export(rows), _host_space=None)

    def locate_in(self, space: Space, queries: Coordinates) -> tuple[np.ndarray, np.ndarray]:
        """Like `locate`, with an index of the coordinates and the result of `as_queries`."""
        ranks, lengths = self._table(space, queries, 1)
        return ranks[:, 0], lengths[:, 0]

    def _table(self, space: Space, queries: Coordinates, k: int) -> tuple[np.ndarray, np.ndarray]:
        xp, count = space.backend.xp, len(queries)
        if count <= FEW_QUERIES:
            terms = xp.full(count, NO_GROUP, np.int32), xp.full(count, np.inf, np.float64)
            squared, found = space.index.nearest(space.backend.search.widened(queries), k, *terms)
            lengths = np.sqrt(xp.to_host(squared)) / self.scale
            return xp.to_host(xp.take(space.ranks, found)), lengths
        table = NeighborTable(space.backend, len(queries), k, np.float64, self.scale)
        table.search_others(space, queries)
        return xp.to_host(table.indices), xp.to_host(table.distances)

    def as_queries(self, backend: Backend, matrix: Any, first_row: int = 0) -> Coordinates:
        """Rows as coordinates at the fitted scale, pulled in where squares would overflow."""
        matrix = matrix.toarray() if sparse.issparse(matrix) else matrix
        queries = load_coordinates(backend, matrix, self.metric, first_row=first_row)
        return within_range(backend, queries, self.scale)

    def indexed(self, backend: Backend) -> Space:
        coordinates = self.coordinates(backend)
        return Space.build(backend, coordinates, backend.xp.arange(len(coordinates)), self.norm)

    def _space(self, backend: Backend, on_gpu: bool) -> Space:
        """The host's index is kept for the next call. A GPU's is not, to spare its memory."""
        if on_gpu:
            return self.indexed(backend)
        if self._host_space is None:
            self._host_space = self.indexed(backend)
        return replace(self._host_space, backend=backend)
