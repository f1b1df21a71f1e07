"""Groups too small for a density: a few points that list each other first, and then a gap.

If points lie evenly in m dimensions, the j nearest are all within 1/g of the distance to the next
with probability g^(-m j). That is the test against chance.
"""

from typing import NamedTuple

import numpy as np

from gpuclust.backends import Array
from gpuclust.neighbors.arithmetic import row_entries
from gpuclust.neighbors.graph import NeighborGraph
from gpuclust.steps.labels import NOISE, keep_clusters, totals
from gpuclust.steps.repeats import lone_points

# A gap is *likely* if chance would give it to one group in this many, and *sure* if chance would
# give it to any group in one data set of this many.
LIKELY_ODDS = 20
SURE_ODDS = 100

# Where groups nest, the inner ones win if they are sure and hold this share of the outer.
INNER_SHARE = 0.8


class Groups(NamedTuple):
    labels: Array
    """A group is named by its lowest rank. Points in no group are noise."""

    hold_most: bool
    """Whether small groups are what the data are mostly made of."""


class _ClosedSets(NamedTuple):
    """Sets of points with a likely gap. A point has an entry for each set that it is in."""

    members: Array
    sets: Array
    """int32, beside `members`."""
    sizes: Array
    """int32, for each set."""
    is_sure: Array


def find_groups(graph: NeighborGraph) -> Groups:
    """Where groups hold most of the points, all likely ones. Otherwise the sure, isolated ones."""
    xp, count = graph.xp, len(graph)
    labels, hold_most = xp.full(count, NOISE, np.int32), False
    if (closed := _closed_sets(graph)) is not None:
        labels = _outermost(graph, closed)
        sure = keep_clusters(xp, labels, closed.is_sure)
        hold_most = 2 * xp.sum(labels != NOISE) > count and xp.any(sure != NOISE)
        if not hold_most:
            labels = keep_clusters(xp, sure, _isolated(graph, sure, len(closed.sizes)))
        names = xp.full(len(closed.sizes) + 1, count, np.int32)
        xp.minimum_at(names, closed.sets + 1, xp.take(graph.points.ranks, closed.members))
        labels = xp.where(labels == NOISE, NOISE, xp.take(names, labels + 1))
    lone = lone_points(graph, graph.width) & (labels == NOISE)
    return Groups(xp.where(lone, graph.points.ranks, labels), hold_most)


def strays_between(graph: NeighborGraph, groups: Array) -> Array:
    """A mask of the points that are in no group, while most of their neighbours are."""
    is_grouped = groups != NOISE
    k = (graph.width + 1) // 2
    alike = graph.primitives.count_alike(graph.indices, k, is_grouped.astype(np.int32))
    return ~is_grouped & (2 * alike < k)


def _least_gaps(graph: NeighborGraph, odds: np.ndarray | float) -> Array:
    """float64: by a set's size, the ratio of distances that has `odds` against it."""
    neighbors = np.maximum(np.arange(graph.width + 1) - 1, 1)
    return graph.xp.to_device(odds ** (1 / (graph.dimension * neighbors)))


def _jumps(graph: NeighborGraph, likely: Array) -> tuple[Array, Array]:
    """The points with a likely gap in their row and their nearest's, and the size before it."""
    xp, span = graph.xp, graph.width - 1
    ratios = likely[None, 2:].astype(np.float32)

    def search(start: int, stop: int) -> Array:
        rows = graph.distances[start:stop]
        return xp.flatnonzero((rows[:, 1:] > rows[:, :-1] * ratios).reshape(-1)) + start * span

    entries = xp.concatenate(graph.backend.map_chunks(search, len(graph), item_bytes=8 * span))
    points, columns = entries // span, entries % span
    nearest = row_entries(xp, graph.indices, points, 0 * columns)
    last, beyond = (row_entries(xp, graph.distances, nearest, columns + step) for step in (0, 1))
    shared = xp.flatnonzero(beyond > last * xp.take(ratios[0], columns))
    return xp.take(points, shared), (xp.take(columns, shared) + 2).astype(np.int32)


def _closed_sets(graph: NeighborGraph) -> _ClosedSets | None:
    xp, ranks = graph.xp, graph.points.ranks
    if graph.width < 2:
        return None
    members, sizes = _jumps(graph, _least_gaps(graph, LIKELY_ODDS))
    if len(members) == 0:
        return None

    # A set is closed if as many points name it, by its size and lowest rank, as it should hold.
    lowest = xp.take(ranks, members)
    for column in range(graph.width - 1):
        listed = row_entries(xp, graph.indices, members, xp.minimum(sizes - 2, column))
        lowest = xp.minimum(lowest, xp.take(ranks, listed))
    names = lowest.astype(np.int64) << 16 | sizes
    ordered = xp.sort(names)
    sets = xp.searchsorted(ordered, names)
    closed = xp.flatnonzero(xp.searchsorted(ordered, names + 1) - sets == sizes)
    if len(closed) == 0:
        return None
    members, sizes, sets = (xp.take(part, closed) for part in (members, sizes, sets))

    set_sizes = xp.full(len(names), 0, np.int32)
    xp.maximum_at(set_sizes, sets, sizes)
    radii, gaps = (xp.full(len(names), np.inf, np.float64) for _ in range(2))
    xp.minimum_at(radii, sets, row_entries(xp, graph.distances, members, sizes - 2))
    xp.minimum_at(gaps, sets, row_entries(xp, graph.distances, members, sizes - 1))
    trials = len(graph) / np.maximum(np.arange(graph.width + 1), 1)
    is_sure = gaps > radii * xp.take(_least_gaps(graph, SURE_ODDS * trials), set_sizes)
    return _ClosedSets(members, sets.astype(np.int32), set_sizes, is_sure)


def _outermost(graph: NeighborGraph, closed: _ClosedSets) -> Array:
    """Each point's largest set, of those that sure inner sets do not divide."""
    xp, (members, sets, set_sizes, is_sure) = graph.xp, closed
    sizes = xp.take(set_sizes, sets)
    smallest_sure = xp.full(len(graph), len(graph), np.int32)
    xp.minimum_at(smallest_sure, members, xp.where(xp.take(is_sure, sets), sizes, len(graph)))
    inner = totals(xp, sets, xp.take(smallest_sure, members) < sizes, len(set_sizes))
    is_whole = inner.astype(np.float64) < INNER_SHARE * set_sizes.astype(np.float64)

    largest = xp.full(len(graph), 0, np.int64)
    keys = sizes.astype(np.int64) << 32 | sets + 1
    xp.maximum_at(largest, members, xp.where(xp.take(is_whole, sets), keys, 0))
    return (largest & 2**32 - 1).astype(np.int32) - 1


def _isolated(graph: NeighborGraph, groups: Array, count: int) -> Array:
    """By group: no point outside all groups lists it early, as one would a knot in a cluster."""
    xp = graph.xp
    members = xp.flatnonzero(groups != NOISE)
    is_loose = xp.take(groups, xp.take(graph.indices, members).reshape(-1)) == NOISE
    lists_back = xp.take(graph.mutual, members).reshape(-1) < graph.local_k(graph.width // 2)
    owners = xp.take(groups, xp.take(members, xp.arange(len(is_loose)) // graph.width))
    return totals(xp, owners, is_loose & lists_back, count) == 0
