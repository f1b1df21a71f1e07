"""Distances that the user gives or the host computes mean what they say."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.base import clone
from sklearn.neighbors import KNeighborsTransformer

import gpuclust
from gpuclust import DBSCAN, HDBSCAN, MSTDC, RNNLDH, AutoCluster
from gpuclust.metrics import noise_aware_ari
from tests.classic.helpers import assert_same_partition

TRUTH = np.arange(180) % 3
X = 12 * np.eye(3)[TRUTH, :2] + np.random.default_rng(0).normal(size=(180, 2))
PROFILES = np.random.default_rng(1).normal(size=(3, 30))[TRUTH]
PROFILES += np.random.default_rng(2).normal(0, 0.25, PROFILES.shape)

each_estimator = pytest.mark.parametrize(
    "model", [AutoCluster(), RNNLDH(), MSTDC(), HDBSCAN(15), DBSCAN(0.3)], ids=str
)


def within(distances, radius):
    """A graph that keeps its zeros."""
    places = np.nonzero(distances <= radius)
    return sparse.csr_array((distances[places], places), shape=distances.shape)


@pytest.mark.parametrize("is_graph", [False, True])
def test_dbscan_on_zeros_that_are_not_transitive(is_graph):
    random = np.random.default_rng(0)
    for _ in range(40):
        upper = np.triu(random.choice([0.0, 1.0, 5.0], (14, 14), p=[0.06, 0.08, 0.86]), 1)
        rows = random.integers(0, 14, 18)
        distances = (upper + upper.T)[np.ix_(rows, rows)]
        theirs = cluster.DBSCAN(1, min_samples=4, metric="precomputed").fit(distances)
        ours = DBSCAN(1, min_samples=4, metric="precomputed")
        ours.fit(within(distances, 1) if is_graph else distances)
        cores = theirs.core_sample_indices_
        assert_array_equal(ours.core_sample_indices_, cores)
        assert_array_equal(ours.labels_ < 0, theirs.labels_ < 0)
        assert_same_partition(ours.labels_[cores], theirs.labels_[cores])


@pytest.mark.parametrize("is_graph", [False, True])
def test_hdbscan_keeps_the_core_distances_of_rounded_distances(is_graph):
    distances = cdist(X, X).round()
    model = HDBSCAN(8, metric="precomputed").fit(within(distances, 99) if is_graph else distances)
    assert_array_equal(model._tree.cores[model._row_ranks], np.sort(distances)[:, 7])


@each_estimator
@pytest.mark.parametrize("is_graph", [False, True])
def test_distances_rounded_to_zero_keep_the_groups(model, is_graph):
    distances = cdist(X, X).round(1) / 5
    distances[distances < 0.05] = 0
    if is_graph:
        distances = within(distances, np.sort(distances)[:, [40]])
    labels = clone(model).set_params(metric="precomputed").fit_predict(distances)
    assert noise_aware_ari(TRUTH, labels) > 0.9


def test_copies_in_a_graph_count_beyond_its_width():
    piles = np.eye(2).repeat(50, axis=0)
    graph = KNeighborsTransformer(n_neighbors=10).fit_transform(piles)
    assert DBSCAN(min_samples=30, metric="precomputed").fit(graph).n_clusters_ == 2


@each_estimator
@pytest.mark.parametrize("form", ["float64", "float32", "widened", "graph"])
def test_rounding_below_zero_is_zero(model, form):
    vectors = np.vstack([PROFILES, PROFILES[:20]]).astype("f8" if form == "float64" else "f4")
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    distances = 1 - vectors @ vectors.T
    distances[0, 0] = -np.finfo(distances.dtype).eps
    distances = distances.astype(np.float64) if form == "widened" else distances
    given = within(distances, 0.5) if form == "graph" else distances
    model = clone(model).set_params(metric="precomputed").fit(given)
    assert noise_aware_ari(TRUTH, model.labels_[:180]) > 0.9
    assert_array_equal(model.predict(given), model.labels_)
    assert given.min() < 0


def test_a_matrix_of_nothing_but_rounding_is_one_pile():
    distances = np.random.default_rng(0).choice([-2e-16, 0, 2e-16], (9, 9))
    assert DBSCAN(metric="precomputed").fit_predict(distances).tolist() == [0] * 9


def test_a_negative_marker_is_refused_beside_a_huge_one():
    distances = cdist(X, X)
    distances[[3, 5], [5, 3]], distances[[0, 1], [1, 0]] = -1, 1e9
    with pytest.raises(ValueError, match=r"-1\.0 at row 3, column 5"):
        DBSCAN(metric="precomputed").fit(distances)


def angle(first, second):
    with np.errstate(invalid="ignore"):
        return 1 - first @ second / np.linalg.norm(first) / np.linalg.norm(second)


@each_estimator
@pytest.mark.parametrize(
    ("metric", "value"), [("correlation", 0), ("correlation", 0.1), (angle, 0)]
)
def test_a_row_without_distances_is_named(model, metric, value):
    rows = PROFILES[:45].copy()
    model = clone(model).set_params(metric=metric).fit(rows)
    rows[17] = value
    for method in (model.predict, model.fit):
        with pytest.raises(ValueError, match=r"\b17 .*of X"):
            method(rows)


def test_one_undefined_pair_is_named():
    def metric(first, second):
        return np.nan if {first[0], second[0]} == {4, 31} else abs(first - second).sum()

    with pytest.raises(ValueError, match="nan for rows 4 and 31"):
        DBSCAN(metric=metric, algorithm="brute").fit(np.arange(40.0)[:, None])


def test_a_parameter_that_leaves_distances_undefined_is_refused():
    with pytest.raises(ValueError, match="mahalanobis distance is undefined"):
        DBSCAN(metric="mahalanobis", metric_params={"VI": -np.eye(2)}).fit(X)


@each_estimator
def test_minkowski_on_sparse_rows(model):
    labels = clone(model).set_params(metric="minkowski").fit_predict(sparse.csr_array(X / 5))
    assert noise_aware_ari(TRUTH, labels) > 0.9


def test_rows_of_zeros_are_at_distance_zero():
    rows = np.vstack([np.zeros((9, 30)), abs(PROFILES)])
    model = DBSCAN(0.2, metric="braycurtis").fit(rows)
    assert model.n_clusters_ == 4
    assert_array_equal(model.predict(rows), model.labels_)


@each_estimator
@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_variances_come_from_the_fitted_rows(model, metric, tmp_path):
    """A constant column adds nothing, and nor does a sum of columns to Mahalanobis."""
    rows = np.column_stack([X * [1, 500], np.full(len(X), 0.1), X.sum(axis=1)])
    clone(model).set_params(metric=metric).fit(rows).save(tmp_path / "model")
    model = gpuclust.load(tmp_path / "model")
    assert noise_aware_ari(TRUTH, model.labels_) > 0.9
    assert_array_equal(model.predict(rows[::3]), model.labels_[::3])


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_variances_are_those_of_the_repeated_rows(metric):
    weights = np.random.default_rng(0).integers(1, 4, len(X))
    repeated = X.repeat(weights, axis=0)
    given = {"V": repeated.var(axis=0, ddof=1)}
    if metric == "mahalanobis":
        given = {"VI": np.linalg.inv(np.cov(repeated.T))}
    model = HDBSCAN(15, metric=metric, store_centers="medoid")
    found = clone(model).fit(X, sample_weight=weights)
    expected = model.set_params(metric_params=given).fit(repeated)
    assert_allclose(found._tree.lengths, expected._tree.lengths)
    assert_array_equal(found.medoids_, expected.medoids_)
