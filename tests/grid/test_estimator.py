"""PathLengthClustering's parameters, promises and errors."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from gpuclust import PathLengthClustering
from gpuclust.backends import select_backend
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.backends.cuda import discovery
from gpuclust.datasets import make_path_length_case
from gpuclust.grid import graph, rows
from tests.grid import oracle

X, _ = make_path_length_case("data2d_1", 3000)
X.flags.writeable = False
WEIGHTS = np.random.default_rng(0).integers(0, 4, len(X))


@parametrize_with_checks([PathLengthClustering()])
def test_scikit_learn_accepts_it(estimator, check):
    check(estimator)


def test_populations_equal_numpys_histogram():
    limits = [(-8, 8), (-5, 9)]
    model = PathLengthClustering((13, 7), range=limits, drop_fraction=0).fit(X, None, WEIGHTS)
    histogram, edges = np.histogramdd(X, (13, 7), limits, weights=WEIGHTS)
    np.testing.assert_array_equal(model.cells_, np.argwhere(histogram.T)[:, ::-1])
    np.testing.assert_array_equal(model.populations_, histogram[tuple(model.cells_.T)])
    np.testing.assert_allclose(model.cell_centers_[:, 1], edges[1][model.cells_[:, 1]] + 1)


@pytest.mark.parametrize("bins", ["auto", 9])
def test_rows_outside_the_range_are_noise(bins, device):
    points = oracle.box(20, 20)
    model = PathLengthClustering(bins, range=(2, 15), drop_fraction=0, device=device).fit(points)
    inside = np.all((points >= 2) & (points <= 15), axis=1)
    np.testing.assert_array_equal(model.labels_, np.where(inside, 0, -1))
    assert model.predict([[15.01, 5], [14.99, 5]]).tolist() == [-1, 0]


@pytest.mark.parametrize(
    ("min_population", "drop_fraction", "kept"),
    [(0, 0.019, [1, 1, 3, 5, 90]), (0, 0.02, [3, 5, 90]), (0, 0.05, [5, 90]), (5, 0.02, [90])],
)
def test_a_cell_must_pass_both_thresholds(min_population, drop_fraction, kept):
    column = np.repeat(np.arange(5), [1, 1, 3, 5, 90])[:, None]
    model = PathLengthClustering(5, min_population=min_population, drop_fraction=drop_fraction)
    assert model.fit(column).populations_.tolist() == kept
    assert np.sum(model.labels_ >= 0) == sum(kept)


def test_ten_bins_in_thirty_dimensions(device):
    points, truth = make_blobs(400, 30, centers=3, cluster_std=0.1, random_state=0)
    labels = PathLengthClustering(10, device=device).fit_predict(points)
    assert oracle.groups_of(labels) == oracle.groups_of(truth)


@pytest.mark.parametrize("decimals", [0, 15])
def test_neither_order_nor_chunks_nor_device_change_the_labels(decimals, device, monkeypatch):
    points = np.vstack([X.round(decimals), [[1e6, 0]]])
    weights = np.random.default_rng(1).random(len(points)) * np.append(WEIGHTS, 1)
    weights[:600] = 0
    expected = PathLengthClustering(device="cpu", n_jobs=1).fit(points, sample_weight=weights)
    order = np.append(np.arange(600), 600 + np.random.default_rng(2).permutation(len(points) - 600))
    monkeypatch.setattr(rows, "BLOCK_VALUES", 500)
    model = PathLengthClustering(device=device, n_jobs=3).fit(points[order], None, weights[order])
    np.testing.assert_array_equal(model.labels_, expected.labels_[order])
    np.testing.assert_array_equal(model.populations_, expected.populations_)
    assert (model.k_, model.device_) == (3, device)


def test_input_on_a_gpu_gives_the_same_labels(cuda_device):
    points = X.astype(np.float32)
    model = PathLengthClustering().fit(select_backend(cuda_device).move(points))
    assert model.device_ == "cuda"
    np.testing.assert_array_equal(model.labels_, clone(model).fit_predict(points))


def test_a_source_of_pickled_pieces_gives_the_same_labels():
    def sent(value):
        return pickle.loads(pickle.dumps(value))

    backend = CpuBackend(1)
    chunks = [rows.Chunk(X[a:b], None, a) for a, b in [(0, 1), (1, 2500), (2500, 3000)]]

    class Pieces:
        n_columns, weight_unit = 2, 1.0

        def reduce(self, summarize, merge, stage):
            first, second, third = (sent(sent(summarize)(backend, chunk)) for chunk in chunks)
            return sent(merge)([merge([third, first]), second])

        def label(self, labeller):
            return np.concatenate([sent(labeller)(backend, chunk) for chunk in chunks])

    model = PathLengthClustering()
    model._fit_rows(backend, Pieces())
    np.testing.assert_array_equal(model.labels_, PathLengthClustering().fit_predict(X))


@pytest.mark.parametrize("techniques", ["maxpathl", "robust"])
@pytest.mark.parametrize("decimals", [0, 15])
def test_integer_weights_equal_repeats(techniques, decimals):
    points = np.vstack([X.round(decimals), [[40, 40]]])
    weights = np.append(WEIGHTS, 0)
    weighted = PathLengthClustering(techniques=techniques).fit(points, sample_weight=weights)
    repeated = PathLengthClustering(techniques=techniques).fit(points.repeat(weights, axis=0))
    np.testing.assert_array_equal(weighted.labels_.repeat(weights), repeated.labels_)
    np.testing.assert_array_equal(weighted.labels_, repeated.predict(points))


def test_every_container_gives_the_same_labels(tmp_path):
    np.save(tmp_path / "rows.npy", X)
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    strided = np.repeat(X, 2, axis=1)[:, ::2]
    expected = PathLengthClustering().fit_predict(X)
    for given in (np.asfortranarray(X), strided, mapped, X.tolist(), pd.DataFrame(X)):
        np.testing.assert_array_equal(PathLengthClustering().fit_predict(given), expected)


@pytest.mark.parametrize("assign_noise", [False, True])
def test_predict(device, assign_noise):
    points = np.vstack([X, [[1e6, 0]]])
    model = PathLengthClustering(assign_noise=assign_noise, device=device).fit(points)
    np.testing.assert_array_equal(model.predict(points), model.labels_)
    assert np.all(np.diff(np.bincount(model.labels_[model.labels_ >= 0])) <= 0)
    assert (model.labels_.min() == 0) == assign_noise
    far = model.predict([[-1e300, -3], [200, -3]])
    near = model.predict([[-4.5, -2.7], [4.5, -2.7]])
    assert near.tolist() == [0, 1]
    assert far.tolist() == ([0, 1] if assign_noise else [-1, -1])


def test_new_rows_in_empty_cells_follow_their_neighbours():
    points, truth = make_blobs(2000, 24, centers=3, random_state=0)
    labels = PathLengthClustering(5).fit(points[:1000]).predict(points[1000:])
    assert oracle.groups_of(labels) == oracle.groups_of(truth[1000:])


def test_a_count_caps_the_clusters_by_joining_the_nearest():
    points, truth = make_blobs([900, 600, 300], centers=[(0, 0), (30, 0), (30, 9)], random_state=0)
    model = PathLengthClustering(n_clusters=2, assign_noise=True).fit(points)
    assert oracle.groups_of(model.labels_) == oracle.groups_of(truth > 0)
    assert PathLengthClustering(n_clusters=7).fit(points).n_clusters_ == 3


def test_a_model_from_a_gpu_is_pickled_and_used_without_one(cuda_device, monkeypatch):
    model = PathLengthClustering(device=cuda_device).fit(X)
    stored = pickle.dumps(model)
    visibility = model.visibility()
    monkeypatch.setattr(discovery, "_outcome", discovery.GpuUnavailableError("None.", False))
    assert b"cupy" not in stored
    np.testing.assert_array_equal(pickle.loads(stored).predict(X), model.labels_)
    np.testing.assert_array_equal(pickle.loads(stored).visibility(), visibility)


def test_pipelines_threads_and_progress(capsys):
    pipeline = make_pipeline(StandardScaler(), PathLengthClustering(techniques="robust"))
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: clone(pipeline).fit_predict(X), range(3)))
    assert capsys.readouterr().err == ""
    expected = PathLengthClustering(techniques="robust", verbose=True).fit_predict(
        StandardScaler().fit_transform(X)
    )
    assert "Counting cells" in capsys.readouterr().err
    np.testing.assert_array_equal(results, [expected] * 3)


def test_the_first_nan_is_named_by_its_row_in_the_whole_input(device, monkeypatch):
    monkeypatch.setattr(rows, "BLOCK_VALUES", 500)
    points = X.copy()
    points[[1234, 2900], [1, 0]] = np.nan, np.inf
    model = PathLengthClustering(device=device)
    with pytest.raises(ValueError, match="NaN at row 1234, column 1"):
        model.fit(points)
    with pytest.raises(ValueError, match="NaN at row 1234, column 1"):
        model.fit(X).predict(points)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("bins", value) for value in (0, 2.5, "many", [3], [3, True], 2**31, None)],
        *[("range", value) for value in ((1, 0), (0, np.inf), [(0, 1)] * 3, "all", (90, 99))],
        *[("min_population", value) for value in (-1, "1", 10**6)],
        *[("drop_fraction", value) for value in (1, np.nan)],
        *[("techniques", value) for value in ("spectral19", [], ["conn", 3], None)],
        ("consensus", "vote"),
        ("consensus_threshold", 50),
        ("embedding", "plain"),
        *[("n_clusters", value) for value in (0, "many")],
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        PathLengthClustering(**{name: value}).fit(X)


def test_too_many_cells_for_line_of_sight_are_refused_before_any_adjacency(monkeypatch):
    monkeypatch.delattr(graph.CellGraph, "adjacency")
    with pytest.raises(MemoryError, match=r"160,000 cells needs 3\.2 GB.*Lower bins"):
        PathLengthClustering(400, techniques="all").fit(oracle.box(400, 400))


@pytest.mark.parametrize(
    ("free", "message"),
    [
        (10**7, r"adjacency of 4,096 cells.*needs 168 MB.*Lower bins"),
        (10**5, "Counting them needs"),
    ],
)
def test_too_many_cells_for_the_memory_are_refused(free, message, monkeypatch):
    monkeypatch.setattr(CpuBackend, "free_bytes", lambda self: free)
    with pytest.raises(MemoryError, match=message):
        PathLengthClustering(2, device="cpu").fit(oracle.box(*[2] * 12))
