"""Examples for the network that judges whole results."""

import numpy as np
from scipy import sparse

from gpuclust.auto.found import Found
from gpuclust.auto.judge import describe_results
from gpuclust.auto.levels import Levels
from gpuclust.auto.votes import UNBIASED
from gpuclust.steps.agreement import Pairs
from training.cases import Case
from training.fitting import LEFT_OUT, Examples

# A result's merit is its ARI, but for this share, which is how well it recovers each class.
RECOVERY_SHARE = 0.3

# With more clusters than classes, the recovery falls by their ratio to this power.
SURPLUS_POWER = 0.4

OTHER_LEVELS = 3


def result_examples(case: Case, found: Found) -> Examples:
    """All results take the points as they were settled for `found`."""
    leaves, votes, _, _ = found.evidence
    levels = Levels(case.graph, found, found.point_pieces(case.graph.xp))
    counts = np.arange(1, min(levels.most_clusters, 2 * levels.own.n_clusters + 4) + 1)
    cuts = [
        level.labels
        for level in levels.with_counts(case.rng.permutation(counts)[:OTHER_LEVELS].tolist())
    ]
    results = np.vstack([votes.candidates, *map(levels.leaf_labels, cuts)])

    is_kept = ~found.points.is_noise
    of_point, truth = leaves.of_piece[found.points.pieces[is_kept]], case.truth[is_kept]
    shape = len(leaves.sizes), case.truth.max() + 1
    shared = sparse.csr_array((np.ones(len(truth)), (of_point, truth)), shape=shape).tocoo()
    targets = [scores(shared, labels, np.bincount(case.truth)) for labels in results]
    aris, merits = np.transpose(targets)
    gains = 0.5 + (merits - merits[UNBIASED]) / 2
    gains[len(votes.candidates) :] = LEFT_OUT
    features = describe_results(leaves, votes, results)
    return Examples.of(features, case.pieces.traits.overall, np.c_[aris, gains])


def scores(
    by_leaf: sparse.coo_array, labels: np.ndarray, classes: np.ndarray
) -> tuple[float, float]:
    """The ARI and the merit. `classes` has the size of each, and first that of the noise."""
    cells = sparse.csr_array((by_leaf.data, (labels[by_leaf.row], by_leaf.col))).tocoo()
    clusters = np.bincount(cells.row, cells.data)
    rows, columns, shared = (part[cells.col > 0] for part in (cells.row, cells.col, cells.data))
    both, own, true = (
        np.array([(part * (part - 1) / 2).sum()]) for part in (shared, clusters, classes[1:])
    )
    pairs = Pairs(both, own, true, classes.sum() * (classes.sum() - 1) / 2)
    ari = pairs.ari().item()
    if len(classes) == 2:  # With one class, any stray point makes the ARI 0.
        ari = (pairs.shared / np.maximum(pairs.own + pairs.others - pairs.shared, 1)).item() ** 2

    best = np.zeros(len(classes))
    np.maximum.at(best, columns, shared / (clusters[rows] + classes[columns] - shared))
    surplus = max(1, np.sum(clusters > 1) / (len(classes) - 1))
    recovery = best[1:].mean() / surplus**SURPLUS_POWER
    return ari, (1 - RECOVERY_SHARE) * ari + RECOVERY_SHARE * recovery
