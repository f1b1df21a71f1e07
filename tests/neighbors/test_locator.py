import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpuclust
from benchmarks.workloads import blobs
from gpuclust.backends import select_backend
from gpuclust.neighbors.locator import CoordinateLocator
from gpuclust.neighbors.space import Space
from tests import oracle
from tests.hard_numbers import hard_rows

POINTS = np.unique(hard_rows("decimals", 300, 2), axis=0)


def test_new_rows_find_their_nearest_point_even_from_very_far(device):
    queries = np.vstack([hard_rows("decimals", 50, 2, seed=1), [[1e300, -1e300]]])
    ranks, distances = CoordinateLocator.from_coordinates(POINTS, 1.0, "euclidean").locate(
        select_backend(device), queries
    )
    assert_array_equal(ranks[:-1], oracle.knn(POINTS, 1, queries[:-1])[1][:, 0])
    assert ranks[-1] >= 0
    assert 1e100 < distances[-1] < np.inf


def test_the_index_is_built_once_and_not_pickled(monkeypatch):
    locator = CoordinateLocator.from_coordinates(POINTS, 1.0, "euclidean")
    before = pickle.dumps(locator)
    first, _ = locator.locate(select_backend("cpu"), POINTS)
    monkeypatch.delattr(Space, "build")
    assert_array_equal(locator.locate(select_backend("cpu"), POINTS)[0], first)
    assert pickle.dumps(locator) == before


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_model_keeps_its_rows_in_their_own_dtype(device, dtype, metric):
    X = (blobs(200, 3)[0] * 2).astype(dtype)
    given = X if device == "cpu" else select_backend(device).move(X)
    model = gpuclust.MSTDC(metric=metric, device=device).fit(given)
    assert model._locator.rows.dtype == dtype
    assert not np.shares_memory(model._locator.rows, X)
    assert_array_equal(model.predict(X), model.labels_)
