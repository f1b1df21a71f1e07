"""What the true classes say of pieces: whether two are the same, and how much that matters."""

from typing import NamedTuple, Self

import numba
import numpy as np


class Tally(NamedTuple):
    """How many points each pair of a piece and a class has."""

    pieces: np.ndarray
    classes: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, pieces: np.ndarray, truth: np.ndarray) -> Self:
        width = int(truth.max()) + 1
        keys, counts = np.unique(pieces.astype(np.int64) * width + truth, return_counts=True)
        return cls(keys // width, keys % width, counts.astype(float))

    def among(self, groups: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """The class counts of the `chosen` groups, given each piece's group."""
        counts = np.zeros((len(chosen), self.classes.max() + 1))
        _add_up(groups[self.pieces], self.classes, self.counts, chosen, counts)
        return counts


@numba.njit(cache=True)
def _add_up(
    groups: np.ndarray, classes: np.ndarray, counts: np.ndarray, chosen: np.ndarray, out: np.ndarray
) -> None:
    firsts = np.full(max(groups.max(), chosen.max()) + 1, -1)
    for row in range(len(chosen) - 1, -1, -1):
        firsts[chosen[row]] = row
    for entry in range(len(groups)):
        if firsts[groups[entry]] >= 0:
            out[firsts[groups[entry]], classes[entry]] += counts[entry]
    for row in range(len(chosen)):
        for column in range(out.shape[1]):
            out[row, column] = out[firsts[chosen[row]], column]


def sameness(one: np.ndarray, other: np.ndarray, purity: float) -> np.ndarray:
    """From 0 to 1, given rows of class counts. Two equally mixed pieces are not the same."""
    one, other = (counts / counts.sum(axis=1, keepdims=True) for counts in (one, other))
    own = np.maximum((one * one).sum(axis=1), (other * other).sum(axis=1))
    return (one * other).sum(axis=1) / np.maximum(own, purity)


def stakes(sizes: np.ndarray, scores: np.ndarray, truth: np.ndarray, least: float) -> np.ndarray:
    """Large and doubtful joins are sampled most. The answer has no say, so scores stay true."""
    usual = len(truth) / max(4, truth.max())
    return np.minimum(sizes, usual) ** 0.9 * (least + np.exp(-abs(scores) / 2.5))
