"""Examples for the network that judges a finished tree's joins with hindsight."""

import numpy as np

from gpuclust.auto.trees import Leaves, Tree
from training.cases import Case
from training.fitting import Examples
from training.targets import Tally, sameness, stakes

EXAMPLES_OF_TREE = 70
MOST_COPIES = 4

# A piece with no more than this share of any class is a sliver.
SLIVER_SHARE = 0.25


def join_examples(case: Case, leaves: Leaves, tree: Tree) -> Examples:
    odds = stakes(tree.sizes[tree.children].min(axis=1), tree.scores, case.truth, 0.03)
    copies = EXAMPLES_OF_TREE * case.richness * odds / (odds.sum() + 1e-9) + case.rng.random(
        len(odds)
    )
    kept = np.repeat(np.arange(len(odds)), np.minimum(copies, MOST_COPIES).astype(int))

    tally = Tally.of(case.pieces.gathered.of_point, case.truth)
    counts = tally.among(leaves.of_piece, np.arange(len(tree.sizes)))
    for node, (small, large) in enumerate(tree.children.tolist(), len(leaves.sizes)):
        counts[node] = counts[small] + counts[large]
    small, large = counts[tree.children[kept].T]
    targets = np.maximum(sameness(small, large, 0.8 * case.purity), _absorbed(case, small, large))
    return Examples.of(tree.features[kept], case.pieces.traits.overall, targets[:, None])


def _absorbed(case: Case, small: np.ndarray, large: np.ndarray) -> np.ndarray:
    """A sliver between clusters is no cluster, and belongs to any that has its share of it."""
    coverage = (small[:, 1:] / np.bincount(case.truth)[1:]).max(axis=1, initial=0)
    has_share = np.take_along_axis(small, large.argmax(axis=1)[:, None], 1)[:, 0] / small.max(
        axis=1
    )
    return np.clip(2 - 2 * coverage / SLIVER_SHARE, 0, 1) * has_share
