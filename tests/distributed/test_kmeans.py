"""KMeans on Dask is that of one process."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpuclust
from tests.distributed.helpers import AWKWARD, assert_same_fit, chunked, tied_blobs


def test_the_model_and_its_answers_are_those_of_one_process(scheduler, tmp_path):
    X, weights = tied_blobs(n_columns=3), np.arange(1500) % 3 * 0.7
    weights[700] = 0  # A whole chunk.
    single = gpuclust.KMeans(4).fit(X, sample_weight=weights)
    spread = gpuclust.KMeans(4).fit(chunked(X), sample_weight=da.from_array(weights, 400))
    assert_same_fit(spread, single, AWKWARD)
    assert_array_equal(spread.transform(chunked(X)).compute(), single.transform(X))
    assert_allclose(spread.score(chunked(X), sample_weight=weights), -single.inertia_)
    spread.save(tmp_path / "model.gpuclust")
    assert_array_equal(gpuclust.load(tmp_path / "model.gpuclust").predict(X), single.labels_)


def test_a_bad_row_is_numbered_through_the_chunks():
    X = tied_blobs()
    X[1000, 1] = np.nan
    with pytest.raises(ValueError, match="NaN at row 1000, column 1"):
        gpuclust.KMeans(3).fit(chunked(X))


def test_gpu_workers_give_the_same_model(emulator):
    X = tied_blobs(300)
    spread = gpuclust.KMeans(3, metric="cosine", device="cuda", n_jobs=1)
    spread.fit(chunked(X, (100, 0, 200)))
    assert_same_fit(spread, gpuclust.KMeans(3, metric="cosine", device="cpu").fit(X), (100, 0, 200))
    assert emulator.launches["add_digits"] > 0
