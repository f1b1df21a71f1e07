"""From a user's matrix and weights to `Rows`, for a fit or for fitted centres."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from gpuclust.backends import Array, Arrays, Backend
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.backends.memory import require_memory
from gpuclust.inputs import (
    WEIGHT_BITS,
    RowWeights,
    checked_weights,
    fixed_point,
    require_finite_entries,
    weight_unit,
)
from gpuclust.methods.kmeans.rows import Rows
from gpuclust.neighbors.coordinates import (
    LARGEST_COORDINATE,
    extent,
    load_coordinates,
    within_range,
)

# A row's key, weight, label and distances, and a sample's arrays.
ROW_BYTES = 80


class WeightFacts(NamedTuple):
    rows: int
    heaviest: float
    is_whole: bool

    @classmethod
    def of(cls, xp: Arrays, weights: Array) -> Self:
        heaviest = xp.max(weights) if len(weights) else 0.0
        return cls(len(weights), heaviest, not xp.any(xp.floor(weights) != weights))

    def joined(self, other: "WeightFacts") -> "WeightFacts":
        heaviest = max(self.heaviest, other.heaviest)
        return WeightFacts(self.rows + other.rows, heaviest, self.is_whole and other.is_whole)

    @property
    def unit(self) -> float:
        """Whole weights stay as they are, so that they give the very sums that repeats do."""
        fits = 0 < self.rows * self.heaviest < 2**WEIGHT_BITS
        return 1.0 if self.is_whole and fits else weight_unit(self.heaviest, self.rows)

    def counted(self, xp: Arrays, weights: Array) -> RowWeights:
        return RowWeights(fixed_point(xp, weights, self.unit), self.unit)


def load_values(backend: Backend, matrix: Any, metric: str, first_row: int = 0) -> Any:
    """Checked `Coordinates` on the backend, or sparse rows."""
    if sparse.issparse(matrix):
        require_finite_entries(matrix)
        return sparse.csr_array(normalize(matrix)) if metric == "cosine" else matrix
    what = f"Clustering {len(matrix):,} rows"
    require_memory(backend, len(matrix) * ROW_BYTES, what, "Pass a Dask array, with more workers.")
    return load_coordinates(backend, matrix, metric, first_row=first_row, is_indexed=False)


def magnitude(backend: Backend, values: Any, weights: Array | None) -> float:
    """The largest among the rows that have weight."""
    values = _with_weight(backend.xp, values, weights)[0]
    if sparse.issparse(values):
        return float(abs(values.data).max(initial=0))
    return extent(backend, values)


def weighted(backend: Backend, values: Any, weights: Array | None, scale: float) -> Rows:
    """The rows that have weight, multiplied by `scale`."""
    values, weights = _with_weight(backend.xp, values, weights)
    return Rows.of(backend, _in_range(backend, values, scale) if scale != 1 else values, weights)


class Centres(NamedTuple):
    """All that a fitted model needs to answer for rows."""

    values: np.ndarray
    """Multiplied by `scale`."""

    rivals: np.ndarray
    """The centres that may be a row's, in the order in which they win ties."""

    labels: np.ndarray
    scale: float
    metric: str

    def labels_of(self, backend: Backend, matrix: Any, first_row: int = 0) -> np.ndarray:
        rows = self._rows(backend, matrix, first_row)
        found = rows.nearest(self.values[self.rivals]).labels
        return self.labels[self.rivals][rows.backend.xp.to_host(found)]

    def distances(self, backend: Backend, matrix: Any, first_row: int = 0) -> np.ndarray:
        count, k = matrix.shape[0], len(self.values)
        what = f"A table of {count:,} × {k:,} distances"
        require_memory(CpuBackend(), 12 * count * k, what, "Pass the rows in parts.")
        distances = self._rows(backend, matrix, first_row).distances(self.values)
        np.sqrt(distances, out=distances)
        distances /= self.scale
        return distances.astype(np.float32 if matrix.dtype == np.float32 else float, copy=False)

    def inertia(
        self, backend: Backend, matrix: Any, weights: Any = None, first_row: int = 0
    ) -> float:
        rows = self._rows(backend, matrix, first_row)
        costs = rows.backend.xp.to_host(rows.nearest(self.values[self.rivals]).first)
        if weights is not None:
            costs = costs * checked_weights(CpuBackend(1), weights, len(costs))
        return math.fsum(costs) / self.scale / self.scale

    def _rows(self, backend: Backend, matrix: Any, first_row: int) -> Rows:
        backend = CpuBackend(backend.threads) if sparse.issparse(matrix) else backend
        values = load_values(backend, matrix, self.metric, first_row)
        return Rows.of(backend, _in_range(backend, values, self.scale))


def _in_range(backend: Backend, values: Any, scale: float) -> Any:
    if not sparse.issparse(values):
        return within_range(backend, values, scale)
    limit = LARGEST_COORDINATE / scale
    parts = np.clip(values.data, -limit, limit) * scale, values.indices, values.indptr
    return sparse.csr_array(parts, values.shape)


def _with_weight(xp: Arrays, values: Any, weights: Array | None) -> tuple[Any, Array | None]:
    if weights is None or len(kept := xp.flatnonzero(weights)) == len(weights):
        return values, weights
    chosen = values[kept] if sparse.issparse(values) else values.take(xp, kept)
    return chosen, xp.take(weights, kept)
