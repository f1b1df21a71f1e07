"""On Dask, `knn` gives the bits that it gives in one process."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import gpuclust
from tests.distributed import helpers
from tests.distributed.helpers import AWKWARD, chunked, tied_blobs

X = tied_blobs()


def assert_same_tables(spread, single, lengths):
    for table, expected in zip(spread, single, strict=True):
        assert table.chunks == (lengths, (expected.shape[1],))
        assert table.dtype == expected.dtype
        assert_array_equal(table.compute(), expected, strict=True)


@pytest.mark.parametrize(
    "rows",
    [
        X,
        np.repeat(X[1::2], 2, axis=0),
        X * 1e-200,
        tied_blobs(n_columns=20).astype(np.float32),
        X > 5,
    ],
    ids=["copies", "ties", "tiny", "wide", "boolean"],
)
def test_own_neighbours(scheduler, rows):
    assert_same_tables(gpuclust.knn(chunked(rows), 9), gpuclust.knn(rows, 9), AWKWARD)


def test_queries_on_either_side(scheduler):
    queries = (X[::-1] + 0.05).astype(np.float32)
    single = gpuclust.knn(X, 5, queries=queries)
    frame = dd.from_pandas(pd.DataFrame(X), npartitions=3)
    assert_same_tables(gpuclust.knn(frame, 5, queries=chunked(queries)), single, AWKWARD)
    assert_same_tables(gpuclust.knn(X, 5, queries=chunked(queries)), single, AWKWARD)
    assert_same_tables(gpuclust.knn(chunked(X), 5, queries=queries), single, (len(X),))


def test_as_few_rows_as_workers(client):
    assert_same_tables(gpuclust.knn(chunked(X[:2], (1, 1)), 1), gpuclust.knn(X[:2], 1), (1, 1))


def test_each_worker_indexes_few_copies_once_on_its_own_thread(client):
    client.run(helpers.record_builds)
    rows = np.repeat([[0.0], [1.0]], 50_000, axis=0)
    spread = gpuclust.knn(da.from_array(rows, 10_000), 3)
    assert_same_tables(spread, gpuclust.knn(rows, 3), (10_000,) * 10)
    for builds in client.run(helpers.recorded_builds).values():
        ((threads, points),) = builds
        assert threads == 1
        assert points < 200


def test_a_worker_indexes_its_share_or_one_copy_of_few_rows(client):
    client.run(helpers.record_builds)
    rows = np.random.default_rng(0).random((1500, 2))
    gpuclust.knn(chunked(rows), 3)
    assert [*client.run(helpers.recorded_builds).values()] == [[(1, 750)]] * 2

    client.run(helpers.record_builds)
    spread = gpuclust.knn(rows[:99], 3, queries=chunked(X))
    assert_same_tables(spread, gpuclust.knn(rows[:99], 3, queries=X), AWKWARD)
    builds = [*client.run(helpers.recorded_builds).values()]
    assert any(builds)
    assert all(own in ([], [(1, 99)]) for own in builds)


def test_rows_that_are_all_equal_are_one_region(client):
    rows = np.ones((1500, 2))
    assert_same_tables(gpuclust.knn(chunked(rows), 3), gpuclust.knn(rows, 3), AWKWARD)
