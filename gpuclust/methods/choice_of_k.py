"""n_neighbors="auto": the k at which a method comes closest to the default clustering."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from gpuclust import progress
from gpuclust.auto.default import find_clusters
from gpuclust.backends import Array, Arrays
from gpuclust.inputs import RowWeights
from gpuclust.methods.mst_dc_adaptive import usual_k
from gpuclust.neighbors.graph import DESCRIBED_POINTS, USUAL_WIDTH, NeighborGraph
from gpuclust.neighbors.indexing import mended_points, subset
from gpuclust.neighbors.points import Points
from gpuclust.steps.agreement import pairwise_ari
from gpuclust.steps.labels import FEWEST_POINTS, NOISE, cluster_sizes

# A method's result can change much from one k to the next. Where each try costs much, every other
# rung will do.
LADDER = (
    *range(4, 15),
    16,
    18,
    19,
    21,
    23,
    25,
    27,
    30,
    32,
    35,
    38,
    42,
    45,
    54,
    64,
    76,
    90,
    108,
    128,
)
COARSE_LADDER = LADDER[::-2]

# No other k is tried once one is this like the default, on large data and on small.
CLOSE_ENOUGH = 0.97
NEARLY_SAME = 0.995

# An ARI hardly sees rare clusters, so it is multiplied by the ratio of the counts to this power.
COUNT_POWER = 0.1

# Enough to show up to a hundred clusters or so.
QUICK_SAMPLE = 4000


class Choice(NamedTuple):
    k: int
    likeness: float
    is_close: bool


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
    points, xp, widest = graph.points, graph.xp, min(graph.width, len(graph) // 3)
    usual, is_large = min(usual_k(len(graph)), widest), len(graph) > DESCRIBED_POINTS
    ladder = [k for k in COARSE_LADDER if k >= usual // 3] if is_large else LADDER[::-1]
    ks = [usual, *(k for k in ladder if k <= widest and k != usual)]

    @lru_cache(1)
    def labels_at(k: int) -> Array:
        """On large data, a fringe of noise is not worth a wider search."""
        labels = method(k)
        return graph.primitives.first_labels(graph.indices, labels) if is_large else labels

    with progress.stage("Choosing k"):
        # Most data need no more than the usual k, and a sample is enough to show that.
        sample = points.sample(QUICK_SAMPLE)
        if points.has_coordinates and is_large:
            some = subset(points, sample)
            quick = _Reference.of(NeighborGraph.search(some), some.point_of_row)
            if (likeness := quick.likeness(xp, labels_at(usual), sample)) >= CLOSE_ENOUGH:
                return Choice(usual, likeness, True)

        sample = points.sample(DESCRIBED_POINTS)
        reference = _Reference.of(*_as_the_default_sees(graph, sample))
        choices = []
        for k in ks:
            likeness = reference.likeness(xp, labels_at(k), sample)
            choices.append(
                Choice(k, likeness, likeness >= (CLOSE_ENOUGH if is_large else NEARLY_SAME))
            )
            if choices[-1].is_close:
                break
    return max(choices, key=lambda choice: choice.likeness)


def _as_the_default_sees(graph: NeighborGraph, sample: Array) -> tuple[NeighborGraph, Array]:
    """A graph, and the sample's positions in it. Few, much repeated points may be rounded ones."""
    points, xp = graph.points, graph.xp
    if points.metric != "euclidean" or not points.is_weighted or len(sample) < len(points):
        return graph.narrowed(USUAL_WIDTH).with_relative_weights(), sample
    weights = RowWeights(xp.take(points.weights, sample), float(points.median_weight))
    rows = points.host_coordinates(sample)
    spread = mended_points(points.backend, rows, weights=weights, spread=True, neighbors="auto")
    return NeighborGraph.search(spread), spread.point_of_row


class _Reference(NamedTuple):
    """The default clustering, at some of the points."""

    labels: np.ndarray
    n_clusters: int

    @classmethod
    def of(cls, graph: NeighborGraph, positions: Array) -> Self:
        xp, found = graph.xp, find_clusters(graph)
        return cls(xp.to_host(xp.take(found.point_labels(xp), positions)), found.count_clusters(xp))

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
