"""Bad input gives the errors that it gives in one process."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import gpuclust
from gpuclust.distributed import limits
from gpuclust.distributed.job import Job
from gpuclust.distributed.worker import DeviceChoice, WorkerFacts
from tests.distributed.helpers import chunked, tied_blobs

X = tied_blobs()
CALLS = {
    "grid": lambda rows, **weights: gpuclust.PathLengthClustering().fit(rows, **weights),
    "density": lambda rows, **weights: gpuclust.MSTDC().fit(rows, **weights),
    "knn": lambda rows: gpuclust.knn(rows, 5),
    "queries": lambda rows: gpuclust.knn(X, 5, queries=rows),
}


def changed(array, places, value):
    array = array.copy()
    array[places] = value
    return array


def assert_same_error(call, rows, match):
    with pytest.raises(ValueError, match=match) as single:
        call(rows)
    with pytest.raises(ValueError, match=match) as spread:
        np.asarray(call(chunked(rows)))
    assert str(spread.value) == str(single.value)


@pytest.mark.parametrize("call", CALLS)
def test_the_first_nan_is_named_by_its_row_in_the_whole_input(scheduler, call):
    rows = changed(X, ([702, 1100, 1400], 1), np.nan)
    assert_same_error(CALLS[call], rows, "NaN at row 702, column 1")


@pytest.mark.parametrize(
    ("model", "value", "match"),
    [
        (gpuclust.PathLengthClustering(), np.inf, "infinity at row 1300"),
        (gpuclust.RNNLDH(9), np.nan, "NaN at row 1300"),
        (gpuclust.RNNLDH(9, metric="cosine"), 0, "zero length at row 1300"),
        (gpuclust.RNNLDH(9, metric="haversine"), 50, "row 1300 is"),
    ],
)
def test_predict_names_the_row_too(model, value, match):
    rows = X / 20 + 0.001
    assert_same_error(model.fit(rows).predict, changed(rows, 1300, value), match)


@pytest.mark.parametrize("call", ["grid", "density"])
@pytest.mark.parametrize(
    ("weights", "match"),
    [
        (changed(np.ones(len(X)), [900, 1400], -1), "is -1.0 at row 900"),
        (np.zeros(len(X)), "zero for every row"),
        (np.ones(7), "each of the 1500 rows"),
    ],
)
def test_bad_weights(client, call, weights, match):
    assert_same_error(lambda rows: CALLS[call](rows, sample_weight=weights), X, match)


@pytest.mark.parametrize("call", CALLS)
def test_bad_shapes_and_types(call):
    frame = dd.from_pandas(pd.DataFrame({"x": X[:, 0], "name": "text"}), npartitions=2)
    lying = chunked(X).map_blocks(lambda chunk: chunk[:-1], meta=X[:0])
    for rows, match in [
        (da.zeros((0, 2)), "no rows"),
        (frame[["x"]][frame["x"] > 99], "no rows"),
        (da.zeros(9), "must be a 2D array"),
        (frame["x"], "must be a 2D array"),
        (frame, "Column 'name' of .* not numbers"),
        (lying, "699 rows, where 700 were expected"),
    ]:
        with pytest.raises(ValueError, match=match):
            CALLS[call](rows)


def test_bad_parameters(client):
    assert_same_error(lambda rows: gpuclust.knn(rows, 1500), X, "k=1500 .* n=1500")
    assert_same_error(lambda rows: gpuclust.knn(rows, 1, queries=X[:, :1]), X, "has 1 columns")
    assert_same_error(gpuclust.RNNLDH(1400).fit, X, "number of distinct rows")
    assert_same_error(gpuclust.MSTDC(device="tpu").fit, X, "device must be")
    with pytest.raises(ValueError, match="not a Dask collection"):
        gpuclust.MSTDC(metric="precomputed").fit(chunked(X))


@pytest.mark.parametrize(
    ("call", "what"), [("density", "shard of 25,000,000"), ("knn", "shard of 25,000,000")]
)
def test_too_many_rows_for_a_worker_are_refused_unread(client, call, what):
    def unreadable(chunk):
        raise AssertionError

    rows = da.zeros((50_000_000, 3)).map_blocks(unreadable, meta=X[:0])
    with pytest.raises(MemoryError, match=what + r" rows .* \(1\d\d bytes a row\), and tcp://"):
        CALLS[call](rows)


def test_a_graph_too_wide_for_a_worker_is_refused_before_the_search(client):
    rows = da.random.default_rng(0).random((30_000, 2))
    with pytest.raises(MemoryError, match=r"30,000 distinct rows with 1,200 neighbours each"):
        gpuclust.RNNLDH(1200).fit(rows)


def test_the_smallest_worker_limits_the_search():
    workers = [WorkerFacts(name, "cpu", 1, free, []) for name, free in (("a", 10**9), ("b", 10**6))]
    rows = Job.open(da.zeros((100_000, 3)), "cpu", None).rows
    limits.require_room_to_gather(workers, rows)
    with pytest.raises(MemoryError, match="b has 1 MB to spare"):
        limits.require_room_to_search(workers, rows, 100_000)
    with pytest.raises(MemoryError, match=r"A shard of 50,000 rows .* b has 1 MB to spare"):
        limits.require_room_for_shards(workers, rows)


def test_a_model_too_large_for_the_client_is_refused(client, monkeypatch):
    monkeypatch.setattr(limits.CpuBackend, "free_bytes", lambda _: 50_000)
    with pytest.raises(MemoryError, match="A model of 1,500 rows"):
        gpuclust.MSTDC().fit(chunked(X))


def test_a_task_sees_only_its_workers_memory(client):
    choice = DeviceChoice("cpu", None, (1, 1))
    assert 0 < client.submit(lambda: choice.backend().free_bytes()).result() <= 0.8e9
