"""The nearest of a set of cells, by Euclidean distance and then by lowest index."""

import numpy as np
from scipy.spatial import KDTree

from gpuclust.ensemble import NOISE

# Queries between chances for Ctrl-C, when a search in many dimensions visits most cells.
QUERY_BLOCK = 512


class NearestCells:
    """A search tree over cells."""

    def __init__(self, cells: np.ndarray) -> None:
        # Squared distances are integers, so one more axis that adds under 1/2 only breaks ties.
        tiebreak = np.sqrt(np.arange(len(cells)) / (2 * len(cells)))
        self._tree = KDTree(np.column_stack([cells, tiebreak]), balanced_tree=False)

    def query(self, cells: np.ndarray) -> np.ndarray:
        points = np.column_stack([cells, np.zeros(len(cells))])
        nearest = np.empty(len(cells), np.intp)
        for start in range(0, len(cells), QUERY_BLOCK):
            block = slice(start, start + QUERY_BLOCK)
            nearest[block] = self._tree.query(points[block])[1]
        return nearest


def fill_noise(cells: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Give each noise cell the label of the nearest cell that has one."""
    is_noise = labels == NOISE
    filled = labels.copy()
    if is_noise.any():
        nearest = NearestCells(cells[~is_noise]).query(cells[is_noise])
        filled[is_noise] = labels[~is_noise][nearest]
    return filled


def dissolve(cells: np.ndarray, peaks: np.ndarray, survives: np.ndarray) -> np.ndarray:
    """Move each group that does not survive to the surviving one nearest to its peak.

    `peaks` gives each cell the cell that stands for its group, and `survives` is a mask of cells.
    """
    moved = peaks.copy()
    if not survives.all():
        doomed, group_of_cell = np.unique(peaks[~survives], return_inverse=True)
        nearest = NearestCells(cells[survives]).query(cells[doomed])
        moved[~survives] = peaks[survives][nearest][group_of_cell]
    return moved
