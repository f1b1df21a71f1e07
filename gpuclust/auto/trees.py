"""Trees of joins, and what hindsight adds to the features of each join."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpuclust.auto import layout as at
from gpuclust.auto.growth import Forest, Round, Scorer, grow
from gpuclust.auto.layout import PieceGraph
from gpuclust.auto.scalars import log
from gpuclust.auto.shapes import Sample
from gpuclust.backends.cpu.jit import compiled, helper

# Joins with this score are made once and for all, until this few pieces, the *leaves*, are left.
SURE_SCORE = 1.0
FEWEST_LEAVES = 300

# No tree joins a border with a lower score, and a higher one than CLEAR_SCORE says no more.
LEAST_SCORE = -5.0
CLEAR_SCORE = 8.0

HINDSIGHT_FEATURES = 26

# Joins are tallied by the size of their smaller side, in steps of e^0.5. Each is told of those
# that are smaller, as large, larger and far larger.
_SIZE_STEPS = 48
_BANDS = (-4, -1, 2, 5, _SIZE_STEPS)

Watcher = Callable[[Iterator[Round]], Iterator[Round]]
"""The training passes the rounds through one, to see them."""


@dataclass
class Leaves:
    """The pieces from which every tree grows."""

    graph: PieceGraph
    sample: Sample
    sharpness: float

    of_piece: np.ndarray
    """int32: the leaf of each gathered piece."""

    joins: np.ndarray
    """(joins, 2): the gathered pieces that moved and stayed to make them, in order."""

    @property
    def sizes(self) -> np.ndarray:
        return self.graph.pieces[:, at.SIZE]

    @cached_property
    def moments(self) -> tuple[np.ndarray, np.ndarray, float]:
        """Each leaf's count and sum of sampled points, and the sum of squares of them all."""
        coordinates, leaves = self.sample.coordinates, self.sample.pieces
        sums = np.zeros((len(self.sizes), coordinates.shape[1]))
        np.add.at(sums, leaves, coordinates)
        return np.bincount(leaves, minlength=len(sums)), sums, float((coordinates**2).sum())


class Tree(NamedTuple):
    children: np.ndarray
    """(joins, 2), the smaller first. The leaves are the first nodes, and each join makes one."""

    sizes: np.ndarray
    """For each node."""

    scores: np.ndarray
    """The border network's, for each join."""

    features: np.ndarray


def grow_leaves(forest: Forest, score: Scorer, watch: Watcher = iter) -> Leaves:
    names, joins = np.arange(len(forest.numbers)), []
    for step in watch(grow(forest, score, SURE_SCORE, FEWEST_LEAVES)):
        joins.append(names[[step.movers, step.hosts]].T)
        names, forest = np.delete(names, step.movers), step.forest
    sample = forest.sample._replace(pieces=forest.numbers[forest.sample.pieces])
    return Leaves(forest.graph, sample, forest.sharpness, forest.numbers, np.vstack(joins))


def with_first_scores(leaves: Leaves, score: Scorer) -> Leaves:
    """Every tree's first round scores the same borders."""
    first = next(grow(Forest.of(leaves.graph, leaves.sample, leaves.sharpness), score, LEAST_SCORE))
    return replace(leaves, graph=first.forest.graph)


def grow_tree(leaves: Leaves, score: Scorer, shake: int, watch: Watcher = iter) -> Tree:
    children, scores, features = [], [], []
    nodes, sizes = np.arange(len(leaves.sizes)), leaves.sizes.tolist()
    forest = Forest.of(leaves.graph, leaves.sample, leaves.sharpness)
    for step in watch(grow(forest, score, LEAST_SCORE, shake=shake)):
        features.append(step.describe(step.taken))
        scores.append(step.forest.graph.scores[step.taken])
        for mover, host in zip(nodes[step.movers].tolist(), step.hosts.tolist(), strict=True):
            children.append((mover, nodes[host]))
            nodes[host] = len(sizes)
            sizes.append(sizes[mover] + sizes[children[-1][1]])
        nodes[step.movers] = -1
        nodes = nodes[nodes >= 0]

    verdicts = np.minimum(np.concatenate(scores), CLEAR_SCORE).astype(np.float64)
    tree = Tree(np.array(children, np.int64).reshape(-1, 2), np.array(sizes), verdicts, np.empty(0))
    return tree._replace(features=np.hstack([np.vstack(features), _hindsight(tree, nodes)]))


