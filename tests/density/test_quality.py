"""Right answers under the defaults, on the kinds of data where simpler rules fail."""

import numpy as np
import pytest
from sklearn import datasets
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import scale

from gpuclust import MSTDC, RNNLDH, AutoCluster
from gpuclust.methods.choice_of_k import LADDER
from gpuclust.metrics import noise_aware_ari
from tests.density.cases import (
    ESTIMATORS,
    assert_same_partition,
    blobs,
    linked_rings,
    stack,
    topics,
    with_background,
)


@ESTIMATORS
@pytest.mark.parametrize(
    "case",
    [
        datasets.make_moons(1000, noise=0.07, random_state=0),
        datasets.make_circles(1000, noise=0.05, factor=0.5, random_state=0),
        linked_rings(),
        blobs(columns=1),
        blobs((400, 100), columns=30),
    ],
    ids=["moons", "circles", "thin rings", "one column", "many columns"],
)
def test_shapes_are_found(estimator, case):
    X, y = case
    model = estimator().fit(X)
    assert model.n_clusters_ == y.max() + 1
    assert noise_aware_ari(y, model.labels_) > (0.9 if estimator is RNNLDH else 0.95)


@pytest.mark.parametrize("rows", [25_000, 60_000])
def test_thick_shapes_stay_whole_in_large_data(rows):
    X, y = datasets.make_moons(rows, noise=0.08, random_state=0)
    model = AutoCluster().fit(X)
    assert model.n_clusters_ == 2
    assert noise_aware_ari(y, model.labels_) > 0.98


@ESTIMATORS
@pytest.mark.parametrize(
    ("kind", "shape"),
    [("uniform", (2000, 2)), ("uniform", (5000, 1)), ("normal", (2000, 5)), ("normal", (600, 60))],
)
def test_data_with_no_clusters_is_one_cluster(estimator, kind, shape):
    if estimator is RNNLDH and shape[1] == 1:
        pytest.skip("The published method cuts so long a line at every k up to 128.")
    labels = estimator().fit_predict(getattr(np.random.default_rng(0), kind)(size=shape))
    assert labels.max() == 0
    assert np.mean(labels == -1) < 0.01


@ESTIMATORS
def test_a_lattice_is_one_cluster_with_no_noise(estimator):
    assert not estimator().fit_predict(np.mgrid[:30, :40].reshape(2, -1).T).any()


@ESTIMATORS
@pytest.mark.parametrize("columns", [2, 3])
def test_background_is_noise(estimator, columns):
    X, y = with_background(*blobs((800, 800, 800), columns))
    model = estimator().fit(X)
    centres = np.array([X[y == label].mean(axis=0) for label in range(3)])
    far = np.linalg.norm(X[:, None] - centres, axis=2).min(axis=1) > 4
    assert model.n_clusters_ == 3
    assert np.mean(model.labels_[far & (y == -1)] == -1) > 0.8
    assert np.mean(model.labels_[y >= 0] == -1) < 0.03


def test_a_gaussians_tail_is_not_background_beside_a_flat_cluster():
    rng = np.random.default_rng(0)
    X, y = stack(rng.uniform(0, 5, (3000, 2)), rng.normal(12, 1, (1000, 2)))
    assert noise_aware_ari(y, AutoCluster().fit_predict(X)) > 0.99


@pytest.mark.parametrize(
    ("estimator", "rare", "columns"),
    [
        (AutoCluster, 5, 2),
        (AutoCluster, 12, 2),
        (AutoCluster, 15, 10),
        *((one, 15, 10) for one in (RNNLDH, MSTDC)),
        *((one, 100, 2) for one in (AutoCluster, RNNLDH, MSTDC)),
    ],
)
def test_a_rare_cluster_is_found_beside_huge_ones(estimator, rare, columns):
    X, y = blobs((1500, 1500, rare), columns, apart=16)
    labels = estimator().fit_predict(X)
    assert labels.max() == 2
    assert np.mean(labels[y == 2] == 2) > 0.85
    assert not np.any(labels[y < 2] == 2)


@ESTIMATORS
def test_many_tiny_clusters_are_found(estimator):
    X, y = topics(20, 8, apart=60)
    assert_same_partition(estimator().fit_predict(X), y)


@ESTIMATORS
def test_rounding_keeps_the_clusters(estimator):
    X, y = blobs((25_000, 25_000), apart=5)
    assert noise_aware_ari(y, estimator(assign_noise=True).fit_predict(np.round(3 * X))) > 0.9


@pytest.mark.parametrize(("size", "sigma"), [(500, 3), (2500, 8)])
def test_the_steps_of_rounded_data_are_not_background(size, sigma):
    for seed in range(12):
        X, _ = blobs((size, size), apart=6, seed=seed)
        assert np.mean(MSTDC().fit_predict(np.round(sigma * X)) == -1) < 0.02


@ESTIMATORS
def test_copies_with_rounding_error_count_as_repeats(estimator):
    X, _ = blobs()
    copies = X.repeat(12, axis=0)
    copies += np.random.default_rng(0).normal(0, 1e-7, copies.shape)
    model = estimator().fit(copies)
    assert_same_partition(model.labels_, estimator().fit_predict(X).repeat(12))
    np.testing.assert_array_equal(model.predict(copies), model.labels_)


@pytest.mark.parametrize(("estimator", "size"), [(AutoCluster, 150), (AutoCluster, 2000)])
def test_groups_that_overlap_in_many_dimensions(estimator, size):
    X, y = topics(7, size)
    model = estimator().fit(X)
    assert model.n_clusters_ == 7
    assert noise_aware_ari(y, model.labels_) > 0.85


@pytest.mark.parametrize(
    ("load", "prepare", "least"),
    [
        (datasets.load_digits, np.asarray, 0.75),
        (datasets.load_wine, scale, 0.7),
        (datasets.load_breast_cancer, scale, 0.6),
    ],
)
def test_real_tables_survive_losing_a_tenth(load, prepare, least):
    X, y = load(return_X_y=True)
    for seed in range(3):
        kept = np.random.default_rng(seed).random(len(X)) > 0.1
        labels = AutoCluster(assign_noise=True).fit_predict(prepare(X[kept]))
        assert noise_aware_ari(y[kept], labels) > least


@ESTIMATORS
def test_digits_are_not_one_giant_cluster(estimator):
    X, y = datasets.load_digits(return_X_y=True)
    assert noise_aware_ari(y, estimator(assign_noise=True).fit_predict(X)) > 0.65


def test_one_scale_does_not_halve_a_large_cluster_of_many_dimensions():
    X, classes = datasets.make_blobs(24_000, 64, centers=8, random_state=1)
    assert_same_partition(MSTDC(device="cpu").fit_predict(X), classes)


@pytest.mark.parametrize(
    ("estimator", "case", "width"),
    [
        (RNNLDH, topics(7, 150), None),
        (MSTDC, blobs(apart=30), 10),
        (MSTDC, datasets.make_moons(5000, noise=0.06, random_state=0), 15),
    ],
)
def test_where_no_k_is_right_the_best_is_chosen(estimator, case, width):
    X, y = case
    options = {"assign_noise": True, "metric": "precomputed" if width else "euclidean"}
    X = kneighbors_graph(X, width, mode="distance") if width else X
    given = (estimator(n_neighbors=k, **options) for k in LADDER if k <= (width or 25))
    best = max(noise_aware_ari(y, model.fit_predict(X)) for model in given)
    assert noise_aware_ari(y, estimator(**options).fit_predict(X)) > best - 0.02
