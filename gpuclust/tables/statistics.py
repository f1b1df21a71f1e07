"""Figures and samples that depend on the rows' content, and never on their order."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

# A few megabytes: work on this many values stays in the CPU's cache.
_CHUNK_VALUES = 2**19
# A stray is among this share at either end, and this many times the others' range beyond them.
_MOST_STRAYS = 0.01
_STRAY_DISTANCE = 3
_FEWEST_FOR_STRAYS = 10
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Shape(NamedTuple):
    """Of the filled values of one column."""

    mean: float
    spread: float
    """The standard deviation: exactly 0 for a constant column."""
    reach: float
    """Half of the range, strays included."""
    skew: float

    @classmethod
    def of(cls, values: np.ndarray, with_strays: bool = False) -> "Shape":
        ordered = np.sort(values[~np.isnan(values)]).astype(np.float64)
        whole_reach = float(ordered[-1] / 2 - ordered[0] / 2) if len(ordered) else 0.0
        if whole_reach == 0:
            return cls(float(ordered[0]) if len(ordered) else 0.0, 0.0, 0.0, 0.0)
        ordered = ordered if with_strays else _without_strays(ordered)
        low, high = float(ordered[0] / 2), float(ordered[-1] / 2)
        middle, reach = low + high, high - low
        fractions = (ordered - middle) / reach  # Their powers cannot overflow.
        mean = float(fractions.mean())
        fractions -= mean
        squares = fractions * fractions
        spread = float(np.sqrt(squares.mean()))
        skew = float((squares * fractions).mean()) / spread**3
        return cls(middle + mean * reach, spread * reach, whole_reach, skew)


def chunks(n_rows: int, width: int) -> Iterator[slice]:
    size = max(1, _CHUNK_VALUES // width)
    return (slice(start, start + size) for start in range(0, n_rows, size))


def spaced_evenly(keys: np.ndarray, groups: np.ndarray, most: int) -> list[np.ndarray]:
    """Up to `most` rows of each group. Even steps through the keys give repeats their share."""
    order = np.argsort(keys)
    order = order[np.argsort(groups[order], kind="stable")]
    members = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    return [rows[:: len(rows) // (most + 1) + 1] for rows in members]


def row_hashes(matrix: np.ndarray) -> np.ndarray:
    """A uint64 for each row that looks random, and is the same for equal rows."""
    factors = _scrambled(_salts(matrix.shape[1])) | np.uint64(1)
    hashes = np.empty(len(matrix), np.uint64)
    for rows in chunks(*matrix.shape):
        values = matrix[rows].astype(np.float64) + 0.0  # Which turns -0 into 0.
        values[np.isnan(values)] = np.inf  # NaN has many spellings.
        bits = values.view(np.uint64)
        hashes[rows] = (bits ^ (bits >> np.uint64(32))) @ factors
    return _scrambled(hashes)


def row_noise(matrix: np.ndarray) -> np.ndarray:
    """Numbers spread evenly from -1 to 1, of the matrix's shape and decided by each row alone."""
    bits = _scrambled(row_hashes(matrix)[:, None] + _salts(matrix.shape[1]))
    return bits.view(np.int64) / 2.0**63


def _without_strays(ordered: np.ndarray) -> np.ndarray:
    """A typing error or a 9999 would make the spread, and scaling by that would erase the rest."""
    if len(ordered) < _FEWEST_FOR_STRAYS:
        return ordered
    trimmed = math.ceil(_MOST_STRAYS * len(ordered))
    low, high = ordered[trimmed] / 2, ordered[-1 - trimmed] / 2
    beyond = np.maximum(low - ordered / 2, ordered / 2 - high)
    return ordered[beyond / _STRAY_DISTANCE <= high - low] if high > low else ordered


def _salts(count: int) -> np.ndarray:
    return np.arange(1, count + 1, dtype=np.uint64) * _GOLDEN


def _scrambled(bits: np.ndarray) -> np.ndarray:
    """A one-to-one map in which each bit affects all the others."""
    for _ in range(3):
        bits = (bits ^ (bits >> np.uint64(31))) * _GOLDEN
    return bits
