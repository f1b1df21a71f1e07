"""Distances that the engine does not compute: scikit-learn's metrics, or a dense matrix of them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn import config_context

from gpuclust.neighbors.host_metric import HostMetric

# Rows are taken in chunks whose distances to all points are about this many.
CHUNK_ENTRIES = 1 << 23
FEWEST_CHUNK_ROWS = 64

# scikit-learn's own 1,024 take over twice that in all, and are slower.
SEARCH_MEGABYTES = 32


class HostDistances(ABC):
    """The distances among numbered points."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def from_points(self, points: np.ndarray) -> np.ndarray:
        """A new float64 matrix, from some points to all."""

    def chunks(self, points: np.ndarray | None = None) -> Iterator[np.ndarray]:
        """Some points, or all, a few at a time."""
        points = np.arange(len(self)) if points is None else points
        size = max(FEWEST_CHUNK_ROWS, CHUNK_ENTRIES // len(self))
        return (points[start : start + size] for start in range(0, len(points), size))

    def nearest(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The distances to each point's k nearest others, and their numbers."""
        distances, indices = np.empty((len(self), k)), np.empty((len(self), k), np.int32)
        for points in self.chunks():
            rows = self.from_points(points)
            rows[np.arange(len(points)), points] = np.inf
            indices[points] = _least(rows, k)
            distances[points] = np.take_along_axis(rows, indices[points], axis=1)
        return distances, indices

    def nearest_among(self, points: np.ndarray, members: np.ndarray) -> np.ndarray:
        nearest = [
            self.from_points(some)[:, members].argmin(axis=1) for some in self.chunks(points)
        ]
        return members[np.concatenate(nearest)]

    def within(self, points: np.ndarray, radius: float) -> sparse.coo_array:
        """Row i holds the distances of at most `radius` from `points[i]`."""
        rows = self.from_points(points)
        places = np.nonzero(rows <= radius)
        return sparse.coo_array((rows[places], places), shape=rows.shape)


def _least(rows: np.ndarray, k: int) -> np.ndarray:
    """The first k columns of a stable argsort, without sorting the rest."""
    limits = np.partition(rows, k - 1, axis=1)[:, k - 1 : k]
    owners, columns = np.divmod(np.flatnonzero(rows <= limits), rows.shape[1])
    columns = columns[np.lexsort((rows[owners, columns], owners))]
    starts = np.searchsorted(owners, np.arange(len(rows)))
    return np.asarray(columns[starts[:, None] + np.arange(k)])


@dataclass
class MatrixDistances(HostDistances):
    """The points are the rows `numbers` of a square matrix, which is never copied whole."""

    matrix: np.ndarray
    numbers: np.ndarray

    def __len__(self) -> int:
        return len(self.numbers)

    def from_points(self, points: np.ndarray) -> np.ndarray:
        return self._among(self.matrix[self.numbers[points]])

    def to_points(self, points: np.ndarray) -> np.ndarray:
        """The same, read from the other side of the diagonal."""
        return self._among(self.matrix[:, self.numbers[points]].T)

    def _among(self, block: np.ndarray) -> np.ndarray:
        """`numbers` ascend, so as many as the columns are all of them."""
        is_whole = len(self.numbers) == block.shape[1]
        return np.maximum(block if is_whole else block[:, self.numbers], 0, dtype=np.float64)


@dataclass
class FeatureDistances(HostDistances):
    """The points are dense or sparse rows. Sparse ones are never made dense."""

    rows: Any
    metric: HostMetric

    def __len__(self) -> int:
        return int(self.rows.shape[0])

    def without_empty_columns(self) -> Self:
        """The same distances, without the time that each call would spend on those columns."""
        if not sparse.issparse(self.rows) or callable(self.metric.metric) or self.rows.nnz == 0:
            return self
        used, columns = np.unique(self.rows.indices, return_inverse=True)
        parts = (self.rows.data, columns.astype(self.rows.indptr.dtype), self.rows.indptr)
        return replace(self, rows=sparse.csr_array(parts, shape=(len(self), len(used))))

    def from_points(self, points: np.ndarray) -> np.ndarray:
        distances = self.metric.between(self.rows[points], self.rows).astype(np.float64, copy=False)
        distances[np.arange(len(points)), points] = 0
        return np.maximum(distances, 0, out=distances)

    def nearest(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        with config_context(working_memory=SEARCH_MEGABYTES):
            distances, indices = self._searcher.kneighbors(n_neighbors=k)
        order = np.lexsort((indices, distances))
        return np.take_along_axis(distances, order, 1), np.take_along_axis(indices, order, 1)

    def nearest_among(self, points: np.ndarray, members: np.ndarray) -> np.ndarray:
        searcher = self.metric.searcher(self.rows[members])
        return members[searcher.kneighbors(self.rows[points], 1)[1][:, 0]]

    def within(self, points: np.ndarray, radius: float) -> sparse.coo_array:
        graph = self._searcher.radius_neighbors_graph(self.rows[points], radius, mode="distance")
        return sparse.coo_array(graph)

    @cached_property
    def _searcher(self) -> Any:
        return self.metric.searcher(self.rows)
