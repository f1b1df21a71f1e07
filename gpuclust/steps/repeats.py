"""How repeated and weighted rows count as density."""

import numpy as np

from gpuclust.backends import Array
from gpuclust.neighbors.arithmetic import power
from gpuclust.neighbors.graph import NeighborGraph
from gpuclust.neighbors.points import Points

# Enough for a radius to be steady, and few enough to follow a cluster's edge.
RADIUS_NEIGHBORS = 12


def density_radii(graph: NeighborGraph, k: int) -> Array:
    """float64: each point's distance to its k-th neighbour, were the repeats spread out."""
    radii = graph.radii(k).astype(np.float64)
    if not graph.points.is_weighted:
        return radii
    return radii * spread_factors(graph.points, local_weights(graph, k), graph.dimension)


def lone_points(graph: NeighborGraph, k: int) -> Array:
    """A mask of the points that weigh k times the median and have no mutual neighbour."""
    xp, points = graph.xp, graph.points
    if not points.is_weighted:
        return xp.full(len(points), False, np.bool_)
    lone = points.weights >= k * points.median_weight
    heavy = xp.flatnonzero(lone)
    if len(heavy):
        mutual_entries = xp.flatnonzero(xp.take(graph.mutual, heavy)[:, :k] < k)
        xp.put(lone, xp.take(heavy, mutual_entries // k), False)
    return lone


def core_sizes(points: Points, cores: Array, lone: Array, k: int) -> Array:
    """int64: what each point adds to the size of its piece. A lone point counts as k."""
    return points.backend.xp.where(lone, k, cores.astype(np.int64))


def local_weights(graph: NeighborGraph, k: int) -> Array:
    """int64: the median weight of a point and its k neighbours, so that no one point is a peak."""
    return graph.primitives.neighbor_medians(graph.indices, k, graph.points.weights)


def spread_factors(points: Points, weights: Array, dimension: float) -> Array:
    """float64: how distances would shrink if each point's repeats were spread out around it."""
    return power(
        points.backend.xp, float(points.median_weight) / weights.astype(np.float64), 1 / dimension
    )
