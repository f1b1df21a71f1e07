"""The AutoCluster estimator."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from gpuclust.backends import Backend
from gpuclust.estimators import edits
from gpuclust.estimators.auto_results import Wishes, offer_results
from gpuclust.estimators.auto_state import ALTERNATIVE, BASIS, MEMBER, RESULT, Basis, Result
from gpuclust.estimators.auto_state import Alternative as Alternative
from gpuclust.estimators.auto_state import Member as Member
from gpuclust.estimators.base import Clusterer
from gpuclust.estimators.density import SEARCH_REPORT, DensityClusterer, Metric
from gpuclust.inputs import RowWeights, as_count
from gpuclust.neighbors.graph import USUAL_WIDTH, NeighborGraph
from gpuclust.neighbors.host_source import are_sparse_directions, feature_points
from gpuclust.neighbors.points import Points
from gpuclust.steps.labels import NOISE
from gpuclust.storage import Renumbering, fields
from gpuclust.storage.fields import FLAG, INTEGER, NUMBER, TEXT, Entries, Entry, ListOf, OrNone

# Below this expected ARI, the true groups probably differ visibly from the result.
WEAK_AGREEMENT = 0.75

_Result = Result
"""Its name in the pickles of version 0.1.0."""


class WeakAgreementWarning(UserWarning):
    """AutoCluster's result is one reading of the data among several."""


