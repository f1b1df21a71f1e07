"""The AutoCluster estimator."""

import warnings
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from gpuclust import progress
from gpuclust.auto.background import Background, Firmness
from gpuclust.auto.default import DefaultClustering
from gpuclust.auto.results import MOST_ALTERNATIVES, Result
from gpuclust.backends import Array, Arrays
from gpuclust.estimators.density import SEARCH_REPORT, DensityClusterer, Metric
from gpuclust.inputs import as_count
from gpuclust.neighbors.graph import USUAL_WIDTH, NeighborGraph
from gpuclust.neighbors.points import Points
from gpuclust.steps.labels import NOISE, drop_small, fill_noise, narrowed, number_by_size, totals
from gpuclust.storage import Renumbering, fields
from gpuclust.storage.fields import FLAG, INTEGER, NUMBER, TEXT, Entries, Entry, ListOf, Record

# Below this ARI, even the members closest to a result draw visibly different clusters.
WEAK_AGREEMENT = 0.75


class WeakAgreementWarning(UserWarning):
    """AutoCluster's scales disagree, so its result is one reading of the data among several."""


class Member(NamedTuple):
    """What one kind of border gives at one scale, as listed in `AutoCluster.members_`."""

    method: str
    """"gaps", "dips" or "communities"."""
    k: int
    resolution: float | None
    """The scale of a "communities" member. They all have the same k."""
    n_clusters: int
    support: float
    """Roughly how many members give the same split; 0 for one that does not split the data."""


class Alternative(NamedTuple):
    """A result that `AutoCluster.select` can switch to."""

    description: str
    n_clusters: int
    noise_share: float
    agreement: float


class _Result(NamedTuple):
    """An alternative with its points' values, on the host and by rank."""

    summary: Alternative
    labels: np.ndarray
    probabilities: np.ndarray | Firmness
    """Only the result of `fit` has them worked out in advance."""


_MEMBER = Record(
    Member,
    {
        "method": TEXT,
        "k": INTEGER,
        "resolution": fields.OrNone(NUMBER),
        "n_clusters": INTEGER,
        "support": NUMBER,
    },
)
_ALTERNATIVE = Record(
    Alternative,
    {"description": TEXT, "n_clusters": INTEGER, "noise_share": NUMBER, "agreement": NUMBER},
)
_FIRMNESS = Record(
    Firmness,
    {"k": INTEGER, "sparseness": fields.Array("f", "points"), "alike": fields.Array("i", "points")},
)
_STRENGTHS = fields.OneOf(
    {"values": (np.ndarray, fields.Array("f", "points")), "parts": (Firmness, _FIRMNESS)}
)
_RESULT = Record(
    _Result,
    {
        "summary": _ALTERNATIVE,
        "point_labels": Entry("labels", fields.Array("i", "points")),
        "point_strengths": Entry("probabilities", _STRENGTHS),
    },
)


