"""Rows are searched in their own dtype, and give the distances that a float64 copy would."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpuclust
from benchmarks.workloads import topics
from gpuclust.backends import Coordinates
from gpuclust.backends.coordinates import DIRECTION_BITS, STORED_DTYPES
from gpuclust.backends.cuda import wide
from gpuclust.backends.cuda.backend import CudaBackend
from gpuclust.neighbors.indexing import exact_points
from gpuclust.neighbors.space import Space
from tests import oracle


def unit_vectors(X):
    X = X.astype(np.float64)
    lengths = np.sqrt(oracle.squared_distances(X, np.zeros((1, X.shape[1]))))
    return np.floor(X / lengths * 2.0**DIRECTION_BITS + 0.5) / 2.0**DIRECTION_BITS


def repeating_rows(dtype, rows, columns):
    X = np.random.default_rng(0).normal(0, 20, (rows, columns)).round(1)
    X[::7] = X[1]
    X[5] = 2 * X[1].astype(np.int8)
    return (abs(X) if np.dtype(dtype).kind == "u" else X).astype(dtype)


@pytest.mark.parametrize("dtype", STORED_DTYPES)
def test_any_finite_bits_are_widened_exactly(backend, dtype):
    values = np.random.default_rng(0).integers(0, 256, (40, 72), np.uint8).view(dtype)
    values[~np.isfinite(values)] = 0
    subnormals = [1, 2 ** (8 * dtype.itemsize - 1) + 3]
    values[:2].view(f"u{dtype.itemsize}")[:, 3] = subnormals
    rows = np.array([39, 0, 1, 1, *range(5, 30)], np.int32)
    points = Coordinates(values, rows).moved(backend.xp.to_device)
    for columns in (range(points.columns), range(3, 5)):
        found = backend.xp.to_host(backend.search.widened(points, columns))
        assert_array_equal(found, values[rows][:, columns].astype(np.float64))


@pytest.mark.parametrize(
    ("dtype", "metric", "columns", "tensor_cores"),
    [
        (np.float32, "cosine", 35, True),
        (np.int8, "cosine", 13, False),
        (np.float16, "euclidean", 13, True),
        (np.uint8, "cosine", 3, False),
        (np.int16, "euclidean", 3, False),
    ],
)
def test_the_deciding_distance_is_that_of_a_float64_copy(
    backend, monkeypatch, dtype, metric, columns, tensor_cores
):
    if not tensor_cores:
        monkeypatch.setattr(wide, "tensor_cores_work", lambda device: False)
    xp, X = backend.xp, repeating_rows(dtype, 70, columns)
    copy = np.unique(unit_vectors(X) if metric == "cosine" else X.astype(np.float64), axis=0)
    space = exact_points(backend, X, metric).space
    assert space.coordinates.values.dtype.itemsize <= (4 if dtype == np.int16 else X.itemsize)

    ranks = xp.to_host(space.ranks)
    squared, found = map(xp.to_host, space.table(xp.arange(len(space)), 5))
    for ours, expected in zip((squared, ranks[found]), oracle.knn(copy, 5), strict=True):
        assert_array_equal(ours, expected[ranks])


def test_a_tree_keeps_float32_leaves_with_their_subnormals(backend):
    X = repeating_rows(np.float32, 70, 3) * np.float32(1e-39)
    X[0] = 1
    xp = backend.xp
    space = Space.build(backend, xp.to_device(X), xp.arange(len(X)))
    assert space.index.leaves.dtype == np.float32
    squared = xp.to_host(space.table(xp.arange(len(X)), 15)[0])
    assert_array_equal(squared, oracle.knn(X.astype(np.float64), 15)[0][xp.to_host(space.ranks)])


def test_a_fit_and_its_model_hold_no_wider_copy():
    X = np.tile(topics(8000, 12, count=5)[0] * 100, 128).astype(np.int8)
    X[::10] = X[1]
    model = gpuclust.MSTDC(n_neighbors=10, metric="cosine", device="cpu", n_jobs=1)
    model.fit(X[:200]).predict(X[:1])  # Compiling takes memory too.
    tracemalloc.start()
    try:
        model.fit(X).predict(X[:1])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    # The model's own rows, and the index at 2 bytes a value.
    assert peak < X.nbytes + 3.5 * X.size


def test_rows_on_a_gpu_are_searched_where_they_lie(emulator):
    X = emulator.xp.to_device(repeating_rows(np.float32, 70, 16))
    points = exact_points(CudaBackend(emulator), X, "cosine")
    assert np.shares_memory(points.space.coordinates.values._contents, X._contents)
