"""From a spanning tree to the condensed hierarchy of clusters. It runs on the host.

Edges of equal length join at once, so neither the choice of tree nor its order can matter. Density
is λ, one over a length. Sizes are weights in fixed point.
"""

from typing import NamedTuple

import numpy as np

from gpuclust.backends.cpu.jit import compiled, inlined
from gpuclust.backends.cpu.union_find import find
from gpuclust.methods.hdbscan.reachability import ReachabilityTree

NONE = -1


class CondensedTree(NamedTuple):
    """Clusters are numbered so that a parent follows its children, and the root is the last."""

    parents: np.ndarray
    """NONE for the root."""
    births: np.ndarray
    """The λ at which a cluster parts from its parent. The root's is 0."""
    deaths: np.ndarray
    """The λ at which it splits or vanishes."""
    sizes: np.ndarray
    stabilities: np.ndarray

    point_clusters: np.ndarray
    """For each point, the last cluster that holds it."""
    point_lambdas: np.ndarray
    """The λ at which it falls out of that cluster."""


class _Components(NamedTuple):
    """Each array has an entry for each point. Most count only at a component's root."""

    roots: np.ndarray
    sizes: np.ndarray
    clusters: np.ndarray
    """The cluster that a component is, or NONE while it is too small."""
    ring: np.ndarray
    """The next point of the same component, as long as that is no cluster."""
    # For the current level:
    levels: np.ndarray
    touched: np.ndarray
    new_sizes: np.ndarray
    loose_sizes: np.ndarray
    branches: np.ndarray
    new_clusters: np.ndarray


