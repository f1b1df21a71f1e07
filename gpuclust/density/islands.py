"""Rare clusters far from the rest. They hardly change an ARI, so a vote cannot protect them."""

import math

import numpy as np

from gpuclust.backends import Array
from gpuclust.density.labels import NOISE, keep_clusters, renumbered, totals
from gpuclust.density.repeats import lone_points
from gpuclust.neighbors.arithmetic import row_entries
from gpuclust.neighbors.points import Points

# An island is a point with at least this many neighbours, and then a gap: the next one is GAP
# times as far as the last.
FEWEST_NEIGHBORS = 9
GAP = 2.0

# By chance, a gap follows j neighbours with probability GAP ** -(j × dimension). Islands must be
# large enough for fewer than one data set in this many to have one by chance.
CHANCE_ODDS = 1000

# An island is split off only from a cluster with this many times its points. The vote has
# already had its say on anything larger.
RARITY = 10


def find_islands(points: Points, k: int, dimension: float) -> Array:
    """Label each island by one of its points, lone points at `k` included. The rest is noise."""
    xp = points.backend.xp
    graph = points.graph(k)
    fewest = max(FEWEST_NEIGHBORS, math.ceil(math.log(CHANCE_ODDS * len(points), GAP) / dimension))
    centres, sizes = _gaps(points, fewest)

    # A tight knot within a cluster has a gap too, but the point beyond that gap can reach it.
    outsiders = row_entries(xp, graph.indices, centres, sizes)
    reaches = xp.take(graph.radii(k), outsiders)
    apart = xp.flatnonzero(row_entries(xp, graph.distances, centres, sizes) > reaches)
    centres, sizes = xp.take(centres, apart), xp.take(sizes, apart)

    entries = xp.flatnonzero((xp.arange(graph.width)[None, :] < sizes[:, None]).reshape(-1))
    first = xp.take(centres, entries // graph.width).astype(np.int32)
    second = row_entries(xp, graph.indices, first, entries % graph.width)
    members = lone_points(points, k)
    xp.put(members, xp.concatenate([first, second]), True)
    return xp.where(members, points.backend.graph.components(len(points), first, second), NOISE)


def small_clusters(points: Points, labels: Array) -> Array:
    """Keep only the clusters that are too small for the widest members to see."""
    xp = points.backend.xp
    sizes = xp.bincount(labels + 1, len(points) + 1)[1:]
    return keep_clusters(xp, labels, sizes < 2 * points.graph(1).width)


def split_off(points: Points, labels: Array, islands: Array) -> Array:
    """Make a cluster of each island that is noise, or a rare part of a cluster."""
    xp = points.backend.xp
    members = xp.flatnonzero(islands != NOISE)
    if len(members) == 0:
        return labels
    ones = xp.full(len(points), 1, np.int64)
    host_sizes = xp.where(
        labels == NOISE, len(points), xp.take(totals(xp, labels, ones), xp.maximum(labels, 0))
    )
    smallest_hosts = xp.full(len(points), len(points), np.int64)
    xp.minimum_at(smallest_hosts, xp.take(islands, members), xp.take(host_sizes, members))
    is_rare = totals(xp, islands, ones) * RARITY < smallest_hosts
    islands = keep_clusters(xp, islands, is_rare)

    return renumbered(points, xp.where(islands == NOISE, labels, islands + len(points)))


def _gaps(points: Points, fewest: int) -> tuple[Array, Array]:
    """The points whose rows have a gap, each with the number of neighbours before it."""
    xp = points.backend.xp
    distances = points.graph(1).distances
    span = distances.shape[1] - fewest
    if span <= 0:
        return xp.arange(0, np.int64), xp.arange(0, np.int64)

    def search(start: int, stop: int) -> Array:
        rows = distances[start:stop, fewest - 1 :]
        return xp.flatnonzero((rows[:, 1:] > rows[:, :-1] * GAP).reshape(-1)) + start * span

    entries = xp.concatenate(points.backend.map_chunks(search, len(points), item_bytes=8 * span))
    return entries // span, entries % span + fewest
