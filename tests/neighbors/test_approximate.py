"""Approximate neighbours: exact within their cells, good on topics, and the same everywhere."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpuclust
from benchmarks.workloads import topics
from gpuclust.backends import Coordinates, select_backend
from gpuclust.neighbors import approximate
from gpuclust.neighbors.store import LocalStore
from tests import oracle
from tests.hard_numbers import KINDS, hard_rows


def recall(found, true):
    return (found[:, :, None] == true[:, None, :]).any(axis=1).mean()


def test_recall_is_high_and_truly_reported():
    X, everyone = topics(6000, 48, count=40)[0].astype(float), np.arange(6000, dtype=np.int32)
    store = LocalStore.of(select_backend("cpu"), Coordinates(X, everyone), everyone)
    space = approximate.index_points(approximate.partitioned(store, "approximate"))
    order = space.index.order
    found = order[space.table(everyone, approximate.RECALL_K)[1]]
    measured = recall(found, gpuclust.knn(X, approximate.RECALL_K, device="cpu")[1][order])
    assert 0.95 < measured < 1
    assert space.recall == pytest.approx(measured, abs=0.015)
    assert space.cells.nearest.shape[1] < 6000 / approximate.SMALLEST_CELL / 2


def test_the_table_is_the_same_on_each_device_and_in_any_row_order(cuda_device, monkeypatch):
    monkeypatch.setattr(approximate, "MOST_SCANNED", 200)
    X = topics(900, 20, count=9)[0]
    shuffle = np.random.default_rng(0).permutation(len(X))
    expected = gpuclust.knn(X, 9, neighbors="approximate", device="cpu", n_jobs=1)
    distances, indices = gpuclust.knn(X[shuffle], 9, neighbors="approximate", device=cuda_device)
    assert_array_equal(distances, expected[0][shuffle])
    assert_array_equal(shuffle[indices], expected[1][shuffle])
    assert 0.7 < recall(expected[1], oracle.knn(X, 9)[1]) < 1


@pytest.mark.parametrize("kind", KINDS)
def test_every_row_gets_k_others_at_their_true_distances(monkeypatch, kind):
    monkeypatch.setattr(approximate, "MOST_SCANNED", 100)
    X, k = hard_rows(kind, 700, 16).astype(float), 150
    distances, indices = gpuclust.knn(X, k, neighbors="approximate", device="cpu")
    true = np.take_along_axis(oracle.squared_distances(X, X), indices, axis=1)
    assert_array_equal(distances, np.sqrt(true))
    assert all(len({row, *listed}) == k + 1 for row, listed in enumerate(indices))
    assert np.all(np.diff(distances) >= 0)


@pytest.mark.parametrize(
    ("neighbors", "shape", "expected"),
    [
        ("auto", (30_000, 384), False),
        ("auto", (50_000, 384), True),
        ("auto", (10**7, 3), False),
        ("exact", (10**6, 384), False),
        ("approximate", (1000, 20), True),
        ("approximate", (100, 20), False),
    ],
)
def test_when_cells_are_used(neighbors, shape, expected):
    assert approximate.is_approximate(neighbors, *shape) == expected


def test_knn_is_exact_unless_asked(monkeypatch):
    monkeypatch.setattr(approximate, "AFFORDABLE_PRODUCTS", 0)
    monkeypatch.setattr(approximate, "MOST_SCANNED", 100)
    X = hard_rows("gaussian", 600, 30)
    assert_array_equal(gpuclust.knn(X, 5)[1], oracle.knn(X, 5)[1])
    assert recall(gpuclust.knn(X, 5, neighbors="auto")[1], oracle.knn(X, 5)[1]) < 1


def test_a_bad_choice_is_named():
    X = hard_rows("gaussian", 20, 2)
    with pytest.raises(ValueError, match="neighbors must be 'auto', 'exact' or 'approximate'"):
        gpuclust.knn(X, 5, neighbors=5)
    with pytest.raises(ValueError, match="only without queries"):
        gpuclust.knn(X, 5, queries=X, neighbors="approximate")


@pytest.mark.filterwarnings("ignore::gpuclust.WeakAgreementWarning")
@pytest.mark.parametrize("kind", [gpuclust.AutoCluster, gpuclust.RNNLDH, gpuclust.MSTDC])
def test_an_estimator_says_which_neighbours_it_used(cuda_device, monkeypatch, kind):
    X = topics(700, 16, count=4)[0]
    exact = kind(device="cpu").fit(X)
    assert (exact.neighbors_, exact.recall_) == ("exact", 1)

    monkeypatch.setattr(approximate, "AFFORDABLE_PRODUCTS", 0)
    on_cpu, on_gpu = kind(device="cpu").fit(X), kind(device=cuda_device).fit(X[::-1])
    assert (on_gpu.neighbors_, on_gpu.recall_) == ("approximate", on_cpu.recall_)
    assert 0.95 < on_cpu.recall_ < 1
    assert_array_equal(on_gpu.labels_[::-1], on_cpu.labels_)
    assert kind(neighbors="exact", device="cpu").fit(X).neighbors_ == "exact"
