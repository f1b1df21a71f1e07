"""The MSTDC estimator."""

import numbers
from typing import Any

import numpy as np

from gpuclust import progress
from gpuclust.backends import Array
from gpuclust.density.labels import FEWEST_POINTS, NOISE, drop_small, fill_noise, one_cluster
from gpuclust.density.mst_dc_adaptive import LOW_WORD, adaptive_forest, default_k
from gpuclust.density.mst_dc_global import cut_tree
from gpuclust.estimators.density import DensityClusterer
from gpuclust.neighbors.coordinate_points import CoordinatePoints
from gpuclust.neighbors.coordinates import in_metric_units
from gpuclust.neighbors.points import Points
from gpuclust.neighbors.spanning_tree import Edges, sorted_edges


class MSTDC(DensityClusterer):
    """Clusters cut from a spanning tree of the density cores.

    After Gao, Gao, Xiong, Zhang and Zhang (2022); docs/mst-dc.md says what is computed.

    Parameters
    ----------
    cut : {"adaptive", "global"}, default="adaptive"
        "adaptive", our own rule, parts two pieces only at a dip in density. "global", the
        paper's rule, cuts every edge longer than the mean plus `n_std` standard deviations.
    n_std : float, default=3
        For cut="global".
    metric : {"euclidean", "cosine", "haversine", "precomputed"}, default="euclidean"
        Haversine takes latitude and longitude in radians, and precomputed a sparse graph.
    min_cluster_size : int, optional
        The rows of clusters with fewer rows, or less weight, join the nearest larger cluster.
    assign_noise : bool, default=False
        The method marks no noise, so this only makes `predict` label distant rows.
    device : {"auto", "cpu", "cuda"}, default="auto"
    n_jobs : int, optional
        CPU threads. By default, all cores.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        Clusters are numbered from 0 by falling size.
    n_clusters_ : int
    n_neighbors_ : int
        The k that defines the cores. For cut="global" it is λ, the natural-neighbour eigenvalue.
    core_mask_ : bool ndarray of shape (n_rows,)
    tree_edges_ : ndarray of shape (n_edges, 2)
        Pairs of core rows, shortest first: the whole spanning tree for cut="global", and the
        edges that were taken for cut="adaptive".
    tree_lengths_ : ndarray of shape (n_edges,)
    threshold_ : float or None
        For cut="global", edges longer than this were cut.
    device_ : str
        "cpu" or "cuda".

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> import gpuclust
    >>> X, _ = make_blobs(3000, centers=[[0, 0], [10, 0], [0, 10]], random_state=0)
    >>> gpuclust.MSTDC().fit(X).n_clusters_
    3
    """

    def __init__(
        self,
        cut: str = "adaptive",
        n_std: float = 3,
        *,
        metric: str = "euclidean",
        min_cluster_size: int | None = None,
        assign_noise: bool = False,
        device: str = "auto",
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.cut = cut
        self.n_std = n_std
        self.metric = metric
        self.min_cluster_size = min_cluster_size
        self.assign_noise = assign_noise
        self.device = device
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.cut not in ("adaptive", "global"):
            raise ValueError(f"cut must be 'adaptive' or 'global', not {self.cut!r}.")
        if not isinstance(self.n_std, numbers.Real) or not 0 <= float(self.n_std) < np.inf:
            raise ValueError(f"n_std must be a finite number of at least 0, not {self.n_std!r}.")
        if self.cut == "global" and self.metric == "precomputed":
            raise ValueError(
                "cut='global' needs coordinates, because its tree spans pairs that a precomputed "
                "graph does not hold. Use cut='adaptive'."
            )

    def _fit_points(self, points: Points, matrix: Any) -> None:
        self.threshold_: float | None = None
        if len(points) < FEWEST_POINTS:
            labels = self._keep_whole(points)
        elif isinstance(points, CoordinatePoints) and self.cut == "global":
            labels = self._cut_globally(points)
        else:
            labels = self._cut_adaptively(points)

        with progress.stage("Labelling the other points"):
            filled = fill_noise(points, labels)
            if self.min_cluster_size is not None:
                xp = points.backend.xp
                is_large = drop_small(points, filled, self.min_cluster_size) != NOISE
                filled = fill_noise(points, xp.where(is_large, labels, NOISE))
        self._store(points, matrix, filled, self.n_neighbors_)

    def _keep_whole(self, points: Points) -> Array:
        self.n_neighbors_ = len(points) - 1
        self.core_mask_ = points.for_rows(points.weights > 0, False)
        self.tree_edges_, self.tree_lengths_ = np.empty((0, 2), np.int64), np.empty(0)
        return one_cluster(points)

    def _cut_globally(self, points: CoordinatePoints) -> Array:
        result = cut_tree(points, float(self.n_std))
        self.n_neighbors_ = result.eigenvalue
        self.core_mask_ = points.for_rows(result.cores, False)
        self.threshold_ = float(in_metric_units(result.threshold / points.scale, self.metric))
        self._store_tree(points, result.tree, 1 / points.scale)
        return result.labels

    def _cut_adaptively(self, points: Points) -> Array:
        xp = points.backend.xp
        k = self.n_neighbors_ = default_k(points)
        unit = points.graph(k).unit
        with progress.stage("Joining cores"):
            forest = adaptive_forest(points, k)
        self.core_mask_ = points.for_rows(forest.cores, False)
        first, second = (
            xp.take(points.by_rank, ranks)
            for ranks in (forest.pairs >> 32, forest.pairs & LOW_WORD)
        )
        lengths = (forest.keys & LOW_WORD).astype(np.int32).view(np.float32).astype(np.float64)
        self._store_tree(points, Edges(first, second, lengths * lengths), unit)
        return forest.labels

    def _store_tree(self, points: Points, tree: Edges, unit: float) -> None:
        xp = points.backend.xp
        first, second = (xp.take(points.first_rows, ends) for ends in (tree.first, tree.second))
        edges, lengths = sorted_edges(xp, Edges(first, second, tree.squared))
        self.tree_edges_ = xp.to_host(edges)
        self.tree_lengths_ = in_metric_units(xp.to_host(lengths) * unit, self.metric)
