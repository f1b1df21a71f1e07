"""Exact weighted sums of float64 values, as integer digits, so that their order cannot matter.

A point that changes its cluster is taken from one sum and added to another, with no loss.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from gpuclust.backends.cpu.jit import compiled

# The bits that are kept below the largest value. Beside the largest float32, a stand-in for a
# missing value, that leaves numbers near 1 all of theirs.
MOST_BITS = 192

# A digit times the total weight, and a remainder carried into it, fit an int64.
SUM_BITS = 62

# Its inverse is still a float64.
_SMALLEST_EXPONENT = -1000


class Digits(NamedTuple):
    """How values are cut up: see `CentrePrimitives.add_digits`."""

    scale: float
    bits: int
    places: int

    @classmethod
    def spanning(cls, largest: float, finest: float, total_weight: int) -> Self:
        """For values up to `largest` that are multiples of `finest`."""
        top, bits = max(math.frexp(largest)[1], _SMALLEST_EXPONENT), SUM_BITS
        bits -= total_weight.bit_length()
        span = min(top - math.frexp(min(finest, largest))[1] + 1, MOST_BITS)
        return cls(math.ldexp(1.0, -top), bits, max(1, -(-span // bits)))

    @property
    def base(self) -> float:
        return 2.0**self.bits


class Totals(NamedTuple):
    """Of each cluster, on the host."""

    weights: np.ndarray

    sums: Any
    """int64 (cluster, place, column). For sparse rows it is sparse, with a row for each place."""

    def plus(self, other: "Totals") -> "Totals":
        return Totals(self.weights + other.weights, self.sums + other.sums)

    def means(self, digits: Digits) -> np.ndarray:
        """Zeros for an empty cluster."""
        count, weights = len(self.weights), np.maximum(self.weights, 1)
        if sparse.issparse(self.sums):
            values = digits.base ** -np.arange(1.0, digits.places + 1)
            joined = sparse.kron(sparse.eye_array(count), [values], "csr") @ self.sums
            joined.data /= np.repeat(weights * digits.scale, np.diff(joined.indptr))
            return np.asarray(joined.toarray())
        means = np.empty((count, self.sums.shape[2]))
        _divide(self.sums, weights, digits.bits, np.empty(digits.places), means)
        return means / digits.scale


@compiled
def _divide(
    sums: np.ndarray, weights: np.ndarray, bits: int, quotients: np.ndarray, means: np.ndarray
) -> None:
    """Long division, so that the mean of equal rows is that very row."""
    for cluster in range(len(means)):
        weight = weights[cluster]
        for column in range(means.shape[1]):
            rest = 0
            for place in range(len(quotients)):
                rest = (rest << bits) + sums[cluster, place, column]
                quotient = np.sign(rest) * (abs(rest) // weight)
                rest -= quotient * weight
                quotients[place] = quotient
            mean = rest / weight
            for place in range(len(quotients) - 1, -1, -1):
                mean = (mean + quotients[place]) / (1 << bits)
            means[cluster, column] = mean
