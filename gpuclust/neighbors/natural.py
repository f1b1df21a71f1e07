"""The natural-neighbour search, which lets the data choose k."""

from typing import NamedTuple

import numpy as np

from gpuclust.backends import Array
from gpuclust.neighbors.graph import NeighborGraph
from gpuclust.neighbors.points import Points

# Enough for most data of a few dimensions. The table doubles when it is not.
FIRST_WIDTH = 16


class NaturalNeighbors(NamedTuple):
    eigenvalue: int
    """λ: the k at which the search stopped."""

    counts: Array
    """int32: how many others list each among their λ nearest."""


def natural_widths(most_neighbors: int) -> list[int]:
    """The tables to try, until one is wide enough for the search to stop."""
    widths = [min(FIRST_WIDTH, most_neighbors)]
    while widths[-1] < most_neighbors:
        widths.append(min(2 * widths[-1], most_neighbors))
    return widths


def natural_neighbors_in(graph: NeighborGraph) -> NaturalNeighbors | None:
    """Raise k until every point is someone's neighbour, or the number that are not stands still.

    None if the graph is too narrow for that.
    """
    xp = graph.xp
    result = NaturalNeighbors(0, xp.full(len(graph), 0, np.int32))
    unlisted = len(graph)
    for k in range(1, graph.width + 1):
        result = NaturalNeighbors(k, graph.reverse_counts(k))
        previous, unlisted = unlisted, xp.sum(result.counts == 0)
        if unlisted in (0, previous):
            return result
    return result if len(graph) == 1 else None


def natural_search(points: Points) -> NaturalNeighbors:
    widths = natural_widths(points.source.most_neighbors)
    graphs = (NeighborGraph.search(points, width) for width in widths)
    return next(filter(None, map(natural_neighbors_in, graphs)))
