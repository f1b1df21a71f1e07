"""KMeans beside scikit-learn's, and its own promises."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize
from sklearn.utils.estimator_checks import parametrize_with_checks

import gpuclust
from benchmarks import kmeans as benchmark
from gpuclust import KMeans
from gpuclust.backends import select_backend
from gpuclust.methods.kmeans import method, rows
from gpuclust.methods.kmeans.sampling import draw
from gpuclust.methods.kmeans.table import LocalTable
from gpuclust.storage import renumber_like


def tied(count=6000, columns=3):
    """More rows than a sample has, on a lattice, so that many repeat and many distances tie."""
    return make_blobs(count, columns, centers=7, cluster_std=2.5, random_state=1)[0].round(0) / 10


def assert_same_model(one, other):
    assert_array_equal(one.cluster_centers_, other.cluster_centers_)
    assert (one.inertia_, one.n_iter_) == (other.inertia_, other.n_iter_)


@parametrize_with_checks([KMeans(3)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("max_iter", [3, 300])
def test_from_given_centres_it_takes_scikit_learns_steps(form, max_iter):
    X, weights = make_blobs(3000, 4, cluster_std=4, random_state=0)[0], 0.1 + np.arange(3000) % 4
    options = {"init": X[:9], "n_init": 1, "tol": 0, "max_iter": max_iter}
    ours = KMeans(9, **options).fit(form(X), sample_weight=weights)
    theirs = cluster.KMeans(9, **options).fit(X, sample_weight=weights)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert ours.n_iter_ == theirs.n_iter_
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-7)
    assert_allclose(ours.inertia_, theirs.inertia_, 1e-7)
    assert_allclose(ours.transform(form(X)), theirs.transform(X), atol=1e-6)
    assert_allclose(ours.score(form(X), sample_weight=weights), -theirs.inertia_, 1e-7)


@pytest.mark.parametrize("kind", benchmark.KINDS)
def test_inertia_is_as_low_as_scikit_learns(kind):
    X = benchmark.KINDS[kind](10_000, 16, 32, 0)
    assert KMeans(32).fit(X).inertia_ <= 1.005 * cluster.KMeans(32, random_state=0).fit(X).inertia_


def test_groups_too_small_for_an_even_sample_get_their_centres():
    sizes = [10_000] * 4 + [3] * 6
    X, truth = make_blobs(sizes, 8, cluster_std=0.01, random_state=0)
    assert adjusted_rand_score(truth, KMeans(10).fit_predict(X)) == 1


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_row_order_threads_and_repeats_change_nothing(form, init, monkeypatch):
    X = tied()
    model = KMeans(12, init=init, n_init=2, n_jobs=1).fit(form(X))
    assert_array_equal(model.predict(form(X)), model.labels_)
    assert (np.diff(np.bincount(model.labels_)) <= 0).all()

    monkeypatch.setattr(rows, "CHUNK_TERMS", 50_000)
    order = np.random.default_rng(0).permutation(len(X))
    shuffled = KMeans(12, init=init, n_init=2, n_jobs=3).fit(form(X[order]))
    assert_same_model(shuffled, model)
    assert_array_equal(shuffled.labels_, model.labels_[order])

    distinct, counts = np.unique(X, axis=0, return_counts=True)
    distinct, counts = np.vstack([distinct, [[1e200, 0, 0]]]), np.append(counts, 0)
    weighted = KMeans(12, init=init, n_init=2).fit(form(distinct), sample_weight=counts)
    assert_same_model(weighted, model)
    assert_array_equal(weighted.labels_, model.predict(form(distinct)))


@pytest.mark.parametrize(("columns", "is_searched"), [(3, False), (3, True), (13, True)])
def test_a_gpu_and_an_index_give_the_same_model(cuda_device, monkeypatch, columns, is_searched):
    X, weights = tied(300, columns).astype(np.float32), np.arange(300) % 4 * 0.3
    monkeypatch.setattr(method, "FEWEST_SAMPLED", 0)
    expected = KMeans(3, device="cpu").fit(X, sample_weight=weights)
    if is_searched:
        monkeypatch.setattr(rows, "MOST_MEASURED", 1)
        assert_same_model(KMeans(3, device="cpu").fit(X, sample_weight=weights), expected)
    else:
        monkeypatch.setattr(method, "FEWEST_GPU_TERMS", 0)
    model = KMeans(3, device=cuda_device).fit(X, sample_weight=weights)
    assert model.device_ == "cuda"
    assert_same_model(model, expected)
    assert_array_equal(model.labels_, expected.labels_)
    assert_array_equal(model.transform(X), expected.transform(X))
    assert model.score(X) == expected.score(X)


def test_bounds_skip_most_distances_and_change_nothing(monkeypatch):
    X, backend, measured = tied(), select_backend("cpu"), []
    plain = type(backend.centres).two_nearest

    def counting(self, points, centres):
        measured.append(len(points))
        return plain(self, points, centres)

    monkeypatch.setattr(type(backend.centres), "two_nearest", counting)
    model = KMeans(12, init=X[:12], tol=0).fit(X)
    assert model.n_iter_ > 20
    assert sum(measured) < len(X) * model.n_iter_ / 2
    centres = X[:12]
    for _ in range(model.n_iter_):
        centres = KMeans(12, init=centres, max_iter=1).fit(X).cluster_centers_
    assert_array_equal(centres, model.cluster_centers_)


def test_a_sample_has_a_pile_with_its_own_weight_and_stands_for_the_rest():
    X = np.random.default_rng(0).normal(size=(20_000, 2))
    X[::2] = 0
    sample = draw(LocalTable(rows.Rows.of(select_backend("cpu"), X)), 1000, 0.5)
    is_pile = ~sample.rows.any(axis=1)
    assert sample.weights[is_pile].tolist() == [10_000]
    assert_allclose([sample.weights[~is_pile].sum(), sample.population], 10_000, 0.01)
    assert_allclose(sample.rows.std(axis=0), 1, 0.1)


@pytest.mark.parametrize("factor", [2.0**-900, 2.0**500])
def test_extreme_magnitudes_scale_the_centres(factor):
    X = tied(500)
    seeded = KMeans(4).fit(X * factor).cluster_centers_ / factor
    assert KMeans(4, init=seeded, max_iter=1).fit(X).inertia_ < 1.005 * KMeans(4).fit(X).inertia_
    plain, model = KMeans(4, init=X[:4]).fit(X), KMeans(4, init=X[:4] * factor).fit(X * factor)
    assert_array_equal(model.labels_, plain.labels_)
    assert_array_equal(model.predict(X * factor), plain.labels_)
    assert_array_equal(model.cluster_centers_, plain.cluster_centers_ * factor)


@pytest.mark.parametrize("spoil", [lambda X: X + 1e12, lambda X: np.vstack([X, [[3e38, 0]]])])
def test_an_offset_or_a_huge_value_spoils_no_cluster(spoil):
    X, truth = make_blobs(5000, centers=10 * np.eye(3, 2), random_state=0)
    spoilt = spoil(X)
    labels = KMeans(3 + len(spoilt) - len(X)).fit_predict(spoilt)
    assert adjusted_rand_score(truth, labels[: len(X)]) == 1


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_too_few_distinct_rows_warn_and_are_the_centres(form):
    X = np.repeat([[0.1, 0.7], [0.3, 0.0]], [5, 9], axis=0)
    with pytest.warns(ConvergenceWarning, match="Only 2 of the n_clusters=4"):
        model = KMeans(4).fit(form(X))
    assert model.labels_.tolist() == [1] * 5 + [0] * 9
    assert (model.n_clusters_, model.inertia_) == (2, 0)
    assert_allclose(model.cluster_centers_[model.labels_], X)
    assert model.predict([[9, 0], [0, 9]]).tolist() == [0, 1]


def test_a_centre_that_starts_with_no_rows_is_moved_to_some():
    X, truth = make_blobs(300, centers=10 * np.eye(3, 2), random_state=0)
    model = KMeans(3, init=lambda X, k, random_state: [[5, 0], [1e6, 0], [0, 10]], n_init=1)
    assert adjusted_rand_score(truth, model.fit_predict(X)) == 1


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_cosine_clusters_the_directions(form):
    X = make_blobs(400, 5, centers=4, random_state=0)[0]
    model = KMeans(4, metric="cosine").fit(form(X * np.geomspace(1e-3, 1e3, 400)[:, None]))
    plain = KMeans(4).fit(normalize(X))
    assert_array_equal(model.labels_, plain.labels_)
    assert_allclose(model.cluster_centers_, plain.cluster_centers_, atol=1e-9)


def test_files_pickles_and_new_numbers_keep_the_answers(tmp_path):
    X = tied(500)
    earlier = KMeans(5).fit(X[X[:, 0] > np.median(X[:, 0])])
    model = KMeans(6).fit(X)
    centres = model.cluster_centers_[model.labels_]
    assert renumber_like(model, earlier, earlier.predict(X)).new
    model.save(tmp_path / "model.gpuclust")
    for copy in (gpuclust.load(tmp_path / "model.gpuclust"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.predict(X), model.labels_)
        places = np.searchsorted(copy.cluster_numbers_, copy.labels_)
        assert_array_equal(copy.cluster_centers_[places], centres)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 0}, "n_clusters must be an integer"),
        ({"n_clusters": 11}, "at most the number of rows"),
        ({"init": "best"}, "init must be one of"),
        ({"init": [[0, 0]]}, r"init must have the shape \(8, 3\)"),
        ({"init": np.full((8, 3), np.nan)}, "init contains NaN"),
        ({"n_init": 0}, "n_init must be 'auto' or"),
        ({"tol": -1}, "tol must be"),
        ({"metric": "manhattan"}, "metric must be one of"),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        KMeans(**options).fit(tied(10))


def test_the_benchmark_prints_a_row_for_each_kind(capsys):
    benchmark.main(["--rows", "300", "-k", "3", "--one-thread"])
    lines = capsys.readouterr().out.splitlines()[2:]
    assert [line.split(" | ")[0][2:] for line in lines] == list(benchmark.KINDS)
