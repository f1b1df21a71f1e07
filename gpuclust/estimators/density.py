"""What the density estimators share: metrics, cluster sizes, noise and prediction."""

import warnings
from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, cast

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import Tags

from gpuclust.backends import Array, Backend
from gpuclust.backends.cuda.discovery import is_on_gpu
from gpuclust.estimators.base import Clusterer
from gpuclust.estimators.reach import ANSWER, find_reaches, lenders_ranks, nearest_answers
from gpuclust.inputs import RowWeights, as_count, as_sparse_rows, host_rows
from gpuclust.neighbors.approximate import check_neighbors
from gpuclust.neighbors.distance_matrix import matrix_points
from gpuclust.neighbors.graph import NeighborGraph
from gpuclust.neighbors.host_metric import HostMetric, is_known
from gpuclust.neighbors.host_source import feature_points
from gpuclust.neighbors.indexing import mended_points
from gpuclust.neighbors.points import NO_POINT, Points
from gpuclust.neighbors.precomputed import GraphSource, as_distances, graph_points, without_isolated
from gpuclust.neighbors.weights import summable_weights
from gpuclust.steps.labels import NOISE, as_wished, narrowed, number_by_size
from gpuclust.storage import Renumbering, fields
from gpuclust.storage.fields import NUMBER, TEXT, Entries, Entry, OrNone
from gpuclust.storage.locators import LOCATOR

if TYPE_CHECKING:
    from gpuclust.distributed.job import Job

Metric = str | Callable[..., float]

SEARCH_REPORT: Entries = {"neighbors_": TEXT, "recall_": OrNone(NUMBER)}
"""What the estimators that choose among searches store besides."""


