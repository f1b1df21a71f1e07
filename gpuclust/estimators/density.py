"""What the density estimators share: metrics, cluster sizes, noise and prediction."""

from abc import abstractmethod
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import Tags

from gpuclust.backends import Array, Backend
from gpuclust.density.labels import NOISE, drop_small, fill_noise, narrowed, number_by_size
from gpuclust.estimators.base import Clusterer
from gpuclust.inputs import RowWeights, as_count
from gpuclust.neighbors.coordinate_points import CoordinatePoints
from gpuclust.neighbors.coordinates import METRICS
from gpuclust.neighbors.points import NO_POINT, Points
from gpuclust.neighbors.precomputed import GraphPoints, as_graph

if TYPE_CHECKING:
    from gpuclust.distributed.job import Job

# A new row takes the label of its nearest point if it lies within this many times the distance
# from that point to its k-th neighbour.
REACH_FACTOR = 2.0


class DensityClusterer(Clusterer):
    """Turns rows into distinct weighted points, and the points' labels back into the rows'."""

    metric: str
    min_cluster_size: int | None

    _chunk_lengths: tuple[int, ...] | None = None
    """Those of the fitted rows, if they came from Dask."""

    @abstractmethod
    def _fit_points(self, points: Points, matrix: Any) -> None:
        """Set the method's own attributes, then call `_store`, or `_remember` and `_adopt`."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.sparse = self.metric == "precomputed"
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if state.pop("_chunk_lengths", None) is not None:
            state["labels_"] = self._for_rows(self._rank_labels, NOISE)
        return state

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
        self._fit_points(self._as_points(backend, matrix, weights), matrix)

    def _as_points(self, backend: Backend, matrix: Any, weights: RowWeights | None) -> Points:
        if self.metric == "precomputed":
            return GraphPoints.from_graph(backend, matrix, weights)
        return CoordinatePoints.from_rows(backend, matrix, self.metric, weights)

    def _store(self, points: Points, matrix: Any, labels: Array, k: int) -> None:
        """Take the points' labels, found with k neighbours, as the result."""
        labels = drop_small(points, labels, self.min_cluster_size)
        if self.assign_noise:
            labels = fill_noise(points, labels)
        self._remember(points, matrix, k)
        self._adopt(points.for_ranks(narrowed(*number_by_size(points, labels))))

    def _remember(self, points: Points, matrix: Any, k: int) -> None:
        """Keep what leads from a row, old or new, to the rank of its point."""
        backend, xp = points.backend, points.backend.xp
        self._locator = points.locator(matrix)
        self._rank_reaches = _reaches(points, k)
        self._chunk_lengths = None
        self._row_ranks = points.for_rows(points.ranks, NO_POINT)
        weightless = xp.flatnonzero(points.point_of_row == NO_POINT)
        if len(weightless):
            rows = xp.to_host(weightless)
            is_graph = self.metric == "precomputed"
            queries = matrix[rows] if is_graph else xp.take(backend.move(matrix), weightless)
            self._row_ranks[rows] = self._locate(backend, queries)

    def _adopt(self, rank_labels: np.ndarray) -> None:
        self._rank_labels = rank_labels.astype(np.int32)
        # Narrow labels are gathered from the cache.
        self.labels_ = self._for_rows(rank_labels, NOISE).astype(np.int32, copy=False)
        self.n_clusters_ = int(rank_labels.max()) + 1
        if self._chunk_lengths is not None:
            from gpuclust.distributed.rows import labels_in_chunks

            self.labels_ = labels_in_chunks(self.labels_, self._chunk_lengths)

    def _for_rows(self, rank_values: np.ndarray, absent: int) -> np.ndarray:
        # NO_POINT, being -1, takes the last entry.
        return np.append(rank_values, rank_values.dtype.type(absent)).take(self._row_ranks)

    def _predict(self, backend: Backend, matrix: Any) -> np.ndarray:
        return self._label_nearest()(*self._locator.locate(backend, matrix))

    def _label_nearest(self) -> partial[np.ndarray]:
        """Labels rows by their nearest points. It holds no more of the model than it needs."""
        reaches = None if self.assign_noise else self._rank_reaches
        return partial(_labels_within_reach, self._rank_labels, reaches)

    def _locate(self, backend: Backend, matrix: Any) -> np.ndarray:
        """The rank of each row's nearest point, or NO_POINT if that is out of reach."""
        ranks, distances = self._locator.locate(backend, matrix)
        return _within_reach(None if self.assign_noise else self._rank_reaches, ranks, distances)

    def _fit_job(self, job: "Job") -> str:
        from gpuclust.distributed.density import fit_density

        self._require_coordinates()
        attributes = fit_density(job, self.metric, partial(_fitted_attributes, clone(self)))
        self.__dict__.update(attributes, _chunk_lengths=job.rows.lengths)
        self._adopt(self._rank_labels)
        return self.device_

    def _predict_job(self, job: "Job") -> Any:
        from gpuclust.distributed.predict import predict_density

        self._require_coordinates()
        return predict_density(job, self._locator, self._label_nearest())

    def _require_coordinates(self) -> None:
        if self.metric == "precomputed":
            raise ValueError(
                "metric='precomputed' takes a SciPy sparse graph, not a Dask collection."
            )


def _fitted_attributes(unfitted: DensityClusterer, points: Points, matrix: Any) -> dict[str, Any]:
    """Runs on a Dask worker. `labels_` follows from the rest, and is not sent."""
    model = clone(unfitted)
    model._fit_points(points, matrix)
    model.device_ = points.backend.name
    left_out = {*model.get_params(), "labels_"}
    return {name: value for name, value in vars(model).items() if name not in left_out}


def _within_reach(
    reaches: np.ndarray | None, ranks: np.ndarray, distances: np.ndarray
) -> np.ndarray:
    return ranks if reaches is None else np.where(distances <= reaches[ranks], ranks, NO_POINT)


def _labels_within_reach(
    labels: np.ndarray, reaches: np.ndarray | None, ranks: np.ndarray, distances: np.ndarray
) -> np.ndarray:
    ranks = _within_reach(reaches, ranks, distances)
    return np.where(ranks == NO_POINT, NOISE, labels[ranks])


def _reaches(points: Points, k: int) -> np.ndarray:
    """By rank, on the host."""
    xp = points.backend.xp
    k = min(k, points.most_neighbors)
    if k == 0:
        return np.zeros(len(points))
    graph = points.graph(k)
    radii = graph.radii(k)
    # An outlier's own radius spans the gap to the data; its nearest neighbour's does not.
    radii = xp.minimum(radii, xp.take(radii, graph.indices[:, 0]))
    return np.multiply(points.for_ranks(radii), REACH_FACTOR * graph.unit, dtype=np.float64)
