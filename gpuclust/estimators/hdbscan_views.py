"""What the hdbscan package offers of a fit. All follows from the stored state, on demand."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from gpuclust.backends import Backend
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.backends.memory import require_memory
from gpuclust.estimators.classic import ClassicClusterer
from gpuclust.estimators.non_finite import FiniteRows
from gpuclust.inputs import is_dask
from gpuclust.methods.hdbscan import row_trees
from gpuclust.methods.hdbscan.centres import centroids, medoids
from gpuclust.methods.hdbscan.condensing import NONE, CondensedTree
from gpuclust.methods.hdbscan.membership import Membership, Places, attach
from gpuclust.methods.hdbscan.peaks import density_peaks, finite_ends, outlier_scores
from gpuclust.methods.hdbscan.persistence import persistences
from gpuclust.methods.hdbscan.reachability import ReachabilityTree
from gpuclust.methods.hdbscan.selection import topmost
from gpuclust.neighbors.host_metric import HostMetric
from gpuclust.neighbors.points import NO_POINT
from gpuclust.neighbors.weights import least_weight

# Rows are answered in runs with about this many distances.
RUN_ENTRIES = 1 << 21


class HierarchyViews(ClassicClusterer):
    """The members of `HDBSCAN` that a fit leaves until they are asked for."""

    min_cluster_size: int
    outlier_scores_: np.ndarray

    _locator: Any
    _tree: ReachabilityTree
    _condensed: CondensedTree
    _selected: np.ndarray
    _rank_weights: np.ndarray
    _weight_unit: float

    @abstractmethod
    def _needed_weight(self) -> int:
        """That within a core distance, the row's own included."""

    @property
    def cluster_persistence_(self) -> np.ndarray:
        """For each of `cluster_numbers_`, from 0 to 1: how long its rows stay in it."""
        flat = self._flat()
        return persistences(self._condensed, self._rank_weights)[flat]

    @property
    def exemplars_(self) -> list[Any]:
        """For each of `cluster_numbers_`, the distinct rows at the peaks of its density."""
        check_is_fitted(self)
        flat, rows = self._membership(), self._point_rows("exemplars_", AttributeError)
        return [rows[points].astype(np.float64) for points in flat.exemplars]

    @property
    def relative_validity_(self) -> float:
        """From -1 to 1, a quick form of DBCV, for comparing parameters on the same rows."""
        places = np.searchsorted(self.cluster_numbers_, self._rank_labels)
        tree = self._tree
        edges = np.column_stack([tree.first, tree.second, tree.lengths])
        labels = np.where(self._rank_labels < 0, NONE, places)
        return row_trees.relative_validity(edges, labels, self._rank_weights)

    @property
    def minimum_spanning_tree_(self) -> row_trees.TreeTable:
        """The rows' tree under mutual reachability, with `to_numpy` and `to_pandas`."""
        return row_trees.SpanningTable(self._row_edges())

    @property
    def single_linkage_tree_(self) -> row_trees.TreeTable:
        """Its `to_numpy` gives a linkage of SciPy's."""
        return row_trees.LinkageTable(row_trees.linkage(self._row_edges()))

    @property
    def condensed_tree_(self) -> row_trees.TreeTable:
        """The λ at which each row and each cluster leaves its parent."""
        flat = self._flat()
        table = row_trees.condensed_rows(self._condensed, flat, self._own_points())
        return row_trees.TreeTable(table)

    def membership_vectors(self, X: Any = None) -> np.ndarray:
        """How much each row belongs to each of `cluster_numbers_`.

        A row adds up to the chance that it is in any cluster. One with NaN or infinity has zeros.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_columns), optional
            With it, this is the hdbscan package's `membership_vector`. Without, it is that
            package's `all_points_membership_vectors`, for the fitted rows.

        Returns
        -------
        ndarray of shape (n_rows, n_clusters)
        """
        check_is_fitted(self)
        rows, flat = self._point_rows("membership_vectors"), self._membership()
        count = len(self._row_ranks) if X is None else np.shape(X)[0]
        what = f"A table of {count:,} × {len(self._flat()):,} memberships"
        require_memory(CpuBackend(), 16 * count * len(self._flat()), what, "Pass X in parts.")
        if not flat.exemplars:
            return np.zeros((count, 0))
        exemplars = np.concatenate(flat.exemplars)
        locator = self._locator.among(exemplars)
        size = max(1, RUN_ENTRIES // len(exemplars))

        def vectors(backend: Backend, matrix: Any, places: Places | None) -> np.ndarray:
            parts = []
            for start in range(0, matrix.shape[0], size):
                run = np.arange(start, min(start + size, matrix.shape[0]))
                apart = flat.nearest_exemplars(
                    locator.distances(backend, matrix[run[0] : run[-1] + 1])
                )
                if places is None:
                    parts.append(flat.of_fitted(run, apart))
                else:
                    parts.append(flat.of_new(Places(*(part[run] for part in places)), apart))
            return np.concatenate(parts)

        if X is not None:
            return self._placed(X, vectors, np.zeros(len(flat.exemplars)))
        by_rank = vectors(CpuBackend(self._jobs()), rows, None)
        return np.vstack([by_rank, np.zeros(len(flat.exemplars))])[self._row_ranks]

    def weighted_cluster_centroid(self, cluster_id: int) -> np.ndarray:
        """The mean of a cluster's rows, each weighted by its probability."""
        return np.asarray(centroids(*self._members(cluster_id))[0])

    def weighted_cluster_medoid(self, cluster_id: int) -> np.ndarray:
        """The cluster's row with the least such weighted distance to its others."""
        members, metric = self._members(cluster_id), self._locator.metric
        return np.asarray(
            medoids(*members, HostMetric(metric) if isinstance(metric, str) else metric)[0]
        )

    def generate_prediction_data(self) -> None:
        """Does nothing: a fitted model can always predict."""
        check_is_fitted(self)

    def _attached(self, X: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Labels, strengths and outlier scores of new rows, from their places in the hierarchy."""
        check_is_fitted(self)
        self._point_rows("Placing new rows")
        flat, peaks = self._membership(), self._peaks()
        faintest = np.min(
            self._condensed.point_lambdas, where=self._rank_labels >= 0, initial=np.inf
        )

        def answers(_: Backend, __: Any, places: Places) -> np.ndarray:
            scores = outlier_scores(self._condensed, peaks, *places)
            return np.column_stack([*flat.columns_of(places, faintest), scores])

        columns, firmness, scores = self._placed(X, answers, np.array([NONE, 0, np.nan])).T
        numbers = np.append(self.cluster_numbers_[: len(self._flat())], np.int32(NONE))
        return numbers[columns.astype(np.int64)], firmness, scores

    def _placed(
        self, X: Any, answer: Callable[[Backend, Any, Places], np.ndarray], absent: np.ndarray
    ) -> np.ndarray:
        """A row of answers for each finite row of `X`, and `absent` for the others."""
        if is_dask(X):
            raise TypeError("This takes rows in memory. Apply it to chunks, with map_blocks.")
        needed, locator = self._needed_weight(), self._locator
        k = min(2 * max(1, math.ceil(needed / self._weight_unit) - 1), len(self._rank_weights))

        def answered(backend: Backend, matrix: Any) -> np.ndarray:
            answers = np.tile(absent, (matrix.shape[0], 1))
            finite = FiniteRows.of(matrix)
            matrix = matrix if finite is None else finite.taken(matrix)
            if matrix.shape[0]:
                ranks, distances = locator.nearest(backend, matrix, k)
                places = attach(ranks, distances, self._rank_weights, self._tree.cores, needed)
                answers[... if finite is None else finite.numbers] = answer(backend, matrix, places)
            return answers

        return self._applied(answered, X)

    def _flat(self) -> np.ndarray:
        """The selected clusters of the hierarchy, in the order of their labels."""
        check_is_fitted(self)
        tree = self._condensed
        owners = topmost(tree.parents, np.isin(np.arange(len(tree.parents)), self._selected))
        labels = np.full(len(tree.parents) + 1, NONE)
        np.maximum.at(labels, owners[tree.point_clusters], self._rank_labels)
        selected = self._selected[labels[self._selected] >= 0]
        return selected[np.argsort(labels[selected])]

    def _peaks(self) -> np.ndarray:
        least = least_weight(self.min_cluster_size, self._weight_unit)
        return density_peaks(self._condensed, self._rank_weights, least)

    def _membership(self) -> Membership:
        ends = finite_ends(self._condensed, self._peaks())
        # With no finite density anywhere, any end will do.
        return Membership(
            self._condensed, self._flat(), np.where((ends > 0) & (ends < np.inf), ends, 1)
        )

    def _row_edges(self) -> np.ndarray:
        check_is_fitted(self)
        return row_trees.row_edges(self._tree, self._own_points())

    def _own_points(self) -> np.ndarray:
        """Each row's rank, or NO_POINT if it took no part."""
        return np.where(np.isnan(self.outlier_scores_), NO_POINT, self._row_ranks)

    def _point_rows(self, what: str, error: type[Exception] = ValueError) -> Any:
        if self.metric == "precomputed":
            raise error(f"{what} needs the rows, and metric='precomputed' has only distances.")
        rows = self._locator.rows
        return rows if sparse.issparse(rows) else CpuBackend(1).move(rows)

    def _members(self, cluster_id: int) -> tuple[Any, np.ndarray, np.ndarray]:
        """The points' rows, labels that are 0 only in this cluster, and masses."""
        if cluster_id not in self.cluster_numbers_:
            raise ValueError(f"cluster_id must be one of cluster_numbers_, not {cluster_id!r}.")
        labels = np.where(self._rank_labels == cluster_id, 0, NONE)
        return self._point_rows("A centre"), labels, self._rank_strengths * self._rank_weights
