"""Tiny clusters may be near copies within larger ones, which no neighbour table reaches across."""

from collections.abc import Callable

import numpy as np

from gpuclust.auto.found import Found
from gpuclust.auto.settle import Settled
from gpuclust.backends import Array
from gpuclust.neighbors.graph import USUAL_WIDTH, NeighborGraph
from gpuclust.neighbors.indexing import subset
from gpuclust.steps.labels import NOISE, cluster_sizes, first_points, number_by_size

# Clusters of the tiny ones take their place if they are this sure, and hold this many on average.
LEAST_AGREEMENT = 0.85
FEWEST_GROUPS = USUAL_WIDTH


def among_copies(
    graph: NeighborGraph, found: Found, cluster: Callable[[NeighborGraph], Found]
) -> Found:
    """If most points lie in tiny clusters, and those form clear clusters, these are the result."""
    xp, points = graph.xp, graph.points
    sizes = np.bincount(found.labels[_first_pieces(found)], found.evidence.leaves.sizes)
    if not points.has_coordinates or 2 * sizes[sizes <= graph.width].sum() <= len(graph):
        return found
    labels = found.point_labels(xp)
    labels = xp.where(labels == NOISE, points.ranks, _lowest_ranks(graph, labels))
    ranks = xp.flatnonzero(cluster_sizes(xp, labels))
    if len(ranks) < 2 * FEWEST_GROUPS:
        return found

    centres = subset(points, xp.take(points.by_rank, ranks))
    outer = cluster(NeighborGraph.search(centres))
    count = outer.count_clusters(xp)
    if not 1 < count <= len(ranks) / FEWEST_GROUPS or outer.agreement < LEAST_AGREEMENT:
        return found

    # Each group becomes a new piece, whose first join is with its centre's.
    groups = xp.searchsorted(ranks, labels.astype(np.int64)).astype(np.int32)
    positions = xp.take(centres.point_of_row, groups)
    parents, known = centres.for_rows(outer.points.pieces, 0), len(outer.labels)
    return outer._replace(
        points=Settled(groups + known, *(xp.take(part, positions) for part in outer.points[1:])),
        labels=np.append(outer.labels, outer.labels[parents]),
        leaf_of_piece=np.append(outer.leaf_of_piece, outer.leaf_of_piece[parents]),
        joins=np.vstack([np.c_[known + np.arange(len(parents)), parents], outer.joins]),
        description=f"{outer.description}, among groups of near copies",
        has_copies=True,
    )


def _first_pieces(found: Found) -> np.ndarray:
    return np.unique(found.leaf_of_piece, return_index=True)[1]


def _lowest_ranks(graph: NeighborGraph, labels: Array) -> Array:
    xp, points = graph.xp, graph.points
    numbered = number_by_size(points, labels)[0]
    lowest = xp.take(points.ranks, first_points(points, numbered))
    return xp.take(lowest, xp.maximum(numbered, 0))