def _hindsight(tree: Tree, roots: np.ndarray) -> np.ndarray:
    features = np.zeros((len(tree.scores), HINDSIGHT_FEATURES), np.float32)
    parents = np.full(len(tree.sizes), -1)
    parents[tree.children] = np.arange(len(tree.scores))[:, None]
    below = np.full((len(tree.sizes), 3), CLEAR_SCORE)
    _look_back(*tree[:3], roots, parents, below, np.zeros((_SIZE_STEPS + 1, 3)), features)
    return features


@helper
def _tally(tallies: np.ndarray, size: float, weight: float, score: float) -> None:
    """Row s has the joins of the steps below s: their weight, summed scores, and refusals."""
    for step in range(int(2 * log(size)) + 1, _SIZE_STEPS + 1):
        tallies[step, 0] += weight
        tallies[step, 1] += weight * score
        tallies[step, 2] += weight * (score < 0)


@compiled
def _look_back(
    children: np.ndarray,
    sizes: np.ndarray,
    scores: np.ndarray,
    roots: np.ndarray,
    parents: np.ndarray,
    below: np.ndarray,
    tallies: np.ndarray,
    features: np.ndarray,
) -> None:
    """`below` gets each node's weakest major join, its last, and the one before that."""
    leaves, points = len(sizes) - len(children), 0.0
    for root in roots:
        points += sizes[root]
    for root in roots:  # A piece that nothing would join is as clear as can be.
        if sizes[root] < 0.7 * points:
            _tally(tallies, sizes[root], sizes[root] / 2, LEAST_SCORE - 2)
    for join in range(len(children)):
        small, large, node = children[join, 0], children[join, 1], leaves + join
        least = min(sizes[small], sizes[large])
        _tally(tallies, least, least, scores[join])
        for kind in range(3):
            features[join, kind] = below[small, kind]
            features[join, 3 + kind] = below[node, kind] = below[large, kind]
        if least > 0.15 * sizes[node]:
            below[node, 0] = min(scores[join], below[small, 0], below[large, 0])
            below[node, 1], below[node, 2] = scores[join], min(below[small, 1], below[large, 1])

    for join in range(len(children)):
        out, node, score = features[join], leaves + join, scores[join]
        least = min(sizes[children[join, 0]], sizes[children[join, 1]])
        above, found = node, 0
        while found < 3:  # The next joins with a piece of some size.
            if parents[above] < 0:
                out[6 + found], found = LEAST_SCORE - 2, found + 1
                continue
            other = children[parents[above], 0] + children[parents[above], 1] - above
            if sizes[other] > 0.25 * sizes[node]:
                out[6 + found] = scores[parents[above]]
                out[9 + found], found = log(sizes[other] / sizes[node]), found + 1
            above = leaves + parents[above]
        out[12], out[13], step = log(sizes[above] / sizes[node]), score, int(2 * log(least))
        for band in range(4):
            low = tallies[min(max(step + _BANDS[band], 0), _SIZE_STEPS)]
            high = tallies[min(max(step + _BANDS[band + 1], 0), _SIZE_STEPS)]
            own = least * (band == 1)
            weight = high[0] - low[0] - own
            out[14 + band] = weight / points
            out[18 + band] = (high[1] - low[1] - own * score) / (weight + 0.03 * points)
            out[22 + band] = (high[2] - low[2] - own * (score < 0)) / (weight + 0.03 * points)
