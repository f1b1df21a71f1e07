"""n_neighbors="auto": the k at which a method comes closest to the default clustering."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gpuclust import progress
from gpuclust.backends import Array
from gpuclust.density.agreement import pairwise_ari
from gpuclust.density.default import DefaultClustering
from gpuclust.density.labels import FEWEST_POINTS, cluster_sizes
from gpuclust.density.mst_dc_adaptive import usual_k
from gpuclust.neighbors.neighborhoods import DESCRIBED_POINTS, USUAL_WIDTH, Neighborhoods
from gpuclust.neighbors.points import Points

# About four to a doubling, and two where each costs much and neighbours say the same.
LADDER = (4, 5, 6, 7, 8, 10, 12, 14, 16, 19, 23, 27, 32, 38, 45, 64, 90, 128)

# No other k is tried once one is this like the default.
CLOSE_ENOUGH = 0.97

# An ARI hardly sees rare clusters, so it is multiplied by the ratio of the counts to this power.
COUNT_POWER = 0.1


class Choice(NamedTuple):
    k: int
    likeness: float


def table_widths(n_neighbors: int | str, count: int, most_neighbors: int) -> list[int]:
    """The tables for a given k, or for "auto": one for the usual k, and one for the whole ladder."""
    if count < FEWEST_POINTS:
        return [most_neighbors]
    if n_neighbors == "auto":
        widths = {min(k, count // 3) for k in (usual_k(count), LADDER[-1])}
    elif (k := int(n_neighbors)) >= count:
        raise ValueError(
            f"n_neighbors={k} must be less than the number of distinct rows, n={count}."
        )
    elif k > most_neighbors:
        raise ValueError(
            f"n_neighbors={k} is more than the precomputed graph holds: its shortest row lists "
            f"{most_neighbors} others."
        )
    else:
        widths = {k}
    return sorted({min(max(width, USUAL_WIDTH), most_neighbors) for width in widths})


def require_fewer_than_rows(k: int, points: Points) -> None:
    if k >= (rows := len(points.point_of_row)):
        raise ValueError(f"n_neighbors={k} must be less than the number of rows, n_samples={rows}.")


def closest_k(hoods: Neighborhoods, method: Callable[[int], Array]) -> Choice:
    """Try the usual k, and then the ladder from its top. Ties go to the earlier."""
    widest = min(hoods.graph.width, len(hoods) // 3)
    usual = min(usual_k(len(hoods)), widest)
    ks = [usual, *(k for k in LADDER[::-1] if usual // 3 <= k <= widest and k != usual)]
    xp, sample = hoods.xp, hoods.points.sample(DESCRIBED_POINTS)
    default = DefaultClustering(hoods.narrowed(USUAL_WIDTH))
    count = default.automatic.count
    expected = xp.to_host(xp.take(default.automatic.labels, sample))
    is_clustered = ~xp.to_host(xp.take(default.background().mask, sample))

    choices = []
    with progress.stage("Choosing k"):
        for k in ks:
            labels = hoods.primitives.first_labels(hoods.graph.indices, method(k))
            found = xp.to_host(xp.take(labels, sample))[is_clustered]
            counts = sorted([count, xp.sum(cluster_sizes(xp, labels) > 0)])
            likeness = _likeness(expected[is_clustered], found)
            choices.append(Choice(k, likeness * (counts[0] / counts[1]) ** COUNT_POWER))
            if choices[-1].likeness >= CLOSE_ENOUGH:
                break
    return max(choices, key=lambda choice: choice.likeness)


def _likeness(expected: np.ndarray, found: np.ndarray) -> float:
    """The ARI or, since that is 0 for any split of one cluster, the share that stays together."""
    if expected.min() == expected.max():
        return float(np.bincount(found + 1)[1:].max(initial=0) / len(found))
    return float(pairwise_ari([expected, found])[0, 1])
