"""Neighbours that the host computes: of sparse rows, by other metrics, or from a dense matrix."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from gpuclust.backends import Array, Arrays, Backend
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.inputs import RowWeights, host_rows, require_finite, require_finite_entries
from gpuclust.neighbors.distinct import distinct_rows
from gpuclust.neighbors.graph import NeighborGraph
from gpuclust.neighbors.host_distances import (
    FeatureDistances,
    HostDistances,
    MatrixDistances,
)
from gpuclust.neighbors.host_metric import HostMetric
from gpuclust.neighbors.points import Locator, Points, weighted_rows
from gpuclust.neighbors.precomputed import GraphLocator
from gpuclust.neighbors.undefined import require_defined


def feature_points(
    backend: Backend, matrix: Any, metric: HostMetric, weights: RowWeights | None
) -> Points:
    """`matrix` is dense, or as `as_sparse_rows` gives it."""
    xp, matrix = backend.xp, _on_host(matrix)
    rows = xp.to_host(weighted_rows(xp, matrix.shape[0], weights))
    if sparse.issparse(matrix):
        ranks = np.unique(_contents(matrix[rows]), return_inverse=True)[1]
    else:
        ranks = distinct_rows(Arrays(np), matrix[rows].astype(np.float64, copy=False)).ranks
    points = Points.from_host_ranks(backend, matrix.shape[0], weights, ranks)
    distinct = matrix[xp.to_host(points.first_rows)]
    metric = metric.with_variances(distinct, xp.to_host(points.weights) / points.weight_unit)
    require_defined(metric, matrix, distinct)
    points.source = HostSource(FeatureDistances(distinct, metric).without_empty_columns())
    return points


@dataclass
class HostSource:
    """Implements `NeighborSource`. A point's position is its rank."""

    distances: HostDistances

    @property
    def most_neighbors(self) -> int:
        return len(self.distances) - 1

    def report(self) -> tuple[str, float | None]:
        is_given = isinstance(self.distances, MatrixDistances)
        return ("precomputed", None) if is_given else ("exact", 1.0)

    def find_graph(self, points: Points, width: int) -> NeighborGraph:
        if width == 0:
            return NeighborGraph.empty(points, 0, 1.0)
        distances, indices = self.distances.nearest(width)
        return NeighborGraph.from_host(points, indices.astype(np.int32), distances)

    def find_members(self, xp: Arrays, members: Array, searchers: Array) -> Array:
        among = np.flatnonzero(xp.to_host(members))
        return xp.to_device(
            self.distances.nearest_among(xp.to_host(searchers), among).astype(np.int32)
        )

    def locator(self, points: Points, matrix: Any) -> Locator:
        if isinstance(self.distances, FeatureDistances):
            rows = host_rows(matrix, points.for_ranks(points.first_rows))
            return FeatureLocator(rows, self.distances.metric)
        return GraphLocator(points.backend.xp.to_host(points.point_of_row))


@dataclass(frozen=True)
class FeatureLocator:
    """Implements `Locator`. `rows` are in rank order."""

    rows: Any
    metric: HostMetric

    def locate(self, backend: Backend, matrix: Any) -> tuple[np.ndarray, np.ndarray]:
        matrix = self._like_rows(matrix)
        distances, ranks = (
            part[:, 0] for part in self.metric.searcher(self.rows).kneighbors(matrix, 1)
        )
        if sparse.issparse(self.rows):  # Products leave a little between equal rows.
            distances[np.diff((matrix != self.rows[ranks]).indptr) == 0] = 0
        else:
            # Some metrics, such as Bray-Curtis, are 0 / 0 between two rows of zeros.
            if len(empty := np.flatnonzero(~self.rows.any(axis=1))):
                ranks[~matrix.any(axis=1)] = empty[0]
            distances[(matrix == self.rows[ranks]).all(axis=1)] = 0
        return ranks, distances

    def nearest(self, backend: Backend, matrix: Any, k: int) -> tuple[np.ndarray, np.ndarray]:
        """See `CoordinateLocator`."""
        distances, ranks = self.metric.searcher(self.rows).kneighbors(self._like_rows(matrix), k)
        return ranks, distances

    def distances(self, backend: Backend, matrix: Any) -> np.ndarray:
        return self.metric.between(self._like_rows(matrix), self.rows)

    def among(self, ranks: np.ndarray) -> "FeatureLocator":
        return FeatureLocator(self.rows[ranks], self.metric)

    def _like_rows(self, matrix: Any) -> Any:
        matrix = _on_host(matrix)
        if sparse.issparse(self.rows) != sparse.issparse(matrix):
            matrix = matrix.toarray() if sparse.issparse(matrix) else sparse.csr_array(matrix)
        require_defined(self.metric, matrix, self.rows)
        return matrix


def _on_host(matrix: Any) -> Any:
    """Also refuses NaN and infinity."""
    if not sparse.issparse(matrix):
        matrix = CpuBackend().move(matrix)
        require_finite(Arrays(np), matrix)
    else:
        require_finite_entries(matrix)
    return matrix


def _contents(matrix: sparse.csr_array) -> np.ndarray:
    """Each row as bytes, which are equal only for equal rows."""
    columns, values = matrix.indices.astype(">i8"), matrix.data.astype(">f8")
    spans = map(slice, matrix.indptr[:-1], matrix.indptr[1:])
    return np.array([columns[span].tobytes() + values[span].tobytes() for span in spans], object)
