"""What HDBSCAN and DBSCAN add to scikit-learn's: devices, any row order, weights and `predict`."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import gpuclust
from gpuclust import DBSCAN, HDBSCAN
from gpuclust.backends import select_backend
from gpuclust.backends.cpu import tree
from tests.classic.helpers import assert_same_partition, uneven_rows

each_estimator = pytest.mark.parametrize(
    "model", [HDBSCAN(8, 4), HDBSCAN(8, 4, alpha=0.8), DBSCAN(1.5, min_samples=6)], ids=str
)


@each_estimator
@pytest.mark.parametrize("columns", [2, 13])
def test_the_same_on_each_device_and_in_any_row_order(cuda_device, model, columns):
    X = (uneven_rows(columns) * 3 / columns).round()
    shuffle = np.random.default_rng(0).permutation(len(X))
    expected = clone(model).set_params(device="cpu", n_jobs=1).fit(X)
    placed = select_backend(cuda_device).move(X[shuffle])
    found = clone(model).set_params(device=cuda_device).fit(placed)
    assert expected.n_clusters_ > 1
    for name in ("labels_", "probabilities_", "outlier_scores_"):
        if hasattr(expected, name):
            assert_array_equal(getattr(found, name), getattr(expected, name)[shuffle])
    assert_array_equal(found.predict(X + 0.3), expected.predict(X + 0.3))


@each_estimator
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_integer_weights_equal_repeats(model, metric):
    X = uneven_rows(2)
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    weights[7] = 30
    model = clone(model).set_params(metric=metric)
    weighted, repeated = clone(model).fit(X, sample_weight=weights), model.fit(X.repeat(weights, 0))
    assert_array_equal(weighted.labels_.repeat(weights), repeated.labels_)
    assert_array_equal(weighted.labels_, repeated.predict(X))


@each_estimator
@pytest.mark.parametrize("assign_noise", [False, True])
def test_predict(model, assign_noise):
    X = uneven_rows(2)
    model = pickle.loads(pickle.dumps(clone(model).set_params(assign_noise=assign_noise).fit(X)))
    labels, strengths = model.predict(np.vstack([X, [[900, 0]]]), return_probabilities=True)
    assert_array_equal(labels[:-1], model.labels_)
    assert (labels[-1] >= 0) == (model.labels_.min() >= 0) == assign_noise
    assert np.all((strengths >= 0) & (strengths <= 1))
    assert np.mean(model.predict(X + 0.02) == model.labels_) > 0.97


def test_dbscan_predicts_by_cores_and_counts_a_distance_of_exactly_eps():
    model = DBSCAN(0.1 * 3, min_samples=3).fit(np.array([[0], [3], [6]]) * 0.1)
    assert model.core_sample_indices_.tolist() == [1]
    assert model.predict([[0.55], [0.65]]).tolist() == [0, -1]


def test_a_large_eps_on_dense_data_asks_for_few_neighbours(monkeypatch):
    X = np.random.default_rng(0).normal(size=(20_000, 2)) + 100 * (np.arange(20_000) % 2)[:, None]
    entries, nearest = [], tree.TreeIndex.nearest

    def counted(index, queries, k, *rest):
        entries.append(len(queries) * k)
        return nearest(index, queries, k, *rest)

    monkeypatch.setattr(tree.TreeIndex, "nearest", counted)
    assert DBSCAN(30, min_samples=10, device="cpu").fit(X).n_clusters_ == 2
    assert sum(entries) < 14 * len(X)


def test_outlier_scores_rise_away_from_a_cluster():
    X = np.vstack([np.random.default_rng(0).normal(size=(300, 2)), [[6, 0], [40, 0]]])
    scores = HDBSCAN(10).fit(X).outlier_scores_
    assert scores.min() == 0
    assert np.median(scores) < np.quantile(scores, 0.95) < scores[-2] < scores[-1] < 1


@pytest.mark.parametrize("copies", [9, 12, 300])
@pytest.mark.parametrize("place", [0, 1.5, 20])
def test_a_pile_of_equal_rows_makes_no_outliers_of_the_others(copies, place):
    for seed in range(4):
        cloud = np.random.default_rng(seed).normal(size=(200, 2))
        rows = [cloud, cloud + 40, [[place + 0.001, 0]], [[place, 0]] * copies, [[200, -200]]]
        model = HDBSCAN(10).fit(np.vstack(rows))
        scores = model.outlier_scores_
        assert scores[:-1].max() < scores[-1] < 1
        assert np.median(scores[:200]) < 0.7
        assert model.probabilities_[model.labels_ >= 0].min() > 0


def test_a_row_beside_piles_alone_is_an_outlier():
    scores = HDBSCAN().fit([[0.0]] * 9 + [[5.0]] * 9 + [[90.0]]).outlier_scores_
    assert scores[:-1].max() == 0
    assert scores[-1] > 0.9


def test_the_root_is_a_leaf_if_a_single_cluster_is_allowed():
    X = np.random.default_rng(0).normal(size=(60, 2))
    model = HDBSCAN(25, 5, cluster_selection_method="leaf")
    assert model.fit(X).n_clusters_ == 0
    assert model.set_params(allow_single_cluster=True).fit(X).n_clusters_ == 1


@pytest.mark.parametrize("method", ["eom", "leaf"])
@pytest.mark.parametrize(
    ("epsilon", "single", "expected"),
    [
        (0.5, False, [0, 1, 2, 3]),
        (3, False, [0, 0, 1, 2]),
        (99, False, [0, 0, 0, 1]),
        (99, True, [0] * 4),
    ],
)
def test_epsilon_keeps_near_clusters_together(method, epsilon, single, expected):
    X = np.add.outer([0, 2, 12, 60], np.arange(6) ** 1.1 / 100).reshape(-1, 1)
    options = {"cluster_selection_method": method, "allow_single_cluster": single}
    labels = HDBSCAN(4, 1, epsilon, **options).fit_predict(X)
    assert_same_partition(labels, np.repeat(expected, 6))


def test_cosine_is_in_its_own_units():
    X = uneven_rows(5)
    options = {"cluster_selection_epsilon": 0.02, "min_samples": 2}
    ours = HDBSCAN(metric="cosine", **options).fit(X)
    unit = X / np.linalg.norm(X, axis=1, keepdims=True)
    given = HDBSCAN(metric="precomputed", **options).fit(np.maximum(1 - unit @ unit.T, 0))
    assert_allclose(ours._tree.lengths, given._tree.lengths, rtol=1e-5)
    assert_same_partition(ours.labels_, given.labels_)


@pytest.mark.parametrize("rows", [[[1.0]] * 9, [[0.0]] * 9 + [[5.0]] * 9])
def test_piles_of_equal_rows(rows):
    assert DBSCAN().fit(rows).n_clusters_ == len(rows) // 9
    model = HDBSCAN(allow_single_cluster=True).fit(rows)
    assert (model.n_clusters_, model.probabilities_.min()) == (len(rows) // 9, 1)
    assert_array_equal(model.predict(rows), model.labels_)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (HDBSCAN(1), "min_cluster_size must be"),
        (HDBSCAN(min_samples=1000), r"min_samples \(1000\) must be at most"),
        (HDBSCAN(alpha=0), "alpha must be"),
        (HDBSCAN(cluster_selection_method="x"), "cluster_selection_method must be"),
        (HDBSCAN(metric="precomputed", store_centers="both"), "Cannot store centers"),
        (DBSCAN(-1), "eps must be"),
        (DBSCAN(algorithm="x"), "algorithm must be"),
        (DBSCAN(metric="x"), "metric must be"),
    ],
)
def test_a_bad_parameter_is_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(uneven_rows(2))


def test_the_picture_has_a_branch_for_each_cluster_and_numbers_the_selected():
    model = HDBSCAN(10).fit(uneven_rows(2).round())
    figure = pytest.importorskip("matplotlib.figure").Figure()
    ax = gpuclust.plot.condensed_tree(model, ax=figure.add_subplot())
    assert len(ax.collections[0].get_paths()) == len(model._condensed.sizes)
    assert sorted(int(text.get_text()) for text in ax.texts) == list(range(model.n_clusters_))
    assert np.isfinite(ax.get_ylim()).all()
