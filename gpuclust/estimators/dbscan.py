"""The DBSCAN estimator."""

from typing import Any, ClassVar

import numpy as np

from gpuclust.estimators.classic import ClassicClusterer
from gpuclust.estimators.density import Metric
from gpuclust.inputs import as_count, as_length, host_rows
from gpuclust.methods.dbscan import radius_clusters
from gpuclust.methods.on_host import host_radius_clusters
from gpuclust.neighbors.graph import NeighborGraph
from gpuclust.neighbors.host_source import with_coordinates
from gpuclust.steps.labels import fill_noise, narrowed, number_by_size
from gpuclust.storage.fields import Array, Entries, Matrix


class DBSCAN(ClassicClusterer):
    """Clusters of the rows that have `min_samples` rows within `eps`, as in scikit-learn.

    No neighbourhood is stored, so memory is linear for any `eps`. A border row joins its nearest
    core, so the order of the rows does not matter. docs/hdbscan.md says more.

    Parameters
    ----------
    eps : float, default=0.5
        In the metric's units: radians for haversine.
    min_samples : int, default=5
        The rows, or the weight, that a core row has within `eps`, its own included.
    metric : str or callable, default="euclidean"
        "euclidean", "cosine" and "haversine" run at full speed. "precomputed" takes a dense matrix
        or a sparse graph. scikit-learn's other metrics and callables work too: see docs/api.md.
    metric_params : dict, optional
    algorithm : {"auto", "ball_tree", "kd_tree", "brute"}, default="auto"
    leaf_size : int, default=30
        These two serve only scikit-learn's search, for the metrics that run on the host.
    p : float, optional
        For metric="minkowski".
    n_jobs : int, optional
        CPU threads. By default, all cores.
    assign_noise : bool, default=False
        Give each noise row the label of the nearest clustered row.
    device : {"auto", "cpu", "cuda"}, default="auto"
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        Clusters are numbered from 0 by falling size, and noise is -1.
    n_clusters_ : int
    core_sample_indices_ : ndarray of shape (n_core_rows,)
    components_ : array of shape (n_core_rows, n_columns)
        The core rows.
    device_ : str
        "cpu" or "cuda".

    Examples
    --------
    >>> import gpuclust
    >>> model = gpuclust.DBSCAN(eps=1.5, min_samples=2).fit([[1], [2], [3], [8], [9], [25]])
    >>> model.labels_.tolist(), model.predict([[10], [12]]).tolist()
    ([0, 0, 0, 1, 1, -1], [1, -1])
    """

    min_cluster_size = None

    _stored: ClassVar[Entries] = {
        **ClassicClusterer._stored,
        "core_sample_indices_": Array("i", "cores", into="rows"),
        "components_": Matrix("cores", "columns"),
    }

    def __init__(
        self,
        eps: float = 0.5,
        *,
        min_samples: int = 5,
        metric: Metric = "euclidean",
        metric_params: dict[str, Any] | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = None,
        n_jobs: int | None = None,
        assign_noise: bool = False,
        device: str = "auto",
        verbose: bool = False,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.metric = metric
        self.metric_params = metric_params
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.n_jobs = n_jobs
        self.assign_noise = assign_noise
        self.device = device
        self.verbose = verbose

    def _check_parameters(self) -> None:
        super()._check_parameters()
        as_length(self.eps, "eps")
        as_count(self.min_samples, "min_samples")

    def _fit_points(self, graph: NeighborGraph, matrix: Any) -> None:
        points, eps = graph.points, float(self.eps)
        needed = points.fixed_point(int(self.min_samples))
        if (searched := with_coordinates(points)).has_coordinates:
            labels, is_core = radius_clusters(searched, eps, needed)
        else:
            labels, is_core = host_radius_clusters(points, eps, needed)
        if self.assign_noise:
            labels = fill_noise(graph, labels)
        rank_labels = points.for_ranks(narrowed(*number_by_size(points, labels)))

        # Only cores lend their labels. With none, or with `assign_noise`, all points do.
        cores = np.flatnonzero(points.for_ranks(is_core))
        lenders = None if self.assign_noise or len(cores) == 0 else cores
        reaches = np.full(len(points), points.from_metric_units(eps))
        self._remember_rows(points, matrix, reaches, lenders)
        self._adopt(rank_labels)
        self.core_sample_indices_ = np.flatnonzero(points.for_rows(is_core, False))
        self.components_ = host_rows(matrix, self.core_sample_indices_)
