"""The default is right where anyone would be, at any size."""

import numpy as np
import pytest
from sklearn.datasets import make_moons

from benchmarks.workloads import topics
from gpuclust import MSTDC, RNNLDH, AutoCluster
from gpuclust.metrics import noise_aware_ari
from tests.density import plain
from tests.density.cases import assert_same_partition, blobs


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", plain.CASES)
def test_a_plain_case(name, seed):
    X, truth = plain.CASES[name](np.random.default_rng(seed))
    model = AutoCluster().fit(X)
    assert plain.is_right(truth, model.labels_)
    assert (model.chosen_ == "no split that beats chance") == (model.n_clusters_ == 1)


@pytest.mark.parametrize("make", [plain.ages, plain.spirals, plain.in_background])
@pytest.mark.parametrize("rows", [1000, 100_000])
def test_the_number_of_rows_does_not_matter(make, rows):
    X, truth = make(np.random.default_rng(0), rows)
    assert plain.is_right(truth, AutoCluster().fit_predict(X))


@pytest.mark.parametrize("rows", [1000, 30_000])
@pytest.mark.parametrize("decimals", [(0, 9), (0, 1), (0, 0)])
def test_rounding_a_column_does_not_matter(rows, decimals):
    X, truth = plain.ages(np.random.default_rng(0), rows)
    rounded = np.column_stack([*map(np.round, X.T, decimals)])
    model = AutoCluster().fit(rounded)
    assert plain.is_right(truth, model.labels_)
    assert (model.predict(rounded) == model.labels_).all()


def test_narrow_shapes_beside_a_clear_border_stay_whole():
    fits = [make_moons(1000, noise=0.05, random_state=seed) for seed in range(12)]
    assert all(plain.is_right(y, AutoCluster().fit_predict(X)) for X, y in fits)


def test_a_dip_among_topics_draws_no_border_through_them():
    X, truth = topics(20_000, 384, count=60)
    model = AutoCluster(metric="cosine").fit(X)
    assert model.n_clusters_ == 60
    assert noise_aware_ari(truth, model.labels_) > 0.98


def test_clusters_of_near_copies_win_and_the_copies_are_an_alternative():
    X, y = blobs()
    rng = np.random.default_rng(0)
    model = AutoCluster(assign_noise=True).fit(X.repeat(4, axis=0) + rng.normal(0, 1e-3, (1800, 2)))
    assert_same_partition(model.labels_, y.repeat(4))
    assert model.alternatives_[-1].n_clusters > 400


def test_tracks_keep_their_clusters_without_a_tenth_of_the_rows():
    rng = np.random.default_rng(0)
    X = plain.tracks(rng)
    kept = rng.random(len(X)) > 0.1
    whole = AutoCluster().fit_predict(X)
    assert whole.max() >= 5
    assert noise_aware_ari(whole[kept], AutoCluster().fit_predict(X[kept])) > 0.75


@pytest.mark.parametrize(
    ("estimator", "make", "rows"),
    [(RNNLDH, plain.in_background, 20_000), (MSTDC, plain.spirals, 50_000)],
)
def test_the_choice_of_k_holds_on_large_data(estimator, make, rows):
    X, truth = make(np.random.default_rng(0), rows)
    labels = estimator().fit_predict(X)
    assert noise_aware_ari(truth[truth >= 0], labels[truth >= 0]) > 0.95


def test_predict_turns_away_other_topics_in_many_dimensions():
    rng = np.random.default_rng(0)
    X, _ = plain.around(rng, rng.normal(size=(20, 200)), 100, 0.8)
    model = AutoCluster(metric="cosine").fit(X[:1500:2])
    assert np.mean(model.predict(X[1:1500:2]) >= 0) > 0.95
    assert np.mean(model.predict(X[1500:]) == -1) > 0.95
    assert np.all(model.predict(rng.normal(size=(200, 200))) == -1)


def test_predict_turns_away_other_texts_where_topics_are_loose_and_tight():
    rng = np.random.default_rng(0)
    centres, spreads = rng.normal(size=(30, 200)), rng.uniform(0.3, 1.2, (30, 1))
    X = np.vstack([rng.normal(centres, spreads) for _ in range(16)])
    model = AutoCluster(metric="cosine").fit(X[:240])
    assert np.mean(model.predict(X[240:]) >= 0) > 0.9
    assert np.mean(model.predict(rng.normal(size=(300, 200))) == -1) > 0.99
