"""The AutoCluster estimator."""

import warnings
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from gpuclust import progress
from gpuclust.backends import Array, Arrays
from gpuclust.density.auto import Chooser
from gpuclust.density.background import Firmness
from gpuclust.density.labels import FEWEST_POINTS, NOISE, narrowed, number_by_size
from gpuclust.density.near_copies import merge_near_copies
from gpuclust.estimators.density import DensityClusterer
from gpuclust.inputs import as_count
from gpuclust.neighbors.points import Points

# Below this ARI, even the members closest to a result draw visibly different clusters.
WEAK_AGREEMENT = 0.75


class WeakAgreementWarning(UserWarning):
    """AutoCluster's members disagree, so its result is one reading of the data among several."""


class Member(NamedTuple):
    """One method at one scale, as listed in `AutoCluster.members_`."""

    method: str
    """"rnn-ldh", "mst-dc" or "communities"."""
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


class AutoCluster(DensityClusterer):
    """Clusters of any shape, with nothing to tune.

    Three methods run at many scales on one neighbour graph, and the result that they best agree
    on is kept. docs/autocluster.md says how.

    Parameters
    ----------
    n_clusters : int, optional
        A hint: the result nearest to this many clusters, and never more.
    metric : {"euclidean", "cosine", "haversine", "precomputed"}, default="euclidean"
        Haversine takes latitude and longitude in radians, and precomputed a sparse graph.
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
        The method and scale of the result.
    agreement_ : float
        From 0 to 1, how closely other members reproduce the result.
    weak_agreement_ : bool
        Whether `agreement_` is under 0.75. `fit` then warns with `WeakAgreementWarning`.
    alternatives_ : list of Alternative
        The result of `fit`, then up to five others by rising number of clusters. Each has
        `description`, `n_clusters`, `noise_share` and `agreement`.
    selected_ : int
        The entry of `alternatives_` that the other attributes and `predict` follow.
    members_ : list of Member
        Each has `method`, `k`, `resolution`, `n_clusters` and `support`.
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

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        metric: str = "euclidean",
        min_cluster_size: int | None = None,
        assign_noise: bool = False,
        device: str = "auto",
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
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
        self.probabilities_ = self._for_rows(probabilities, 0)
        self._adopt(labels)
        return self

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.n_clusters is not None:
            as_count(self.n_clusters, "n_clusters", alternatives="None or ")

    def _fit_points(self, points: Points, matrix: Any) -> None:
        points = merge_near_copies(points)
        if len(points) < FEWEST_POINTS:
            k = len(points) - 1
            self.members_: list[Member] = []
            summary = Alternative("too few distinct rows to split", 1, 0.0, 1.0)
            everyone = np.zeros(len(points), np.int8)
            self._results = [_Result(summary, everyone, np.ones(len(points), np.float32))]
        else:
            chooser = Chooser(points, self.min_cluster_size)
            k = chooser.pool.usual_k
            self.members_ = _members(chooser)
            with progress.stage("Labelling the best results"):
                self._results = self._best_results(chooser)
        self.alternatives_ = [result.summary for result in self._results]
        self._remember(points, matrix, k)
        self.select(0)
        if self.weak_agreement_:
            warnings.warn(
                f"The members agree only weakly on this result ({self.agreement_:.2f} of 1), so "
                "other readings of the data are about as good. See alternatives_.",
                WeakAgreementWarning,
                stacklevel=4,
            )

    def _best_results(self, chooser: Chooser) -> list[_Result]:
        chosen = (
            chooser.automatic
            if self.n_clusters is None
            else chooser.with_count(int(self.n_clusters))
        )
        partitions = [chosen, *chooser.alternatives(chosen)]
        agreements = chooser.vote.agreements(
            [(partition.labels, partition.source) for partition in partitions]
        )
        points, background, xp = chooser.points, chooser.background, chooser.points.backend.xp
        radii = points.for_ranks(background.radii) if len(partitions) > 1 else None
        by_count: dict[int, _Result] = {}
        for partition, agreement in zip(partitions, agreements, strict=True):
            labels, count = number_by_size(points, chooser.with_noise(partition, self.assign_noise))
            if count in by_count:
                continue
            medians, alike = background.median_radii(labels), background.count_alike(labels)
            if by_count:
                probabilities: np.ndarray | Firmness = Firmness(
                    background.k, radii, xp.to_host(medians), points.for_ranks(alike)
                )
            else:
                firmness = Firmness(background.k, background.radii, medians, alike)
                probabilities = points.for_ranks(firmness.probabilities(xp, labels))
            summary = Alternative(
                partition.description, count, _noise_share(points, labels), agreement
            )
            by_count[count] = _Result(
                summary, points.for_ranks(narrowed(labels, count)), probabilities
            )
        first, *others = by_count.values()
        return [first, *sorted(others, key=lambda result: result.summary.n_clusters)]


def _members(chooser: Chooser) -> list[Member]:
    vote = chooser.vote
    return [
        Member(run.method, run.k, run.resolution, int(count), float(support))
        for run, count, support in zip(chooser.pool.runs, vote.counts, vote.supports, strict=True)
    ]


def _noise_share(points: Points, labels: Array) -> float:
    xp = points.backend.xp
    return xp.sum(xp.where(labels == NOISE, points.weights, 0)) / xp.sum(points.weights)
