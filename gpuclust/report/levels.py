"""AutoCluster's other results, and how each relates to the one reported."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from gpuclust.plot.palette import NOISE, Palette
from gpuclust.plot.view import sample_rows
from gpuclust.report.pictures import Pictures
from gpuclust.report.shares import shares_of, totals_of
from gpuclust.report.subject import Subject
from gpuclust.storage.pipeline import for_matrices
from gpuclust.tables import Profile

# Shares of so many rows are right to within a per cent.
JUDGED_ROWS = 20_000
_NOT_JUDGED = NOISE - 1

_MOST_SOURCES = 6


class Level(NamedTuple):
    place: int
    summary: Any
    """Its entry of `alternatives_`."""

    picture: str | None
    palette: Palette
    profiles: dict[int, Profile]

    shares: dict[int, float]
    """Of the noise and of each cluster."""

    sources: dict[int, list[tuple[str, int]]]
    """For each listed cluster, the reported ones that give it rows, with per cents of it."""


def other_levels(subject: Subject, pictures: Pictures | None) -> Iterator[Level]:
    alternatives = getattr(subject.estimator, "alternatives_", [])
    others = [at for at in range(len(alternatives)) if at != subject.estimator.selected_]
    if not others:
        return
    present = np.flatnonzero(subject.labels >= NOISE)
    judged = present[sample_rows(len(present), JUDGED_ROWS)]
    needed = judged if pictures is None else np.union1d(judged, pictures.view.rows)
    labels_of = _labeller(subject, needed)
    for index in sorted(others, key=lambda at: alternatives[at].n_clusters):
        labels = np.full(len(subject.labels), _NOT_JUDGED)
        labels[needed] = labels_of(index)
        palette = Palette.of(labels[judged])
        picture = None if pictures is None else pictures.small(labels, palette)
        labels[np.setdiff1d(needed, judged)] = _NOT_JUDGED  # The picture favours small clusters.
        own, reported = labels[judged], subject.labels[judged]
        weights = np.ones(len(judged)) if subject.weights is None else subject.weights[judged]
        sources = {n: _sources(reported[own == n], weights[own == n]) for n in palette.listed}
        profiles = subject.profiles(labels, palette.listed)
        shares = shares_of(totals_of(own, weights))
        yield Level(index, alternatives[index], picture, palette, profiles, shares, sources)


def _labeller(subject: Subject, rows: np.ndarray) -> Callable[[int], np.ndarray]:
    """The labels of `rows` under an alternative. Only rows other than the fitted need a search."""
    model = for_matrices(subject.estimator)
    if (places := subject.fitted_places()) is not None:
        return lambda index: model.select(index).labels_[places[rows]]
    matrix = subject.as_fitted(rows)
    return lambda index: model.select(index).predict(matrix)


def _sources(reported: np.ndarray, weights: np.ndarray) -> list[tuple[str, int]]:
    shares = shares_of(totals_of(reported, weights if weights.any() else weights + 1))
    parts = [
        ("the noise" if label == NOISE else f"cluster {label}", shares[label])
        for label in sorted(shares, key=lambda label: -shares[label])
    ]
    n_named = min(_MOST_SOURCES, sum(share >= 0.01 for _, share in parts))
    if len(rest := parts[n_named:]) > 1:
        parts[n_named:] = [(f"{len(rest):,} others", sum(share for _, share in rest))]
    # Rounding the running total, and not each part, keeps the sum.
    ends = np.rint(100 * np.cumsum([share for _, share in parts])).astype(int)
    return list(zip((name for name, _ in parts), np.diff(ends, prepend=0).tolist(), strict=True))
