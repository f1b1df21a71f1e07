"""HDBSCAN's tree and DBSCAN's clusters, for points that the neighbour engine cannot search."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import cast

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from gpuclust import progress
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.methods.dbscan import RadiusClusters
from gpuclust.methods.hdbscan.reachability import ReachabilityTree
from gpuclust.neighbors.host_distances import HostDistances
from gpuclust.neighbors.host_source import HostSource
from gpuclust.neighbors.points import Points
from gpuclust.neighbors.precomputed import GraphSource
from gpuclust.steps.labels import NOISE

NearPairs = Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]
"""Yields arrays of points, of others near them, and of their distances. A point comes only once."""


def host_reachability_tree(
    points: Points, needed: int, alpha: float, farthest: float
) -> ReachabilityTree:
    """`needed` is `min_samples` in fixed point, and `farthest` the core of a row that lacks it."""
    weights = points.for_ranks(points.weights)
    cores = np.where(weights >= needed, 0.0, farthest)
    for first, second, lengths in _nearest(points, weights, needed):
        order = np.lexsort((lengths, first))
        first, added = first[order], np.minimum(weights[second[order]], needed)
        running = np.cumsum(added)
        starts = np.searchsorted(first, first)
        gathered = running - (running - added)[starts] + weights[first]
        crossing = (gathered >= needed) & (gathered - added < needed)
        cores[first[crossing]] = lengths[order][crossing]

    if isinstance(source := points.source, GraphSource):
        first, second, lengths = _span_graph(source.edges.tocoo(), cores, alpha)
    else:
        first, second, lengths = _span_all(_distances(points), cores, alpha)
    order = np.argsort(lengths)
    ends = (first[order].astype(np.int32), second[order].astype(np.int32))
    return ReachabilityTree(*ends, lengths[order], cores)


def host_radius_clusters(points: Points, eps: float, needed: int) -> RadiusClusters:
    """Two passes over the neighbourhoods, which are never all held: to count, and to join."""
    weights = points.for_ranks(points.weights)
    gathered = weights.copy()
    for first, second, _ in _within(points, np.arange(len(points)), eps):
        np.add.at(gathered, first, weights[second])
    is_core = gathered >= needed

    groups = np.arange(len(points), dtype=np.int32)
    nearest, distances = np.where(is_core, groups, NOISE), np.where(is_core, 0, np.inf)
    components = partial(CpuBackend(1).graph.components, len(points))
    for first, second, lengths in _within(points, np.flatnonzero(is_core), eps):
        joins = is_core[second] & (groups[first] != groups[second])
        if joins.any():
            groups = components(groups[first[joins]], groups[second[joins]])[groups]
        # Among several cores for one point, the nearest is written last, and then the lowest.
        nearer = np.flatnonzero(lengths < distances[second])
        nearer = nearer[np.lexsort((first[nearer], lengths[nearer]))[::-1]]
        nearest[second[nearer]], distances[second[nearer]] = first[nearer], lengths[nearer]
    labels = np.where(nearest == NOISE, NOISE, groups[nearest]).astype(np.int32)
    return RadiusClusters(*map(points.backend.xp.to_device, (labels, is_core)))


def _distances(points: Points) -> HostDistances:
    return cast(HostSource, points.source).distances


def _within(points: Points, some: np.ndarray, radius: float) -> NearPairs:
    within: Callable[[np.ndarray], sparse.coo_array]
    if isinstance(source := points.source, GraphSource):
        chunks, within = iter([some]), lambda chunk: source.edges[chunk].tocoo()
    else:
        chunks, within = (
            _distances(points).chunks(some),
            partial(_distances(points).within, radius=radius),
        )
    for chunk in chunks:
        entries = within(chunk)
        kept = (entries.data <= radius) & (chunk[entries.row] != entries.col)
        yield chunk[entries.row[kept]], entries.col[kept], entries.data[kept]


def _nearest(points: Points, weights: np.ndarray, needed: int) -> NearPairs:
    """At least the neighbours that make up the weight `needed`."""
    if isinstance(points.source, GraphSource):
        yield from _within(points, np.arange(len(points)), np.inf)
        return
    k = min(-(-needed // int(weights.min())), len(points)) - 1
    for chunk in _distances(points).chunks() if k else ():
        rows = _distances(points).from_points(chunk)
        rows[np.arange(len(chunk)), chunk] = np.inf
        others = np.argpartition(rows, k - 1, axis=1)[:, :k]
        yield chunk.repeat(k), others.ravel(), np.take_along_axis(rows, others, axis=1).ravel()


def _span_all(distances: HostDistances, cores: np.ndarray, alpha: float) -> tuple[np.ndarray, ...]:
    """Prim's algorithm, which needs one row of distances at a time."""
    count = len(distances)
    sources, lengths = np.zeros(count, np.int64), np.full(count, np.inf)
    is_outside = np.ones(count, np.bool_)
    point = 0
    with progress.stage("Growing the spanning tree", count - 1) as advance:
        for _ in range(count - 1):
            is_outside[point] = False
            row = distances.from_points(np.array([point]))[0] / alpha
            offers = np.maximum(row, np.maximum(cores, cores[point]))
            better = is_outside & (offers < lengths)
            sources[better], lengths[better] = point, offers[better]
            outside = np.flatnonzero(is_outside)
            point = int(outside[lengths[outside].argmin()])
            advance(1)
    return sources[1:], np.arange(1, count), lengths[1:]


def _span_graph(edges: sparse.coo_array, cores: np.ndarray, alpha: float) -> tuple[np.ndarray, ...]:
    """The graph's pieces are joined by infinite edges."""
    costs = np.maximum(edges.data / alpha, np.maximum(cores[edges.row], cores[edges.col]))
    # SciPy takes a zero for no edge, so it gets the costs' places in order, from 1.
    levels, places = np.unique(costs, return_inverse=True)
    ends = (edges.row.astype(np.int32), edges.col.astype(np.int32))
    forest = minimum_spanning_tree(
        sparse.csr_array((places + 1.0, ends), shape=edges.shape)
    ).tocoo()
    pieces = np.unique(connected_components(forest, directed=False)[1], return_index=True)[1]
    lengths = np.append(levels[forest.data.astype(np.int64) - 1], np.full(len(pieces) - 1, np.inf))
    return np.append(forest.row, pieces[:-1]), np.append(forest.col, pieces[1:]), lengths
