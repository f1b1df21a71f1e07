"""The k-means estimator."""

import warnings
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted

from gpuclust.backends import Backend
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.backends.memory import require_memory
from gpuclust.estimators.base import Clusterer
from gpuclust.inputs import (
    RowWeights,
    as_count,
    as_length,
    as_sparse_rows,
    checked_weights,
    is_dask,
)
from gpuclust.methods.kmeans.loading import (
    Centres,
    WeightFacts,
    load_values,
    magnitude,
    weighted,
)
from gpuclust.methods.kmeans.method import Settings, Start, k_means
from gpuclust.methods.kmeans.table import LocalTable, Table
from gpuclust.neighbors.coordinates import LARGEST_COORDINATE, safe_scale
from gpuclust.storage import Renumbering
from gpuclust.storage.fields import INTEGER, NUMBER, Array, Entries, Entry

if TYPE_CHECKING:
    from gpuclust.distributed.job import Job

STARTS = ("k-means++", "random")
METRICS = ("euclidean", "cosine")
ALGORITHMS = ("lloyd", "elkan")

# As many as scikit-learn makes from starts that are not spread out.
RANDOM_RUNS = 10


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Clusterer):
    """So many centres that the squared distances to them add up to little, as in scikit-learn.

    The centres are the same on any device and in any row order. docs/k-means.md says more.

    Parameters
    ----------
    n_clusters : int, default=8
    init : {"k-means++", "random"}, array of shape (n_clusters, n_columns) or callable
        "k-means++" also moves centres from where they gain least to where they gain most. A
        callable takes `X`, `n_clusters` and `random_state`, and returns such an array.
    n_init : int or "auto", default="auto"
        The runs of which the best is kept. "auto" is 10 for "random" or a callable, and else 1.
    max_iter : int, default=300
    tol : float, default=1e-4
        A run ends when the squares of its centres' moves add up to this share of the columns' mean
        variance.
    verbose : bool, default=False
        Show a progress bar.
    random_state : int or RandomState, optional
        None is the same as 0, so a fit can always be repeated.
    copy_x : bool, default=True
    algorithm : {"lloyd", "elkan"}, default="lloyd"
    assign_noise : bool, default=False
        These three have no effect: the input is never modified, bounds always skip distances, and
        no row is noise.
    metric : {"euclidean", "cosine"}, default="euclidean"
        With "cosine", each row is first scaled to length 1.
    device : {"auto", "cpu", "cuda"}, default="auto"
    n_jobs : int, optional
        CPU threads. By default, all cores.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        Clusters are numbered from 0 by falling size, or as the given first centres were.
    n_clusters_ : int
        How many have rows. That is `n_clusters`, unless there are too few distinct rows.
    cluster_centers_ : float64 ndarray of shape (n_clusters, n_columns)
    inertia_ : float
        The weighted sum of the rows' squared distances to their centres.
    n_iter_ : int
        The steps over all the rows.
    device_ : str
        "cpu" or "cuda".

    Examples
    --------
    >>> import gpuclust
    >>> model = gpuclust.KMeans(2).fit([[1], [2], [3], [8], [9]])
    >>> model.labels_.tolist(), model.cluster_centers_.tolist(), model.inertia_
    ([0, 0, 0, 1, 1], [[2.0], [8.5]], 2.5)
    """

    cluster_centers_: np.ndarray

    _centre_labels: np.ndarray
    """int32: each centre's label, or -1 if it had no rows."""

    _precedence: np.ndarray
    """The centres, in the order in which they win ties."""

    _stored: ClassVar[Entries] = {
        **Clusterer._stored,
        "cluster_centers_": Array("f", "centres", "columns"),
        "inertia_": NUMBER,
        "n_iter_": INTEGER,
        "centre_labels": Entry("_centre_labels", Array("i", "centres")),
        "precedence": Entry("_precedence", Array("i", "centres", into="centres")),
        "scale": Entry("_scale", NUMBER),
    }

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: bool = False,
        random_state: Any = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        metric: str = "euclidean",
        assign_noise: bool = False,
        device: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.metric = metric
        self.assign_noise = assign_noise
        self.device = device
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        self._first_centres = partial(_first_centres, self.init, X, self.n_clusters)
        try:
            return super().fit(X, y, sample_weight)
        finally:
            del self._first_centres

    fit.__doc__ = Clusterer.fit.__doc__

    def transform(self, X: Any) -> Any:
        """The distance from each row to each of `cluster_centers_`. It is float32 if `X` is."""
        check_is_fitted(self)
        if is_dask(X):
            from gpuclust.distributed.kmeans import distances_to

            return distances_to(self._job_for(X), self._centres())
        return self._applied(self._centres().distances, X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the weighted sum of the rows' squared distances to their nearest centres."""
        check_is_fitted(self)
        if is_dask(X):
            from gpuclust.distributed.kmeans import inertia_of

            return -inertia_of(self._job_for(X, sample_weight), self._centres())
        return -float(self._applied(partial(self._centres().inertia, weights=sample_weight), X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        as_count(self.n_clusters, "n_clusters")
        as_count(self.max_iter, "max_iter")
        as_length(self.tol, "tol", allows_zero=True)
        if self.n_init != "auto":
            as_count(self.n_init, "n_init", alternatives="'auto' or ")
        if isinstance(self.init, str) and self.init not in STARTS:
            raise ValueError(
                f"init must be one of {STARTS}, an array of centres or a callable, not "
                f"{self.init!r}."
            )
        for name, allowed in (("algorithm", ALGORITHMS), ("metric", METRICS)):
            if getattr(self, name) not in allowed:
                raise ValueError(f"{name} must be one of {allowed}, not {getattr(self, name)!r}.")
        check_random_state(self.random_state)

    def _as_input(self, X: Any) -> Any:
        return as_sparse_rows(X) if sparse.issparse(X) else super()._as_input(X)

    def _as_weights(self, backend: Backend, sample_weight: Any, n_rows: int) -> RowWeights | None:
        if sample_weight is None:
            return None
        weights = checked_weights(backend, sample_weight, n_rows)
        return WeightFacts.of(backend.xp, weights).counted(backend.xp, weights)

    def _fit(self, backend: Backend, matrix: Any, weights: RowWeights | None) -> None:
        self._require_rows(matrix.shape[0])
        if sparse.issparse(matrix):
            given = None if weights is None else backend.xp.to_host(weights.values)
            backend = CpuBackend(self.n_jobs)
        else:
            given = None if weights is None else weights.values
        values = load_values(backend, matrix, self.metric)
        self._scale = safe_scale(magnitude(backend, values, given))
        table = LocalTable(weighted(backend, values, given, self._scale))
        self._solve(table, backend, matrix.shape[1], 1.0 if weights is None else weights.unit)
        if len(table.rows) < matrix.shape[0]:
            self.labels_ = self._predict(backend, matrix)
        else:
            found = backend.xp.to_host(table.notes["labels"])
            self.labels_ = self._centre_labels[self._precedence][found]

    def _fit_job(self, job: "Job") -> str:
        from gpuclust.distributed.kmeans import SpreadTable

        self._require_rows(job.rows.shape[0])
        device = job.workers[0].device
        table = SpreadTable(job, self.metric)
        self._scale = table.scale
        self._solve(table, CpuBackend(self.n_jobs), job.rows.shape[1], table.weight_unit)
        self.labels_ = self._predict_job(job)
        return device

    def _require_rows(self, count: int) -> None:
        if count < self.n_clusters:
            raise ValueError(
                f"n_clusters={self.n_clusters} must be at most the number of rows, "
                f"n_samples={count}."
            )

    def _solve(self, table: Table, backend: Backend, columns: int, weight_unit: float) -> None:
        k, is_given = int(self.n_clusters), not isinstance(self.init, str)
        # The sums and their change, each part's own, and a few copies of the centres.
        needed = 8 * k * columns * (3 * table.digits.places + 4)
        what = f"Keeping {k:,} centres of {columns:,} columns"
        require_memory(CpuBackend(), needed, what, "Lower n_clusters, or use fewer columns.")
        start: Start = partial(self._first_centres, columns, self._scale) if is_given else self.init
        settings = Settings(k, start, self._runs(), int(self.max_iter), float(self.tol))
        random = check_random_state(0 if self.random_state is None else self.random_state)
        centres, sizes, cost, self.n_iter_ = k_means(table, backend, settings, random)

        order = np.arange(k) if is_given else np.lexsort((*centres.T[::-1], -sizes))
        self.cluster_centers_ = centres[order] / self._scale
        self._centre_labels = np.where(sizes[order] > 0, np.arange(k), -1).astype(np.int32)
        self._precedence = np.argsort(order)
        self.inertia_ = cost / self._scale / self._scale * (table.facts.weight / weight_unit)
        self.n_clusters_ = int(np.count_nonzero(sizes))
        if self.n_clusters_ < k:
            warnings.warn(
                f"Only {self.n_clusters_} of the n_clusters={k} centres have rows. X may have no "
                "more distinct rows than that.",
                ConvergenceWarning,
                stacklevel=5,
            )

    def _runs(self) -> int:
        if not (isinstance(self.init, str) or callable(self.init)):
            return 1
        if self.n_init == "auto":
            return 1 if self.init == "k-means++" else RANDOM_RUNS
        return int(self.n_init)

    def _centres(self) -> Centres:
        rivals = self._precedence[self._centre_labels[self._precedence] >= 0]
        values = np.asarray(self.cluster_centers_, np.float64) * self._scale
        return Centres(values, rivals, self._centre_labels, self._scale, self.metric)

    def _predict(self, backend: Backend, matrix: Any) -> np.ndarray:
        return self._centres().labels_of(backend, matrix)

    def _predict_job(self, job: "Job") -> Any:
        from gpuclust.distributed.kmeans import labels_of

        return labels_of(job, self._centres())

    def _lent_labels(self) -> np.ndarray:
        return self._centre_labels

    def _renumber(self, renumbering: Renumbering) -> None:
        super()._renumber(renumbering)
        labels = renumbering.apply(self._centre_labels)
        order = np.lexsort((labels, labels < 0))
        self.cluster_centers_, self._centre_labels = self.cluster_centers_[order], labels[order]
        self._precedence = np.argsort(order)[self._precedence]


def _first_centres(
    init: Any, X: Any, k: int, columns: int, scale: float, random: Any
) -> np.ndarray:
    given = init(X, k, random_state=random) if callable(init) else init
    given = given.toarray() if sparse.issparse(given) else CpuBackend(1).move(given)
    centres = check_array(given, dtype=np.float64, order="C", input_name="init")
    if centres.shape != (k, columns):
        raise ValueError(
            f"init must have the shape {(k, columns)}, a row for each cluster, not {centres.shape}."
        )
    return np.clip(centres * scale, -LARGEST_COORDINATE, LARGEST_COORDINATE)
