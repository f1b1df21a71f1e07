"""The natural-neighbour search, which lets the data choose k."""

from typing import NamedTuple

import numpy as np

from gpuclust.backends import Array
from gpuclust.neighbors.points import Points

# Enough for most data of a few dimensions. The table doubles when it is not.
FIRST_WIDTH = 16


class NaturalNeighbors(NamedTuple):
    eigenvalue: int
    """λ: the k at which the search stopped."""

    counts: Array
    """int32: how many others list each among their λ nearest."""


def natural_search(points: Points) -> NaturalNeighbors:
    """Raise k until every point is someone's neighbour, or the number that are not stands still."""
    xp = points.backend.xp
    result = NaturalNeighbors(0, xp.full(len(points), 0, np.int32))
    unlisted = len(points)
    width = 0
    for k in range(1, points.most_neighbors + 1):
        if k > width:
            width = min(max(FIRST_WIDTH, 2 * width), points.most_neighbors)
        result = NaturalNeighbors(k, points.graph(width).reverse_counts(k))
        previous, unlisted = unlisted, xp.sum(result.counts == 0)
        if unlisted in (0, previous):
            break
    return result
