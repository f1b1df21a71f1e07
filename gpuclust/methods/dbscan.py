"""DBSCAN on the neighbour engine. It stores no neighbourhood, so memory is always linear."""

import math
from typing import NamedTuple

import numpy as np

from gpuclust import progress
from gpuclust.backends import Array
from gpuclust.backends.search_protocol import NOT_FOUND
from gpuclust.methods.cores import core_distances
from gpuclust.neighbors.points import Points
from gpuclust.neighbors.space import Searchable
from gpuclust.neighbors.spanning_tree import SCOUT_STRIDE
from gpuclust.steps.labels import NOISE


class RadiusClusters(NamedTuple):
    labels: Array
    """int32: any number below that of the points, or NOISE."""
    is_core: Array


def radius_clusters(points: Points, eps: float, needed: int) -> RadiusClusters:
    """Cores within `eps` of each other are a cluster, and other points join their nearest core."""
    xp = points.backend.xp
    radius = float(points.from_metric_units(eps)) * points.scale
    limit = _largest_square_within(radius)
    squared, listed = core_distances(points, needed, limit)
    is_core = squared < np.inf
    labels = xp.full(len(points), NOISE, np.int32)
    cores = xp.flatnonzero(is_core).astype(np.int32)
    if len(cores) == 0:
        return RadiusClusters(labels, is_core)

    space = points.space.restricted(cores)
    cores = xp.take(cores, space.order)
    places = xp.full(len(points), NOT_FOUND, np.int32)
    xp.put(places, cores, xp.arange(len(cores)))
    groups = _connected(space, xp.take(places, xp.take(listed, cores)), limit)
    xp.put(labels, cores, groups)

    del space

    if len(others := xp.flatnonzero(~is_core).astype(np.int32)):
        limits = xp.full(len(others), limit, np.float64)
        nearest = points.space.regrouped(is_core.astype(np.int32)).table(others, 1, limits)[1][:, 0]
        borrowed = xp.take(labels, xp.maximum(nearest, 0))
        xp.put(labels, others, xp.where(nearest == NOT_FOUND, NOISE, borrowed))
    return RadiusClusters(labels, is_core)


def _largest_square_within(radius: float) -> float:
    """So that a row is within `eps` exactly when the distance that `knn` reports is."""
    square = radius * radius
    while math.isfinite(square) and math.sqrt(math.nextafter(square, math.inf)) <= radius:
        square = math.nextafter(square, math.inf)
    return square


def _connected(space: Searchable, listed: Array, limit: float) -> Array:
    """The components of all pairs within a squared limit, of which `listed` holds some.

    In each round, a point looks for the nearest one outside its component. The search skips whole
    nodes that lie inside, and a point that finds none never looks again.
    """
    xp, components = space.backend.xp, space.backend.graph.components
    everyone = xp.arange(len(space))
    groups = everyone

    def joined(first: Array, second: Array) -> Array:
        ends = (xp.take(groups, first), xp.take(groups, xp.where(second < 0, first, second)))
        return xp.take(components(len(space), *ends), groups)

    for column in range(listed.shape[1]):
        groups = joined(everyone, listed[:, column])
    is_open = xp.full(len(space), True, np.bool_)
    with progress.stage("Joining cores"):
        while len(waiting := xp.flatnonzero(is_open).astype(np.int32)):
            # A few scouts join most of what can be joined, which spares the others long searches.
            for searchers in (xp.contiguous(waiting[::SCOUT_STRIDE]), waiting):
                limits = xp.full(len(searchers), limit, np.float64)
                found = space.regrouped(groups).table(searchers, 1, limits)[1][:, 0]
                xp.put(is_open, searchers, found != NOT_FOUND)
                groups = joined(searchers, found)
    return groups
