"""Filling a row's empty cells from the row that is most like it in the others.

A mean would put all such rows on one plane, which is dense and may lie between the clusters, so it
becomes a cluster itself. A donor's values put the row where rows really are.
"""

from typing import NamedTuple

import numpy as np

from gpuclust.tables.statistics import chunks, row_hashes, row_noise

# A cluster with 0.3% of the rows can expect six donors. Wide rows get fewer, to keep models small.
_MOST_DONORS = 2048
_FEWEST_DONORS = 128
_MOST_VALUES = 2**18


class Donors(NamedTuple):
    rows: np.ndarray
    """With no empty cell. The most ordinary come first, and so win ties."""

    blur: np.ndarray
    """How far neighbouring donors lie apart in each column; 0 if every distinct row is one."""

    @classmethod
    def choose(cls, matrix: np.ndarray, usable: np.ndarray) -> "Donors":
        wanted = int(np.clip(_MOST_VALUES // matrix.shape[1], _FEWEST_DONORS, _MOST_DONORS))
        candidates = np.flatnonzero(usable)
        _, distinct = np.unique(row_hashes(matrix)[candidates], return_index=True)
        rows = matrix[candidates[distinct[:wanted]]].astype(np.float64)
        rows = _completed(rows)
        is_sample = len(distinct) > wanted
        return cls(rows, _spacing(rows) if is_sample else np.zeros(matrix.shape[1]))

    def fill(self, rows: np.ndarray) -> np.ndarray:
        """Rows that share a donor would form a clump, so they are spread over its surroundings."""
        grid = _Grid(self.rows)
        filled = rows.copy()
        for part in chunks(len(rows), max(self.rows.shape)):
            shifts = row_noise(rows[part]) * self.blur
            given = self.rows[grid.distances(rows[part] + shifts).argmin(axis=1)] + shifts
            filled[part] = np.where(np.isnan(rows[part]), given, rows[part])
        return filled


class _Grid:
    """The donors as whole numbers, whose matrix products are exact in any order of summation."""

    def __init__(self, donors: np.ndarray) -> None:
        is_empty = np.isnan(donors)
        self.middle = np.ma.median(np.ma.MaskedArray(donors / 2, is_empty), axis=0).filled(0) * 2
        self._reach = np.nanmax(np.abs(donors / 2 - self.middle / 2), initial=0) or 1.0
        self._steps = 2.0 ** ((48 - donors.shape[1].bit_length()) // 2)
        self.points = self._snapped(donors)
        squares = self.points**2
        # A donor's own empty cell is as far off as a typical value would be.
        typical = squares.sum(axis=0) // np.maximum(np.sum(~is_empty, axis=0), 1)
        self._terms = np.hstack([np.where(is_empty, typical, squares), -2 * self.points]).T

    def distances(self, rows: np.ndarray) -> np.ndarray:
        """Squared, over each row's filled cells, less a term that is the same for all donors."""
        return np.hstack([~np.isnan(rows), self._snapped(rows)]) @ self._terms

    def _snapped(self, rows: np.ndarray) -> np.ndarray:
        fractions = np.clip((rows / 2 - self.middle / 2) / self._reach, -2, 2)
        return np.nan_to_num(np.rint(fractions * self._steps))


def _completed(rows: np.ndarray) -> np.ndarray:
    """Sort the donors, and fill each empty cell from the nearest one that has it."""
    grid = _Grid(rows)
    rows = rows[np.argsort(np.abs(grid.points).sum(axis=1), kind="stable")]
    is_empty = np.isnan(rows)
    takers = np.flatnonzero(is_empty.any(axis=1))
    distances = _Grid(rows).distances(rows[takers])
    for column in np.flatnonzero(is_empty.any(axis=0)):
        lacking, having = is_empty[takers, column], np.flatnonzero(~is_empty[:, column])
        if len(having):
            nearest = having[distances[np.ix_(lacking, having)].argmin(axis=1)]
            rows[takers[lacking], column] = rows[nearest, column]
    return np.nan_to_num(rows)


def _spacing(rows: np.ndarray) -> np.ndarray:
    """Twice the median gap, which is 0 for categories and for counts with few values."""
    distances = _Grid(rows).distances(rows)
    np.fill_diagonal(distances, np.inf)
    return 2 * np.median(np.abs(rows - rows[distances.argmin(axis=1)]), axis=0)
