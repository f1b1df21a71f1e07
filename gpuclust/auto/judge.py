"""What the network that judges whole results is told of each."""

from typing import NamedTuple

import numpy as np

from gpuclust.auto import layout as at
from gpuclust.auto.clusters import describe_clusters
from gpuclust.auto.networks import Network
from gpuclust.auto.scalars import chances, logs
from gpuclust.auto.trees import Leaves
from gpuclust.auto.votes import UNBIASED, Votes
from gpuclust.steps.agreement import count_pairs

# Clusters with fewer points than these are counted apart.
SMALL_SIZES = (4, 12, 50)

# Smaller differences of merit are mostly the network's error.
MARGIN = 0.02

# Even in clear data, a join is cut only if its chance is well under a half.
HIGHEST_BIAS = -0.5


class Verdicts(NamedTuple):
    agreements: np.ndarray
    """The ARI that each result is expected to have with the true classes."""

    merits: np.ndarray
    """How much better than the unbiased candidate each should be. Small clusters count too."""


def choose(leaves: Leaves, votes: Votes, network: Network) -> tuple[np.ndarray, float]:
    """The best labels of the leaves, and their agreement.

    An ARI is much like an F-measure of pairs, which is highest if every pair is joined whose chance
    is above half the best that can be reached. So doubtful data get a lower bias.
    """
    verdicts = judge(leaves, votes, network, votes.candidates)
    reachable, rival = verdicts.agreements.max(), verdicts.merits.argmax()
    labels = votes.consensus_at(min(logs([reachable / (2 - reachable)]).item(), HIGHEST_BIAS))
    [agreement], [merit] = judge(leaves, votes, network, labels[None])
    if verdicts.merits[rival] > merit + MARGIN:
        return votes.candidates[rival], float(verdicts.agreements[rival])
    return labels, float(agreement)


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
