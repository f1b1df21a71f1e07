"""n_neighbors="auto": the k at which a method comes closest to the default clustering."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from gpuclust import progress
from gpuclust.auto.default import DefaultClustering
from gpuclust.backends import Array, Arrays
from gpuclust.methods.mst_dc_adaptive import usual_k
from gpuclust.neighbors.graph import DESCRIBED_POINTS, USUAL_WIDTH, NeighborGraph
from gpuclust.neighbors.indexing import subset
from gpuclust.neighbors.points import Points
from gpuclust.steps.agreement import pairwise_ari
from gpuclust.steps.labels import FEWEST_POINTS, NOISE, cluster_sizes

# About four to a doubling, and two where each costs much and neighbours say the same.
LADDER = (4, 5, 6, 7, 8, 10, 12, 14, 16, 19, 23, 27, 32, 38, 45, 64, 90, 128)

# No other k is tried once one is this like the default.
CLOSE_ENOUGH = 0.97

# An ARI hardly sees rare clusters, so it is multiplied by the ratio of the counts to this power.
COUNT_POWER = 0.1

# Enough to show up to a hundred clusters or so.
QUICK_SAMPLE = 4000


class Choice(NamedTuple):
    k: int
    likeness: float


def table_widths(n_neighbors: int | str, count: int, most_neighbors: int) -> list[int]:
    """One table for a given k. For "auto", one for the usual k and one for the whole ladder."""
    if count < FEWEST_POINTS:
        return [most_neighbors]
    if n_neighbors == "auto":
        widths = {min(k, count // 3) for k in (usual_k(count), LADDER[-1])}
    elif (k := int(n_neighbors)) >= count:
        raise ValueError(
            f"n_neighbors={k} must be less than the number of distinct rows, n={count}."
        )
    elif k > most_neighbors:
        raise ValueError(
            f"n_neighbors={k} is more than the precomputed graph holds: its median row lists "
            f"{most_neighbors} others."
        )
    else:
        widths = {k}
    return sorted({min(max(width, USUAL_WIDTH), most_neighbors) for width in widths})


def require_fewer_than_rows(k: int, points: Points) -> None:
    if k >= (rows := len(points.point_of_row)):
        raise ValueError(f"n_neighbors={k} must be less than the number of rows, n_samples={rows}.")


def closest_k(graph: NeighborGraph, method: Callable[[int], Array]) -> Choice:
    """Try the usual k, and then the ladder from its top. Ties go to the earlier."""
    widest = min(graph.width, len(graph) // 3)
    usual = min(usual_k(len(graph)), widest)
    ks = [usual, *(k for k in LADDER[::-1] if usual // 3 <= k <= widest and k != usual)]
    points, xp = graph.points, graph.xp

    @lru_cache(1)
    def labels_at(k: int) -> Array:
        return graph.primitives.first_labels(graph.indices, method(k))

    with progress.stage("Choosing k"):
        # Most data need no more than the usual k, and a sample is enough to show that.
        sample = points.sample(QUICK_SAMPLE)
        if points.has_coordinates and len(sample) < len(points):
            some = subset(points, sample)
            quick = _Reference.of(NeighborGraph.search(some), some.point_of_row)
            if (likeness := quick.likeness(xp, labels_at(usual), sample)) >= CLOSE_ENOUGH:
                return Choice(usual, likeness)

        sample = points.sample(DESCRIBED_POINTS)
        reference = _Reference.of(graph.narrowed(USUAL_WIDTH).with_relative_weights(), sample)
        choices = []
        for k in ks:
            choices.append(Choice(k, reference.likeness(xp, labels_at(k), sample)))
            if choices[-1].likeness >= CLOSE_ENOUGH:
                break
    return max(choices, key=lambda choice: choice.likeness)


class _Reference(NamedTuple):
    """The default clustering, at some of the points."""

    labels: np.ndarray
    n_clusters: int

    @classmethod
    def of(cls, graph: NeighborGraph, positions: Array) -> Self:
        xp, default = graph.xp, DefaultClustering(graph)
        labels = xp.where(default.background().mask, NOISE, default.automatic.labels)
        return cls(xp.to_host(xp.take(labels, positions)), default.automatic.n_clusters)

    def likeness(self, xp: Arrays, labels: Array, positions: Array) -> float:
        """From 0 to 1. The default's noise is left out, since the methods mark little."""
        is_clustered = self.labels != NOISE
        found = xp.to_host(xp.take(labels, positions))[is_clustered]
        if self.n_clusters == 1:  # Any split has an ARI of 0 with one cluster.
            likeness = np.bincount(found + 1)[1:].max(initial=0) / len(found)
        else:
            likeness = pairwise_ari([self.labels[is_clustered], found])[0, 1]
        fewer, more = sorted([self.n_clusters, xp.sum(cluster_sizes(xp, labels) > 0)])
        return float(likeness * (fewer / more) ** COUNT_POWER)
