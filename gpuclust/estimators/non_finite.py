"""Setting aside rows with NaN or infinity, which HDBSCAN labels as scikit-learn does."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from gpuclust.backends import Arrays
from gpuclust.backends.cuda import discovery

INFINITE = -2
MISSING = -3


@dataclass(frozen=True)
class FiniteRows:
    numbers: np.ndarray
    """Of the finite rows."""

    marks: np.ndarray
    """int8, for every row: INFINITE, MISSING or 0."""

    @classmethod
    def of(cls, matrix: Any) -> Self | None:
        """None if every row is finite."""
        xp = _arrays_of(matrix)
        values = matrix.data if sparse.issparse(matrix) else matrix
        if values.dtype.kind != "f" or not len(places := xp.flatnonzero(~xp.isfinite(values))):
            return None
        is_missing = np.isnan(xp.to_host(xp.take(values.reshape(-1), places)))
        if sparse.issparse(matrix):
            rows = matrix.tocoo().row[places]
        else:
            rows = xp.to_host(places) // matrix.shape[1]
        marks = np.zeros(matrix.shape[0], np.int8)
        marks[rows] = INFINITE
        marks[rows[is_missing]] = MISSING
        return cls(np.flatnonzero(marks == 0), marks)

    def taken(self, matrix: Any) -> Any:
        if sparse.issparse(matrix):
            return matrix[self.numbers]
        xp = _arrays_of(matrix)
        return xp.take(matrix, xp.to_device(self.numbers))

    def spread(self, values: np.ndarray, absent: float) -> np.ndarray:
        """From a value for each finite row to one for every row."""
        everyone = np.full(len(self.marks), absent, values.dtype)
        everyone[self.numbers] = values
        return everyone

    def marked(self, labels: np.ndarray) -> np.ndarray:
        return np.where(self.marks == 0, labels, self.marks)


def _arrays_of(matrix: Any) -> Arrays:
    return discovery.open_device().xp if discovery.is_on_gpu(matrix) else Arrays(np)
