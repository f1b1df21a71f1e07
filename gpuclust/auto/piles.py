"""Rows that are repeated so often that one point is a cluster."""

import numpy as np

from gpuclust.auto.found import Found
from gpuclust.auto.settle import Settled
from gpuclust.backends import Array
from gpuclust.neighbors.graph import USUAL_WIDTH, NeighborGraph
from gpuclust.neighbors.points import NO_POINT
from gpuclust.steps.repeats import lone_points

PILES = "piles of equal rows"


def with_piles(graph: NeighborGraph, found: Found) -> Found:
    xp, points = graph.xp, graph.points
    if (copies := _copies(graph)) is not None:
        median = float(np.median(xp.to_host(copies)))
        is_few = len(graph) <= USUAL_WIDTH
        if median >= max(2, len(graph) / 2) and (is_few or found.count_clusters(xp) == 1):
            nobody = found.points._replace(outlying=xp.full(len(graph), 1, np.float32))
            found = found._replace(points=nobody, description=PILES, agreement=1 - 1 / median)
            return _with_singles(graph, found, copies >= 2)
    if not points.is_weighted:
        return found
    return _with_singles(graph, found, lone_points(graph, graph.width))


def _copies(graph: NeighborGraph) -> Array | None:
    """How often each point is repeated, or None if there are too many points for piles.

    Whole weights are repeats only among a few points. A survey's would make a pile of each row.
    """
    xp, points = graph.xp, graph.points
    if points.is_spread:
        return None
    if len(graph) <= USUAL_WIDTH:
        weights = points.weights.astype(np.float64) / points.weight_unit
        if not xp.any(xp.floor(weights) != weights):
            return weights
    if len(graph) ** 2 > 4 * len(points.point_of_row):
        return None
    return xp.bincount(points.point_of_row - NO_POINT, len(graph) + 1)[1:]


def _with_singles(graph: NeighborGraph, found: Found, is_single: Array) -> Found:
    """Each point of the mask becomes a piece and a cluster."""
    xp, points = graph.xp, graph.points
    singles = xp.take(points.by_rank, xp.flatnonzero(xp.take(is_single, points.by_rank)))
    if len(singles) == 0:
        return found
    homes = xp.to_host(xp.take(found.points.pieces, singles))
    settled = Settled(*(part.copy() for part in found.points))
    for part in (settled.pieces, settled.rivals):
        xp.put(part, singles, xp.arange(len(singles)) + len(found.labels))
    for part in (settled.doubts, settled.outlying):
        xp.put(part, singles, 0)
    clusters = found.labels.max() + 1 + np.arange(len(singles), dtype=np.int32)
    return found._replace(
        points=settled,
        labels=np.append(found.labels, clusters),
        leaf_of_piece=np.append(found.leaf_of_piece, found.leaf_of_piece[homes]),
        singles=len(singles),
    )
