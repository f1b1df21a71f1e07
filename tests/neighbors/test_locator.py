import pickle
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpuclust
from benchmarks.workloads import blobs
from gpuclust.backends import select_backend
from gpuclust.backends.cuda.discovery import is_on_gpu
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
    given[:] = 1
    assert_array_equal(model.predict((blobs(200, 3)[0] * 2).astype(dtype)), model.labels_)


@pytest.mark.parametrize("kind", [gpuclust.MSTDC, partial(gpuclust.DBSCAN, 2.0)])
def test_rows_from_a_gpu_stay_there_and_are_stored_from_there(cuda_device, tmp_path, kind):
    X = blobs(200, 3)[0]
    model = kind(device=cuda_device).fit(select_backend(cuda_device).move(X))
    model.save(tmp_path / "model")
    for copy in (pickle.loads(pickle.dumps(model)), gpuclust.load(tmp_path / "model")):
        assert isinstance(copy._locator.rows, np.ndarray)
        assert_array_equal(copy.predict(X), model.labels_)
    assert is_on_gpu(model._locator.rows)
    assert_array_equal(model.set_params(device="cpu").predict(X), model.labels_)
    assert isinstance(kind(device=cuda_device).fit(X)._locator.rows, np.ndarray)
