"""Points whose distances the host computes: sparse rows, other metrics, or a dense matrix."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from gpuclust.backends import Array, Arrays, Backend
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.inputs import RowWeights, host_rows, not_finite_error, require_finite
from gpuclust.neighbors.distinct import distinct_rows
from gpuclust.neighbors.graph import NeighborGraph
from gpuclust.neighbors.host_distances import (
    FeatureDistances,
    HostDistances,
    HostMetric,
    MatrixDistances,
)
from gpuclust.neighbors.points import Locator, Points, host_point_fields, weighted_rows
from gpuclust.neighbors.precomputed import GraphLocator

# A matrix counts as symmetric within this share of its entries, which float32 arithmetic meets.
SYMMETRY_TOLERANCE = 1e-4


@dataclass
class HostPoints(Points):
    """Equal rows are one point. A point's position is its rank."""

    distances: HostDistances

    @classmethod
    def from_features(
        cls, backend: Backend, matrix: Any, metric: HostMetric, row_weights: RowWeights | None
    ) -> Self:
        """`matrix` is dense, or as `as_sparse_rows` gives it."""
        matrix = _on_host(matrix)
        rows, weights = weighted_rows(backend, matrix.shape[0], row_weights)
        if sparse.issparse(matrix):
            ranks = np.unique(_contents(matrix[rows]), return_inverse=True)[1]
        else:
            ranks = distinct_rows(Arrays(np), matrix[rows].astype(np.float64, copy=False)).ranks
        fields = host_point_fields(backend, rows, ranks, weights, row_weights)
        distinct = matrix[backend.xp.to_host(fields["first_rows"])]
        return cls(**fields, distances=FeatureDistances(distinct, metric).without_empty_columns())

    @classmethod
    def from_matrix(
        cls, backend: Backend, matrix: np.ndarray, row_weights: RowWeights | None
    ) -> Self:
        """Rows at distance zero are one point. Ranks follow the points' first rows."""
        if matrix.shape[0] != matrix.shape[1]:
            raise ValueError(f"A matrix of distances must be square to fit, not {matrix.shape}.")
        rows, weights = weighted_rows(backend, len(matrix), row_weights)
        everyone = MatrixDistances(matrix, rows)
        originals = np.empty(len(rows), np.int64)
        for points in everyone.chunks():
            distances = everyone.from_points(points)
            _require_distances(distances, matrix[np.ix_(rows, rows[points])].T, rows[points], rows)
            distances[np.arange(len(points)), points] = 0
            originals[points] = (distances == 0).argmax(axis=1)
        ranks = np.unique(originals, return_inverse=True)[1]
        fields = host_point_fields(backend, rows, ranks, weights, row_weights)
        return cls(
            **fields, distances=MatrixDistances(matrix, backend.xp.to_host(fields["first_rows"]))
        )

    @property
    def most_neighbors(self) -> int:
        return len(self) - 1

    @property
    def most_dimensions(self) -> float:
        return math.inf

    def search_report(self) -> tuple[str, float | None]:
        is_given = isinstance(self.distances, MatrixDistances)
        return ("precomputed", None) if is_given else super().search_report()

    def locator(self, matrix: Any) -> Locator:
        if isinstance(self.distances, FeatureDistances):
            return FeatureLocator(
                host_rows(matrix, self.for_ranks(self.first_rows)), self.distances.metric
            )
        return GraphLocator(self.backend.xp.to_host(self.point_of_row))

    def find_graph(self, width: int) -> NeighborGraph:
        if width == 0:
            return NeighborGraph.empty(self.backend, len(self), 0, 1.0)
        distances, indices = self.distances.nearest(width)
        return NeighborGraph.from_host(self.backend, indices.astype(np.int32), distances)

    def find_members(self, members: Array, searchers: Array) -> Array:
        xp = self.backend.xp
        among = np.flatnonzero(xp.to_host(members))
        return xp.to_device(
            self.distances.nearest_among(xp.to_host(searchers), among).astype(np.int32)
        )


@dataclass(frozen=True)
class FeatureLocator:
    """Implements `Locator`. `rows` are in rank order."""

    rows: Any
    metric: HostMetric

    def locate(self, backend: Backend, matrix: Any) -> tuple[np.ndarray, np.ndarray]:
        matrix = _on_host(matrix)
        if sparse.issparse(self.rows) != sparse.issparse(matrix):
            matrix = matrix.toarray() if sparse.issparse(matrix) else sparse.csr_array(matrix)
        distances, ranks = (
            part[:, 0] for part in self.metric.searcher(self.rows).kneighbors(matrix, 1)
        )
        if sparse.issparse(self.rows):  # Products leave a little between equal rows.
            distances[np.diff((matrix != self.rows[ranks]).indptr) == 0] = 0
        else:
            distances[(matrix == self.rows[ranks]).all(axis=1)] = 0
        return ranks, distances

    def among(self, ranks: np.ndarray) -> "FeatureLocator":
        return FeatureLocator(self.rows[ranks], self.metric)


def _on_host(matrix: Any) -> Any:
    """Also refuses NaN and infinity."""
    if not sparse.issparse(matrix):
        matrix = CpuBackend().move(matrix)
        require_finite(Arrays(np), matrix)
    elif len(faulty := np.flatnonzero(~np.isfinite(matrix.data))):
        row = int(np.searchsorted(matrix.indptr, faulty[0], side="right")) - 1
        raise not_finite_error(matrix.data[faulty[0]], "X", row, matrix.indices[faulty[0]])
    return matrix


def _contents(matrix: sparse.csr_array) -> np.ndarray:
    """Each row as bytes, which are equal only for equal rows."""
    columns, values = matrix.indices.astype(">i8"), matrix.data.astype(">f8")
    spans = map(slice, matrix.indptr[:-1], matrix.indptr[1:])
    return np.array([columns[span].tobytes() + values[span].tobytes() for span in spans], object)


def _require_distances(
    block: np.ndarray, mirrored: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> None:
    """A table of similarities or of features would otherwise pass for distances."""
    largest = np.max(block, where=np.isfinite(block), initial=0)
    own = block[np.arange(len(rows)), np.searchsorted(columns, rows)]
    if len(faulty := np.flatnonzero(own > np.sqrt(SYMMETRY_TOLERANCE) * largest)):
        raise ValueError(
            f"X[{rows[faulty[0]]}, {rows[faulty[0]]}] is {own[faulty[0]]:g}, but a row's distance "
            "from itself is 0. If X holds similarities, turn them into distances first."
        )
    is_alike = np.isclose(block, mirrored, SYMMETRY_TOLERANCE, SYMMETRY_TOLERANCE * largest)
    if not is_alike.all():
        row, column = np.unravel_index(is_alike.argmin(), block.shape)
        raise ValueError(
            f"A matrix of distances must be symmetric, but X[{rows[row]}, {columns[column]}] is "
            f"{block[row, column]:g} and its mirror is {mirrored[row, column]:g}."
        )
