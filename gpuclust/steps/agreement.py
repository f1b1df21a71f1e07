"""How alike labellings are, by the pairs of points that they put together. On the host."""

from typing import NamedTuple

import numpy as np

from gpuclust.backends.cpu.jit import compiled


class Pairs(NamedTuple):
    """Counts of pairs in one cluster. They broadcast to (own labellings, other labellings)."""

    shared: np.ndarray
    own: np.ndarray
    others: np.ndarray
    possible: float

    def ari(self) -> np.ndarray:
        """The adjusted Rand index, with negative values raised to 0."""
        by_chance, at_best = self.own * self.others / self.possible, (self.own + self.others) / 2
        scores = np.ones_like(self.shared)
        room = at_best - by_chance
        np.divide(self.shared - by_chance, room, out=scores, where=room > 1e-12 * at_best)
        return np.clip(scores, 0, 1)


def count_pairs(own: np.ndarray, others: np.ndarray, sizes: np.ndarray) -> Pairs:
    """Each row labels items that hold `sizes` points. A point of noise pairs with no other."""
    labels, sizes = np.vstack([own, others]).astype(np.int64), sizes.astype(np.int64)
    shared, alone = np.zeros((len(own), len(others))), np.zeros(len(labels))
    seen = np.zeros(max(labels.max(initial=0), 0) + 1, np.int64)
    _count(labels, np.argsort(labels[: len(own)], axis=1), sizes, seen, shared, alone)
    points = float(sizes.sum())
    possible = max(1, points * (points - 1) / 2)
    return Pairs(shared, alone[: len(own), None], alone[None, len(own) :], possible)


def pairwise_ari(labelings: list[np.ndarray]) -> np.ndarray:
    """A square matrix. Each noise point is its own cluster."""
    labels = np.array(labelings)
    return count_pairs(labels, labels, np.ones(labels.shape[1])).ari()


@compiled
def _count(
    labels: np.ndarray,
    orders: np.ndarray,
    sizes: np.ndarray,
    seen: np.ndarray,
    shared: np.ndarray,
    alone: np.ndarray,
) -> None:
    for second in range(len(labels)):
        other = labels[second]
        for first in range(-1, len(orders) if second >= len(orders) else 0):
            own, order = labels[second if first < 0 else first], orders[max(first, 0)]
            pairs = start = 0
            for place in range(len(order)):
                item = order[place]
                if own[item] >= 0 and other[item] >= 0:
                    pairs += sizes[item] * (2 * seen[other[item]] + sizes[item] - 1) // 2
                    seen[other[item]] += sizes[item]
                if place + 1 == len(order) or (first >= 0 and own[order[place + 1]] != own[item]):
                    for earlier in range(start, place + 1):
                        seen[max(other[order[earlier]], 0)] = 0
                    start = place + 1
            if first < 0:  # The labelling with itself.
                alone[second] = pairs
            else:
                shared[first, second - len(orders)] = pairs
