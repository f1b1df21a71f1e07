"""AutoCluster's other results, and how each relates to the one reported."""

import copy
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from gpuclust.plot.palette import NOISE, Palette
from gpuclust.plot.view import sample_rows
from gpuclust.report.pictures import Pictures
from gpuclust.report.subject import Subject
from gpuclust.tables import Profile

# Shares of so many rows are right to within a per cent.
JUDGED_ROWS = 20_000
_NOT_JUDGED = NOISE - 1

_MOST_SOURCES = 6
# The share of the smaller of two clusters that must lie in the other.
_LEAST_OVERLAP = 0.2


class Level(NamedTuple):
    summary: Any
    """Its entry of `alternatives_`."""

    picture: str | None
    palette: Palette
    profiles: dict[int, Profile]

    sources: dict[int, list[str]]
    """For each listed cluster, the reported ones from which it takes its rows."""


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
        reported = subject.labels[judged]
        sources = {n: _sources(labels[judged] == n, reported) for n in palette.listed}
        profiles = subject.profiles(labels, palette.listed)
        yield Level(alternatives[index], picture, palette, profiles, sources)


def _labeller(subject: Subject, rows: np.ndarray) -> Callable[[int], np.ndarray]:
    """The labels of `rows` under an alternative. Only rows other than the fitted need a search."""
    model = copy.copy(subject.estimator)
    took_part = subject.labels >= NOISE
    for fitted in (took_part, np.ones_like(took_part)):
        if np.array_equal(model.labels_, subject.labels[fitted]):
            places = (np.cumsum(fitted) - 1)[rows]
            return lambda index: model.select(index).labels_[places]
    vars(model).pop("feature_names_in_", None)  # The rows come as a bare matrix.
    matrix = subject.as_fitted(rows)
    return lambda index: model.select(index).predict(matrix)


def _sources(is_member: np.ndarray, reported: np.ndarray) -> list[str]:
    labels, shared = np.unique(reported[is_member], return_counts=True)
    everyone, sizes = np.unique(reported, return_counts=True)
    sizes = sizes[np.searchsorted(everyone, labels)]
    names = [
        ("" if shared[at] > (1 - _LEAST_OVERLAP) * sizes[at] else "part of ")
        + ("the noise" if labels[at] == NOISE else str(labels[at]))
        for at in np.argsort(-shared, kind="stable")
        if shared[at] >= _LEAST_OVERLAP * min(sizes[at], shared.sum())
    ]
    n_more = len(names) - _MOST_SOURCES
    return names if n_more <= 1 else [*names[:_MOST_SOURCES], f"{n_more:,} more"]
