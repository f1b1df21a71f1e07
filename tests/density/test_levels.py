"""AutoCluster's hierarchy: its levels, a given number of clusters, and edits by hand."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.cluster import KMeans

import gpuclust
from gpuclust import AutoCluster
from gpuclust.neighbors.space import Space
from gpuclust.storage import renumber_like
from tests.density import plain
from tests.density.cases import assert_same_partition, blobs, with_background

pytestmark = pytest.mark.filterwarnings("ignore::gpuclust.WeakAgreementWarning")


def customers(rows=3000):
    """One skewed cloud, with a few tiny groups at its edge."""
    rng = np.random.default_rng(0)
    cloud = rng.gamma(3, size=(rows, 4)) @ rng.normal(size=(4, 8)) + rng.normal(0, 0.3, (rows, 8))
    edges = cloud[np.argsort(np.linalg.norm(cloud - cloud.mean(axis=0), axis=1))[-200::25]]
    return np.vstack([cloud, plain.around(rng, edges, 12, 0.05)[0]])


def explained(X, labels):
    within = sum(
        X[labels == label].var(axis=0).sum() * np.sum(labels == label) for label in set(labels)
    )
    return 1 - within / (X.var(axis=0).sum() * len(X))


@pytest.mark.parametrize(
    ("X", "options"),
    [
        (customers(800), {}),
        (with_background(*blobs())[0], {}),
        (blobs((300, 200, 20, 20))[0], {"min_cluster_size": 30, "assign_noise": True}),
    ],
)
def test_every_listed_level_is_what_its_count_gives(X, options):
    model = AutoCluster(**options).fit(X)
    assert len(model.alternatives_) > 2
    for index, alternative in enumerate(model.alternatives_):
        asked = AutoCluster(alternative.n_clusters, **options).fit(X)
        assert asked.alternatives_[0] == alternative
        assert_array_equal(asked.labels_, model.select(index).labels_)
        assert_array_equal(asked.probabilities_, model.probabilities_)
        assert np.mean(asked.labels_ == -1) == pytest.approx(alternative.noise_share)


def test_levels_nest_and_keep_natural_borders():
    X, truth = plain.thick_rings(np.random.default_rng(0), 3000)
    coarser = truth
    for count in (3, 4, 9):
        labels = AutoCluster(count, assign_noise=True).fit_predict(X)
        assert np.unique([coarser, labels], axis=1).shape[1] == count
        coarser = labels


def test_data_with_too_few_clusters_give_useful_segments():
    X = customers()
    labels = AutoCluster(6, assign_noise=True).fit_predict(X)
    assert np.bincount(labels).max() < 0.5 * len(X)
    best = KMeans(6, n_init=3, random_state=0).fit_predict(X)
    assert explained(X, labels) > 0.7 * explained(X, best)


@pytest.fixture(scope="module")
def fitted():
    X, truth = blobs((300, 200, 100), apart=14)
    return X, truth, AutoCluster().fit(X)


@pytest.fixture
def model(fitted, monkeypatch):
    monkeypatch.delattr(Space, "search_own")
    return copy.copy(fitted[2])


def test_a_split_divides_one_cluster_only(fitted, model):
    before = model.labels_
    assert model.rename({1: "Middle"}).split(1) is model
    assert_array_equal(model.labels_[before != 1], before[before != 1])
    sizes = np.bincount(model.labels_[before == 1])
    assert sizes[1] + sizes[3] == 200
    assert sizes[1] >= sizes[3] > 40
    assert (model.n_clusters_, model.names_) == (4, {1: "Middle"})
    assert model.chosen_ == f"{fitted[2].chosen_}, edited"
    assert model.confidences_[[1, 3]].max() < 0.8 < model.confidences_[[0, 2]].min()
    assert (fitted[2].n_clusters_, fitted[2].names_) == (3, {})


def test_a_merge_keeps_the_lowest_number_and_a_split_undoes_it(fitted, model):
    model.rename({1: "Old", 2: "Young"}).merge([2, 1])
    assert (model.cluster_numbers_.tolist(), model.names_) == ([0, 1], {1: "Young"})
    assert model.split(1).cluster_numbers_.tolist() == [0, 1, 3]
    assert_same_partition(model.labels_, fitted[1])


def test_edits_last_through_files_predictions_and_other_levels(fitted, tmp_path):
    X, model = fitted[0], copy.copy(fitted[2])
    labels = model.split(0).merge([1, 2]).rename({3: "=Students", 0: "Rest"}).labels_
    model.select(1).save(tmp_path / "model")
    assert model.names_ == {}
    for loaded in (model, gpuclust.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(loaded.select(0).predict(X), labels)
        assert loaded.names_ == {0: "Rest", 3: "=Students"}
        assert loaded.split(3).cluster_numbers_.tolist() == [0, 1, 3, 4]
    assert model.rename({0: None}).names_ == {3: "=Students"}
    assert model.fit(X).names_ == {}


def test_names_follow_kept_numbers(fitted):
    X, truth, earlier = fitted
    model = AutoCluster().fit(X[250:]).rename({0: "Middle"})
    renumber_like(model, earlier, earlier.predict(X[250:]))
    assert model.names_ == {earlier.labels_[truth == 1][0]: "Middle"}


@pytest.mark.parametrize(
    ("edit", "argument", "message"),
    [
        ("split", 7, "no cluster 7. The clusters are: 0, 1, 2"),
        ("split", -1, "no cluster -1"),
        ("split", "0", "no cluster '0'"),
        ("merge", [1, 1], "two or more"),
        ("merge", 1, "list of cluster numbers"),
        ("merge", [0, 1.5], "no cluster 1.5"),
        ("rename", {0: "Fine", 5: "Lost"}, "no cluster 5"),
        ("rename", {0: " "}, "some text"),
        ("rename", ["A"], "dict"),
    ],
)
def test_a_bad_edit_changes_nothing(fitted, model, edit, argument, message):
    with pytest.raises(ValueError, match=message):
        getattr(model, edit)(argument)
    assert_array_equal(model.labels_, fitted[2].labels_)
    assert model.names_ == {}


def test_a_pile_cannot_be_split():
    model = AutoCluster().fit(np.repeat([[0.0], [1.0]], 50, axis=0))
    with pytest.raises(ValueError, match="too small to split"):
        model.split(0)


def test_confidence_is_lower_for_clusters_that_overlap():
    X, _ = plain.around(np.random.default_rng(0), [[0, 0], [3.6, 0], [40, 0]], [500, 450, 300])
    confidences = AutoCluster(3).fit(X).confidences_
    assert confidences[:2].max() < 0.99 < confidences[2]


def test_outlier_scores_rank_strays_first():
    X, _ = blobs()
    X = np.vstack([X, [[60, 60], [-30, 40], [0, 0]]])
    weights = np.arange(len(X)) != len(X) - 2
    scores = AutoCluster(assign_noise=False).fit(X, sample_weight=weights).outlier_scores_
    assert scores[-3:-1].min() > max(0.5, scores[:-3].max())
    assert scores[-1] < 0.01
    assert np.mean(scores > 0.5) < 0.02


def test_a_result_with_no_cluster_has_no_confidences():
    model = AutoCluster(min_cluster_size=1000).fit(blobs()[0])
    assert (model.n_clusters_, len(model.confidences_)) == (0, 0)


def test_a_least_size_that_allows_the_count_does_not_lower_it():
    X = np.random.default_rng(0).normal(size=(4, 2))
    assert AutoCluster(3, min_cluster_size=1).fit(X).n_clusters_ == 3


def test_tiny_distant_groups_are_said_to_have_gaps():
    assert AutoCluster().fit(plain.CASES["listings"](np.random.default_rng(0))[0]).chosen_ == "gaps"
