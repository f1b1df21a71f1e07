"""The adjusted Rand index between every two of several labellings, on the host."""

import numpy as np

from gpuclust.backends.cpu.jit import compiled


def pairwise_ari(labelings: list[np.ndarray]) -> np.ndarray:
    """A square matrix, with negative values raised to 0. Each noise point is its own cluster."""
    labels = np.array(labelings, np.int64)
    count, together = labels.shape[1], np.zeros((len(labels), len(labels)))
    orders = np.argsort(labels, axis=1)
    _count_pairs(labels, orders, np.zeros(max(labels.max(initial=0), 0) + 1, np.int64), together)

    pairs = together.diagonal()
    by_chance = np.outer(pairs, pairs) / max(1, count * (count - 1) / 2)
    at_best = np.add.outer(pairs, pairs) / 2
    scores = np.ones_like(together)
    np.divide(together - by_chance, at_best - by_chance, out=scores, where=at_best > by_chance)
    return np.clip(scores, 0, 1)


@compiled
def _count_pairs(
    labels: np.ndarray, orders: np.ndarray, seen: np.ndarray, together: np.ndarray
) -> None:
    """For every two labellings, the pairs of points that both put in one cluster."""
    for first in range(len(labels)):
        own, order = labels[first], orders[first]
        for second in range(first + 1):
            other, pairs, start = labels[second], 0, 0
            for place, point in enumerate(order):
                if own[point] >= 0 and other[point] >= 0:
                    pairs += seen[other[point]]
                    seen[other[point]] += 1
                if place + 1 == len(order) or own[order[place + 1]] != own[point]:
                    for member in order[start : place + 1]:
                        seen[max(other[member], 0)] = 0
                    start = place + 1
            together[first, second] = together[second, first] = pairs
