"""What the network that judges whole results is told of each."""

from typing import NamedTuple

import numpy as np

from gpuclust.auto import layout as at
from gpuclust.auto.clusters import describe_clusters
from gpuclust.auto.networks import Network
from gpuclust.auto.scalars import chances, logs
from gpuclust.auto.trees import Leaves
from gpuclust.auto.votes import BIASES, UNBIASED, Votes
from gpuclust.steps.agreement import count_pairs

# Clusters with fewer points than these are counted apart.
SMALL_SIZES = (4, 12, 50)

# Unless a candidate has this agreement, the consensus at these biases is judged too.
CLEAR_AGREEMENT = 0.95
MORE_BIASES = (-1.5, -1.0, -0.5, 0.5, 1.0, 1.5)

# What counts for a result, beside the logarithm of its agreement: its merit, each unit between its
# bias and the one that theory gives, and in doubtful data the logarithm of its number of clusters.
MERIT_WEIGHT = 0.5
DETOUR_COST = 0.02
CLUSTER_COST = 0.8


class Verdicts(NamedTuple):
    agreements: np.ndarray
    """The ARI that each result is expected to have with the true classes."""

    merits: np.ndarray
    """How much better than the unbiased candidate each should be. Small clusters count too."""


def choose(leaves: Leaves, votes: Votes, network: Network) -> tuple[np.ndarray, float]:
    """The best labels of the leaves, and their agreement.

    An ARI is much like an F-measure of pairs, which is highest if every pair is joined whose chance
    is above half the best that can be reached. So doubtful data get a lower bias. Their readings
    are also judged much alike, and of those the one with few clusters is the most use.
    """
    results, biases = votes.candidates, list(BIASES)
    verdicts = np.array(judge(leaves, votes, network, results))
    reachable = verdicts[0].max()
    if reachable < CLEAR_AGREEMENT:
        more = np.array([votes.consensus_at(bias) for bias in MORE_BIASES])
        verdicts = np.hstack([verdicts, judge(leaves, votes, network, more)])
        results, biases = np.vstack([results, more]), [*biases, *MORE_BIASES]
    agreements, merits = verdicts
    detours = abs(biases - logs([reachable / (2 - reachable)]))
    crowding = np.square(1 - reachable) * logs(np.maximum(results.max(axis=1) + 1, 2))
    costs = DETOUR_COST * detours + CLUSTER_COST * crowding
    best = np.argmax(logs(agreements) + MERIT_WEIGHT * merits - costs)
    return results[best], float(agreements[best])


def judge(leaves: Leaves, votes: Votes, network: Network, results: np.ndarray) -> Verdicts:
    """Each row of `results` labels the leaves from 0, with no gaps."""
    return Verdicts(*chances(np, network(describe_results(leaves, votes, results))[:, :2]).T)


def describe_results(leaves: Leaves, votes: Votes, results: np.ndarray) -> np.ndarray:
    pairs = count_pairs(results, votes.cuts.reshape(-1, len(leaves.sizes)), leaves.sizes)
    kinds = [
        pairs.ari(),
        (pairs.shared + 1) / (pairs.own + 1),
        (pairs.shared + 1) / (pairs.others + 1),
    ]
    likeness = np.reshape(kinds, (3, len(results), *votes.cuts.shape[:2]))
    unbiased = likeness[0, :, UNBIASED]
    ratios = logs((votes.candidates.max(axis=1) + 1) / (results.max(axis=1, keepdims=True) + 1))
    distinct = {labels.tobytes(): labels for labels in (*results, votes.candidates[UNBIASED])}
    own = {key: _describe(leaves, labels) for key, labels in distinct.items()}
    described = np.array([own[labels.tobytes()] for labels in results])
    features = [
        *(2 * np.sqrt(1 - np.minimum(likeness.mean(axis=3), 1))),
        unbiased.min(axis=1, keepdims=True),
        unbiased.max(axis=1, keepdims=True),
        ratios,
        described,
        described - own[votes.candidates[UNBIASED].tobytes()],
    ]
    return np.hstack(features).astype(np.float32)


def _describe(leaves: Leaves, labels: np.ndarray) -> np.ndarray:
    pieces, traits = describe_clusters(leaves, labels)
    sizes, volumes = pieces[:, at.SIZE], pieces[:, at.VOLUME]
    shares, leaks = sizes / sizes.sum(), pieces[:, at.CUT] / volumes
    chance = ((volumes / volumes.sum()) ** 2).sum()
    leak, leaf_leak = (
        one[:, at.CUT].sum() / volumes.sum() for one in (pieces, leaves.graph.pieces)
    )
    ratios = [
        len(sizes),
        (shares * shares).sum(),
        1.01 - shares.max(),
        leak + 1e-3,
        leak / (1.001 - chance) + 1e-3,
        leaks[sizes.argmax()] + 1e-3,
        leaf_leak + 1e-3,
        len(leaves.sizes),
    ]
    is_small = sizes < np.array(SMALL_SIZES)[:, None]
    others = [*(is_small * shares).sum(axis=1), *is_small.mean(axis=1), *_explained(leaves, labels)]
    weighted = (traits[:, 1:] * shares[:, None]).sum(axis=0)
    return np.concatenate([logs(ratios), others, weighted, traits[:, 1:].mean(axis=0)])


def _explained(leaves: Leaves, labels: np.ndarray) -> tuple[float, float]:
    """The shares of the sample's variance that lie between the clusters, and between the leaves."""
    counts, sums, squares = leaves.moments
    total = squares - (sums.sum(axis=0) ** 2).sum() / counts.sum()
    if total <= 1e-9 * squares:
        return 0, 0
    joined = np.zeros((labels.max() + 1, sums.shape[1]))
    np.add.at(joined, labels, sums)
    within = (
        squares - ((totals * totals).sum(axis=1) / np.maximum(sizes, 1)).sum()
        for totals, sizes in ((joined, np.bincount(labels, counts)), (sums, counts))
    )
    return 1 - next(within) / total, 1 - next(within) / total
