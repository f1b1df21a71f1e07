"""Hard inputs, weights, metrics and prediction, for the three density estimators."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gpuclust import MSTDC, RNNLDH, AutoCluster
from gpuclust.neighbors.graph import NeighborGraph
from tests.density.cases import ESTIMATORS, assert_same_partition, blobs, stack, with_background

X, Y = blobs()


@ESTIMATORS
def test_storage_does_not_matter(estimator, tmp_path):
    values = np.round(8 * X)
    expected = estimator().fit_predict(values)
    assert expected.max() == 2
    np.save(tmp_path / "rows.npy", values)
    forms = [
        values.astype(np.int16),
        values.astype(np.float16),
        np.asfortranarray(values),
        values.repeat(2, axis=1)[:, ::2],
        np.load(tmp_path / "rows.npy", mmap_mode="r"),
        values.tolist(),
        pd.DataFrame(values, columns=["x", "y"]),
    ]
    for form in forms:
        assert_array_equal(estimator().fit_predict(form), expected)
    assert_array_equal(values, np.round(8 * X))


@ESTIMATORS
def test_booleans_cluster_like_numbers(estimator):
    rng = np.random.default_rng(0)
    classes = np.arange(300) % 3
    bits = (rng.random((3, 40)) < 0.5)[classes] ^ (rng.random((300, 40)) < 0.08)
    assert_same_partition(estimator(assign_noise=True).fit_predict(bits), classes)


@ESTIMATORS
@pytest.mark.parametrize(
    "moved",
    [
        (X * 1e-25).astype(np.float32),
        (X * 1e25).astype(np.float32),
        X * 1e300,
        (X * 8 + 4e6).astype(np.float32),
        np.column_stack([X, np.full((len(X), 5), 7.0)]),
    ],
    ids=["tiny", "huge", "vast", "offset", "constant columns"],
)
def test_scale_and_offset_do_not_matter(estimator, moved):
    assert_array_equal(estimator(assign_noise=True).fit_predict(moved), Y)


@ESTIMATORS
def test_one_very_distant_row_is_noise_and_changes_nothing(estimator):
    labels = estimator().fit_predict(np.vstack([X, [3e7, 0]]))
    assert labels[-1] == -1
    assert np.mean(labels[:-1] == Y) > 0.97


@ESTIMATORS
@pytest.mark.parametrize("rows", [[[1.0, 2]], [[1.0, 2], [30, 4]], np.ones((50, 3))])
def test_too_few_distinct_rows_are_one_cluster(estimator, rows):
    model = estimator().fit(rows)
    assert model.n_clusters_ == 1
    assert not model.labels_.any()
    assert not model.predict(rows).any()


@ESTIMATORS
def test_every_small_size_works(estimator):
    for size in range(6, 20):
        rows, classes = blobs((size, size), apart=100)
        assert_same_partition(estimator(assign_noise=True).fit_predict(rows), classes)


@ESTIMATORS
@pytest.mark.parametrize(
    ("rows", "parameters", "message"),
    [
        ([[0, 1], [2, np.nan]], {}, "row 1, column 1"),
        (np.empty((0, 2)), {}, "no rows"),
        ([[1, 1], [0, 0]], {"metric": "cosine"}, "row 1"),
        ([[48.9, 2.4]], {"metric": "haversine"}, "radians"),
        (X, {"metric": "nearness"}, "metric must be"),
        (X, {"min_cluster_size": 0}, "min_cluster_size must be"),
    ],
)
def test_bad_input_is_named(estimator, rows, parameters, message):
    with pytest.raises((ValueError, TypeError), match=message):
        estimator(**parameters).fit(rows)


def test_k_must_be_less_than_n_and_may_be_large():
    with pytest.raises(ValueError, match=r"n_neighbors=450 .* n=450"):
        RNNLDH(450).fit(X)
    rows, classes = blobs((1100, 1100), apart=30)
    assert_same_partition(RNNLDH(1000, assign_noise=True).fit_predict(rows), classes)


@pytest.mark.parametrize("model", [RNNLDH(6), MSTDC("global")], ids=repr)
def test_a_long_chain_of_rising_density(model):
    labels = model.fit_predict(np.sqrt(np.arange(1e4, 6e4))[:, None])
    assert np.mean(labels == 0) > 0.99


@ESTIMATORS
def test_weights_equal_repeats(estimator):
    counts = np.random.default_rng(0).integers(0, 5, len(X))
    weighted = estimator().fit(X, sample_weight=counts)
    repeated = estimator().fit(X.repeat(counts, axis=0))
    assert_array_equal(weighted.labels_.repeat(counts), repeated.labels_)
    assert_array_equal(weighted.labels_[counts == 0], repeated.predict(X[counts == 0]))
    assert_array_equal(estimator().fit(X, sample_weight=counts / 8).labels_, weighted.labels_)


@ESTIMATORS
def test_repeating_every_row_changes_nothing(estimator):
    rows, _ = with_background(X, Y)
    assert_array_equal(
        estimator().fit_predict(np.tile(rows, (3, 1))), np.tile(estimator().fit_predict(rows), 3)
    )


@ESTIMATORS
def test_an_isolated_row_repeated_often_is_a_cluster(estimator):
    labels = estimator(assign_noise=True).fit_predict(np.vstack([X, np.tile([12, 30], (300, 1))]))
    assert_array_equal(labels, np.concatenate([Y + 1, np.zeros(300)]))


@ESTIMATORS
def test_a_row_repeated_within_a_cluster_does_not_split_it(estimator):
    weights = np.ones(len(X))
    weights[np.linalg.norm(X, axis=1).argmin()] = 100_000
    assert_array_equal(estimator(assign_noise=True).fit_predict(X, sample_weight=weights), Y)


@ESTIMATORS
def test_cosine_ignores_length(estimator):
    rng = np.random.default_rng(0)
    rows, classes = stack(*(rng.normal(centre, 0.05, (150, 5)) for centre in np.eye(5)[:3]))
    rows *= rng.lognormal(0, 3, (len(rows), 1))
    model = estimator(metric="cosine", assign_noise=True).fit(rows)
    assert_same_partition(model.labels_, classes)
    assert_array_equal(model.predict(4 * rows), model.labels_)


@ESTIMATORS
def test_haversine_crosses_the_date_line_and_a_pole(estimator):
    rng = np.random.default_rng(0)
    east = rng.normal([0, np.pi], 0.02, (250, 2))
    east[:, 1] = (east[:, 1] + np.pi) % (2 * np.pi) - np.pi
    pole = np.column_stack([np.pi / 2 - rng.rayleigh(0.02, 200), rng.uniform(-np.pi, np.pi, 200)])
    rows, classes = stack(east, pole)
    assert_array_equal(estimator(metric="haversine", assign_noise=True).fit_predict(rows), classes)


@ESTIMATORS
def test_small_clusters_become_noise_without_a_wider_table(estimator, monkeypatch):
    widths, empty = [], NeighborGraph.empty

    def spy(points, width, unit):
        widths.append(width)
        return empty(points, width, unit)

    monkeypatch.setattr(NeighborGraph, "empty", spy)
    labels = estimator(min_cluster_size=120).fit_predict(X)
    assert np.mean(labels == np.where(Y == 2, -1, Y)) > 0.95
    assert max(widths) <= 128
    assert set(estimator(min_cluster_size=120, assign_noise=True).fit_predict(X)) == {0, 1}
    assert set(estimator(min_cluster_size=1000).fit_predict(X)) == {-1}


@ESTIMATORS
def test_assign_noise_only_fills_the_noise(estimator):
    rows, _ = with_background(X, Y, 0.1)
    marked, filled = estimator().fit_predict(rows), estimator(assign_noise=True).fit_predict(rows)
    assert (marked.min(), filled.min()) == (-1, 0)
    assert_same_partition(filled[marked >= 0], marked[marked >= 0])


@ESTIMATORS
def test_predict(estimator, device):
    rows, _ = with_background(X, Y, 0.1)
    model = pickle.loads(pickle.dumps(estimator(device=device).fit(rows)))
    assert_array_equal(model.predict(rows), model.labels_)
    new = [[0, 0], [12, 0], [24, 0], [500, 500]]
    assert_array_equal(model.predict(new), [0, 1, 2, -1])
    assert model.set_params(assign_noise=True).fit(rows).predict(new).min() == 0


@ESTIMATORS
def test_predict_gives_strengths(estimator):
    model = estimator().fit(X)
    labels, strengths = model.predict(X, return_probabilities=True)
    assert_array_equal(labels, model.labels_)
    assert_array_equal(strengths, getattr(model, "probabilities_", labels >= 0))
    heart, fringe, far = model.predict([[0, 0], [0, -3], [0, 99]], return_probabilities=True)[1]
    assert 1 >= heart > fringe >= far == 0


@ESTIMATORS
def test_pipeline_and_progress(estimator, capsys):
    labels = make_pipeline(StandardScaler(with_std=False), estimator(verbose=True)).fit_predict(X)
    assert labels.max() == 2
    assert "Finding neighbours" in capsys.readouterr().err


def test_polars_frames():
    polars = pytest.importorskip("polars")
    assert_array_equal(AutoCluster().fit_predict(polars.DataFrame(X)), AutoCluster().fit_predict(X))
