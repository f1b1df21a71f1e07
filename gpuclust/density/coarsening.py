"""Joining clusters, for when no member has as few as are wanted."""

import numpy as np
from scipy.cluster.hierarchy import DisjointSet, linkage
from scipy.spatial.distance import pdist, squareform

from gpuclust.backends import Array
from gpuclust.density.communities import first_points, group_links, linked_neighbors
from gpuclust.density.labels import NOISE, fill_noise, number_by_size
from gpuclust.neighbors.coordinate_points import CoordinatePoints
from gpuclust.neighbors.points import Points

# The host compares every two clusters, so beyond this many the smallest join their nearest first.
MOST_CLUSTERS = 3000

CENTRE_SAMPLE = 20_000


class JoinTree:
    """Single linkage of two or more clusters: those that touch, and then those that lie close."""

    def __init__(self, points: Points, labels: Array) -> None:
        self._xp = xp = points.backend.xp
        labels, count = number_by_size(points, labels)
        self._labels = fill_noise(points, xp.where(labels < MOST_CLUSTERS, labels, NOISE))
        self._count = min(count, MOST_CLUSTERS)

        links = group_links(points, self._labels, linked_neighbors(points))
        volumes = links.sum(axis=1)
        shared = squareform(links.toarray() / np.minimum.outer(volumes, volumes), checks=False)
        distances = _distances(points, self._labels, self._count)
        # Heights are below 1 for clusters that touch, and above it for the others.
        self._merges = linkage(np.where(shared > 0, -shared, distances) + 1, "single")

    def cut(self, count: int) -> Array:
        """Labels with at most `count` clusters."""
        groups = DisjointSet(range(2 * self._count))
        for step, merge in enumerate(self._merges[: max(0, self._count - count)]):
            groups.merge(int(merge[0]), self._count + step)
            groups.merge(int(merge[1]), self._count + step)
        roots = [groups[cluster] for cluster in range(self._count)]
        numbers = np.array([NOISE, *np.unique(roots, return_inverse=True)[1]], np.int32)
        return self._xp.take(self._xp.to_device(numbers), self._labels + 1)

    def distant_groups(self) -> int | None:
        """How many clusters are left before the sharpest rise in distance, unless they touch."""
        heights = self._merges[:, 2]
        step = 1 + int(np.diff(heights).argmax())
        return self._count - step if heights[step] > 1 else None


def _distances(points: Points, labels: Array, count: int) -> np.ndarray:
    """Between the clusters' centres, at most 1. With no coordinates, small clusters come first."""
    if not isinstance(points, CoordinatePoints):
        return 1 - np.add(*np.triu_indices(count, 1)) / (2 * count)
    xp = points.backend.xp
    positions = xp.concatenate([points.sample(CENTRE_SAMPLE), first_points(points, labels)])
    clusters = xp.to_host(xp.take(labels, positions))
    coordinates = xp.to_host(points.space.at(positions))
    sums = np.zeros((count, coordinates.shape[1]))
    np.add.at(sums, clusters, coordinates)
    distances = pdist(sums / np.bincount(clusters)[:, None])
    return distances / (distances.max() or 1)
