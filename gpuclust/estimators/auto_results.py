"""From a neighbour graph to the results that AutoCluster offers."""

from typing import NamedTuple

import numpy as np

from gpuclust import progress
from gpuclust.auto.default import find_clusters
from gpuclust.auto.found import Found
from gpuclust.auto.hierarchy import Hierarchy
from gpuclust.auto.levels import NO_SPLIT, Level, Levels
from gpuclust.auto.scalars import chances
from gpuclust.auto.votes import BIASES
from gpuclust.backends import Array
from gpuclust.estimators.auto_state import Alternative, Basis, Member, Result
from gpuclust.neighbors.graph import NeighborGraph
from gpuclust.steps.agreement import count_pairs
from gpuclust.steps.labels import (
    NOISE,
    as_wished,
    fill_noise,
    narrowed,
    number_by_size,
    one_cluster,
)


class Wishes(NamedTuple):
    n_clusters: int | None
    min_cluster_size: int | None
    assign_noise: bool


class Offer(NamedTuple):
    results: list[Result]
    """The one that was asked for, and then the others by their numbers of clusters."""

    basis: Basis
    members: list[Member]


def offer_results(graph: NeighborGraph, wishes: Wishes) -> Offer:
    if len(graph) == 1:
        return _one_point(graph, wishes)
    xp, points, found = graph.xp, graph.points, find_clusters(graph)
    with progress.stage("Finding coarser and finer levels"):
        pieces = found.point_pieces(xp)
        pieces = fill_noise(graph, pieces) if wishes.assign_noise else pieces
        least = points.fixed_point(wishes.min_cluster_size) if wishes.min_cluster_size else 1
        levels = Levels(graph, found, pieces, least)
        listed = [levels.own, *levels.alternatives()]
        if wishes.n_clusters is not None:
            listed[:0] = levels.with_counts([min(wishes.n_clusters, levels.most_clusters)])
        total = xp.sum(points.weights)
        results = [
            _result(graph, pieces, one, levels.noise_share(one, total), wishes) for one in listed
        ]
        if wishes.n_clusters is not None and wishes.n_clusters > levels.most_clusters:
            finer = _around_seeds(graph, pieces, wishes.n_clusters, wishes)
            results[0] = max(results[0], finer, key=lambda result: result.summary.n_clusters)

    by_count = {result.summary.n_clusters: result for result in reversed(results)}
    first = by_count.pop(results[0].summary.n_clusters)
    basis = Basis(levels.hierarchy, *map(points.for_ranks, (pieces, *found.points[1:])))
    return Offer(
        [first, *map(by_count.__getitem__, sorted(by_count))], basis, _members(graph, found, levels)
    )


def _result(
    graph: NeighborGraph, pieces: Array, level: Level, noise: float, wishes: Wishes
) -> Result:
    if wishes.assign_noise and wishes.min_cluster_size and noise > 0:
        labels = graph.xp.take(graph.xp.to_device(np.insert(level.labels, 0, NOISE)), pieces + 1)
        return _of_points(graph, fill_noise(graph, labels), level.description, level.agreement)
    summary = Alternative(level.description, level.n_clusters, noise, level.agreement)
    return Result(summary, None, piece_labels=narrowed(level.labels, level.n_clusters))


def _of_points(graph: NeighborGraph, labels: Array, description: str, agreement: float) -> Result:
    xp, points = graph.xp, graph.points
    labels, count = number_by_size(points, labels)
    noise = xp.sum(xp.where(labels == NOISE, points.weights, 0)) / xp.sum(points.weights)
    summary = Alternative(description, count, noise, agreement)
    return Result(summary, points.for_ranks(narrowed(labels, count)))


def _around_seeds(graph: NeighborGraph, pieces: Array, count: int, wishes: Wishes) -> Result:
    """For more clusters than the hierarchy has pieces."""
    xp, points = graph.xp, graph.points
    seeds, labels = points.sample(count), xp.full(len(graph), NOISE, np.int32)
    xp.put(labels, seeds, xp.arange(len(seeds)))
    labels = xp.where(pieces == NOISE, labels, fill_noise(graph, labels))
    labels = as_wished(graph, labels, wishes.min_cluster_size, wishes.assign_noise)
    return _of_points(graph, labels, "rows grouped by nearness alone", 0.0)


def _one_point(graph: NeighborGraph, wishes: Wishes) -> Offer:
    labels = one_cluster(graph.points)
    labels = as_wished(graph, labels, wishes.min_cluster_size, wishes.assign_noise)
    zero = np.zeros(1, np.int32)
    hierarchy = Hierarchy(np.zeros((0, 2), np.int32), zero, zero[None])
    basis = Basis(hierarchy, zero, zero, *np.zeros((2, 1), np.float32))
    return Offer([_of_points(graph, labels, NO_SPLIT, 1.0)], basis, [])


def _members(graph: NeighborGraph, found: Found, levels: Levels) -> list[Member]:
    leaves, candidates = found.evidence.leaves, found.evidence.votes.candidates
    is_live = np.bincount(found.leaf_of_piece, levels.weights) > 0
    counts = np.array([len(np.unique(labels)) for labels in candidates[:, is_live]])
    likeness = count_pairs(candidates, candidates, leaves.sizes * is_live).ari()
    supports = (counts > 1) * (np.square(np.square(likeness)) * (counts > 1)).sum(axis=1)
    odds = 1 / chances(np, -np.array(BIASES)) - 1
    rows = zip(odds.round(3).tolist(), counts.tolist(), supports.tolist(), strict=True)
    return [Member("trees", graph.width, *row) for row in rows]
