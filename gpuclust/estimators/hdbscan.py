"""The HDBSCAN estimator."""

import math
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from gpuclust import progress
from gpuclust.backends import Backend
from gpuclust.estimators.classic import ALGORITHMS, ClassicClusterer
from gpuclust.estimators.density import Metric
from gpuclust.estimators.hdbscan_views import HierarchyViews
from gpuclust.estimators.non_finite import MISSING, FiniteRows
from gpuclust.estimators.reach import ANSWER
from gpuclust.inputs import RowWeights, as_count, as_length, host_rows
from gpuclust.methods.hdbscan.centres import centroids, medoids
from gpuclust.methods.hdbscan.condensing import NONE, CondensedTree, condense
from gpuclust.methods.hdbscan.flat import cut_tree, number_on_host
from gpuclust.methods.hdbscan.peaks import outlier_scores
from gpuclust.methods.hdbscan.persistence import simplified
from gpuclust.methods.hdbscan.reachability import ReachabilityTree, reachability_tree
from gpuclust.methods.hdbscan.selection import Policy, flatten
from gpuclust.methods.on_host import host_reachability_tree
from gpuclust.neighbors.graph import NeighborGraph
from gpuclust.neighbors.host_metric import HostMetric
from gpuclust.neighbors.host_source import with_coordinates
from gpuclust.neighbors.points import NO_POINT, Points
from gpuclust.neighbors.weights import least_weight, most_weight
from gpuclust.steps.labels import NOISE, fill_noise
from gpuclust.storage import Renumbering
from gpuclust.storage.fields import NUMBER, Array, Entries, Entry, OrNone, Record

_TREE = Record(
    ReachabilityTree,
    {
        "first": Array("i", "edges", into="points"),
        "second": Array("i", "edges", into="points"),
        "lengths": Array("f", "edges"),
        "cores": Array("f", "points"),
    },
)
_HIERARCHY = Record(
    CondensedTree,
    {
        "parents": Array("i", "branches", into="branches", least=NONE),
        "births": Array("f", "branches"),
        "deaths": Array("f", "branches"),
        "sizes": Array("i", "branches"),
        "stabilities": Array("f", "branches"),
        "point_branches": Entry("point_clusters", Array("i", "points", into="branches")),
        "point_lambdas": Array("f", "points"),
    },
)
_FINITE_ROWS = Record(
    FiniteRows, {"numbers": Array("i", "finite rows", into="rows"), "marks": Array("i", "rows")}
)
_CENTRES = ("centroids_", "medoids_")

_PACKAGE_ALGORITHMS = (
    *("best", "generic", "prims_kdtree", "prims_balltree"),
    *("boruvka_kdtree", "boruvka_balltree"),
)
_REFUSED = {
    "branch_detection_data": "branches are not offered",
    "match_reference_implementation": "the first Java program's quirks are not offered",
}


