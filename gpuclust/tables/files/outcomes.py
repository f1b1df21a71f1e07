"""What became of a file's rows, and the counts over all files."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from gpuclust.tables.files.runners import Runner

NO_PART = -2
"""The label of a row that took no part."""


class Outcome(NamedTuple):
    """The fields are named as the output's columns."""

    cluster: np.ndarray
    probability: np.ndarray | None
    incomplete: np.ndarray

    @classmethod
    def of(cls, included: np.ndarray, incomplete: np.ndarray, labels: Any, strengths: Any) -> Self:
        """The labels and any strengths are those of the included rows."""
        cluster, probability = np.full(len(included), NO_PART, np.int32), None
        cluster[included] = labels
        if strengths is not None:
            probability = np.zeros(len(included), np.float32)
            probability[included] = strengths
        return cls(cluster, probability, incomplete & included)

    def renumbered(self, change: Any) -> Self:
        return self._replace(cluster=change.apply(self.cluster))

    def tally(self) -> tuple[Counter[int], int]:
        sizes = np.bincount(self.cluster - NO_PART).tolist()
        return Counter(dict(enumerate(sizes, NO_PART))), int(self.incomplete.sum())


class Tally:
    def __init__(self, runner: Runner, outcomes: Sequence[Any]) -> None:
        sizes, incomplete = zip(*runner.fetch(None, Outcome.tally, outcomes), strict=True)
        self.sizes: Counter[int] = sum(sizes, Counter())
        """Of the noise and of each cluster."""
        self.n_rows, self.n_left_out = self.sizes.total(), self.sizes.pop(NO_PART, 0)
        self.n_incomplete: int = sum(incomplete)