class AutoCluster(DensityClusterer):
    """Clusters of any shape, with nothing to tune.

    Small networks, trained on simulated data, judge the borders in the graph of nearest neighbours.
    Nothing is trained at `fit`. docs/autocluster.md says how it works.

    Parameters
    ----------
    n_clusters : int, optional
        Give exactly this many clusters, if there are as many distinct rows and
        `min_cluster_size` allows it.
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
    probabilities_ : ndarray of shape (n_rows,)
        The chance that each row is neither noise nor part of a neighbouring cluster. Noise has 0.
    outlier_scores_ : ndarray of shape (n_rows,)
        The chance that each row is noise.
    confidences_ : ndarray of shape (n_clusters_,)
        From 0 to 1, how sure each of `cluster_numbers_` is.
    names_ : dict
        The names that `rename` has given, by cluster number.
    chosen_ : str
        The kinds of border that part the clusters.
    agreement_ : float
        From 0 to 1, the adjusted Rand index that the result is expected to have with the true
        groups.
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

    _results: list[Result]

    _basis: Basis | None = None
    """Models from before format 2 have none."""

    _spreads_rounding = True

    _stored: ClassVar[Entries] = {
        **DensityClusterer._stored,
        **SEARCH_REPORT,
        "probabilities_": fields.Array("f", "rows"),
        "chosen_": TEXT,
        "agreement_": NUMBER,
        "weak_agreement_": FLAG,
        "alternatives_": ListOf(ALTERNATIVE),
        "selected_": INTEGER,
        "members_": ListOf(MEMBER),
        "levels": Entry("_results", ListOf(RESULT)),
        "basis": Entry("_basis", OrNone(BASIS), is_required=False),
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

    def predict(
        self, X: Any, return_probabilities: bool = False, return_outlier_scores: bool = False
    ) -> Any:
        """Give each row of `X` the label of its nearest fitted row, or -1 if that is out of reach.

        A training row gets its entry of `labels_`. With `assign_noise` every row is in reach. A
        Dask array or frame gives lazy Dask arrays.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_columns)
        return_probabilities, return_outlier_scores : bool, default=False

        Returns
        -------
        labels : ndarray of shape (n_rows,)
        strengths : float32 ndarray of shape (n_rows,)
            Only if asked for. The nearest fitted row's entry of `probabilities_`, lowered with the
            distance to it. Noise has 0.
        outlier_scores : float32 ndarray of shape (n_rows,)
            Only if asked for. Its entry of `outlier_scores_`, raised with the distance.
        """
        if not return_outlier_scores:
            return super().predict(X, return_probabilities)
        answers = Clusterer.predict(self, X)
        names = ["label", *["strength"] * bool(return_probabilities), "outlying"]
        return tuple(answers[name].copy() for name in names)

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
        result = self._results[index]
        labels, probabilities = result.point_labels(self._basis), result.probabilities
        if not isinstance(probabilities, np.ndarray):
            source = probabilities or self._basis
            probabilities = (
                source.probabilities(labels) if source else (labels != NOISE).astype(np.float32)
            )
        self.selected_ = int(index)
        self.chosen_ = result.summary.description
        self.agreement_ = result.summary.agreement
        self.weak_agreement_ = result.summary.agreement < WEAK_AGREEMENT
        self._rank_strengths = probabilities
        self.probabilities_ = self._for_rows(probabilities, 0)
        self._adopt(labels)
        self.n_clusters_ = result.summary.n_clusters  # Kept numbers have gaps.
        return self

    def split(self, cluster: int) -> Self:
        """Divide a cluster in two, as the next finer level that divides it does.

        The larger part keeps the number and the name, and the other gets a number never yet used.

        Parameters
        ----------
        cluster : int
            One of `cluster_numbers_`.

        Returns
        -------
        self
        """
        [number] = edits.known_numbers([cluster], self.cluster_numbers_)
        if self._basis is None:
            raise ValueError("This model was saved without its hierarchy. Fit it again to split.")
        rows = np.bincount(self._row_ranks + 1, minlength=len(self._rank_labels) + 1)[1:]
        labels = edits.split(
            self._rank_labels, number, self._first_unused_number(), self._basis, rows
        )
        return self._edited(labels, self.names_)

    def merge(self, clusters: Iterable[int]) -> Self:
        """Make one cluster of several. It has the lowest of their numbers, and the first name.

        Parameters
        ----------
        clusters : list of int
            Two or more of `cluster_numbers_`.

        Returns
        -------
        self
        """
        numbers = edits.known_numbers(clusters, self.cluster_numbers_)
        return self._edited(*edits.merged(self._rank_labels, self.names_, numbers))

    def rename(self, names: Mapping[int, str | None]) -> Self:
        """Name clusters. Their numbers stay as they are.

        Parameters
        ----------
        names : dict
            A name for some of `cluster_numbers_`. None takes a name away.

        Returns
        -------
        self
        """
        self._replace_selected(names=edits.renamed(self.names_, names, self.cluster_numbers_))
        return self

    @property
    def names_(self) -> dict[int, str]:
        check_is_fitted(self)
        return dict(self._results[self.selected_].names or {})

    @property
    def outlier_scores_(self) -> np.ndarray:
        check_is_fitted(self)
        if self._basis is not None:
            return self._for_rows(self._basis.outlying, 1)
        return 1 - self.probabilities_

    @property
    def confidences_(self) -> np.ndarray:
        numbers, members = self.cluster_numbers_, np.flatnonzero(self._rank_labels != NOISE)
        labels, strengths = self._rank_labels[members], np.asarray(self._rank_strengths)[members]
        confidences = np.bincount(labels, strengths)[numbers] / np.bincount(labels)[numbers]
        if self._basis is not None:
            confidences *= self._basis.hierarchy.steadiness(self._basis.pieces[members], labels)[
                numbers
            ]
        return confidences

    def _rank_outlying(self) -> np.ndarray | None:
        return None if self._basis is None else self._basis.outlying

    def _edited(self, labels: np.ndarray, names: dict[int, str]) -> Self:
        self._numbers_used = max(self._first_unused_number(), int(labels.max()) + 1)
        summary = self.alternatives_[self.selected_]
        summary = summary._replace(
            description=summary.description.removesuffix(edits.MARK) + edits.MARK,
            n_clusters=int(np.count_nonzero(np.bincount(labels + 1)[1:])),
        )
        self._replace_selected(summary=summary, labels=labels, piece_labels=None, names=names)
        return self.select(self.selected_)

    def _replace_selected(self, **changes: Any) -> None:
        """In new lists, since a shallow copy of the model shares the old."""
        self._results = list(self._results)
        self._results[self.selected_] = self._results[self.selected_]._replace(**changes)
        self.alternatives_ = [result.summary for result in self._results]

    def _renumber(self, renumbering: Renumbering) -> None:
        """The other alternatives are other clusterings, and keep their own numbers."""
        super()._renumber(renumbering)
        names = {int(renumbering.numbers[number]): name for number, name in self.names_.items()}
        self._replace_selected(labels=self._rank_labels, piece_labels=None, names=names)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.n_clusters is not None:
            as_count(self.n_clusters, "n_clusters", alternatives="None or ")

    def _as_points(self, backend: Backend, matrix: Any, weights: RowWeights | None) -> Points:
        """By distance, a text with no known word would be nearly every other text's nearest."""
        if self._engine_metric() == "euclidean" and are_sparse_directions(matrix):
            by_angle = replace(self._host_metric(), metric="cosine")
            return feature_points(backend, matrix, by_angle, weights)
        return super()._as_points(backend, matrix, weights)

    def _table_widths(self, count: int, most_neighbors: int) -> list[int]:
        return [min(USUAL_WIDTH, most_neighbors)]

    def _fit_table(self, graph: NeighborGraph, matrix: Any, is_widest: bool) -> bool:
        wanted = None if self.n_clusters is None else int(self.n_clusters)
        offer = offer_results(graph, Wishes(wanted, self.min_cluster_size, self.assign_noise))
        self._results, self._basis, self.members_ = offer
        self.alternatives_ = [result.summary for result in self._results]
        self._remember(graph, matrix)
        self.select(0)
        if self.weak_agreement_:
            warnings.warn(
                f"The data have no clear clusters (agreement {self.agreement_:.2f} "
                "of 1), so other readings are about as good. See alternatives_.",
                WeakAgreementWarning,
                stacklevel=4,
            )
        return True
