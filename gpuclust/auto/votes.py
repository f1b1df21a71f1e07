"""Several shaken trees, each cut with several biases, and their consensus at each bias."""

from typing import NamedTuple

import numpy as np

from gpuclust.auto.contraction import adjacency
from gpuclust.auto.cut import consensus, cut_tree
from gpuclust.auto.layout import Adjacency
from gpuclust.auto.networks import Networks
from gpuclust.auto.trees import Leaves, Tree, grow_tree, with_first_scores
from gpuclust.steps.agreement import count_pairs

# If the first trees' cuts have this ARI with each other, no more are grown.
FIRST_TREES = 3
MOST_TREES = 9
ALIKE = 0.98

# A join holds if the logarithm of its odds is above a bias. The inner five are the middles of the
# fifths of the logistic distribution, so a join holds in about as many of them as it is likely.
BIASES = (-4.0, -2.2, -0.85, 0.0, 0.85, 2.2, 4.0)
UNBIASED = BIASES.index(0)


class Votes(NamedTuple):
    """Labels of the leaves."""

    cuts: np.ndarray
    """(biases, trees, leaves)."""

    candidates: np.ndarray
    """(biases, leaves), numbered from 0."""

    trees: list[Tree]
    """With the join network's scores."""

    lists: Adjacency

    def consensus_at(self, bias: float) -> np.ndarray:
        cuts = np.array([cut_tree(tree, tree.scores > bias, self.lists) for tree in self.trees])
        return consensus(cuts, self.trees[0].sizes[: cuts.shape[1]])

    @property
    def likely_cuts(self) -> np.ndarray:
        """A row for each of some readings of the data, all equally likely."""
        return self.cuts[1:-1].reshape(-1, self.cuts.shape[-1])


def vote(leaves: Leaves, networks: Networks) -> Votes:
    trees, cuts, lists = [], [], adjacency(leaves.graph)
    leaves = with_first_scores(leaves, networks.border)
    for shake in range(MOST_TREES):
        tree = grow_tree(leaves, networks.border, shake)
        tree = tree._replace(scores=networks.join(tree.features)[:, 0], features=np.empty(0))
        trees.append(tree)
        cuts.append([cut_tree(tree, tree.scores > bias, lists) for bias in BIASES])
        if len(trees) == FIRST_TREES:
            unbiased = np.array(cuts)[:, UNBIASED]
            if count_pairs(unbiased, unbiased, leaves.sizes).ari().min() >= ALIKE:
                break
    by_bias = np.stack(cuts, axis=1)
    return Votes(by_bias, np.array([consensus(one, leaves.sizes) for one in by_bias]), trees, lists)
