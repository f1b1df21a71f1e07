"""The one way that groups are numbered."""

import numpy as np

NOISE = -1


def number_by_population(labels: np.ndarray, populations: np.ndarray) -> np.ndarray:
    """Number groups from 0 by falling population, ties by lowest member. Noise stays noise."""
    members = np.flatnonzero(labels >= 0)
    _, lowest, groups = np.unique(labels[members], return_index=True, return_inverse=True)
    order = np.lexsort((lowest, -np.bincount(groups, populations[members])))
    numbered = np.full(len(labels), NOISE, np.int32)
    numbered[members] = np.argsort(order)[groups]
    return numbered
