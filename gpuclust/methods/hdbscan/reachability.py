"""The exact spanning tree under mutual reachability, by the neighbour engine's Borůvka rounds.

Two points' mutual reachability is the largest of their core distances and their distance over
`alpha`. Many edges tie, so there are many such trees, but they all have the same hierarchy.
"""

from typing import NamedTuple

import numpy as np

from gpuclust.backends import Array
from gpuclust.backends.memory import require_memory
from gpuclust.methods.cores import LISTED_NEIGHBORS, core_distances
from gpuclust.neighbors.coordinates import in_metric_units
from gpuclust.neighbors.points import Points
from gpuclust.neighbors.spanning_tree import ROW_BYTES, grow_tree, spanning_tree


class ReachabilityTree(NamedTuple):
    """On the host, with points by rank and lengths in the metric's units."""

    first: np.ndarray
    second: np.ndarray
    lengths: np.ndarray
    """Ascending. They are infinite between the pieces of a graph."""
    cores: np.ndarray


def reachability_tree(points: Points, needed: int, alpha: float) -> ReachabilityTree:
    xp = points.backend.xp
    what = f"A tree over {len(points):,} distinct rows"
    require_memory(points.backend, len(points) * ROW_BYTES, what, "Use fewer rows.")

    def in_units(squared: np.ndarray) -> np.ndarray:
        return in_metric_units(np.sqrt(squared) / points.scale, points.metric)

    floors, listed = core_distances(points, needed)
    if alpha != 1:  # Stretching the cores orders the edges as shrinking the distances would.
        stretched = points.from_metric_units(alpha * in_units(xp.to_host(floors)))
        floors = xp.to_device(np.square(stretched * points.scale))
    if alpha < 1 or needed <= points.fixed_point(1):
        tree = spanning_tree(points.space, floors)
    else:
        tree = grow_tree(points.space, *_sure_edges(points, floors, listed), floors)

    order = xp.quick_argsort(tree.squared)
    first, second = (xp.to_host(xp.take(points.ranks, xp.take(ends, order))) for ends in tree[:2])
    lengths = in_units(xp.to_host(xp.take(tree.squared, order))) / alpha
    return ReachabilityTree(first, second, lengths, in_units(points.for_ranks(floors)) / alpha)


def _sure_edges(points: Points, floors: Array, listed: Array) -> tuple[Array, Array]:
    """No edge is below its point's floor. One to a listed point with a lower floor is at it."""
    xp = points.backend.xp
    squared = xp.empty((len(points), LISTED_NEIGHBORS), np.float64)
    squared[:] = floors[:, None]
    own = xp.arange(len(points))[:, None]
    return squared, xp.where(xp.take(floors, listed) <= squared, listed, own)
