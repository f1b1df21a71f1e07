"""Neighbours of sparse rows, by other metrics, or from a dense matrix. Methods see no coordinates.

The host computes them, unless the metric has a `NormForm` for the engine to search.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from gpuclust import progress
from gpuclust.backends import Array, Arrays, Backend
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.inputs import RowWeights, host_rows, require_finite, require_finite_entries
from gpuclust.neighbors.coordinates import in_metric_units, scaled
from gpuclust.neighbors.distinct import distinct_rows
from gpuclust.neighbors.graph import NeighborGraph
from gpuclust.neighbors.host_distances import (
    FeatureDistances,
    HostDistances,
    MatrixDistances,
)
from gpuclust.neighbors.host_metric import HostMetric
from gpuclust.neighbors.index_source import IndexSource
from gpuclust.neighbors.indexing import with_index
from gpuclust.neighbors.locator import CoordinateLocator
from gpuclust.neighbors.norm_forms import NormForm, norm_form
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
    if (form := norm_form(metric, distinct)) is None:
        points.source = HostSource(FeatureDistances(distinct, metric).without_empty_columns())
        return points
    engine = form.locator(backend, distinct)
    source = NormSource(
        engine.indexed(backend), form.units, engine.scale, FeatureLocator(distinct, metric)
    )
    return with_index(points, source)


def are_sparse_directions(matrix: Any) -> bool:
    """Whether it is sparse, and each row is empty or has a length of 1, as in TF-IDF."""
    if not sparse.issparse(matrix):
        return False
    with np.errstate(over="ignore"):
        squares = matrix.astype(np.float64).power(2).sum(axis=1)
    return bool(np.allclose(squares[squares != 0], 1))


def with_coordinates(points: Points) -> Points:
    """For a method that needs only distances: the points as the engine has them, if it does."""
    if not isinstance(source := points.source, NormSource):
        return points
    searched = replace(points, metric=source.units, scale=source.scale)
    searched.source = source
    return searched


@dataclass
class NormSource(IndexSource):
    """Its graph has distances in the metric's own units, as `HostSource` gives them."""

    units: str
    scale: float
    features: "FeatureLocator"

    def find_graph(self, points: Points, width: int) -> NeighborGraph:
        if width == 0:
            return NeighborGraph.empty(points, 0, 1.0)
        xp = points.backend.xp
        with progress.stage("Finding neighbours"):
            squared, found = map(xp.to_host, self.space.table(xp.arange(len(points)), width))
        lengths = scaled(np.sqrt(squared, out=squared), 1 / self.scale)
        return NeighborGraph.from_host(points, found, in_metric_units(lengths, self.units))

    def locator(self, points: Points, matrix: Any) -> Locator:
        return self.features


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

    def __getstate__(self) -> dict[str, Any]:
        """Without the index that it keeps between calls."""
        return {"rows": self.rows, "metric": self.metric}

    def locate(self, backend: Backend, matrix: Any) -> tuple[np.ndarray, np.ndarray]:
        matrix = self._like_rows(matrix)
        ranks, distances = (part[:, 0] for part in self._nearest(backend, matrix, 1))
        if self._engine is not None:
            return ranks, distances
        if sparse.issparse(self.rows):  # Products leave a little between equal rows.
            if len(empty := np.flatnonzero(np.diff(self.rows.indptr) == 0)):  # It has no angle.
                ranks[np.diff(matrix.indptr) == 0] = empty[0]
            distances[np.diff((matrix != self.rows[ranks]).indptr) == 0] = 0
        else:
            # Some metrics, such as Bray-Curtis, are 0 / 0 between two rows of zeros.
            if len(empty := np.flatnonzero(~self.rows.any(axis=1))):
                ranks[~matrix.any(axis=1)] = empty[0]
            distances[(matrix == self.rows[ranks]).all(axis=1)] = 0
        return ranks, distances

    def nearest(self, backend: Backend, matrix: Any, k: int) -> tuple[np.ndarray, np.ndarray]:
        """See `CoordinateLocator`."""
        return self._nearest(backend, self._like_rows(matrix), k)

    def distances(self, backend: Backend, matrix: Any) -> np.ndarray:
        return self.metric.between(self._like_rows(matrix), self.rows)

    def among(self, ranks: np.ndarray) -> "FeatureLocator":
        return FeatureLocator(self.rows[ranks], self.metric)

    def _nearest(self, backend: Backend, matrix: Any, k: int) -> tuple[np.ndarray, np.ndarray]:
        if self._engine is None:
            distances, ranks = self._searcher.kneighbors(matrix, k)
            return ranks, distances
        form, locator = self._engine
        return locator.nearest(backend, form.mapped(matrix), k)

    @cached_property
    def _engine(self) -> tuple[NormForm, CoordinateLocator] | None:
        form = norm_form(self.metric, self.rows)
        return None if form is None else (form, form.locator(CpuBackend(1), self.rows))

    @cached_property
    def _searcher(self) -> Any:
        return self.metric.searcher(self.rows)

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
