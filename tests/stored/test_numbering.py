"""Clusters that persist keep their numbers, and no number is given out twice."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import gpuclust
from gpuclust import load
from gpuclust.storage import renumber_like

pytestmark = pytest.mark.filterwarnings("ignore::gpuclust.WeakAgreementWarning")

ESTIMATORS = [
    gpuclust.AutoCluster(),
    gpuclust.RNNLDH(),
    gpuclust.MSTDC(),
    gpuclust.HDBSCAN(20, store_centers="both"),
    gpuclust.DBSCAN(1.5),
    gpuclust.PathLengthClustering(),
]


def sites(*numbers):
    return np.array([[30.0 * (number % 3), 30.0 * (number // 3)] for number in numbers])


def rows_at(sizes):
    """`sizes` has the rows at each site."""
    centres = sites(*sizes).repeat(list(sizes.values()), axis=0)
    return centres + np.random.default_rng(0).normal(size=centres.shape)


def refit(earlier, X):
    model = clone(earlier).fit(X)
    return model, renumber_like(model, earlier, earlier.predict(X))


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda one: type(one).__name__)
def test_numbers_last_through_saving_and_refitting(estimator, tmp_path):
    first = clone(estimator).fit(rows_at({0: 200, 1: 150, 2: 100}))
    assert first.predict(sites(0, 1, 2)).tolist() == [0, 1, 2]
    X = rows_at({0: 100, 2: 150, 3: 200})
    second, renumbering = refit(first, X)
    assert renumbering[1:] == ([0, 2], [3], [1])
    second.save(tmp_path / "model")
    for model in (second, load(tmp_path / "model"), pickle.loads(pickle.dumps(second))):
        assert model.predict(sites(0, 2, 3, 30)).tolist() == [0, 2, 3, -1]
        assert_array_equal(model.predict(X), model.labels_)
        assert (model.n_clusters_, model.cluster_numbers_.tolist()) == (3, [0, 2, 3])


def test_one_per_cent_more_rows_change_no_number():
    X = rows_at(dict.fromkeys(range(12), 100))
    earlier = gpuclust.AutoCluster().fit(X)
    more = np.vstack([X, rows_at({11: 5, 9: 4, 7: 3})])
    assert np.mean(clone(earlier).fit(more).labels_[: len(X)] == earlier.labels_) < 0.5
    model, renumbering = refit(earlier, more)
    assert renumbering[1:] == (list(range(12)), [], [])
    assert_array_equal(model.predict(sites(*range(12))), earlier.predict(sites(*range(12))))


def test_a_retired_number_is_never_used_again(tmp_path):
    model = gpuclust.DBSCAN(1.5).fit(rows_at({0: 90, 1: 70, 2: 50}))
    refit(model, rows_at({0: 90}))[0].save(tmp_path / "model")
    third, _ = refit(load(tmp_path / "model"), rows_at({0: 90, 4: 99}))
    assert third.predict(sites(0, 4)).tolist() == [0, 3]
    third.fit(rows_at({0: 90}))  # A plain fit starts a new line.
    assert refit(third, rows_at({4: 90}))[1].new == [1]


def test_the_larger_part_of_a_split_or_a_merger_keeps_the_number():
    X = rows_at({0: 70, 1: 90, 8: 200})
    joined, apart = gpuclust.DBSCAN(28).fit(X), gpuclust.DBSCAN(3).fit(X)
    assert renumber_like(apart, joined, joined.labels_)[1:] == ([0, 1], [2], [])
    assert apart.predict(sites(0, 1)).tolist() == [2, 1]
    assert renumber_like(joined, apart, apart.labels_)[1:] == ([0, 1], [], [2])


def test_a_cluster_of_mostly_unknown_rows_is_new():
    earlier = gpuclust.DBSCAN(3).fit(rows_at({0: 50}))
    model = gpuclust.DBSCAN(28).fit(rows_at({0: 10, 1: 90}))
    counted = {"labels": [0, 0], "weights": [10, 90]}
    assert renumber_like(model, earlier, [0, -1], **counted)[1:] == ([], [1], [0])


def test_what_is_kept_by_cluster_follows():
    earlier = gpuclust.HDBSCAN(20, store_centers="both").fit(rows_at({0: 90, 1: 60}))
    X = np.vstack([rows_at({0: 60, 1: 90, 2: 120}), [np.nan, 0], [np.inf, 0]])
    model, _ = refit(earlier, X)
    assert_allclose(model.centroids_, sites(0, 1, 2), atol=0.5)
    assert_allclose(model.medoids_, sites(0, 1, 2), atol=0.7)
    assert model.labels_[-2:].tolist() == [-3, -2]


def test_selecting_the_renumbered_alternative_again_brings_its_numbers_back():
    X = rows_at({0: 60, 1: 70, 3: 80, 20: 90})
    model, _ = refit(gpuclust.AutoCluster().fit(rows_at({0: 90, 2: 60})), X)
    labels, strengths = model.labels_, model.probabilities_
    assert model.select(1).n_clusters_ == model.alternatives_[1].n_clusters
    assert_array_equal(model.select(0).labels_, labels)
    assert_array_equal(model.probabilities_, strengths)
    assert (model.n_clusters_, labels.max()) == (4, 4)


def test_models_with_no_cluster():
    X = rows_at({0: 50})
    empty, full = gpuclust.DBSCAN(1e-6).fit(X), gpuclust.DBSCAN(3).fit(X)
    assert renumber_like(empty, full, full.labels_)[1:] == ([], [], [0])
    assert renumber_like(full, empty, empty.labels_)[1:] == ([], [1], [])


def test_mistakes_are_named_and_change_nothing():
    model = gpuclust.DBSCAN(3).fit(rows_at({0: 50}))
    with pytest.raises(ValueError, match="labels for 50 rows"):
        renumber_like(model, model, [0, 0])
    with pytest.raises(ValueError, match="earlier_labels holds 7"):
        renumber_like(model, model, np.full(50, 7))
    assert model.cluster_numbers_.tolist() == [0]