class HDBSCAN(HierarchyViews):
    """The most stable clusters of the hierarchy under mutual reachability, as in scikit-learn.

    The tree is exact, and equal edges join together, so the order of the rows does not matter.
    It also takes the hdbscan package's keywords, and `gpuclust.hdbscan` has that package's names.
    docs/hdbscan.md says more.

    Parameters
    ----------
    min_cluster_size : int, default=5
        In rows, or in weight.
    min_samples : int, optional
        The rows within a row's core distance, its own included. By default, `min_cluster_size`.
    cluster_selection_epsilon : float, default=0.0
        Clusters that part at a distance below this are kept together.
    max_cluster_size : int, optional
        With "eom", a larger cluster gives way to those inside it. 0 is the same as None.
    metric : str or callable, default="euclidean"
        "euclidean", "cosine" and "haversine" run at full speed. "precomputed" takes a dense matrix
        or a sparse graph. scikit-learn's other metrics and callables work too: see docs/api.md.
    metric_params : dict, optional
        For a sparse graph, "max_distance" is the core distance of a row with too few neighbours.
    alpha : float, default=1.0
        Divides the distances, but not the core distances.
    algorithm : {"auto", "ball_tree", "kd_tree", "brute"}, default="auto"
    leaf_size : int, default=40
        These two serve only scikit-learn's search, for the metrics that run on the host. The
        hdbscan package's algorithms all mean "auto".
    n_jobs : int, optional
        CPU threads. By default, all cores.
    cluster_selection_method : {"eom", "leaf"}, default="eom"
    allow_single_cluster : bool, default=False
    store_centers : {"centroid", "medoid", "both"}, optional
    copy : bool, default=True
        Has no effect: the input is never modified.
    assign_noise : bool, default=False
        Give each noise row the label of the nearest clustered row.
    device : {"auto", "cpu", "cuda"}, default="auto"
    verbose : bool, default=False
        Show a progress bar.
    convention : {"scikit-learn", "hdbscan"}, default="scikit-learn"
        With "hdbscan", `min_samples` leaves out the row itself, and is lowered if there are too few
        rows. A row with NaN or infinity is then plain noise.
    cluster_selection_persistence : float, default=0.0
        A cluster whose densest row is less than this above its birth, in 1 / distance, stays part
        of its parent.
    cluster_selection_epsilon_max : float, default=inf
        With "eom", a cluster that parts at a greater distance gives way to those inside it.
    p : float, optional
        For metric="minkowski".
    core_dist_n_jobs : int, optional
        Stands for `n_jobs`, unless that is given.
    prediction_data, gen_min_span_tree, approx_min_span_tree, memory
        These have no effect: a model can always predict, and always has its exact tree.
    branch_detection_data, match_reference_implementation : False
        True is refused.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        Clusters are numbered from 0 by falling size. Noise is -1, a row with infinity -2, and a
        row with NaN -3.
    n_clusters_ : int
    probabilities_ : ndarray of shape (n_rows,)
        How long each row stays in its cluster, from 0 to 1. Noise has 0; a row with NaN, NaN.
    outlier_scores_ : ndarray of shape (n_rows,)
        GLOSH, from 0 for a row at its cluster's peak of density to 1. It is NaN for a row that took
        no part.
    centroids_, medoids_ : ndarray of shape (n_clusters, n_columns)
        As `store_centers` asks, with each row weighted by its probability. They are in the order
        of `cluster_numbers_`.
    cluster_persistence_, exemplars_, relative_validity_
    condensed_tree_, single_linkage_tree_, minimum_spanning_tree_
        As in the hdbscan package. Each is worked out when it is read.
    device_ : str
        "cpu" or "cuda".

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> import gpuclust
    >>> X, _ = make_moons(2000, noise=0.06, random_state=0)
    >>> gpuclust.HDBSCAN(min_cluster_size=20).fit(X).n_clusters_
    2
    """

    probabilities_: np.ndarray

    _finite_rows: FiniteRows | None = None
    _algorithms = ALGORITHMS + _PACKAGE_ALGORITHMS

    _stored: ClassVar[Entries] = {
        **ClassicClusterer._stored,
        "probabilities_": Array("f", "rows"),
        "outlier_scores_": Array("f", "rows"),
        **{
            name: Entry(name, Array("f", "clusters", "columns"), is_required=False)
            for name in _CENTRES
        },
        "point_weights": Entry("_rank_weights", Array("i", "points")),
        "weight_unit": Entry("_weight_unit", NUMBER),
        "tree": Entry("_tree", _TREE),
        "hierarchy": Entry("_condensed", _HIERARCHY),
        "selected_branches": Entry("_selected", Array("i", "selected", into="branches")),
        "finite_rows": Entry("_finite_rows", OrNone(_FINITE_ROWS), is_required=False),
    }

    def __init__(
        self,
        min_cluster_size: int = 5,
        min_samples: int | None = None,
        cluster_selection_epsilon: float = 0.0,
        max_cluster_size: int | None = None,
        metric: Metric = "euclidean",
        metric_params: dict[str, Any] | None = None,
        alpha: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 40,
        n_jobs: int | None = None,
        cluster_selection_method: str = "eom",
        allow_single_cluster: bool = False,
        store_centers: str | None = None,
        copy: bool = True,
        *,
        assign_noise: bool = False,
        device: str = "auto",
        verbose: bool = False,
        convention: str = "scikit-learn",
        cluster_selection_persistence: float = 0.0,
        cluster_selection_epsilon_max: float = math.inf,
        p: float | None = None,
        core_dist_n_jobs: int | None = None,
        prediction_data: bool = False,
        gen_min_span_tree: bool = False,
        approx_min_span_tree: bool = True,
        memory: Any = None,
        branch_detection_data: bool = False,
        match_reference_implementation: bool = False,
    ) -> None:
        self.min_cluster_size = min_cluster_size
        self.min_samples = min_samples
        self.cluster_selection_epsilon = cluster_selection_epsilon
        self.max_cluster_size = max_cluster_size
        self.metric = metric
        self.metric_params = metric_params
        self.alpha = alpha
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.n_jobs = n_jobs
        self.cluster_selection_method = cluster_selection_method
        self.allow_single_cluster = allow_single_cluster
        self.store_centers = store_centers
        self.copy = copy
        self.assign_noise = assign_noise
        self.device = device
        self.verbose = verbose
        self.convention = convention
        self.cluster_selection_persistence = cluster_selection_persistence
        self.cluster_selection_epsilon_max = cluster_selection_epsilon_max
        self.p = p
        self.core_dist_n_jobs = core_dist_n_jobs
        self.prediction_data = prediction_data
        self.gen_min_span_tree = gen_min_span_tree
        self.approx_min_span_tree = approx_min_span_tree
        self.memory = memory
        self.branch_detection_data = branch_detection_data
        self.match_reference_implementation = match_reference_implementation

    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> np.ndarray:
        """Label the fitted rows by one cut through the hierarchy, with no new search.

        That is DBSCAN at eps=`cut_distance`, except that border rows are noise.

        Parameters
        ----------
        cut_distance : float
            Only edges shorter than this join rows.
        min_cluster_size : int, default=5

        Returns
        -------
        labels : ndarray of shape (n_rows,)
        """
        check_is_fitted(self)
        least = least_weight(as_count(min_cluster_size, "min_cluster_size"), self._weight_unit)
        cut = as_length(cut_distance, "cut_distance", allows_zero=True)
        labels = self._for_rows(cut_tree(self._tree, self._rank_weights, cut, least), -1)
        return labels if self._finite_rows is None else self._finite_rows.marked(labels)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle lacks the parameters that came after its release."""
        super().__setstate__(HDBSCAN().get_params() | state)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.metric != "precomputed"
        return tags

    def _check_parameters(self) -> None:
        super()._check_parameters()
        as_count(self.min_cluster_size, "min_cluster_size", least=2)
        for name, least in (("min_samples", 1), ("max_cluster_size", 0)):
            if getattr(self, name) is not None:
                as_count(getattr(self, name), name, least, alternatives="None or ")
        for name in ("cluster_selection_epsilon", "cluster_selection_persistence"):
            as_length(getattr(self, name), name, allows_zero=True)
        if (most := self.cluster_selection_epsilon_max) != math.inf:
            most = as_length(most, "cluster_selection_epsilon_max")
        if most < self.cluster_selection_epsilon:
            raise ValueError(
                "cluster_selection_epsilon_max must be at least cluster_selection_epsilon."
            )
        for name, reason in _REFUSED.items():
            if getattr(self, name):
                raise ValueError(f"{name} must be False: {reason}. The hdbscan package has them.")
        as_length(self.alpha, "alpha")
        choices: dict[str, tuple[Any, ...]] = {
            "cluster_selection_method": ("eom", "leaf"),
            "store_centers": (None, "centroid", "medoid", "both"),
            "allow_single_cluster": (False, True),
            "convention": ("scikit-learn", "hdbscan"),
        }
        for name, allowed in choices.items():
            if getattr(self, name) not in allowed:
                raise ValueError(f"{name} must be one of {allowed}, not {getattr(self, name)!r}.")
        if self.store_centers is not None and self.metric == "precomputed":
            raise ValueError("Cannot store centers when using a precomputed distance matrix.")

    def _jobs(self) -> int | None:
        return self.core_dist_n_jobs if self.n_jobs is None else self.n_jobs

    def _finite(self, matrix: Any) -> FiniteRows | None:
        """None if no row is set aside."""
        rows = None if self.metric == "precomputed" else FiniteRows.of(matrix)
        if rows is None or self.convention != "hdbscan":
            return rows
        return FiniteRows(rows.numbers, np.maximum(rows.marks, NOISE))

    def _host_metric(self) -> HostMetric:
        metric = super()._host_metric()
        metric.params.pop("max_distance", None)
        return metric

    def _fit(self, backend: Backend, matrix: Any, weights: RowWeights | None) -> None:
        self._finite_rows = rows = self._finite(matrix)
        if rows is None:
            return super()._fit(backend, matrix, weights)
        if len(rows.numbers) == 0:
            raise ValueError("Every row of X contains NaN or infinity.")
        if weights is not None:
            values = backend.xp.take(weights.values, backend.xp.to_device(rows.numbers))
            weights = RowWeights(values, weights.unit)
        super()._fit(backend, rows.taken(matrix), weights)
        self._row_ranks = rows.spread(self._row_ranks, NO_POINT)
        self.labels_ = rows.marked(rows.spread(self.labels_, 0))
        self.probabilities_ = rows.spread(self.probabilities_, 0)
        self.probabilities_[self.labels_ == MISSING] = np.nan
        self.outlier_scores_ = rows.spread(self.outlier_scores_, np.nan)
        return None

    def _fit_job(self, job: Any) -> str:
        self._finite_rows = None
        return super()._fit_job(job)

    def _predict(self, backend: Backend, matrix: Any) -> np.ndarray:
        if (rows := self._finite(matrix)) is None:
            return super()._predict(backend, matrix)
        answers = np.zeros(matrix.shape[0], ANSWER)
        if len(rows.numbers):
            answers[rows.numbers] = super()._predict(backend, rows.taken(matrix))
        answers["label"] = rows.marked(answers["label"])
        answers["strength"][answers["label"] == MISSING] = np.nan
        return answers

    def _renumber(self, renumbering: Renumbering) -> None:
        order = np.argsort(renumbering.apply(self.cluster_numbers_))
        super()._renumber(renumbering)
        for name in vars(self).keys() & _CENTRES:
            setattr(self, name, getattr(self, name)[order])

    def _fit_points(self, graph: NeighborGraph, matrix: Any) -> None:
        points, xp = graph.points, graph.xp
        self._rank_weights, self._weight_unit = points.for_ranks(points.weights), points.weight_unit
        self._tree = self._span(points)
        with progress.stage("Selecting clusters"):
            least = points.fixed_point(self.min_cluster_size)
            self._condensed = condense(self._tree, self._rank_weights, least)
            if persistence := float(self.cluster_selection_persistence):
                self._condensed = simplified(self._condensed, self._rank_weights, persistence)
            peaks = self._peaks()
            flat = flatten(self._condensed, peaks, self._policy())
        self._selected = flat.selected
        labels = flat.labels
        if self.assign_noise:
            by_position = xp.take(
                xp.to_device(number_on_host(labels, self._rank_weights)), points.ranks
            )
            labels = points.for_ranks(fill_noise(graph, by_position))

        self._rank_strengths = flat.strengths
        self._remember_rows(points, matrix, points.from_metric_units(flat.reaches * self.alpha))
        self._adopt(number_on_host(labels, self._rank_weights))
        self.probabilities_ = self._for_rows(flat.strengths, 0)
        scores = outlier_scores(self._condensed, peaks, slice(None), self._condensed.point_lambdas)
        self.outlier_scores_ = np.where(
            points.for_rows(points.ranks, NO_POINT) == NO_POINT,
            np.nan,
            self._for_rows(scores, 0),
        )
        self._store_centres(points, matrix, flat.strengths)

    def _needed_weight(self) -> int:
        min_samples = int(self.min_cluster_size if self.min_samples is None else self.min_samples)
        total, unit = int(self._rank_weights.sum()), self._weight_unit
        if self.convention == "hdbscan":
            return min(least_weight(min_samples + 1, unit), total)
        if (needed := least_weight(min_samples, unit)) > total:
            raise ValueError(
                f"min_samples ({min_samples}) must be at most the number of rows, "
                f"n_samples={total / unit:g}."
            )
        return needed

    def _span(self, points: Points) -> ReachabilityTree:
        needed = self._needed_weight()
        if (searched := with_coordinates(points)).has_coordinates:
            return reachability_tree(searched, needed, float(self.alpha))
        farthest = float((self.metric_params or {}).get("max_distance") or math.inf)
        return host_reachability_tree(points, needed, float(self.alpha), farthest)

    def _policy(self) -> Policy:
        return Policy(
            by_leaves=self.cluster_selection_method == "leaf",
            epsilon=float(self.cluster_selection_epsilon),
            most_size=most_weight(self.max_cluster_size or math.inf, self._weight_unit),
            allow_single_cluster=bool(self.allow_single_cluster),
            most_epsilon=float(self.cluster_selection_epsilon_max),
        )

    def _store_centres(self, points: Points, matrix: Any, strengths: np.ndarray) -> None:
        for name in _CENTRES:
            self.__dict__.pop(name, None)
        if self.store_centers is None:
            return
        rows = host_rows(matrix, points.for_ranks(points.first_rows))
        masses = strengths * self._rank_weights
        if self.store_centers != "medoid":
            self.centroids_ = centroids(rows, self._rank_labels, masses)
        if self.store_centers != "centroid":
            metric = self._host_metric().with_variances(
                rows, self._rank_weights / self._weight_unit
            )
            self.medoids_ = medoids(rows, self._rank_labels, masses, metric)
