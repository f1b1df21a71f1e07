"""HDBSCAN and DBSCAN against scikit-learn's, and against the definitions where edges tie."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.metrics import pairwise_distances
from sklearn.utils.estimator_checks import parametrize_with_checks

from gpuclust import DBSCAN, HDBSCAN
from tests.classic.helpers import assert_same_partition, uneven_rows

SELECTIONS = [
    {"cluster_selection_method": method, **options}
    for method in ("eom", "leaf")
    for options in (
        {},
        {"allow_single_cluster": True},
        {"cluster_selection_epsilon": 0.9},
        {"cluster_selection_epsilon": 40.0, "allow_single_cluster": True},
        {"max_cluster_size": 60},
    )
]
KINDS = [(2, "euclidean"), (14, "euclidean"), (2, "haversine"), (3, "manhattan")]


@parametrize_with_checks([HDBSCAN(), DBSCAN()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("columns", "metric"), KINDS)
@pytest.mark.parametrize(("min_samples", "alpha"), [(1, 1), (5, 1), (30, 1), (4, 0.7), (4, 1.6)])
def test_the_tree_weighs_the_same(columns, metric, min_samples, alpha):
    X = uneven_rows(columns) / 30
    options = {"min_samples": min_samples, "alpha": alpha, "metric": metric, "copy": True}
    theirs = cluster.HDBSCAN(**options).fit(X)._single_linkage_tree_["value"]
    assert_allclose(HDBSCAN(**options).fit(X)._tree.lengths, theirs, rtol=1e-7)


@pytest.mark.parametrize("selection", SELECTIONS, ids=str)
def test_hdbscan_is_equal_where_no_edges_tie(selection):
    """Up to min_samples=2, an edge is as long as the distance between its ends."""
    for min_cluster_size, min_samples, blobs in product((3, 12), (1, 2), (1, 5)):
        X = uneven_rows(2, blobs)
        options = {"min_samples": min_samples, "store_centers": "both", "copy": True, **selection}
        ours = HDBSCAN(min_cluster_size, **options).fit(X)
        try:
            theirs = cluster.HDBSCAN(min_cluster_size, **options).fit(X)
        except TypeError:
            pytest.skip("With NumPy 2.4, scikit-learn 1.9 fails on cluster_selection_epsilon.")
        if len(ours._condensed.parents) == 1:
            # The only leaf is the root, which scikit-learn allows only with "eom".
            theirs.set_params(cluster_selection_method="eom").fit(X)
        assert_same_partition(ours.labels_, theirs.labels_)
        assert_allclose(ours.probabilities_, theirs.probabilities_)
        order = [theirs.labels_[ours.labels_ == label][0] for label in range(ours.n_clusters_)]
        assert_allclose(ours.centroids_, theirs.centroids_[order])
        assert_array_equal(ours.medoids_, theirs.medoids_[order])
        assert_same_partition(ours.dbscan_clustering(0.5, 4), theirs.dbscan_clustering(0.5, 4))


@pytest.mark.parametrize("min_samples", [5, 12])
def test_hdbscan_differs_only_in_rows_that_tied_edges_leave_open(min_samples):
    """A row whose core distance is the level of a split goes by scikit-learn's order of edges."""
    X = uneven_rows(3)
    ours, theirs = (kind(15, min_samples, copy=True).fit(X) for kind in (HDBSCAN, cluster.HDBSCAN))
    tree = ours._condensed
    is_open = np.isin(tree.point_lambdas, tree.births)[ours._row_ranks]
    assert is_open.sum() < 15
    assert_same_partition(ours.labels_[~is_open], theirs.labels_[~is_open])


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize(("min_cluster_size", "min_samples"), [(2, 1), (4, 3), (9, 6)])
def test_on_a_lattice_the_hierarchy_is_the_defined_one(metric, min_cluster_size, min_samples):
    X = uneven_rows(2).round()
    distances = cdist(X, X, "cityblock" if metric == "manhattan" else metric)
    cores = np.sort(distances, axis=1)[:, min_samples - 1]
    reach = np.maximum(distances, np.maximum.outer(cores, cores))
    model = HDBSCAN(min_cluster_size, min_samples, metric=metric).fit(X)
    tree, ranks = model._condensed, model._row_ranks
    for level in np.unique(reach)[:25]:
        pieces = connected_components(reach <= level)[1]
        is_clustered = (np.bincount(pieces)[pieces] >= min_cluster_size) & (cores <= level)
        density = 1 / level if level else np.inf
        held = tree.point_clusters[ranks]
        for _ in tree.parents:
            held = np.where(tree.births[held] >= density, tree.parents[held], held)
        ours = np.where(tree.point_lambdas[ranks] >= density, held, -1)
        assert_same_partition(ours, np.where(is_clustered, pieces, -1))


@pytest.mark.parametrize(("columns", "metric"), [*KINDS, (1, "euclidean"), (3, "cosine")])
def test_dbscan_has_the_same_cores_noise_and_partition(columns, metric):
    X = uneven_rows(columns) / 30
    distances = pairwise_distances(X, metric=metric)
    weights = np.random.default_rng(0).integers(1, 12, len(X)) / 4
    for share, min_samples, given in product((0.02, 0.1, 0.7), (1, 4, 25), (None, weights)):
        eps = np.quantile(distances, share) * (1 + 1e-6)
        ours, theirs = (
            kind(eps, min_samples=min_samples, metric=metric).fit(X, sample_weight=given)
            for kind in (DBSCAN, cluster.DBSCAN)
        )
        cores = theirs.core_sample_indices_
        assert_array_equal(ours.core_sample_indices_, cores)
        assert_array_equal(ours.components_, theirs.components_)
        assert_array_equal(ours.labels_ < 0, theirs.labels_ < 0)
        assert_same_partition(ours.labels_[cores], theirs.labels_[cores])
        if len(cores):
            joined = ours.labels_[cores[distances[:, cores].argmin(axis=1)]]
            assert_array_equal(ours.labels_[ours.labels_ >= 0], joined[ours.labels_ >= 0])


def test_rows_with_nan_or_infinity_get_the_same_labels(device):
    X = uneven_rows(2)
    X[3, 0], X[8, 1], X[9] = np.nan, -np.inf, (np.inf, np.nan)
    ours, theirs = HDBSCAN(10, 2, device=device).fit(X), cluster.HDBSCAN(10, 2, copy=True).fit(X)
    assert ours.labels_[[3, 8, 9]].tolist() == [-3, -2, -3]
    assert_same_partition(ours.labels_, theirs.labels_)
    assert_allclose(ours.probabilities_, theirs.probabilities_)
    assert_same_partition(ours.dbscan_clustering(1.0), theirs.dbscan_clustering(1.0))
    assert_array_equal(ours.predict(X), ours.labels_)
    assert np.flatnonzero(np.isnan(ours.outlier_scores_)).tolist() == [3, 8, 9]
