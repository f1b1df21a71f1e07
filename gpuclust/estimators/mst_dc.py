"""The MSTDC estimator."""

import numbers
from functools import lru_cache, partial
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from gpuclust import progress
from gpuclust.backends import Array, Backend
from gpuclust.backends.graph_protocol import LOW_WORD, NO_EDGE
from gpuclust.estimators.density import SEARCH_REPORT, DensityClusterer, Metric
from gpuclust.inputs import RowWeights, as_count
from gpuclust.methods.background import find_background
from gpuclust.methods.choice_of_k import (
    closest_k,
    require_fewer_than_rows,
    table_widths,
)
from gpuclust.methods.mst_dc_adaptive import adaptive_forest
from gpuclust.methods.mst_dc_global import cut_tree
from gpuclust.neighbors.coordinates import in_metric_units
from gpuclust.neighbors.graph import NeighborGraph
from gpuclust.neighbors.natural import natural_neighbors_in, natural_widths
from gpuclust.neighbors.points import Points
from gpuclust.neighbors.spanning_tree import Edges, sorted_edges
from gpuclust.steps.labels import FEWEST_POINTS, NOISE, fill_noise, one_cluster
from gpuclust.steps.repeats import lone_points
from gpuclust.storage import fields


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
    n_neighbors : int or "auto", default="auto"
        k. For cut="adaptive", "auto" takes the k whose result is closest to AutoCluster's. For
        cut="global" it takes λ, the natural-neighbour eigenvalue, as the paper does.
    metric : str or callable, default="euclidean"
        "euclidean", "cosine" and "haversine" (latitude and longitude in radians) run at full speed.
        "precomputed" takes a sparse graph or a dense matrix of distances. Other metrics of
        scikit-learn's, callables and sparse rows work too: see docs/api.md.
    neighbors : {"auto", "exact", "approximate"}, default="auto"
        "auto" is exact unless that would be slow, as for over about 40,000 × 384 values.
    min_cluster_size : int, optional
        Clusters with fewer rows, or less weight, become noise.
    assign_noise : bool, default=False
        Give each noise row the label of the nearest clustered row.
    device : {"auto", "cpu", "cuda"}, default="auto"
    n_jobs : int, optional
        CPU threads. By default, all cores.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        Clusters are numbered from 0 by falling size. Noise is -1: the adaptive cut marks a
        background and far outliers, and the global cut marks none.
    n_clusters_ : int
    n_neighbors_ : int
        The k that defines the cores. Passing it as `n_neighbors` gives the same result.
    core_mask_ : bool ndarray of shape (n_rows,)
    tree_edges_ : ndarray of shape (n_edges, 2)
        Pairs of core rows, shortest first: the whole spanning tree for cut="global", and the
        edges that were taken for cut="adaptive".
    tree_lengths_ : ndarray of shape (n_edges,)
    threshold_ : float or None
        For cut="global", edges longer than this were cut.
    neighbors_ : str
        "exact", "approximate" or "precomputed": which neighbours were used.
    recall_ : float or None
        The share of a sample's 32 true neighbours that the search finds. None if precomputed.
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

    _stored: ClassVar[fields.Entries] = {
        **DensityClusterer._stored,
        **SEARCH_REPORT,
        "n_neighbors_": fields.INTEGER,
        "core_mask_": fields.Array("b", "rows"),
        "tree_edges_": fields.Array("i", "edges", 2, into="rows"),
        "tree_lengths_": fields.Array("f", "edges"),
        "threshold_": fields.OrNone(fields.NUMBER),
    }

    def __init__(
        self,
        cut: str = "adaptive",
        n_std: float = 3,
        *,
        n_neighbors: int | str = "auto",
        metric: Metric = "euclidean",
        neighbors: str = "auto",
        min_cluster_size: int | None = None,
        assign_noise: bool = False,
        device: str = "auto",
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.cut = cut
        self.n_std = n_std
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.neighbors = neighbors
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
        if self.n_neighbors != "auto":
            as_count(self.n_neighbors, "n_neighbors", alternatives="'auto' or ")

    def _as_points(self, backend: Backend, matrix: Any, weights: RowWeights | None) -> Points:
        if self.cut == "global" and (sparse.issparse(matrix) or not self._engine_metric()):
            raise ValueError(
                "cut='global' needs coordinates: dense rows, with metric 'euclidean', 'cosine' or "
                "'haversine'. Use cut='adaptive'."
            )
        return super()._as_points(backend, matrix, weights)

    def _table_widths(self, count: int, most_neighbors: int) -> list[int]:
        if self.cut == "global" and self.n_neighbors == "auto":
            return natural_widths(most_neighbors)
        return table_widths(self.n_neighbors, count, most_neighbors)

    def _fit_table(self, graph: NeighborGraph, matrix: Any, is_widest: bool) -> bool:
        self.threshold_: float | None = None
        if self.n_neighbors != "auto":
            require_fewer_than_rows(int(self.n_neighbors), graph.points)
        if len(graph) < FEWEST_POINTS:
            labels = self._keep_whole(graph.points)
        elif self.cut == "global":
            labels = self._cut_globally(graph)
        else:
            labels = self._cut_adaptively(graph, is_widest)
        if labels is not None:
            self._store(graph, matrix, labels)
        return labels is not None

    def _keep_whole(self, points: Points) -> Array:
        self.n_neighbors_ = len(points) - 1
        self.core_mask_ = points.for_rows(points.weights > 0, False)
        self.tree_edges_, self.tree_lengths_ = np.empty((0, 2), np.int64), np.empty(0)
        return one_cluster(points)

    def _cut_globally(self, graph: NeighborGraph) -> Array | None:
        points = graph.points
        if self.n_neighbors != "auto":
            self.n_neighbors_ = int(self.n_neighbors)
        elif natural := natural_neighbors_in(graph):
            self.n_neighbors_ = natural.eigenvalue
        else:
            return None
        result = cut_tree(graph, points.space, self.n_neighbors_, float(self.n_std))
        self.core_mask_ = points.for_rows(result.cores, False)
        self.threshold_ = float(in_metric_units(result.threshold / points.scale, points.metric))
        self._store_tree(points, result.tree, 1 / points.scale)
        with progress.stage("Labelling the other points"):
            return fill_noise(graph, result.labels)

    def _cut_adaptively(self, graph: NeighborGraph, is_widest: bool) -> Array | None:
        points, xp = graph.points, graph.xp
        forest_at = lru_cache(1)(partial(adaptive_forest, graph))
        if self.n_neighbors == "auto":
            self.n_neighbors_, _, is_close = closest_k(
                graph, lambda k: graph.primitives.first_labels(graph.indices, forest_at(k).labels)
            )
            if not (is_close or is_widest):
                return None
        else:
            self.n_neighbors_ = int(self.n_neighbors)
        with progress.stage("Joining cores"):
            forest = forest_at(self.n_neighbors_)
        self.core_mask_ = points.for_rows(forest.cores, False)
        taken = xp.flatnonzero(forest.keys != NO_EDGE)
        keys, pairs = xp.take(forest.keys, taken), xp.take(forest.pairs, taken)
        first, second = (
            xp.take(points.by_rank, ranks) for ranks in (pairs >> 32, pairs & LOW_WORD)
        )
        lengths = (keys & LOW_WORD).astype(np.int32).view(np.float32).astype(np.float64)
        self._store_tree(points, Edges(first, second, lengths * lengths), graph.unit)
        with progress.stage("Labelling the other points"):
            labels = fill_noise(graph, forest.labels)
            background = find_background(graph, labels, lone_points(graph, self.n_neighbors_))
            return xp.where(background, NOISE, labels)

    def _store_tree(self, points: Points, tree: Edges, unit: float) -> None:
        xp = points.backend.xp
        first, second = (xp.take(points.first_rows, ends) for ends in (tree.first, tree.second))
        edges, lengths = sorted_edges(xp, Edges(first, second, tree.squared))
        self.tree_edges_ = xp.to_host(edges)
        self.tree_lengths_ = in_metric_units(xp.to_host(lengths) * unit, points.metric)