class AutoCluster(DensityClusterer):
    """Clusters of any shape, with nothing to tune.

    It looks for gaps, dips in density and necks in the neighbour graph, at every scale, and keeps
    the borders that chance cannot explain. docs/autocluster.md says how.

    Parameters
    ----------
    n_clusters : int, optional
        Give exactly this many clusters, if there are as many distinct rows and
        `min_cluster_size` allows it.
    metric : str or callable, default="euclidean"
        "euclidean", "cosine" and "haversine" (latitude and longitude in radians) run at full speed.
        "precomputed" takes a sparse graph or a dense matrix of distances. Other metrics of
        scikit-learn's, callables, and sparse rows are searched on the host.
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
    probabilities_ : ndarray of shape (n_rows,)
        How firmly each row belongs to its cluster: 1 in its dense heart, less on its fringe or
        at a border, and 0 for noise. It ranks rows, and is not a calibrated probability.
    chosen_ : str
        The kinds of border that part the clusters.
    agreement_ : float
        From 0 to 1, how closely the members reproduce the result.
    weak_agreement_ : bool
        Whether `agreement_` is under 0.75. `fit` then warns with `WeakAgreementWarning`.
    alternatives_ : list of Alternative
        The result of `fit`, then up to five others by rising number of clusters. Each has
        `description`, `n_clusters`, `noise_share` and `agreement`.
    selected_ : int
        The entry of `alternatives_` that the other attributes and `predict` follow.
    members_ : list of Member
        Each has `method`, `k`, `resolution`, `n_clusters` and `support`.
    neighbors_ : str
        "exact", "approximate" or "precomputed": which neighbours were used.
    recall_ : float or None
        The share of a sample's 32 true neighbours that the search finds. None if precomputed.
    device_ : str
        "cpu" or "cuda".

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> import gpuclust
    >>> X, _ = make_circles(2000, noise=0.05, factor=0.4, random_state=0)
    >>> model = gpuclust.AutoCluster().fit(X)
    >>> model.n_clusters_, model.weak_agreement_
    (2, False)
    """

    _results: list[_Result]
    _spreads_rounding = True

    _stored: ClassVar[Entries] = {
        **DensityClusterer._stored,
        **SEARCH_REPORT,
        "probabilities_": fields.Array("f", "rows"),
        "chosen_": TEXT,
        "agreement_": NUMBER,
        "weak_agreement_": FLAG,
        "alternatives_": ListOf(_ALTERNATIVE),
        "selected_": INTEGER,
        "members_": ListOf(_MEMBER),
        "levels": Entry("_results", ListOf(_RESULT)),
    }

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        metric: Metric = "euclidean",
        neighbors: str = "auto",
        min_cluster_size: int | None = None,
        assign_noise: bool = False,
        device: str = "auto",
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.neighbors = neighbors
        self.min_cluster_size = min_cluster_size
        self.assign_noise = assign_noise
        self.device = device
        self.n_jobs = n_jobs
        self.verbose = verbose

    def select(self, index: int) -> Self:
        """Switch to an entry of `alternatives_`, with no new search.

        Parameters
        ----------
        index : int
            0 is the result of `fit`.

        Returns
        -------
        self
        """
        check_is_fitted(self)
        if as_count(index, "index", least=0) >= len(self._results):
            raise ValueError(
                f"index must be below {len(self._results)}, the length of alternatives_, "
                f"not {index}."
            )
        summary, labels, probabilities = self._results[index]
        if isinstance(probabilities, Firmness):
            probabilities = probabilities.probabilities(Arrays(np), labels.astype(np.int32))
        self.selected_ = int(index)
        self.chosen_ = summary.description
        self.agreement_ = summary.agreement
        self.weak_agreement_ = summary.agreement < WEAK_AGREEMENT
        self._rank_strengths = probabilities
        self.probabilities_ = self._for_rows(probabilities, 0)
        self._adopt(labels)
        self.n_clusters_ = summary.n_clusters  # Kept numbers have gaps.
        return self

    def _renumber(self, renumbering: Renumbering) -> None:
        """The other alternatives are other clusterings, and keep their own numbers."""
        super()._renumber(renumbering)
        assert self._rank_strengths is not None
        self._results = results = list(self._results)
        summary = results[self.selected_].summary
        results[self.selected_] = _Result(summary, self._rank_labels, self._rank_strengths)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.n_clusters is not None:
            as_count(self.n_clusters, "n_clusters", alternatives="None or ")

    def _table_widths(self, count: int, most_neighbors: int) -> list[int]:
        return [min(USUAL_WIDTH, most_neighbors)]

    def _fit_table(self, graph: NeighborGraph, matrix: Any, is_widest: bool) -> bool:
        clustering = DefaultClustering(graph)
        results = clustering.results
        self.members_ = [
            Member(one.method, one.k, one.resolution, one.n_clusters, float(support))
            for one, support in zip(results.proposals, results.supports(), strict=True)
        ]
        with progress.stage("Labelling the best results"):
            self._results = self._finished(
                graph, self._readings(clustering), clustering.background()
            )
        self.alternatives_ = [result.summary for result in self._results]
        self._remember(graph, matrix)
        self.select(0)
        if self.weak_agreement_:
            warnings.warn(
                f"The members agree only weakly on this result ({self.agreement_:.2f} of 1), so "
                "other readings of the data are about as good. See alternatives_.",
                WeakAgreementWarning,
                stacklevel=4,
            )
        return True

    def _readings(self, clustering: DefaultClustering) -> list[Result]:
        """The result of `fit`, and then the others."""
        chosen = clustering.automatic
        if self.n_clusters is not None:
            chosen = clustering.with_count(int(self.n_clusters), self.min_cluster_size)
        readings = [chosen, clustering.automatic, *clustering.alternatives()]
        if self.n_clusters is None and self.min_cluster_size is not None:
            # The finest result that min_cluster_size does not turn mostly into noise comes first.
            points = clustering.graph.points
            for result in sorted(readings, key=lambda result: -result.n_clusters):
                large = drop_small(points, result.labels, self.min_cluster_size)
                if result.n_clusters <= chosen.n_clusters and _noise_share(points, large) < 0.5:
                    return [result, *readings]
        return readings

    def _finished(
        self, graph: NeighborGraph, readings: list[Result], background: Background
    ) -> list[_Result]:
        """One result for each number of clusters: the first, and then the others by that."""
        points, xp = graph.points, graph.xp
        sparseness = points.for_ranks(background.sparseness)
        by_count: dict[int, _Result] = {}
        for index, reading in enumerate(readings):
            if reading.n_clusters in (earlier.n_clusters for earlier in readings[:index]):
                continue
            labels, count = number_by_size(points, self._with_noise(graph, reading, background))
            if count in by_count or len(by_count) > MOST_ALTERNATIVES:
                continue
            alike = graph.primitives.count_alike(graph.indices, background.k, labels)
            firmness = Firmness(background.k, background.sparseness, alike.astype(np.int8))
            if by_count:
                probabilities: np.ndarray | Firmness = Firmness(
                    background.k, sparseness, points.for_ranks(firmness.alike)
                )
            else:
                probabilities = points.for_ranks(firmness.probabilities(xp, labels))
            summary = Alternative(
                reading.description, count, _noise_share(points, labels), reading.agreement
            )
            by_count[count] = _Result(
                summary, points.for_ranks(narrowed(labels, count)), probabilities
            )
        first, *others = by_count.values()
        return [first, *sorted(others, key=lambda result: result.summary.n_clusters)]

    def _with_noise(self, graph: NeighborGraph, result: Result, background: Background) -> Array:
        """A cluster that lies wholly in the background stays, since it was asked for."""
        xp, labels = graph.xp, result.labels
        survives = totals(xp, labels, ~background.mask, result.n_clusters) > 0
        is_noise = background.mask & xp.take(survives, xp.maximum(labels, 0))
        labels = drop_small(graph.points, xp.where(is_noise, NOISE, labels), self.min_cluster_size)
        return fill_noise(graph, labels) if self.assign_noise else labels


def _noise_share(points: Points, labels: Array) -> float:
    xp = points.backend.xp
    return xp.sum(xp.where(labels == NOISE, points.weights, 0)) / xp.sum(points.weights)
