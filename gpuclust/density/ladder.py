"""Choosing k for RNN-LDH: run a ladder of values, and keep the result that most agree with."""

from typing import NamedTuple

import numpy as np
from sklearn.metrics import adjusted_rand_score

from gpuclust import progress
from gpuclust.density.labels import drop_small
from gpuclust.density.rnn_ldh import RnnLdh
from gpuclust.neighbors.points import Points

LADDER = (4, 5, 6, 7, 8, 10, 12, 14, 16, 19, 23, 27, 32, 38, 45, 54, 64, 76, 90)

# Agreement is measured on this many points, chosen by content.
AGREEMENT_SAMPLE = 20_000

# A high power lets only near-identical results support each other.
SUPPORT_POWER = 4


class Choice(NamedTuple):
    k: int
    support: float


def ladder_for(points: Points) -> list[int]:
    return [k for k in LADDER if k <= min(len(points) // 3, points.most_neighbors)]


def choose_k(method: RnnLdh, ladder: list[int], min_cluster_size: int | None) -> Choice:
    """Among results with two clusters or more, the best supported; ties go to the smaller k."""
    points, xp = method.points, method.xp
    sample = points.sample(AGREEMENT_SAMPLE)
    candidates = {}
    with progress.stage("Trying scales", len(ladder)) as advance:
        for k in ladder:
            labels = drop_small(points, method.cluster(k).labels, min_cluster_size)
            if xp.any((labels >= 0) & (labels != xp.max(labels))):
                candidates[k] = xp.to_host(xp.take(labels, sample))
            advance(1)
    if not candidates:
        return Choice(ladder[-1], 0.0)
    results = list(candidates.values())
    agreement = np.array(
        [[adjusted_rand_score(one, other) for other in results] for one in results]
    )
    support = (np.maximum(agreement, 0) ** SUPPORT_POWER).sum(axis=1)
    return Choice(list(candidates)[support.argmax()], float(support.max()))
