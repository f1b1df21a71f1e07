"""Rare clusters far from the rest. They hardly change an ARI, so a vote cannot protect them."""

import numpy as np

from gpuclust.backends import Array
from gpuclust.density.labels import (
    NOISE,
    cluster_sizes,
    fill_noise,
    keep_clusters,
    renumbered,
    totals,
)
from gpuclust.density.mst_dc_adaptive import Forest, estimate_dimension
from gpuclust.density.repeats import lone_points
from gpuclust.neighbors.arithmetic import row_entries
from gpuclust.neighbors.points import Points

# An island is a point and its nearest neighbours, followed by a gap: the next neighbour is at
# least this many times as far as the last.
GAP = 2.0

# By chance, a gap of g follows j neighbours with probability g ** -(j × dimension). A gap must be
# wide enough for fewer than one data set in this many to have one by chance.
CHANCE_ODDS = 1000

# An island's point has this many neighbours on it at least: 1% of the points, within these bounds.
FEWEST_NEIGHBORS = (4, 9)

# A small cluster that only one member vouches for is split off from a cluster with this many
# times its points. The vote has had its say on anything larger.
RARITY = 10


def find_islands(points: Points, k: int) -> Array:
    """Label each island by one of its points, lone points at `k` included. The rest is noise."""
    xp = points.backend.xp
    graph = points.graph(k)
    fewest = min(_fewest_neighbors(points), k)
    centres, sizes = _gaps(points, fewest)

    # A tight knot within a cluster has a gap too, but the point beyond that gap can reach it.
    outsiders = row_entries(xp, graph.indices, centres, sizes)
    reaches = xp.take(graph.radii(fewest), outsiders) * GAP
    apart = xp.flatnonzero(row_entries(xp, graph.distances, centres, sizes) > reaches)
    centres, sizes = xp.take(centres, apart), xp.take(sizes, apart)

    entries = xp.flatnonzero((xp.arange(graph.width)[None, :] < sizes[:, None]).reshape(-1))
    first = xp.take(centres, entries // graph.width).astype(np.int32)
    second = row_entries(xp, graph.indices, first, entries % graph.width)
    members = lone_points(points, k)
    xp.put(members, xp.concatenate([first, second]), True)
    return xp.where(members, points.backend.graph.components(len(points), first, second), NOISE)


def rare_clusters(points: Points, labels: Array, hosts: Array) -> Array:
    """The clusters too small for the widest members to see, if they are rare among `hosts`."""
    xp = points.backend.xp
    sizes = cluster_sizes(xp, labels)
    smallest_hosts = xp.full(len(points) + 1, len(points), np.int64)
    xp.minimum_at(
        smallest_hosts, labels + 1, xp.take(cluster_sizes(xp, hosts), xp.maximum(hosts, 0))
    )
    is_rare = (sizes < 2 * points.graph(1).width) & (sizes * RARITY < smallest_hosts[1:])
    return keep_clusters(xp, labels, is_rare)


def closed_pieces(points: Points, forest: Forest, k: int) -> Array:
    """Groups of just over k points that list only each other, but had too few cores to survive."""
    backend, xp = points.backend, points.backend.xp
    sizes = cluster_sizes(xp, forest.pieces)
    doubtful = (2 * sizes >= k) & (sizes < k)
    if not xp.any(doubtful):
        return xp.full(len(points), NOISE, np.int32)
    groups = fill_noise(points, keep_clusters(xp, forest.pieces, 2 * sizes >= k))
    leaks = totals(xp, groups, backend.graph.count_alike(points.graph(k).indices, k, groups) < k)
    return keep_clusters(xp, groups, doubtful & (leaks == 0))


def split_off(points: Points, labels: Array, islands: Array) -> Array:
    """Make a cluster of each island. A few points left of a cluster join whichever is nearest."""
    xp = points.backend.xp
    on_island = islands != NOISE
    if not xp.any(on_island):
        return labels
    remains = xp.where(on_island, NOISE, labels)
    sizes = cluster_sizes(xp, remains)
    remains = keep_clusters(
        xp, remains, (sizes > _fewest_neighbors(points)) | (sizes == cluster_sizes(xp, labels))
    )
    split = renumbered(points, xp.where(on_island, islands + len(points), remains))
    return xp.where(labels == NOISE, split, fill_noise(points, split))


def _fewest_neighbors(points: Points) -> int:
    return int(np.clip(len(points) // 100, *FEWEST_NEIGHBORS))


def _gaps(points: Points, fewest: int) -> tuple[Array, Array]:
    """The points whose rows have a gap, each with the number of neighbours before it."""
    xp = points.backend.xp
    distances = points.graph(1).distances
    span = distances.shape[1] - fewest
    if span <= 0:
        return xp.arange(0, np.int64), xp.arange(0, np.int64)

    exponents = 1 / (np.arange(fewest, fewest + span) * estimate_dimension(points, fewest))
    gaps = xp.to_device(
        np.maximum(GAP, (CHANCE_ODDS * len(points)) ** exponents).astype(np.float32)
    )

    def search(start: int, stop: int) -> Array:
        rows = distances[start:stop, fewest - 1 :]
        return (
            xp.flatnonzero((rows[:, 1:] > rows[:, :-1] * gaps[None, :]).reshape(-1)) + start * span
        )

    entries = xp.concatenate(points.backend.map_chunks(search, len(points), item_bytes=8 * span))
    return entries // span, entries % span + fewest
