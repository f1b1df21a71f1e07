"""Labels of points. Until `number_by_size`, a label is any int32 below the number of points."""

import numpy as np

from gpuclust.backends import Array, Arrays
from gpuclust.neighbors.graph import NeighborGraph
from gpuclust.neighbors.points import NO_POINT, Points

NOISE = -1

# Fewer distinct points than this say nothing about density, and are one cluster.
FEWEST_POINTS = 12


def one_cluster(points: Points) -> Array:
    return points.backend.xp.full(len(points), 0, np.int32)


def totals(xp: Arrays, labels: Array, values: Array, count: int | None = None) -> Array:
    """int64: the sum of `values` for each of `count` labels, or all possible ones, noise aside."""
    sums = xp.full((len(labels) if count is None else count) + 1, 0, np.int64)
    xp.add_at(sums, labels + 1, values)
    return sums[1:]


def cluster_sizes(xp: Arrays, labels: Array) -> Array:
    """int64: the number of points with each possible label."""
    return xp.bincount(labels + 1, len(labels) + 1)[1:]


def first_points(points: Points, labels: Array) -> Array:
    """The position of the lowest rank in each cluster. They are numbered from 0, with no gaps."""
    xp = points.backend.xp
    lowest_ranks = xp.full(xp.max(labels) + 2, len(points), np.int32)
    xp.minimum_at(lowest_ranks, labels + 1, points.ranks)
    return xp.take(points.by_rank, lowest_ranks[1:])


def keep_clusters(xp: Arrays, labels: Array, kept: Array) -> Array:
    """Turn into noise the clusters that the mask `kept`, indexed by label, does not mark."""
    return xp.where(xp.take(kept, xp.maximum(labels, 0)), labels, NOISE)


def drop_small(points: Points, labels: Array, min_cluster_size: int | None) -> Array:
    """Turn into noise the clusters whose rows weigh less than `min_cluster_size`."""
    if min_cluster_size is None:
        return labels
    xp = points.backend.xp
    sizes = totals(xp, labels, points.weights)
    return keep_clusters(xp, labels, sizes >= points.fixed_point(min_cluster_size))


def fill_noise(graph: NeighborGraph, labels: Array) -> Array:
    """Give each noise point the label of the nearest labelled one. With none, all are one."""
    xp = graph.xp
    labelled = labels != NOISE
    count = xp.sum(labelled)
    if count in (0, len(graph)):
        return labels if count else one_cluster(graph.points)
    nearest = graph.nearest_members(labelled)
    return xp.where(nearest == NO_POINT, NOISE, xp.take(labels, xp.maximum(nearest, 0)))


def as_wished(
    graph: NeighborGraph, labels: Array, min_cluster_size: int | None, assign_noise: bool
) -> Array:
    """Apply the two parameters that the density estimators share."""
    labels = drop_small(graph.points, labels, min_cluster_size)
    return fill_noise(graph, labels) if assign_noise else labels


def number_by_size(points: Points, labels: Array) -> tuple[Array, int]:
    """Number clusters from 0 by falling weight, then by their lowest rank. Also counts them."""
    xp = points.backend.xp
    sizes = totals(xp, labels, points.weights)
    lowest_ranks = xp.full(len(points) + 1, len(points), np.int32)
    xp.minimum_at(lowest_ranks, labels + 1, points.ranks)

    clusters = xp.flatnonzero(sizes)
    clusters = xp.take(clusters, xp.argsort(xp.take(lowest_ranks, clusters + 1)))
    clusters = xp.take(clusters, xp.argsort(0 - xp.take(sizes, clusters)))
    numbers = xp.full(len(points) + 1, NOISE, np.int32)
    xp.put(numbers, clusters + 1, xp.arange(len(clusters)))
    return xp.take(numbers, labels + 1), len(clusters)


def narrowed(labels: Array, count: int) -> Array:
    """Labels below `count` in the narrowest dtype, for their way to the host."""
    return labels.astype(np.min_scalar_type(-max(count, 1)))
