"""The RNNLDH estimator."""

from typing import Any, ClassVar

import numpy as np

from gpuclust.estimators.density import SEARCH_REPORT, DensityClusterer, Metric
from gpuclust.inputs import as_count
from gpuclust.methods.choice_of_k import (
    closest_k,
    require_fewer_than_rows,
    table_widths,
)
from gpuclust.methods.rnn_ldh import RnnLdh, RnnLdhResult
from gpuclust.neighbors.graph import NeighborGraph
from gpuclust.steps.labels import FEWEST_POINTS, one_cluster
from gpuclust.storage.fields import INTEGER, NUMBER, Array, Entries, OrNone


class RNNLDH(DensityClusterer):
    """Clusters grown from mutually neighbouring core points, by reverse-neighbour density.

    A reconstruction of Liu, Liu, Yu and Ma (2019); docs/rnn-ldh.md says what is computed.

    Parameters
    ----------
    n_neighbors : int or "auto", default="auto"
        k. "auto" takes the k whose result is closest to AutoCluster's, and changes nothing else.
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
        Clusters are numbered from 0 by falling size, and noise is -1.
    n_clusters_ : int
    n_neighbors_ : int
        The k that was used. Passing it as `n_neighbors` gives the same result.
    support_ : float or None
        With "auto", from 0 to 1, how close the result is to AutoCluster's.
    core_mask_ : bool ndarray of shape (n_rows,)
    densities_ : ndarray of shape (n_rows,)
        Reverse-neighbour counts, times the local weight where rows repeat.
    parents_ : ndarray of shape (n_rows,)
        The row of the nearest denser neighbour. A peak names itself, and a row of zero weight -1.
    neighbors_ : str
        "exact", "approximate" or "precomputed": which neighbours were used.
    recall_ : float or None
        The share of a sample's 32 true neighbours that the search finds. None if precomputed.
    device_ : str
        "cpu" or "cuda".

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> import gpuclust
    >>> X, _ = make_moons(2000, noise=0.06, random_state=0)
    >>> gpuclust.RNNLDH().fit(X).n_clusters_
    2
    """

    _stored: ClassVar[Entries] = {
        **DensityClusterer._stored,
        **SEARCH_REPORT,
        "n_neighbors_": INTEGER,
        "support_": OrNone(NUMBER),
        "core_mask_": Array("b", "rows"),
        "densities_": Array("f", "rows"),
        "parents_": Array("i", "rows", into="rows", least=-1),
    }

    def __init__(
        self,
        n_neighbors: int | str = "auto",
        *,
        metric: Metric = "euclidean",
        neighbors: str = "auto",
        min_cluster_size: int | None = None,
        assign_noise: bool = False,
        device: str = "auto",
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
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
        if self.n_neighbors != "auto":
            as_count(self.n_neighbors, "n_neighbors", alternatives="'auto' or ")

    def _table_widths(self, count: int, most_neighbors: int) -> list[int]:
        return table_widths(self.n_neighbors, count, most_neighbors)

    def _fit_table(self, graph: NeighborGraph, matrix: Any, is_widest: bool) -> bool:
        points, xp = graph.points, graph.xp
        self.support_: float | None = None
        if self.n_neighbors != "auto":
            require_fewer_than_rows(int(self.n_neighbors), points)
        if len(points) < FEWEST_POINTS:
            k = len(points) - 1
            everyone = xp.full(len(points), True, np.bool_)
            result = RnnLdhResult(
                one_cluster(points), everyone, points.weights * k, xp.arange(len(points))
            )
        else:
            method = RnnLdh(graph)
            if self.n_neighbors == "auto":
                k, self.support_, is_close = closest_k(graph, lambda k: method.cluster(k).labels)
                if not (is_close or is_widest):
                    return False
            else:
                k = int(self.n_neighbors)
            result = method.cluster(k)

        self.n_neighbors_ = k
        self.core_mask_ = points.for_rows(result.cores, False)
        self.densities_ = points.for_rows(result.densities, 0) / points.median_weight
        self.parents_ = points.for_rows(xp.take(points.first_rows, result.parents), -1)
        self._store(graph, matrix, result.labels)
        return True
