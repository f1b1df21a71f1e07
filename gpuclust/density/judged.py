"""RNN-LDH and MST-DC at a scale that the vote of all members picks, with their faults mended."""

from typing import NamedTuple

import numpy as np

from gpuclust.backends import Array
from gpuclust.density.auto import Chooser
from gpuclust.density.islands import split_off
from gpuclust.density.labels import NOISE, keep_clusters, renumbered, totals
from gpuclust.density.members import RNN_LDH
from gpuclust.density.rnn_ldh import RnnLdhResult
from gpuclust.neighbors.points import Points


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

    reference = chooser.automatic.labels
    labels = result.labels
    if chooser.winner is None:
        labels = reference
    elif chooser.pool.is_flat:
        labels = _join_within(points, labels, reference)
    background = chooser.background.mask(chooser.background.sparseness(reference))
    labels = _without_background(points, labels, background)
    labels = split_off(points, labels, chooser.islands)
    return JudgedRnnLdh(result._replace(labels=labels), k, float(chooser.vote.supports[index]))


def _join_within(points: Points, labels: Array, reference: Array) -> Array:
    """Join the clusters that have most of their points in the same cluster of `reference`."""
    xp = points.backend.xp
    members = xp.flatnonzero(labels != NOISE)
    pairs = xp.sort(xp.take(labels.astype(np.int64) << 32 | reference, members))
    sizes = xp.bincount(xp.take(labels, members), len(points))
    # A label that most of a sorted run has is the one in its middle.
    middles = (
        xp.take(pairs, xp.maximum(xp.cumsum(sizes) - 1 - sizes // 2, 0)) if len(members) else sizes
    )
    hosts = (middles & (2**32 - 1)).astype(np.int32)
    own = xp.maximum(labels, 0)
    inside = totals(xp, labels, xp.take(hosts, own) == reference)
    joined = xp.where(2 * inside > sizes, hosts, xp.arange(len(points)) + len(points))
    return renumbered(points, xp.where(labels == NOISE, NOISE, xp.take(joined, own)))


def _without_background(points: Points, labels: Array, background: Array) -> Array:
    """The core test is relative, so a background forms clusters of its own. Those go too."""
    xp = points.backend.xp
    balance = totals(xp, labels, xp.where(background, -1, 1))
    return xp.where(background, NOISE, keep_clusters(xp, labels, balance > 0))
