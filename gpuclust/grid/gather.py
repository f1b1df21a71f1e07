"""Three ways to gather weighted points into about k groups. All are seeded and run on the host."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans, kmeans_plusplus
from sklearn.metrics import pairwise_distances_argmin

Gatherer = Callable[[np.ndarray, np.ndarray, int], np.ndarray]

SEED = 0
KMEANS_STARTS = 3

# The alternation of k-medoids settles in about ten rounds; this only guards against a cycle.
MOST_ROUNDS = 100

# Trying every member as the medoid is quadratic. The summed distance is convex, so it is enough to
# try this many members around the medoid, and as many around the mean, in each round.
MEDOID_CANDIDATES = 128

# Members measured against the candidates at a time: 16 MB of distances.
MEMBER_BLOCK = 8192


def kmeans(points: np.ndarray, weights: np.ndarray, k: int) -> np.ndarray:
    """Minimise the weighted sum of squared distances to k centres."""
    return _on_distinct_points(_kmeans, points, weights, k)


def kmedoids(points: np.ndarray, weights: np.ndarray, k: int) -> np.ndarray:
    """Minimise the weighted sum of distances to k of the points."""
    return _on_distinct_points(_kmedoids, points, weights, k)


def histogram_boxes(points: np.ndarray, weights: np.ndarray, k: int) -> np.ndarray:
    """The occupied boxes of a (k + 2) × (k + 2) histogram of the unit square."""
    side = k + 2
    boxes = np.minimum(np.floor(points * side), side - 1)
    return np.unique(boxes, axis=0, return_inverse=True)[1].reshape(-1)


def _on_distinct_points(
    gather: Gatherer, points: np.ndarray, weights: np.ndarray, k: int
) -> np.ndarray:
    if k == 1:
        return np.zeros(len(points), np.int32)
    distinct, inverse = np.unique(points, axis=0, return_inverse=True)
    inverse = inverse.reshape(-1)
    if len(distinct) <= k:
        return inverse
    totals = np.bincount(inverse, weights)
    return gather(distinct.astype(np.float64), totals / totals.max(), k)[inverse]


def _kmeans(points: np.ndarray, weights: np.ndarray, k: int) -> np.ndarray:
    model = KMeans(k, n_init=KMEANS_STARTS, random_state=SEED)
    return model.fit_predict(points, sample_weight=weights)


def _kmedoids(points: np.ndarray, weights: np.ndarray, k: int) -> np.ndarray:
    medoids = kmeans_plusplus(points, k, sample_weight=weights, random_state=SEED)[1]
    for _ in range(MOST_ROUNDS):
        medoids = np.unique(medoids)
        labels = pairwise_distances_argmin(points, points[medoids])
        labels[medoids] = np.arange(len(medoids))
        moved = [
            _medoid(points, weights, np.flatnonzero(labels == label), medoid)
            for label, medoid in enumerate(medoids)
        ]
        if np.array_equal(moved, medoids):
            break
        medoids = np.array(moved)
    return labels


def _medoid(points: np.ndarray, weights: np.ndarray, members: np.ndarray, medoid: int) -> int:
    own_points, own_weights = points[members], weights[members]
    anchors = [points[medoid], np.average(own_points, axis=0, weights=own_weights)]
    by_distance = np.argsort(cdist(anchors, own_points), axis=1, kind="stable")
    candidates = np.unique(by_distance[:, :MEDOID_CANDIDATES])
    costs = np.zeros(len(candidates))
    for start in range(0, len(members), MEMBER_BLOCK):
        block = slice(start, start + MEMBER_BLOCK)
        costs += cdist(own_points[candidates], own_points[block]) @ own_weights[block]
    return int(members[candidates[costs.argmin()]])
