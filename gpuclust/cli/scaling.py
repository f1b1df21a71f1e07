"""--scale. Sums are exact, so neither the rows' order nor their split into files matters."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

# Values are summed as multiples of 2^-52 of their column's range. An int64 holds this many.
_UNIT = 2**52
_BLOCK_ROWS = 1024


class Scaling(NamedTuple):
    """The mean and the spread are fractions of the way from each column's low to its high limit."""

    limits: np.ndarray
    mean: np.ndarray
    spread: np.ndarray

    @classmethod
    def from_sums(cls, limits: np.ndarray, sums: np.ndarray, n_rows: int) -> "Scaling":
        mean, mean_square = (sums / (n_rows * _UNIT)).astype(np.float64)
        spread = np.sqrt(mean_square - mean * mean)
        return cls(limits, mean, np.where(spread > 0, spread, 1.0))

    def apply(self, matrix: np.ndarray) -> np.ndarray:
        result = np.empty(matrix.shape, np.float32 if matrix.dtype == np.float32 else np.float64)
        for rows in _blocks(matrix):
            result[rows] = (_fractions(matrix[rows], self.limits) - self.mean) / self.spread
        return result


def standardised(matrix: np.ndarray) -> np.ndarray:
    """Give each column a mean of 0 and, unless it is constant, a standard deviation of 1."""
    limits = column_limits([matrix])
    return Scaling.from_sums(limits, column_sums(matrix, limits), len(matrix)).apply(matrix)


def column_limits(matrices: Sequence[np.ndarray]) -> np.ndarray:
    """A row of least and a row of greatest values, which can itself be one of `matrices`."""
    lows = [matrix.min(axis=0) for matrix in matrices]
    highs = [matrix.max(axis=0) for matrix in matrices]
    return np.array([np.min(lows, axis=0), np.max(highs, axis=0)], np.float64)


def column_sums(matrix: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """A row of sums and a row of sums of squares, as Python integers. Add those of all parts."""
    sums = np.zeros(limits.shape, object)
    for rows in _blocks(matrix):
        fractions = _fractions(matrix[rows], limits)
        for total, terms in zip(sums, (fractions, fractions * fractions), strict=True):
            total += (terms * _UNIT).astype(np.int64).sum(axis=0).astype(object)
    return sums


def _fractions(rows: np.ndarray, limits: np.ndarray) -> np.ndarray:
    low, high = limits / 2  # The difference of halves cannot overflow.
    return (rows.astype(np.float64) / 2 - low) / np.where(high > low, high - low, 1.0)


def _blocks(matrix: np.ndarray) -> list[slice]:
    return [slice(start, start + _BLOCK_ROWS) for start in range(0, len(matrix), _BLOCK_ROWS)]
