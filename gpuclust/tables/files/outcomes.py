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
    outlier_score: np.ndarray | None

    @classmethod
    def of(
        cls,
        included: np.ndarray,
        incomplete: np.ndarray,
        labels: Any,
        strengths: Any,
        scores: Any = None,
    ) -> Self:
        """The labels, and any strengths and outlier scores, are those of the included rows."""

        def of_all(values: Any, absent: np.generic) -> Any:
            if values is None:
                return None
            everyone = np.full(len(included), absent)
            everyone[included] = values
            return everyone

        strengths, scores = (of_all(values, np.float32(0)) for values in (strengths, scores))
        return cls(of_all(labels, np.int32(NO_PART)), strengths, incomplete & included, scores)

    def renumbered(self, change: Any) -> Self:
        return self._replace(cluster=change.apply(self.cluster))

    def tally(self) -> tuple[Counter[int], int]:
        sizes = np.bincount(self.cluster - NO_PART).tolist()
        return Counter(dict(enumerate(sizes, NO_PART))), int(self.incomplete.sum())


class Legend(NamedTuple):
    """What a model says of each cluster, by its number. Most methods say nothing."""

    names: dict[int, str]
    confidences: dict[int, float]

    @classmethod
    def of(cls, estimator: Any) -> Self:
        confidences = getattr(estimator, "confidences_", None)
        if confidences is None:
            return cls({}, {})
        pairs = zip(estimator.cluster_numbers_.tolist(), confidences.round(4).tolist(), strict=True)
        return cls(estimator.names_, dict(pairs))


class Tally:
    def __init__(self, runner: Runner, outcomes: Sequence[Any]) -> None:
        sizes, incomplete = zip(*runner.fetch(None, Outcome.tally, outcomes), strict=True)
        self.sizes: Counter[int] = sum(sizes, Counter())
        """Of the noise and of each cluster."""
        self.n_rows, self.n_left_out = self.sizes.total(), self.sizes.pop(NO_PART, 0)
        self.n_incomplete: int = sum(incomplete)
