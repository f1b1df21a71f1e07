"""On Dask, the estimators give what they give in one process."""

import pickle
import subprocess
import sys

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import gpuclust
from tests.distributed import helpers
from tests.distributed.helpers import (
    AWKWARD,
    ESTIMATORS,
    QUICK_GRID,
    assert_same_fit,
    chunked,
    tied_blobs,
)

X = tied_blobs()
FAMILIES = [gpuclust.MSTDC, QUICK_GRID]


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_fit_and_predict_match_one_process(scheduler, estimator):
    single = estimator().fit(X)
    spread = estimator().fit(chunked(X))
    assert_same_fit(spread, single, AWKWARD)

    new_rows = X * 1.3 + 0.05
    predicted = spread.predict(chunked(new_rows))
    assert predicted.chunks == (AWKWARD,)
    assert_array_equal(predicted.compute(), single.predict(new_rows))
    assert_array_equal(spread.predict(new_rows), single.predict(new_rows))


@settings(max_examples=3)
@given(cuts=st.lists(st.sampled_from([0, 1, 2, 5, 640, 641, 1499, 1500]), max_size=10))
def test_any_chunking(client, cuts):
    lengths = tuple(np.diff([0, *sorted(cuts), len(X)]).tolist())
    weights = np.arange(len(X)) % 3
    for estimator in FAMILIES:
        spread = estimator().fit(chunked(X, lengths), sample_weight=chunked(weights))
        assert_same_fit(spread, estimator().fit(X, sample_weight=weights), lengths)


@pytest.mark.parametrize(
    ("model", "rows"),
    [
        (gpuclust.MSTDC(cut="global"), X),
        (gpuclust.HDBSCAN(20, store_centers="both"), X),
        (gpuclust.DBSCAN(0.4), X),
        (gpuclust.RNNLDH(12, metric="haversine", assign_noise=True), X / 20),
        (gpuclust.RNNLDH(12, metric="cosine"), tied_blobs(n_columns=16).astype(np.float32)),
        (gpuclust.RNNLDH(12), X * 1e200),
        (gpuclust.MSTDC(), X + np.random.default_rng(0).normal(0, 1e-12, X.shape)),
        (gpuclust.AutoCluster(), X.round()),
        (gpuclust.PathLengthClustering(20, techniques="robust"), (10 * X).astype(np.int16)),
    ],
    ids=[
        "global cut",
        "HDBSCAN",
        "DBSCAN",
        "haversine",
        "cosine",
        "huge values",
        "near copies",
        "rounded",
        "techniques",
    ],
)
def test_options(client, model, rows):
    single = type(model)(**model.get_params()).fit(rows)
    assert_same_fit(model.fit(chunked(rows)), single, AWKWARD)
    assert_array_equal(model.predict(chunked(rows)).compute(), single.labels_)


def test_chunks_stream_past_one_index_on_each_worker(client):
    model = gpuclust.DBSCAN(0.4, assign_noise=True).fit(X)
    client.run(helpers.record_builds)
    assert_array_equal(model.predict(chunked(X, (100,) * 15)).compute(), model.labels_)
    builds = [*client.run(helpers.recorded_builds).values()]
    assert any(builds)
    assert all(own in ([], [(1, len(np.unique(X, axis=0)))]) for own in builds)


def test_strengths_are_lazy_too(client):
    model = gpuclust.AutoCluster().fit(X)
    new_rows = X * 1.3 + 0.05
    found = dask.compute(*model.predict(chunked(new_rows), return_probabilities=True))
    assert_array_equal(found, model.predict(new_rows, return_probabilities=True))


def test_predicts_rows_far_beyond_the_fitted_scale(client):
    model = gpuclust.RNNLDH(12, assign_noise=True).fit(X)
    far = X * 1e200
    assert_array_equal(model.predict(chunked(far)).compute(), model.predict(far))


