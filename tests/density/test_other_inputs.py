"""Every density estimator on dense distances, radius graphs, sparse rows and other metrics."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist, chebyshev
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import radius_neighbors_graph

import gpuclust
from gpuclust import DBSCAN, HDBSCAN, MSTDC, RNNLDH, AutoCluster
from gpuclust.metrics import noise_aware_ari

TRUTH = np.repeat([0, 1, 2], [90, 70, 50])
X = np.array([[20, 0], [0, 20], [20, 20]])[TRUTH] + np.random.default_rng(0).normal(size=(210, 2))

each_estimator = pytest.mark.parametrize(
    "model", [AutoCluster(), RNNLDH(), MSTDC(), HDBSCAN(15), DBSCAN(2.0)], ids=str
)


def fitted(model, rows, **parameters):
    model = clone(model).set_params(**parameters).fit(rows)
    return pickle.loads(pickle.dumps(model))


@each_estimator
def test_a_dense_matrix_of_distances(model):
    rows = np.vstack([X, X[:9]])
    distances = cdist(rows, rows)
    model = fitted(model, distances, metric="precomputed")
    assert noise_aware_ari(TRUTH, model.labels_[:210]) > 0.9
    assert_array_equal(model.labels_[210:], model.labels_[:9])
    assert_array_equal(model.predict(distances), model.labels_)
    assert model.predict(cdist([[20, 20], [90, 90]], rows)).tolist() == [2, -1]
    vars(model).pop("components_", None)
    assert len(pickle.dumps(model)) < distances.nbytes / 4


@each_estimator
def test_a_radius_graph_with_short_and_empty_rows(model):
    rows = np.vstack([X, [[50, 50], [-50, 0]]])
    graph = radius_neighbors_graph(rows, 2.0, mode="distance")
    assert sorted(np.diff(graph.indptr))[2] < 8
    model = fitted(model, graph, metric="precomputed")
    assert model.labels_[210:].tolist() == [-1, -1]
    assert noise_aware_ari(TRUTH, model.labels_[:210]) > 0.9


@each_estimator
@pytest.mark.parametrize("metric", ["manhattan", chebyshev], ids=["name", "callable"])
def test_other_metrics_in_any_row_order(model, metric):
    rows, truth = (X, TRUTH) if metric == "manhattan" else (X[::2], TRUTH[::2])
    model = fitted(model, rows, metric=metric)
    assert noise_aware_ari(truth, model.labels_) > 0.9
    assert_array_equal(model.predict(rows), model.labels_)
    assert_array_equal(clone(model).fit(rows[::-1]).labels_, model.labels_[::-1])


def documents(count, columns):
    """Each has 40 of its topic's 80 words, and 10 of any."""
    random = np.random.default_rng(0)
    topics = np.arange(count) % 4
    vocabulary = random.choice(columns, (4, 80), replace=False)
    words = [
        [*random.choice(vocabulary[t], 40, False), *random.choice(columns, 10)] for t in topics
    ]
    parts = (random.uniform(0.5, 1, count * 50), np.ravel(words), np.arange(count + 1) * 50)
    return sparse.csr_matrix(parts, shape=(count, columns)), topics


@each_estimator
def test_sparse_rows_are_never_made_dense(model):
    rows, topics = documents(300, 2_000_000)
    model = clone(model).set_params(
        metric="cosine", **({"eps": 0.65} if hasattr(model, "eps") else {})
    )
    clone(model).fit(documents(60, 400)[0])  # Compiling takes memory too.
    tracemalloc.start()
    labels = model.fit(rows).predict(rows)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < rows.shape[0] * rows.shape[1] / 4
    assert noise_aware_ari(topics, model.labels_) > 0.95
    assert_array_equal(labels, model.labels_)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.exp(-cdist(X, X)), "similarities"),
        (np.triu(cdist(X, X)), "symmetric"),
        (cdist(X, X[:9]), "square"),
        (cdist(X, X) - 1, "not negative"),
    ],
    ids=["similarities", "one half", "oblong", "negative"],
)
def test_what_is_no_matrix_of_distances_is_refused(matrix, message):
    with pytest.raises(ValueError, match=message):
        HDBSCAN(metric="precomputed").fit(matrix)


def test_nan_in_sparse_rows_is_named():
    rows = sparse.lil_array(X)
    rows[7, 1] = np.nan
    with pytest.raises(ValueError, match="NaN at row 7, column 1"):
        AutoCluster().fit(rows)


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize(
    "values",
    [pd.date_range("2020", periods=210).to_numpy(), np.array(["a"] * 210)],
    ids=["dates", "text"],
)
def test_a_column_of_dates_or_text_is_named(library, values):
    frame = pytest.importorskip(library).DataFrame({"x": X[:, 0], "when": values, "y": X[:, 1]})
    with pytest.raises(ValueError, match="Column 'when' of X holds"):
        AutoCluster().fit(frame)


@pytest.mark.filterwarnings("ignore::gpuclust.WeakAgreementWarning")
def test_texts_with_no_known_word_do_not_tie_the_topics_together(tmp_path):
    rng, topics = np.random.default_rng(0), np.arange(900) % 6
    words = 100 * topics[:, None] + (100 * rng.random((900, 5)) ** 2).astype(int)
    texts = [" ".join(f"w{word}" for word in row) for row in words]
    rows = TfidfVectorizer(stop_words="english").fit_transform([*texts, "is it", "the"])
    model = AutoCluster().fit(rows)
    assert noise_aware_ari(topics, model.labels_[:900]) > 0.9
    model.save(tmp_path / "model")
    assert_array_equal(gpuclust.load(tmp_path / "model").predict(rows), model.labels_)