def condense(tree: ReachabilityTree, weights: np.ndarray, least_size: int) -> CondensedTree:
    """A cluster has int64 `weights` of at least `least_size`. All points together are one."""
    count = len(weights)
    least_size = min(least_size, int(weights.sum()))
    # A point that is heavy enough becomes a cluster on its own, at its core distance.
    heavy = np.flatnonzero(weights >= least_size).astype(np.int32)
    heavy = heavy[np.argsort(tree.cores[heavy])]
    places = np.searchsorted(tree.lengths, tree.cores[heavy])
    first, second = (np.insert(ends, places, heavy) for ends in (tree.first, tree.second))
    with np.errstate(divide="ignore", over="ignore"):
        lambdas = 1 / np.insert(tree.lengths, places, tree.cores[heavy])

    most = 2 * min(count, int(weights.sum()) // least_size)
    result = CondensedTree(
        np.full(most, NONE, np.int32),
        np.zeros(most),
        np.zeros(most),
        np.zeros(most, np.int64),
        np.zeros(most),
        np.empty(count, np.int32),
        np.empty(count),
    )
    components = _Components(
        roots=np.arange(count, dtype=np.int32),
        sizes=weights.copy(),
        clusters=np.full(count, NONE, np.int32),
        ring=np.arange(count, dtype=np.int32),
        levels=np.full(count, NONE, np.int64),
        touched=np.empty(count, np.int32),
        new_sizes=np.empty(count, np.int64),
        loose_sizes=np.empty(count, np.int64),
        branches=np.empty(count, np.int32),
        new_clusters=np.empty(count, np.int32),
    )
    found = _condense(first, second, lambdas, least_size, components, result)
    return _finished(result, found)


def _finished(tree: CondensedTree, count: int) -> CondensedTree:
    """Clusters that end at one λ go by their lowest points, whatever order the edges came in."""
    lowest = np.full(count, len(tree.point_clusters))
    np.minimum.at(lowest, tree.point_clusters, np.arange(len(tree.point_clusters)))
    lower_to_children(tree.parents[:count], lowest)
    order = np.lexsort((lowest, -tree.deaths[:count]))
    numbers = np.append(np.argsort(order), NONE).astype(np.int32)
    parents, births, deaths, sizes, sums = (part[order] for part in tree[:5])
    stabilities = sums - sizes * births
    clusters = numbers[tree.point_clusters]
    return CondensedTree(
        numbers[parents], births, deaths, sizes, stabilities, clusters, tree.point_lambdas
    )


@compiled
def lower_to_children(parents: np.ndarray, values: np.ndarray) -> None:
    """Give each cluster the least value at or below it."""
    for cluster in range(len(parents) - 1):
        values[parents[cluster]] = min(values[parents[cluster]], values[cluster])


@compiled
def _condense(
    first: np.ndarray,
    second: np.ndarray,
    lambdas: np.ndarray,
    least_size: int,
    parts: _Components,
    tree: CondensedTree,
) -> int:
    """Leaves in `stabilities` each cluster's total of weight times λ. Counts the clusters."""
    found = np.int64(0)
    start = np.int64(0)
    while start < len(lambdas):
        stop = start + 1
        while stop < len(lambdas) and lambdas[stop] == lambdas[start]:
            stop += 1
        touched = _join_level(first, second, start, stop, parts)
        for old in parts.touched[:touched]:
            if parts.roots[old] == old and parts.new_sizes[old] >= least_size:
                found = _grow_cluster(old, lambdas[start], found, parts, tree)
        for old in parts.touched[:touched]:
            _hand_over(old, lambdas[start], parts, tree)
        for old in parts.touched[:touched]:
            parts.sizes[old] = parts.new_sizes[old]
            parts.clusters[old] = parts.new_clusters[old]
        start = stop
    return int(found)


@inlined
def _join_level(
    first: np.ndarray, second: np.ndarray, start: int, stop: int, parts: _Components
) -> int:
    """Join the components that one level's edges touch. Lists their old roots, and counts them."""
    touched = 0
    for edge in range(start, stop):
        ends = find(parts.roots, np.uint32(first[edge])), find(parts.roots, np.uint32(second[edge]))
        for root in ends:
            if parts.levels[root] != start:
                is_cluster = parts.clusters[root] != NONE
                parts.levels[root] = start
                parts.touched[touched] = root
                parts.new_sizes[root] = parts.sizes[root]
                parts.loose_sizes[root] = 0 if is_cluster else parts.sizes[root]
                parts.branches[root] = is_cluster
                parts.new_clusters[root] = parts.clusters[root]
                touched += 1
        if ends[0] != ends[1]:
            # The heavier stays the root, which keeps paths short.
            root, other = (
                ends if parts.new_sizes[ends[0]] >= parts.new_sizes[ends[1]] else ends[::-1]
            )
            parts.roots[other] = root
            parts.new_sizes[root] += parts.new_sizes[other]
            parts.loose_sizes[root] += parts.loose_sizes[other]
            parts.branches[root] += parts.branches[other]
            parts.new_clusters[root] = max(parts.new_clusters[root], parts.new_clusters[other])
    return touched


@inlined
def _grow_cluster(
    root: int, level: float, found: int, parts: _Components, tree: CondensedTree
) -> int:
    """One cluster among the joined components goes on. With none or several, a new one starts."""
    added = parts.loose_sizes[root]
    if parts.branches[root] != 1:
        parts.new_clusters[root] = found
        tree.deaths[found] = level
        added = parts.new_sizes[root]
        found += 1
    tree.sizes[parts.new_clusters[root]] = parts.new_sizes[root]
    tree.stabilities[parts.new_clusters[root]] += added * level
    return found


@inlined
def _hand_over(old: int, level: float, parts: _Components, tree: CondensedTree) -> None:
    """Give an old component, as a child or as loose points, to the one that it has joined."""
    root = find(parts.roots, np.uint32(old))
    cluster = parts.new_clusters[root]
    if cluster == NONE:
        parts.ring[old], parts.ring[root] = parts.ring[root], parts.ring[old]
    elif parts.clusters[old] == NONE:
        point = old
        while True:
            tree.point_clusters[point] = cluster
            tree.point_lambdas[point] = level
            point = parts.ring[point]
            if point == old:
                break
    elif parts.clusters[old] != cluster:
        tree.parents[parts.clusters[old]] = cluster
        tree.births[parts.clusters[old]] = level
