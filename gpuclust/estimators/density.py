"""What the density estimators share: metrics, cluster sizes, noise and prediction."""

from abc import abstractmethod
from typing import Any

import numpy as np
from sklearn.utils import Tags

from gpuclust.backends import Array, Backend
from gpuclust.density.labels import NOISE, fill_noise, number_by_size
from gpuclust.estimators.base import Clusterer
from gpuclust.inputs import RowWeights, as_count
from gpuclust.neighbors.coordinate_points import CoordinatePoints
from gpuclust.neighbors.coordinates import METRICS
from gpuclust.neighbors.points import NO_POINT, Points
from gpuclust.neighbors.precomputed import GraphPoints, as_graph

# A new row takes the label of its nearest point if it lies within this many times the distance
# from that point to its k-th neighbour.
REACH_FACTOR = 2.0


class DensityClusterer(Clusterer):
    """Turns rows into distinct weighted points, and the points' labels back into the rows'."""

    metric: str
    min_cluster_size: int | None

    @abstractmethod
    def _cluster(self, points: Points) -> tuple[Array, int]:
        """Set the method's own attributes. Return the points' labels, and the k that was used."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.sparse = self.metric == "precomputed"
        return tags

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.metric not in (*METRICS, "precomputed"):
            raise ValueError(
                f"metric must be 'euclidean', 'cosine', 'haversine' or 'precomputed', "
                f"not {self.metric!r}."
            )
        if self.min_cluster_size is not None:
            as_count(self.min_cluster_size, "min_cluster_size", alternatives="None or ")

    def _as_input(self, X: Any) -> Any:
        return as_graph(X) if self.metric == "precomputed" else super()._as_input(X)

    def _fit(self, backend: Backend, matrix: Any, weights: RowWeights | None) -> None:
        points = self._as_points(backend, matrix, weights)
        labels, k = self._cluster(points)
        if self.assign_noise:
            labels = fill_noise(points, labels)
        labels, self.n_clusters_ = number_by_size(points, labels)
        self.labels_ = points.for_rows(labels, NOISE)

        self._locator = points.locator()
        self._rank_labels = points.for_ranks(labels)
        self._rank_reaches = points.for_ranks(_reaches(points, k))
        if weights is not None:
            self._label_weightless_rows(points, matrix)

    def _as_points(self, backend: Backend, matrix: Any, weights: RowWeights | None) -> Points:
        if self.metric == "precomputed":
            return GraphPoints.from_graph(backend, matrix, weights)
        return CoordinatePoints.from_rows(backend, matrix, self.metric, weights)

    def _label_weightless_rows(self, points: Points, matrix: Any) -> None:
        backend = points.backend
        rows = backend.xp.to_host(backend.xp.flatnonzero(points.point_of_row == NO_POINT))
        if len(rows) == 0:
            return
        if self.metric == "precomputed":
            self.labels_[rows] = self._predict(backend, matrix[rows])
        else:
            weightless = backend.xp.take(backend.move(matrix), backend.xp.to_device(rows))
            self.labels_[rows] = self._predict(backend, weightless)

    def _predict(self, backend: Backend, matrix: Any) -> np.ndarray:
        ranks, distances = self._locator.locate(backend, matrix)
        reached = ranks != NO_POINT
        if not self.assign_noise:
            reached &= distances <= self._rank_reaches[ranks]
        return np.where(reached, self._rank_labels[ranks], NOISE)


def _reaches(points: Points, k: int) -> Array:
    xp = points.backend.xp
    k = min(k, points.most_neighbors)
    if k == 0:
        return xp.full(len(points), 0.0, np.float64)
    graph = points.graph(k)
    radii = graph.radii(k).astype(np.float64)
    # An outlier's own radius spans the gap to the data; its nearest neighbour's does not.
    radii = xp.minimum(radii, xp.take(radii, graph.indices[:, 0]))
    return radii * (REACH_FACTOR * graph.unit)
