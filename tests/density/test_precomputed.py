import os
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_moons
from sklearn.neighbors import KNeighborsTransformer, kneighbors_graph
from sklearn.pipeline import make_pipeline

from gpuclust import MSTDC, RNNLDH, AutoCluster
from gpuclust.metrics import noise_aware_ari
from tests.density.cases import ESTIMATORS, assert_same_partition, blobs, topics, with_background

X, Y = blobs(apart=30)


@ESTIMATORS
def test_a_wide_graph_gives_what_coordinates_give(estimator, device):
    rows, _ = with_background(X, Y)
    pipeline = make_pipeline(
        KNeighborsTransformer(n_neighbors=90), estimator(metric="precomputed", device=device)
    )
    labels = pipeline.fit_predict(rows)
    # MSTDC marks its background by a dimension, which only coordinates bound.
    least = 0.95 if estimator is MSTDC else 0.98
    assert noise_aware_ari(estimator(device="cpu").fit_predict(rows), labels) > least
    assert_array_equal(pipeline.predict(rows), labels)
    assert_array_equal(pipeline.predict([[0, 0], [60, 0], [900, 900]]), [0, 2, -1])


@pytest.mark.parametrize(
    ("estimator", "width"),
    [(AutoCluster, 10), (RNNLDH, 10), *product((AutoCluster, RNNLDH, MSTDC), (15, 30))],
)
def test_a_narrow_graph_in_several_pieces(estimator, width):
    graph = kneighbors_graph(X, width, mode="distance")
    labels = estimator(metric="precomputed", assign_noise=True).fit_predict(graph)
    assert noise_aware_ari(Y, labels) > 0.9


@pytest.mark.parametrize(
    ("estimator", "width"), [(AutoCluster, 10), (AutoCluster, 15), (RNNLDH, 15)]
)
def test_a_narrow_graph_keeps_long_shapes_whole(estimator, width):
    rows, classes = make_moons(5000, noise=0.06, random_state=0)
    graph = kneighbors_graph(rows, width, mode="distance")
    assert noise_aware_ari(classes, estimator(metric="precomputed").fit_predict(graph)) > 0.9


@ESTIMATORS
@pytest.mark.parametrize(("size", "decimals"), [(300, 0), (1000, 0), (1000, 1)])
def test_rows_at_distance_zero_are_one_weighted_point(estimator, size, decimals):
    rows, classes = blobs((size,) * 3)
    graph = KNeighborsTransformer(n_neighbors=90).fit_transform(rows.round(decimals))
    model = estimator(metric="precomputed", assign_noise=True).fit(graph)
    assert_same_partition(model.labels_, classes)
    assert_array_equal(model.predict(graph), model.labels_)


def test_piles_that_list_only_their_own_copies():
    classes = np.arange(300) % 3
    graph = KNeighborsTransformer(n_neighbors=20).fit_transform(np.eye(3)[classes])
    assert_same_partition(AutoCluster(metric="precomputed").fit_predict(graph), classes)


@ESTIMATORS
def test_a_stored_zero_is_a_distance(estimator):
    graph = KNeighborsTransformer(n_neighbors=60).fit_transform(np.vstack([X, X[::3]]))
    labels = estimator(metric="precomputed", assign_noise=True).fit_predict(graph)
    assert_same_partition(labels, np.concatenate([Y, Y[::3]]))


def test_a_hint_joins_clusters_without_coordinates():
    model = AutoCluster(2, metric="precomputed", assign_noise=True)
    labels = model.fit_predict(kneighbors_graph(X, 30, mode="distance"))
    assert_same_partition(labels, np.minimum(Y, 1))


@pytest.mark.skipif(
    not os.environ.get("GPUCLUST_SLOW_TESTS"), reason="PyNNDescent compiles for minutes"
)
def test_pynndescent_can_feed_us():
    pynndescent = pytest.importorskip("pynndescent")
    rows, classes = topics(4, 150, apart=8)
    transformer = pynndescent.PyNNDescentTransformer(n_neighbors=30, random_state=0, n_jobs=1)
    labels = AutoCluster(metric="precomputed").fit_predict(transformer.fit_transform(rows))
    assert noise_aware_ari(classes, labels) > 0.95


@ESTIMATORS
@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (kneighbors_graph(X, 3, mode="distance"), "too narrow"),
        (kneighbors_graph(X, 20), "mode='distance'"),
        (-kneighbors_graph(X, 20, mode="distance"), "not negative"),
        (kneighbors_graph(X, 20, mode="distance")[:100], "square"),
        (np.ones((20, 20)), "similarities"),
    ],
)
def test_bad_graphs_are_named(estimator, graph, message):
    with pytest.raises((ValueError, TypeError), match=message):
        estimator(metric="precomputed").fit(graph)


def test_the_global_cut_needs_coordinates():
    with pytest.raises(ValueError, match="needs coordinates"):
        MSTDC("global", metric="precomputed").fit(kneighbors_graph(X, 20, mode="distance"))
