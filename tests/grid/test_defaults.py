"""The right clusters with nothing set, on the bank and on awkward data."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import StandardScaler

from gpuclust import PathLengthClustering
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.datasets import make_path_length_case
from gpuclust.grid import placement
from gpuclust.grid.binning import Grid
from gpuclust.grid.rows import ArrayRows
from gpuclust.grid.survey import survey_rows
from tests.grid import oracle

CENTERS = [(0, 0), (10, 0), (4, 9)]


def score(X, truth):
    labels = PathLengthClustering().fit_predict(X)[: len(truth)]
    return adjusted_rand_score(truth[truth >= 0], labels[truth >= 0])


def with_outlier(X, distance=1e6):
    return np.vstack([X, np.full(X.shape[1], distance)])


@pytest.mark.parametrize("background", [0.1, 0.013])
@pytest.mark.parametrize(
    ("name", "least"),
    [("data2d_1", 0.95), ("data3d_1", 0.95), ("data2d_2", 0.9), ("data3d_2", 0.9)],
)
def test_clouds(name, least, background):
    X, truth = make_path_length_case(name, background=background, random_state=11)
    assert score(X, truth) >= least
    assert score(with_outlier(X), truth) >= least


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n_rows", [300, 3000])
def test_five_blobs_in_24_dimensions(n_rows, seed):
    X, truth = make_blobs(n_rows, 24, centers=5, random_state=seed)
    assert score(X, truth) >= 0.95
    assert score(with_outlier(X), truth) >= 0.95


@pytest.mark.parametrize("bins", ["auto", 30])
def test_outliers_at_several_scales_are_noise_and_leave_the_grid_alone(bins):
    X, _ = make_blobs(3000, centers=CENTERS, random_state=0)
    outliers = [[1e6, 0], [0, -1e12], [1.7e308, -1.7e308]]
    clean = PathLengthClustering(bins).fit(X)
    model = PathLengthClustering(bins).fit(np.vstack([X, outliers]))
    np.testing.assert_array_equal(model.range_, clean.range_)
    np.testing.assert_array_equal(model.labels_, [*clean.labels_, -1, -1, -1])


DISGUISES = {
    "integers": lambda X, generator: X.round().astype(np.int16),
    "scaled integers": lambda X, generator: StandardScaler().fit_transform(X.round()),
    "half precision": lambda X, generator: (X + 1000).astype(np.float16),
    "constant columns": lambda X, generator: np.column_stack([X, np.ones((len(X), 20))]),
    "a coin": lambda X, generator: np.column_stack([X, generator.integers(2, size=len(X))]),
    "a column of noise": lambda X, generator: np.column_stack([X, generator.random(len(X))]),
    "one column": lambda X, generator: X @ [[1], [1.8]],
    "different scales": lambda X, generator: X * [1e-200, 1e200],
    "tiny float32": lambda X, generator: (X * 1e-25).astype(np.float32),
    "offset float32": lambda X, generator: (X + 4e6).astype(np.float32),
    "a plane in ten columns": lambda X, generator: X @ generator.normal(size=(2, 10)),
}


@pytest.mark.parametrize("disguise", DISGUISES)
@pytest.mark.parametrize("n_rows", [600, 40_000])
def test_blobs_in_disguise(disguise, n_rows):
    X, truth = make_blobs(n_rows, centers=CENTERS, cluster_std=0.8, random_state=1)
    X = DISGUISES[disguise](X, np.random.default_rng(1))
    assert score(X, truth) >= 0.95
    labels = PathLengthClustering().fit_predict(X)
    np.testing.assert_array_equal(labels, PathLengthClustering().fit_predict(X.astype(np.float64)))


def test_a_far_cluster_does_not_blur_the_near_ones():
    X, truth = make_blobs(4000, centers=[*CENTERS, (1e5, 1e5)], random_state=2)
    assert score(X, truth) >= 0.95


@pytest.mark.parametrize("noise", [0, 0.01, 0.05])
@pytest.mark.parametrize("n_rows", [2000, 100_000])
def test_thin_curves_stay_whole(n_rows, noise):
    for X, truth in (
        make_moons(n_rows, noise=noise, random_state=3),
        make_circles(n_rows, noise=noise, factor=0.5, random_state=3),
    ):
        assert score(X, truth) >= 0.95


@pytest.mark.parametrize("n_columns", [1, 2, 3, 5])
@pytest.mark.parametrize("n_rows", [100, 1000, 10_000])
def test_data_without_clusters_is_one_cluster(n_rows, n_columns):
    generator, shape = np.random.default_rng(4), (n_rows, n_columns)
    for X in (generator.random(shape), generator.normal(size=shape), generator.poisson(5, shape)):
        model = PathLengthClustering().fit(X)
        assert model.n_clusters_ == 1
        assert np.mean(model.labels_ == 0) > 0.9


@pytest.mark.parametrize("decimals", [2, 15])
def test_copies_and_uneven_weights_invent_no_clusters(decimals):
    generator = np.random.default_rng(5)
    X = generator.random((2000, 2)).round(decimals)
    assert PathLengthClustering().fit(X.repeat(50, axis=0)).n_clusters_ == 1
    weights = generator.exponential(1000, len(X))
    assert PathLengthClustering().fit(X, sample_weight=weights).n_clusters_ == 1


@pytest.mark.parametrize("scale", [1e-9, 1 / 3000, 0.5])
def test_weights_that_are_not_counts_may_have_any_scale(scale):
    X, _ = make_path_length_case("data2d_2", 3000)
    weighted = PathLengthClustering().fit(X, sample_weight=np.full(len(X), scale))
    np.testing.assert_array_equal(weighted.labels_, PathLengthClustering().fit_predict(X))


@pytest.mark.parametrize("techniques", ["maxpathl", "robust", "all"])
@pytest.mark.parametrize("X", [[[3.0, 4.0]], [[0.0, 1.0], [5.0, 9.0]], np.ones((50, 3))])
def test_one_row_two_rows_and_equal_rows_are_one_cluster(X, techniques):
    assert PathLengthClustering(techniques=techniques).fit_predict(X).tolist() == [0] * len(X)


def test_a_few_repeated_points_are_a_cluster_each():
    X = np.repeat([[0, 0], [5, 5], [10, 10]], [300, 200, 100], axis=0)
    np.testing.assert_array_equal(PathLengthClustering().fit_predict(X), X[:, 0] // 5)


@pytest.mark.parametrize("copies", [1, 5])
def test_embeddings_are_sent_to_the_density_methods(copies, device):
    X = np.random.default_rng(6).normal(size=(1000, 64))
    with pytest.raises(ValueError, match=r"cannot resolve.*AutoCluster"):
        PathLengthClustering(device=device).fit(X.repeat(copies, axis=0))
    with pytest.raises(ValueError, match="cannot resolve"):
        PathLengthClustering(device=device).fit(X, sample_weight=np.full(len(X), copies / 7))
    assert PathLengthClustering().fit(X[:999].repeat(copies, axis=0)).n_clusters_ == 1
    assert len(PathLengthClustering(3).fit(X).cells_) == 1000


def test_rows_that_only_look_alone_in_a_sample_are_resolved():
    X = oracle.box(*[3] * 9).repeat(2, axis=0) + np.random.default_rng(7).random((2 * 3**9, 9)) / 9
    placement._require_resolved(*surveyed(X))
    with pytest.raises(ValueError, match="100% of the distinct rows"):
        placement._require_resolved(*surveyed(X[::2]))


def surveyed(X):
    rows = ArrayRows(CpuBackend(), X)
    survey = survey_rows(rows)
    return rows, survey, Grid(survey.limits, np.full(X.shape[1], 3, np.int32))


@pytest.mark.parametrize("rows", [2000, 50_000])
def test_clusters_that_a_coarse_grid_would_join_are_refused(rows):
    rng = np.random.default_rng(0)
    X = np.eye(8)[rng.integers(5, size=rows)] * 4.5 + rng.normal(size=(rows, 8))
    with pytest.raises(ValueError, match="shows 5 clusters"):
        PathLengthClustering().fit(X)
    # What the user who insists on a grid gets is what the refusal foretold.
    insisted = PathLengthClustering(bins=4).fit(X)
    assert insisted.bins_.tolist() == [4] * 8
    assert insisted.n_clusters_ < 5
    assert np.mean(insisted.labels_ == 0) > 0.4
