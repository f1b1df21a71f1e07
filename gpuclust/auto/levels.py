"""The result and its coarser and finer levels. A number of clusters always means the same level."""

from typing import NamedTuple

import numpy as np

from gpuclust.auto.found import Found
from gpuclust.auto.judge import judge
from gpuclust.auto.twigs import build_hierarchy, heaviest
from gpuclust.backends import Array
from gpuclust.neighbors.graph import NeighborGraph
from gpuclust.steps.labels import NOISE, totals

NO_SPLIT = "no split that beats chance"

MOST_ALTERNATIVES = 5

# Levels are offered up to this many times the result's clusters, or up to so many.
FINER_RATIO = 4
FINER_COUNT = 12

# A level is clear if the next join costs this many times the last.
CLEAR_RISE = 4.0

_JOINED = "near clusters joined"
_DIVIDED = "clusters divided into segments"


class Level(NamedTuple):
    labels: np.ndarray
    """int32, for each piece: clusters by falling weight, or noise."""

    n_clusters: int
    description: str
    agreement: float


class Levels:
    """`pieces` has each point's, or noise. Clusters that weigh less than `least` are noise too."""

    def __init__(self, graph: NeighborGraph, found: Found, pieces: Array, least: int = 1) -> None:
        xp, points, count = graph.xp, graph.points, len(found.labels)
        lowest = xp.full(count + 1, len(graph), np.int32)
        xp.minimum_at(lowest, pieces + 1, points.ranks)
        self.weights = xp.to_host(totals(xp, pieces, points.weights, count))
        self._lowest, self._found, self._least = xp.to_host(lowest)[1:], found, least
        self._heads = heaviest(found.leaf_of_piece, self.weights)
        self.hierarchy, costs = build_hierarchy(graph, found, self.weights, self._lowest)
        self._counts = self.hierarchy.counts(self.weights, least)

        # How far the cost of joins rises at each number of them, where that is known.
        self._rises = np.ones(len(self._counts))
        self._rises[len(self._counts) - len(costs) : -1] = costs[1:] / costs[:-1]
        self.own = self._own()

    @property
    def most_clusters(self) -> int:
        return max(int(self._counts.max()), self.own.n_clusters)

    def with_counts(self, counts: list[int]) -> list[Level]:
        """None may be above `most_clusters`."""
        others = [count for count in counts if count != self.own.n_clusters]
        cuts = [self.hierarchy.cut(self._steps(count)) for count in others]
        levels = {self.own.n_clusters: self.own}
        for count, cut, agreement in zip(others, cuts, self._agreements(cuts), strict=True):
            how = _JOINED if count < self.own.n_clusters else _DIVIDED
            levels[count] = Level(*self._numbered(cut), how, agreement)
        return [levels[count] for count in counts]

    def alternatives(self) -> list[Level]:
        """The levels that last longest as the cost of joins rises. One is finer, if any is."""
        own = self.own.n_clusters
        counts = self._counts[np.argsort(self._rises, kind="stable")[::-1]]
        counts = counts[
            (counts > 1) & (counts != own) & (counts <= max(FINER_RATIO * own, FINER_COUNT))
        ]
        needed = counts[counts > own][:1].tolist()
        if self._found.has_copies and self.most_clusters > own:
            needed.append(self.most_clusters)
        listed = list(dict.fromkeys(needed + counts.tolist()))[:MOST_ALTERNATIVES]
        return self.with_counts(sorted(listed))

    def noise_share(self, level: Level, total: int) -> float:
        return 1 - int(self.weights[level.labels != NOISE].sum()) / total

    def _own(self) -> Level:
        """If `least` makes noise of most of the result, the finest clear level that it spares."""
        found, total = self._found, int(self.weights.sum())
        natural = len(np.unique(found.labels[self.weights > 0]))
        description = found.description if natural > 1 else NO_SPLIT
        own = Level(*self._numbered(found.labels), description, found.agreement)
        if self.noise_share(own, total) > 0.5:
            coarser = np.arange(len(self._counts))[-natural:]
            for steps in coarser[self._rises[coarser] >= CLEAR_RISE][-MOST_ALTERNATIVES:]:
                cut = self.hierarchy.cut(steps)
                level = Level(*self._numbered(cut), _JOINED, *self._agreements([cut]))
                if self.noise_share(level, total) <= 0.5:
                    return level
        return own

    def leaf_labels(self, cut: np.ndarray) -> np.ndarray:
        """Labels from 0, as the judge takes them. A leaf follows its heaviest piece."""
        pieces = self._heads
        labels = np.where(self.weights[pieces] > 0, cut[pieces], -1 - self._found.labels[pieces])
        return np.unique(labels, return_inverse=True)[1].astype(np.int32)

    def _agreements(self, cuts: list[np.ndarray]) -> list[float]:
        if not cuts:
            return []
        leaves, votes, network, _ = self._found.evidence
        results = np.array([self.leaf_labels(cut) for cut in cuts])
        return judge(leaves, votes, network, results).agreements.tolist()

    def _steps(self, count: int) -> int:
        """The most joins that leave so many clusters."""
        return int(np.flatnonzero(self._counts >= min(count, self._counts.max()))[-1])

    def _numbered(self, labels: np.ndarray) -> tuple[np.ndarray, int]:
        weights = np.zeros(labels.max() + 1, np.int64)
        lowest = np.full(len(weights), self._lowest.max())
        np.add.at(weights, labels, self.weights)
        np.minimum.at(lowest, labels, self._lowest)
        order = np.lexsort([lowest, -weights])[: np.sum(weights >= self._least)]
        numbers = np.full(len(weights), NOISE, np.int32)
        numbers[order] = np.arange(len(order))
        return numbers[labels], len(order)
