"""RNN-LDH and MST-DC at a scale that the vote of all members picks, with their faults mended."""

from typing import NamedTuple

import numpy as np

from gpuclust import progress
from gpuclust.backends import Array
from gpuclust.backends.graph_protocol import LOW_WORD
from gpuclust.density.auto import Chooser
from gpuclust.density.background import Background
from gpuclust.density.islands import closed_pieces, find_islands, split_off
from gpuclust.density.labels import (
    NOISE,
    cluster_sizes,
    fill_noise,
    keep_clusters,
    renumbered,
    totals,
)
from gpuclust.density.ladder import ladder_for
from gpuclust.density.members import MANY_DIMENSIONS, MST_DC, RNN_LDH, SMALLEST_FOREST_K, has_curves
from gpuclust.density.mst_dc_adaptive import (
    Forest,
    adaptive_forest,
    default_k,
    estimate_dimension,
    is_narrow,
)
from gpuclust.density.rnn_ldh import RnnLdhResult
from gpuclust.neighbors.points import Points

# Up to this many points, a wide table and a whole vote take little time.
SMALL_DATA = 20_000

# In many dimensions, a cluster with this share of the cores has probably swallowed others.
GIANT_SHARE = 1 / 3

# And one that keeps less than this share of its points' neighbours is probably part of another.
LEAST_KEPT_SHARE = 0.75

# In many dimensions density may show the groups at no k. If a method's best ARI with the vote's
# winner is below this, the winner's labels replace its own.
LEAST_LIKENESS = 0.5


class JudgedRnnLdh(NamedTuple):
    result: RnnLdhResult
    k: int
    support: float


def judged_rnn_ldh(points: Points, min_cluster_size: int | None) -> JudgedRnnLdh:
    """RNN-LDH at the k that comes closest to the vote's winner."""
    chooser = Chooser(points, min_cluster_size)
    index = chooser.vote.closest(chooser.winner, RNN_LDH)
    k = chooser.pool.runs[index].k
    result = chooser.pool.rnn_ldh.cluster(k)

    background = chooser.background.mask(chooser.automatic.labels)
    labels = _without_background(points, _mended(chooser, index, result.labels), background)
    labels = split_off(points, labels, chooser.islands)
    return JudgedRnnLdh(result._replace(labels=labels), k, float(chooser.vote.supports[index]))


def judged_mst_dc(points: Points, min_cluster_size: int | None) -> tuple[Forest, int]:
    """Adaptive MST-DC at its usual k, unless that is known to fail on such data. Also the k."""
    k = default_k(points)
    on_curves = _lies_on_curves(points, k)
    dimension = estimate_dimension(points, k)
    with progress.stage("Joining cores"):
        forest = adaptive_forest(points, k)
    is_small = len(points) <= SMALL_DATA
    is_doubtful = dimension > MANY_DIMENSIONS and (
        is_small or _has_giant(points, forest.labels) or _has_leak(points, forest.labels, k)
    )
    has_other_scales = ladder_for(points)[0][-1] >= SMALLEST_FOREST_K
    if has_other_scales and (on_curves or is_doubtful or is_narrow(points)):
        chooser = Chooser(points, min_cluster_size)
        index = chooser.vote.closest(chooser.winner, MST_DC)
        k = chooser.pool.runs[index].k
        forest = adaptive_forest(points, k)
        forest = forest._replace(labels=_mended(chooser, index, forest.labels))

    with progress.stage("Labelling the other points"):
        labels = fill_noise(points, forest.labels)
        labels = split_off(points, labels, closed_pieces(points, forest, k))
        labels = split_off(points, labels, find_islands(points, default_k(points)))
        background = Background(points, dimension)
        labels = points.backend.xp.where(background.mask(labels), NOISE, labels)
    return forest._replace(labels=labels), k


def _lies_on_curves(points: Points, k: int) -> bool:
    widest = max(k, ladder_for(points)[0][-1]) if len(points) <= SMALL_DATA else k
    return has_curves(points, widest) or has_curves(points, k)


def _mended(chooser: Chooser, index: int, labels: Array) -> Array:
    """Undo the cuts of run `index` that the vote takes for chance, unless it is beyond mending."""
    winner, reference = chooser.winner, chooser.automatic.labels
    if winner is None:
        return reference
    if not chooser.pool.is_flat and chooser.vote.similarity[winner, index] < LEAST_LIKENESS:
        return reference
    return _join_within(chooser.points, labels, reference)


def _has_giant(points: Points, labels: Array) -> bool:
    xp = points.backend.xp
    sizes = cluster_sizes(xp, labels)
    return xp.max(sizes) > GIANT_SHARE * xp.sum(sizes)


def _has_leak(points: Points, labels: Array, k: int) -> bool:
    xp = points.backend.xp
    labels = fill_noise(points, labels)
    kept = totals(xp, labels, points.backend.graph.count_alike(points.graph(k).indices, k, labels))
    listed = (k * cluster_sizes(xp, labels)).astype(np.float64)
    return xp.any(kept.astype(np.float64) < LEAST_KEPT_SHARE * listed)


def _join_within(points: Points, labels: Array, reference: Array) -> Array:
    """Join the clusters that have most of their points in the same cluster of `reference`."""
    xp = points.backend.xp
    members = xp.flatnonzero(labels != NOISE)
    if len(members) == 0:
        return labels
    pairs = xp.sort(xp.take(labels.astype(np.int64) << 32 | reference, members))
    sizes = cluster_sizes(xp, labels)
    # A value that most of a sorted run has is the one in its middle.
    middles = xp.take(pairs, xp.maximum(xp.cumsum(sizes) - 1 - sizes // 2, 0))
    hosts = (middles & LOW_WORD).astype(np.int32)
    own = xp.maximum(labels, 0)
    inside = totals(xp, labels, xp.take(hosts, own) == reference)
    joined = xp.where(2 * inside > sizes, hosts, xp.arange(len(points)) + len(points))
    return renumbered(points, xp.where(labels == NOISE, NOISE, xp.take(joined, own)))


def _without_background(points: Points, labels: Array, background: Array) -> Array:
    """The core test is relative, so a background forms clusters of its own. Those go too."""
    xp = points.backend.xp
    balance = totals(xp, labels, xp.where(background, -1, 1))
    return xp.where(background, NOISE, keep_clusters(xp, labels, balance > 0))