class DensityClusterer(Clusterer):
    """Turns rows into distinct weighted points, and the points' labels back into the rows'."""

    metric: Metric
    neighbors: str
    min_cluster_size: int | None

    _chunk_lengths: tuple[int, ...] | None = None
    """Those of the fitted rows, if they came from Dask."""

    _rank_strengths: np.ndarray | None = None
    """The fitted points' probabilities, if the method has any."""

    _lenders: np.ndarray | None = None
    """The ranks of the points that label new rows, if not all. The locator has no others."""

    _gpu_points: Points | None = None
    """During a fit on a GPU, if every row has a point there: rows take their values on it."""

    _spreads_rounding = False
    """Whether the method wants rounded columns spread over their steps."""

    _stored: ClassVar[Entries] = {
        **Clusterer._stored,
        "point_labels": Entry("_rank_labels", fields.Array("i", "points")),
        "point_reaches": Entry("_rank_reaches", fields.Array("f", "points")),
        "point_strengths": Entry(
            "_rank_strengths", OrNone(fields.Array("f", "points")), is_required=False
        ),
        "point_of_row": Entry(
            "_row_ranks", fields.Array("i", "rows", into="points", least=NO_POINT)
        ),
        "lenders": Entry(
            "_lenders", OrNone(fields.Array("i", "lenders", into="points")), is_required=False
        ),
        "search": Entry("_locator", LOCATOR),
    }

    @abstractmethod
    def _table_widths(self, count: int, most_neighbors: int) -> list[int]:
        """The neighbour tables that the method may need for `count` points, narrowest first."""

    @abstractmethod
    def _fit_table(self, graph: NeighborGraph, matrix: Any, is_widest: bool) -> bool:
        """Set the method's own attributes, then call `_store`, or `_remember` and `_adopt`.

        Or return False, to be handed the next table. The widest must do.
        """

    def predict(self, X: Any, return_probabilities: bool = False) -> Any:
        """Give each row of `X` the label of its nearest fitted row, or -1 if that is out of reach.

        A training row gets its entry of `labels_`. With `assign_noise` every row is in reach. A
        Dask array or frame gives lazy Dask arrays.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_columns)
        return_probabilities : bool, default=False

        Returns
        -------
        labels : ndarray of shape (n_rows,)
        strengths : float32 ndarray of shape (n_rows,)
            Only if asked for. The nearest fitted row's entry of `probabilities_`, or 1 if the
            estimator has none, lowered with the distance to it. Noise has 0.
        """
        answers = super().predict(X)
        labels = answers["label"].copy()
        return (labels, answers["strength"].copy()) if return_probabilities else labels

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.sparse = True
        return tags

    def _host_state(self) -> dict[str, Any]:
        state = super()._host_state()
        if state.pop("_chunk_lengths", None) is not None:
            state["labels_"] = self._for_rows(self._rank_labels, NOISE)
        return state

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_neighbors(self.neighbors)
        if not callable(self.metric) and not is_known(self.metric):
            raise ValueError(
                "metric must be 'euclidean', 'cosine', 'haversine', 'precomputed', another of "
                f"scikit-learn's, or a callable, not {self.metric!r}."
            )
        if self.min_cluster_size is not None:
            as_count(self.min_cluster_size, "min_cluster_size", alternatives="None or ")

    def _as_input(self, X: Any) -> Any:
        if self.metric == "precomputed":
            return as_distances(X)
        return as_sparse_rows(X) if sparse.issparse(X) else super()._as_input(X)

    def _as_weights(self, backend: Backend, sample_weight: Any, n_rows: int) -> RowWeights | None:
        return summable_weights(backend, sample_weight, n_rows)

    def _host_metric(self) -> HostMetric:
        metric = self._prepared_metric if self.metric == "euclidean" else self.metric
        return HostMetric(metric, search={"n_jobs": self.n_jobs or -1})

    def _engine_metric(self) -> str:
        """The metric's name in the neighbour engine, or "" if it has none."""
        return self._host_metric().engine_name()

    def _as_points(self, backend: Backend, matrix: Any, weights: RowWeights | None) -> Points:
        if self.metric == "precomputed" and sparse.issparse(matrix):
            return self._graph_points(backend, matrix, weights)
        if self.metric == "precomputed":
            return matrix_points(backend, matrix, weights)
        if sparse.issparse(matrix) or not self._engine_metric():
            return feature_points(backend, matrix, self._host_metric(), weights)
        return self._indexed_points(backend, matrix, weights)

    def _graph_points(self, backend: Backend, graph: Any, weights: RowWeights | None) -> Points:
        points = graph_points(
            backend, graph, without_isolated(backend, graph, weights), only_equal=False
        )
        cast(GraphSource, points.source).require_width()
        return points

    def _indexed_points(self, backend: Backend, matrix: Any, weights: RowWeights | None) -> Points:
        metric, spread = self._engine_metric(), self._spreads_rounding
        return mended_points(
            backend, matrix, metric, weights, spread=spread, neighbors=self.neighbors
        )

    def _fit(self, backend: Backend, matrix: Any, weights: RowWeights | None) -> None:
        points = self._as_points(backend, matrix, weights)
        widths = self._table_widths(len(points), points.source.most_neighbors)
        if is_on_gpu(points.ranks) and not backend.xp.any(points.point_of_row == NO_POINT):
            self._gpu_points = points
        try:
            for width in widths:
                is_widest = width == widths[-1]
                if self._fit_table(NeighborGraph.search(points, width), matrix, is_widest):
                    break
        finally:
            self.__dict__.pop("_gpu_points", None)
        if not hasattr(self, "_locator"):
            self._keep_rows(points, matrix)

    def _store(self, graph: NeighborGraph, matrix: Any, labels: Array) -> None:
        """Take the points' labels as the result."""
        points = graph.points
        labels = as_wished(graph, labels, self.min_cluster_size, self.assign_noise)
        self._remember(graph, matrix)
        self._adopt(points.for_ranks(narrowed(*number_by_size(points, labels))))

    def _remember(self, graph: NeighborGraph, matrix: Any) -> None:
        self.neighbors_, self.recall_ = graph.points.source.report()
        self._remember_rows(graph.points, matrix, find_reaches(graph))

    def _remember_rows(
        self, points: Points, matrix: Any, reaches: np.ndarray, lenders: np.ndarray | None = None
    ) -> None:
        """Keep what leads from a row to the rank of its point.

        Unless some rows must be located now, the locator's copy of them waits for the graph's room.
        """
        backend, xp = points.backend, points.backend.xp
        self.__dict__.pop("_locator", None)
        self._lenders, self._rank_reaches = lenders, reaches
        self._chunk_lengths = None
        self._row_ranks = points.for_rows(points.ranks, NO_POINT)
        weightless = xp.flatnonzero(points.point_of_row == NO_POINT)
        if len(weightless):
            self._keep_rows(points, matrix)
            rows = xp.to_host(weightless)
            self._row_ranks[rows] = self._locate(backend, host_rows(matrix, rows))

    def _keep_rows(self, points: Points, matrix: Any) -> None:
        locator = points.source.locator(points, matrix)
        self._locator = locator if self._lenders is None else locator.among(self._lenders)

    def _adopt(self, rank_labels: np.ndarray) -> None:
        self._rank_labels = rank_labels.astype(np.int32)
        # Narrow labels are gathered from the cache.
        self.labels_ = self._for_rows(rank_labels, NOISE).astype(np.int32, copy=False)
        self.n_clusters_ = int(rank_labels.max()) + 1
        if self._chunk_lengths is not None:
            from gpuclust.distributed.rows import labels_in_chunks

            self.labels_ = labels_in_chunks(self.labels_, self._chunk_lengths)

    def _lent_labels(self) -> np.ndarray:
        return self._rank_labels

    def _renumber(self, renumbering: Renumbering) -> None:
        super()._renumber(renumbering)
        self._rank_labels = renumbering.apply(self._rank_labels)

    def _for_rows(self, rank_values: np.ndarray, absent: int) -> np.ndarray:
        if (points := self._gpu_points) is not None:
            xp = points.backend.xp
            return points.for_rows(xp.take(xp.to_device(rank_values), points.ranks), absent)
        # NO_POINT, being -1, takes the last entry.
        return np.append(rank_values, rank_values.dtype.type(absent)).take(self._row_ranks)

    def _predict(self, backend: Backend, matrix: Any) -> np.ndarray:
        return self._answer_nearest()(*self._locator.locate(backend, matrix))

    def _answer_nearest(self) -> partial[np.ndarray]:
        """Answers for rows by their nearest points. It holds no more of the model than it needs."""
        values = self._rank_labels, self._rank_strengths, self._rank_outlying(), self._rank_reaches
        return partial(nearest_answers, self._lenders, *values, self.assign_noise)

    def _rank_outlying(self) -> np.ndarray | None:
        """The fitted points' chances of being noise, if the method has any."""
        return None

    def _locate(self, backend: Backend, matrix: Any) -> np.ndarray:
        """The rank of each row's nearest point, or NO_POINT if that is out of reach."""
        ranks, distances = self._locator.locate(backend, matrix)
        ranks = lenders_ranks(self._lenders, ranks)
        in_reach = self.assign_noise | (distances <= self._rank_reaches[ranks])
        return np.where(in_reach, ranks, NO_POINT)

    def _fit_job(self, job: "Job") -> str:
        from gpuclust.distributed.sharded_fit import Method, fit_on_shards
        from gpuclust.distributed.whole_fit import fit_whole

        self._require_coordinates()
        unfitted = clone(self)
        if len(job.workers) == 1:
            fitted = fit_whole(job, partial(_fitted_to_rows, unfitted))
        else:
            search = self._engine_metric(), self._spreads_rounding, self.neighbors
            method = Method(*search, unfitted._table_widths, partial(_fitted_to_table, unfitted))
            fitted, locator = fit_on_shards(job, method)
            fitted.attributes.update(_locator=locator)
        for warning in fitted.warnings:
            warnings.warn(warning, stacklevel=4)
        self.__dict__.update(fitted.attributes, _chunk_lengths=job.rows.lengths)
        self._adopt(self._rank_labels)
        return self.device_

    def _predict_job(self, job: "Job") -> Any:
        from gpuclust.distributed.predict import predict_density

        self._require_coordinates()
        return predict_density(job, self._locator, self._answer_nearest(), ANSWER)

    def _require_coordinates(self) -> None:
        if self.metric == "precomputed":
            raise ValueError(
                "metric='precomputed' takes a graph or a matrix, not a Dask collection."
            )
        if not self._engine_metric():
            raise ValueError(
                f"On Dask, metric is 'euclidean', 'cosine' or 'haversine', not {self.metric!r}."
            )


def _fitted_to_rows(
    unfitted: DensityClusterer, backend: Backend, matrix: Any, weights: RowWeights | None
) -> dict[str, Any]:
    model = clone(unfitted)
    # Not HDBSCAN's own, whose labels for rows with NaN do not follow from its points'.
    DensityClusterer._fit(model, backend, matrix, weights)
    return _attributes(model, backend)


def _fitted_to_table(
    unfitted: DensityClusterer, graph: NeighborGraph, matrix: Any, is_widest: bool
) -> dict[str, Any]:
    model = clone(unfitted)
    is_done = model._fit_table(graph, matrix, is_widest)
    return _attributes(model, graph.points.backend) if is_done else {}


def _attributes(model: DensityClusterer, backend: Backend) -> dict[str, Any]:
    """What a Dask worker sends of a model. `labels_` follows from the rest."""
    model.device_ = backend.name
    left_out = {*model.get_params(), "labels_"}
    return {name: value for name, value in vars(model).items() if name not in left_out}
