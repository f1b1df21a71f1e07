"""Joining clusters, for coarser results than any that was proposed."""

import numpy as np
from scipy.cluster.hierarchy import DisjointSet, linkage
from scipy.spatial.distance import pdist, squareform

from gpuclust.auto.cells import group_links
from gpuclust.backends import Array
from gpuclust.neighbors.graph import DESCRIBED_POINTS, NeighborGraph
from gpuclust.neighbors.points import Points
from gpuclust.steps.labels import NOISE, fill_noise, first_points, number_by_size

# The host compares every two clusters, so beyond this many the smallest join their nearest first.
MOST_CLUSTERS = 3000

# Groups of clusters are a level if the next join spans this many times the distance of the last.
LEVEL_RATIO = 2.0


class JoinTree:
    """Single linkage of two or more clusters: those that touch, and then those that lie close."""

    def __init__(self, graph: NeighborGraph, labels: Array) -> None:
        self._hoods = graph
        self._labels, count = number_by_size(graph.points, labels)
        self._count = min(count, MOST_CLUSTERS)
        self._largest = self._keep_largest(self._count)

        links = group_links(graph, self._largest, self._count)
        volumes = np.maximum(links.sum(axis=1), 1)
        shared = squareform(links.toarray() / np.minimum.outer(volumes, volumes), checks=False)
        distances = _distances(graph.points, self._largest, self._count)
        # Heights are below 1 for clusters that touch, and above it for the others.
        self._merges = linkage(np.where(shared > 0, -shared / 2, distances) + 1, "single")
        self._spans = linkage(distances, "single")[:, 2]

    def cut(self, count: int) -> Array:
        """Labels with at most `count` clusters."""
        if count > self._count:
            return self._keep_largest(count)
        groups = DisjointSet(range(2 * self._count))
        for step, merge in enumerate(self._merges[: self._count - count]):
            groups.merge(int(merge[0]), self._count + step)
            groups.merge(int(merge[1]), self._count + step)
        roots = [groups[cluster] for cluster in range(self._count)]
        numbers = np.array([NOISE, *np.unique(roots, return_inverse=True)[1]], np.int32)
        xp = self._hoods.xp
        return xp.take(xp.to_device(numbers), self._largest + 1)

    def levels(self) -> list[int]:
        """Two counts at most: those of the most distant groups, or of the graph's components."""
        touching = int(np.sum(self._merges[:, 2] < 1))
        rises = self._spans[1:] / np.maximum(self._spans[:-1], 1e-30)
        steps = 1 + np.argsort(-rises, kind="stable")[: np.sum(rises >= LEVEL_RATIO)]
        counts = (self._count - step for step in (*steps.tolist(), touching) if step >= touching)
        return [count for count in dict.fromkeys(counts) if 1 < count < self._count][:2]

    def _keep_largest(self, count: int) -> Array:
        xp = self._hoods.xp
        return fill_noise(self._hoods, xp.where(self._labels < count, self._labels, NOISE))


def _distances(points: Points, labels: Array, count: int) -> np.ndarray:
    """Between the clusters' centres, at most 1. With no coordinates, small clusters come first."""
    if not points.has_coordinates:
        return 1 - np.add(*np.triu_indices(count, 1)) / (4 * count)
    xp = points.backend.xp
    positions = xp.concatenate([points.sample(DESCRIBED_POINTS), first_points(points, labels)])
    clusters = xp.to_host(xp.take(labels, positions))
    coordinates = points.host_coordinates(positions)
    assert coordinates is not None
    sums = np.zeros((count, coordinates.shape[1]))
    np.add.at(sums, clusters, coordinates)
    distances = pdist(sums / np.bincount(clusters)[:, None])
    return distances / (distances.max() or 1)