@pytest.mark.parametrize("estimator", FAMILIES)
def test_unknown_lengths_and_split_columns(client, estimator):
    array = da.from_array(X, (400, 1))
    kept = X[:, 0] < 11
    filtered = array[array[:, 0] < 11]
    lengths = [int(part.sum()) for part in np.split(kept, [400, 800, 1200])]
    assert_same_fit(estimator().fit(filtered), estimator().fit(X[kept]), lengths)
    assert np.isnan(filtered.shape[0])


@pytest.mark.parametrize("estimator", FAMILIES)
def test_frames_keep_their_partitions_and_names(client, estimator, tmp_path):
    table = pd.DataFrame({"x": X[:, 0], "y": pd.array((10 * X[:, 1]).round(), "Int64")})
    table["x"] *= 10
    table["weight"] = np.arange(len(X)) % 4 / 2
    table["name"] = "a row with a long name"
    dd.from_pandas(table, npartitions=6).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path)

    spread = estimator().fit(frame[["x", "y"]], sample_weight=frame["weight"])
    single = estimator().fit(table[["x", "y"]], sample_weight=table["weight"])
    assert_same_fit(spread, single, [250] * 6)
    assert_array_equal(frame.assign(cluster=spread.labels_).compute()["cluster"], single.labels_)
    with pytest.raises(ValueError, match="feature names"):
        spread.predict(frame[["y", "x"]])


@pytest.mark.parametrize("estimator", FAMILIES)
@pytest.mark.parametrize("weights", [np.linspace(0.1, 2, len(X)), 2.0], ids=["numpy", "scalar"])
def test_host_weights(estimator, weights):
    labels = estimator().fit_predict(chunked(X), sample_weight=weights)
    assert_array_equal(labels.compute(), estimator().fit_predict(X, sample_weight=weights))


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_equal_rows_are_one_cluster(client, estimator):
    labels = estimator().fit_predict(da.ones((5, 2), chunks=2))
    assert labels.compute().tolist() == [0] * 5


def test_the_grid_labels_lazily_and_never_joins_chunks():
    reads = []
    rows = chunked(X).map_blocks(lambda chunk: reads.append(len(chunk)) or chunk, meta=X[:0])
    with dask.config.set(scheduler="synchronous"):
        labels = gpuclust.PathLengthClustering().fit_predict(rows)
        reads.clear()
        labels.blocks[4].compute()
    assert reads == [AWKWARD[4]]


def test_select_stays_lazy_until_a_fit_to_an_array(client):
    spread, single = gpuclust.AutoCluster().fit(chunked(X)), gpuclust.AutoCluster().fit(X)
    last = len(single.alternatives_) - 1
    assert_array_equal(spread.select(last).labels_.compute(), single.select(last).labels_)
    assert isinstance(spread.fit(X).labels_, np.ndarray)


def test_models_load_with_no_cluster_and_arrays_need_no_dask(client, tmp_path):
    rows = chunked(X).persist()
    models = [estimator().fit(rows) for estimator in FAMILIES]
    expected = [model.labels_.compute() for model in models]
    (tmp_path / "models").write_bytes(pickle.dumps((models, X, expected)))
    script = """if True:
        import pickle, sys, gpuclust
        models, X, expected = pickle.load(open(sys.argv[1], "rb"))
        assert (models[0].labels_ == expected[0]).all()
        for model, labels in zip(models, expected):
            assert (model.predict(X) == labels).all() and (model.fit_predict(X) == labels).all()
        gpuclust.knn(X, 3)
        assert not {"dask", "distributed"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", script, tmp_path / "models"], check=True)


@pytest.mark.parametrize(
    ("estimator", "stage"),
    list(zip(FAMILIES, ["Finding neighbours", "Counting cells"], strict=True)),
)
def test_verbose_shows_the_stages(client, capsys, estimator, stage):
    estimator(verbose=True).fit(chunked(X))
    assert stage in capsys.readouterr().err
