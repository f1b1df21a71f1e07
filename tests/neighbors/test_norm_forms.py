"""Metrics that the engine searches give what scikit-learn's search on the host gives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpuclust
from gpuclust.neighbors import host_source
from tests.classic.helpers import uneven_rows

METRICS = ["manhattan", "chebyshev", "seuclidean", "mahalanobis", "correlation"]
X = uneven_rows(4)


def on_the_host(monkeypatch, fit):
    with monkeypatch.context() as patch:
        patch.setattr(host_source, "norm_form", lambda metric, rows: None)
        return fit()


def answers(model, rows, **options):
    model.fit(rows, **options)
    return model.labels_, *model.predict(rows[::7] + 0.3, return_probabilities=True)


def assert_same_answers(found, expected):
    assert len(set(expected[0])) > 2
    np.testing.assert_equal(found[:2], expected[:2])
    assert_allclose(found[2], expected[2], atol=1e-5)


@pytest.mark.parametrize("metric", METRICS)
def test_the_estimators_answer_alike(metric, monkeypatch):
    weights = np.arange(len(X)) % 3
    hierarchy = gpuclust.HDBSCAN(12, metric=metric).fit(X)
    eps = float(np.median(hierarchy._tree.cores)) * 1.01
    for model in (
        hierarchy,
        gpuclust.DBSCAN(eps, metric=metric),
        gpuclust.RNNLDH(9, metric=metric),
    ):
        expected = on_the_host(monkeypatch, lambda m=model: answers(m, X, sample_weight=weights))
        assert model._locator._engine is None
        assert_same_answers(answers(model, X, sample_weight=weights), expected)
        assert model._locator._engine is not None


@pytest.mark.parametrize("metric", ["manhattan", "chebyshev", "seuclidean"])
def test_distances_that_tie_on_whole_numbers_still_do(metric, monkeypatch):
    rows, model = (2 * X).round(), gpuclust.HDBSCAN(10, metric=metric)
    expected = on_the_host(monkeypatch, lambda: model.fit(rows).probabilities_)
    assert_allclose(model.fit(rows).probabilities_, expected)


@pytest.mark.parametrize("factor", [1e-200, 1e200])
def test_extreme_magnitudes_change_nothing(factor):
    plain = gpuclust.DBSCAN(3.0, metric="minkowski", p=1).fit(X)
    model = gpuclust.DBSCAN(3.0 * factor, metric="manhattan").fit(X * factor)
    assert_array_equal(model.labels_, plain.labels_)
    assert_array_equal(model.predict(X * factor), plain.labels_)


def test_a_gpu_and_another_row_order_give_the_same_labels(cuda_device):
    rows = X.round()
    for kind in (gpuclust.HDBSCAN, gpuclust.RNNLDH):
        expected = kind(9, metric="manhattan", device="cpu").fit_predict(rows)
        model = kind(9, metric="manhattan", device=cuda_device).fit(rows[::-1])
        assert_array_equal(model.labels_[::-1], expected)
        assert_array_equal(model.predict(rows), expected)
