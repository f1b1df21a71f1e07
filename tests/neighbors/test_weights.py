"""Fractions add up, and only the ratios of weights matter to RNN-LDH and MST-DC."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from gpuclust import DBSCAN, HDBSCAN, MSTDC, RNNLDH
from gpuclust.backends import select_backend
from gpuclust.neighbors.weights import summable_weights
from tests.classic.helpers import uneven_rows


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("stray", [0, 1, np.pi])
@pytest.mark.parametrize(
    "parts", [[0.6] * 5, [0.1] * 30, [1 / 3] * 9, [0.7, 0.2, 1.9, 0.2]], ids=sum
)
def test_fractions_reach_a_size(parts, stray, metric):
    X = np.append(np.arange(len(parts)) / 100, 50)[:, None]
    model = DBSCAN(1, min_samples=3, metric=metric)
    weights = np.append(parts, stray / 2)
    assert model.fit_predict(X, sample_weight=weights)[:-1].min() == 0
    assert model.fit_predict(X, sample_weight=weights * (1 - 1e-9)).max() == -1


@pytest.mark.parametrize("weight", [0.6, 0.1, 0.3])
def test_fractions_are_exactly_at_a_size(weight):
    count = round(3 / weight)
    X = np.add.outer([0, 50], np.arange(count) / 100).reshape(-1, 1)
    model = HDBSCAN(3, 3, max_cluster_size=3).fit(X, sample_weight=np.full(len(X), weight))
    assert np.bincount(model.labels_).tolist() == [count, count]
    assert np.bincount(model.dbscan_clustering(5, 3)).tolist() == [count, count]


@pytest.mark.parametrize("factor", [0.1, 1 / 7, 1234.56, 1e-200, 1e-310])
def test_scaled_counts_keep_their_exact_ratios(device, factor):
    backend, counts = select_backend(device), np.array([6, 0, 10, 15, 6, 977])
    weights = summable_weights(backend, counts * factor, len(counts))
    values = backend.xp.to_host(weights.values)
    assert_array_equal(values > 0, counts > 0)
    if factor > 1e-300:
        assert_array_equal(values * 6, counts * values[0])
        assert_allclose(values / weights.unit, counts * factor, rtol=1e-14)


@pytest.mark.parametrize("model", [RNNLDH(), RNNLDH(8), MSTDC(), MSTDC("global")], ids=str)
@pytest.mark.parametrize("kind", ["equal", "counts", "survey"])
@pytest.mark.parametrize("blobs", [0, 3])
def test_scaling_all_weights_changes_nothing(model, kind, blobs):
    random = np.random.default_rng(0)
    X = uneven_rows(2, blobs).round(1) if blobs else random.normal(size=(200, 2))
    weights = {
        "equal": np.ones(len(X)),
        "counts": random.integers(1, 4, len(X)),
        "survey": random.uniform(0.5, 1.5, len(X)),
    }[kind]
    expected = clone(model).fit(X, sample_weight=weights)
    for factor in (1 / weights.sum(), 0.1, 10_000):
        found = clone(model).fit(X, sample_weight=weights * factor)
        assert found.n_neighbors_ == expected.n_neighbors_
        assert_array_equal(found.core_mask_, expected.core_mask_)
        assert_array_equal(found.labels_, expected.labels_)
