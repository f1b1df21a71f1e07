"""What AutoCluster reports, its alternatives and its hint, and the parts that only it has."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_digits

from gpuclust import AutoCluster, WeakAgreementWarning
from gpuclust.auto import borders, gather
from gpuclust.metrics import noise_aware_ari
from gpuclust.neighbors.space import Space
from gpuclust.steps.agreement import pairwise_ari
from tests.density.cases import assert_same_partition, blobs, stack, topics, with_background


def nested():
    """Three distant groups of three blobs each."""
    group, _ = blobs((80, 80, 80), apart=14)
    X, groups = stack(*(group + np.array([0, 200 * index]) for index in range(3)))
    return X, np.arange(len(X)) // 80, groups


def test_a_clear_result_is_reported_as_such():
    model = AutoCluster().fit(blobs()[0])
    assert model.agreement_ > 0.95
    assert not model.weak_agreement_
    assert model.alternatives_[0].description == model.chosen_
    assert {member.method for member in model.members_} == {"trees"}
    assert max(model.members_, key=lambda member: member.support).n_clusters == 3


def test_weak_agreement_is_said():
    with pytest.warns(WeakAgreementWarning, match="alternatives_") as caught:
        model = AutoCluster().fit(topics(12, 60, apart=4.5)[0])
    assert model.weak_agreement_
    assert model.agreement_ < 0.75
    assert caught[0].filename == __file__


def test_probabilities_fall_from_a_clusters_heart_to_noise():
    X, y = with_background(*blobs((600, 600)))
    model = AutoCluster().fit(X)
    assert_array_equal(model.probabilities_ == 0, model.labels_ == -1)
    assert 0.999 < model.probabilities_.max() <= 1
    distances, probabilities = np.linalg.norm(X[y == 0], axis=1), model.probabilities_[y == 0]
    assert probabilities[distances < 1].mean() > 0.95
    # They are chances: among the rows of a cluster's fringe, the share that is not background.
    fringe = (model.labels_ == model.labels_[y == 0][distances.argmin()]) & (np.hypot(*X.T) > 2.5)
    assert model.probabilities_[fringe].mean() == pytest.approx(np.mean(y[fringe] == 0), abs=0.1)
    assert probabilities[distances > 2.5].max() < np.median(probabilities[distances < 1])


def test_alternatives_are_picked_without_a_new_search(monkeypatch):
    X, fine, coarse = nested()
    weights = np.arange(len(X)) % 50 > 0
    model = AutoCluster(assign_noise=True).fit(X, sample_weight=weights)
    counts = [alternative.n_clusters for alternative in model.alternatives_]
    assert counts[0] == 9 < max(counts)
    assert counts[1:] == sorted(set(counts[1:]) - {9})

    with monkeypatch.context() as patch:
        patch.delattr(Space, "build")
        assert model.select(counts.index(3)) is model
    assert (model.n_clusters_, model.selected_) == (3, counts.index(3))
    assert_same_partition(model.labels_, coarse)
    assert_array_equal(model.predict(X), model.labels_)
    assert_same_partition(model.select(0).labels_, fine)
    for index in (-1, len(counts), 0.5):
        with pytest.raises(ValueError, match="index must be"):
            model.select(index)


@pytest.mark.parametrize("hint", [1, 2, 3, 7, 9, 12, 100, 720, 10_000])
def test_a_count_is_honoured_if_there_are_as_many_rows(hint):
    X, fine, coarse = nested()
    model = AutoCluster(hint, assign_noise=True).fit(X)
    assert model.n_clusters_ == min(hint, len(X))
    if hint in (3, 9):
        assert_same_partition(model.labels_, fine if hint == 9 else coarse)


@pytest.mark.parametrize("rows", [2, 5, 11, 40])
def test_a_count_is_honoured_in_a_handful_of_rows(rows):
    X = np.random.default_rng(0).normal(size=(rows, 2))
    for hint in {2, rows // 2 + 1, rows}:
        assert AutoCluster(hint).fit(X).n_clusters_ == hint


def test_one_cluster_of_a_few_rows_is_not_called_certain():
    assert AutoCluster().fit(np.random.default_rng(0).normal(size=(6, 2))).agreement_ < 0.75


def test_the_true_count_helps_on_real_data():
    X, y = load_digits(return_X_y=True)
    model = AutoCluster(10).fit(X)
    assert model.n_clusters_ == 10
    assert noise_aware_ari(y, model.labels_) > 0.78


@pytest.mark.parametrize("hint", [0, 2.5, "auto", True])
def test_a_bad_hint_is_named(hint):
    with pytest.raises(ValueError, match="n_clusters must be"):
        AutoCluster(hint).fit(blobs()[0])


def many_dimensions():
    return topics(4, 120, columns=8, apart=5)[0].round(1)


def near_copies():
    X = with_background(*blobs((80, 80)), 0.1)[0].repeat(3, axis=0)
    return X + np.random.default_rng(0).normal(0, 1e-9, X.shape)


def islands():
    return np.vstack([blobs((300, 8, 8), apart=40)[0], np.full((50, 2), -50)])


@pytest.mark.parametrize("make", [many_dimensions, near_copies, islands])
def test_every_result_is_identical_on_each_device_and_in_any_row_order(
    cuda_device, monkeypatch, make
):
    # So that a small input takes the path of a large one.
    monkeypatch.setattr(gather, "SIZE_UNIT", 30)
    monkeypatch.setattr(borders, "SHARED_ROWS", 100)
    monkeypatch.setattr(borders, "FEWEST_ROWS", 4)
    X = make()
    shuffle = np.random.default_rng(0).permutation(len(X))
    expected = AutoCluster(device="cpu", n_jobs=1).fit(X)
    model = AutoCluster(device=cuda_device).fit(X[shuffle])
    assert expected.n_clusters_ > 1
    assert (model.members_, model.alternatives_) == (expected.members_, expected.alternatives_)
    for index in range(len(model.alternatives_)):
        assert_array_equal(model.select(index).labels_, expected.select(index).labels_[shuffle])
        assert_array_equal(model.probabilities_, expected.probabilities_[shuffle])


def test_pairwise_ari_is_the_noise_aware_one():
    rng = np.random.default_rng(0)
    base = rng.integers(0, 5, 200)
    labelings = [
        np.where(rng.random(200) < share, rng.integers(-1, 9, 200), base) for share in (0, 0.2, 1)
    ]
    labelings += [np.zeros(200, int), np.full(200, -1)]
    expected = [[max(0, noise_aware_ari(one, other)) for other in labelings] for one in labelings]
    assert pairwise_ari(labelings) == pytest.approx(np.array(expected))


@pytest.mark.parametrize("is_whole", [False, True])
def test_a_surveys_weights_make_no_piles(is_whole):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(200, 2)), rng.uniform(500, 1500, 200)
    model = AutoCluster().fit(X, sample_weight=weights.round() if is_whole else weights)
    assert model.n_clusters_ == 1


def test_agreement_falls_as_clusters_overlap():
    cases = [blobs((400, 400), apart=apart) for apart in (12, 4.5, 3.3)]
    models = [AutoCluster(2).fit(X) for X, _ in cases]
    scores = [noise_aware_ari(y, one.labels_) for (_, y), one in zip(cases, models, strict=True)]
    agreements = [model.agreement_ for model in models]
    assert agreements == sorted(agreements, reverse=True)
    assert agreements == pytest.approx(scores, abs=0.12)
