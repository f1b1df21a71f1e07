"""`gpuclust.hdbscan` beside the real package."""

import inspect
import pickle
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster.hierarchy import cophenet
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score, pairwise_distances

import gpuclust
from gpuclust import hdbscan as ours
from gpuclust.storage import renumber_like
from tests.classic.helpers import assert_same_partition, uneven_rows

theirs = pytest.importorskip("hdbscan")

X = uneven_rows(2, blobs=7)
NEW = np.vstack([X[::5] + 0.13, [[40.0, 40.0]]])

# With one neighbour no edges tie, so both have the very same hierarchy.
UNTIED = {"min_cluster_size": 8, "min_samples": 1, "approx_min_span_tree": False}


@cache
def both(**options):
    options = {**UNTIED, "prediction_data": True, "gen_min_span_tree": True, **options}
    return ours.HDBSCAN(**options).fit(X), theirs.HDBSCAN(**options).fit(X)


def their_numbers(own, other):
    """The package's label for each of ours."""
    assert_same_partition(own.labels_, other.labels_)
    return [other.labels_[own.labels_ == label][0] for label in own.cluster_numbers_]


def assert_same_vectors(found, expected, labels, atol=1e-7):
    """Among clusters that tie for noise, the package lets the first number set its total."""
    assert_allclose(found[labels >= 0], expected[labels >= 0], atol=atol)
    assert_allclose(*(one / one.sum(axis=1, keepdims=True) for one in (found, expected)), atol=atol)


def test_every_keyword_of_the_package_is_taken_at_its_default():
    defaults = theirs.HDBSCAN().get_params()
    assert defaults.keys() == inspect.signature(theirs.HDBSCAN).parameters.keys() - {"kwargs"}
    assert_array_equal(ours.HDBSCAN(**defaults).fit_predict(X), ours.HDBSCAN().fit_predict(X))
    assert_array_equal(
        gpuclust.HDBSCAN(**defaults).fit_predict(X), gpuclust.HDBSCAN().fit_predict(X)
    )
    assert clone(ours.HDBSCAN(9)).get_params()["convention"] == "hdbscan"


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cluster_selection_method": "leaf"},
        {"max_cluster_size": 60},
        {"cluster_selection_epsilon_max": 1.0},
        {"cluster_selection_epsilon_max": 3.0, "allow_single_cluster": True},
        *({"cluster_selection_persistence": least} for least in (0.3, 1.0, 2.0)),
        {"cluster_selection_persistence": 0.5, "cluster_selection_method": "leaf"},
        {"metric": "minkowski", "p": 3, "algorithm": "generic"},
    ],
    ids=str,
)
def test_keywords_mean_the_same(options):
    own, other = both(**options)
    numbers = their_numbers(own, other)
    assert not options or not np.array_equal(own.probabilities_, both()[0].probabilities_)
    assert_allclose(own.probabilities_, other.probabilities_)
    # When it removes brief clusters, the package rounds λ to float32.
    assert_allclose(own.cluster_persistence_, other.cluster_persistence_[numbers], 1e-6)
    assert_allclose(own.relative_validity_, other.relative_validity_)


@pytest.mark.parametrize("min_samples", [None, 4, 10_000])
def test_min_samples_leaves_out_the_row_itself(min_samples):
    own, other = both(min_samples=min_samples, min_cluster_size=12, prediction_data=False)
    lengths = [np.sort(one.minimum_spanning_tree_.to_numpy()[:, 2]) for one in (own, other)]
    assert_allclose(*lengths)
    assert_allclose(*(cophenet(one.single_linkage_tree_.to_numpy()) for one in (own, other)))
    assert adjusted_rand_score(own.labels_, other.labels_) > 0.97


@pytest.mark.parametrize(
    "options", [{}, {"max_cluster_size": 60}, {"metric": "manhattan"}], ids=str
)
def test_exemplars_centres_and_soft_membership_are_the_same(options):
    own, other = both(**options)
    numbers = their_numbers(own, other)
    for label, number in enumerate(numbers):
        assert_array_equal(own.exemplars_[label], np.unique(other.exemplars_[number], axis=0))
        for centre in ("weighted_cluster_centroid", "weighted_cluster_medoid"):
            assert_allclose(getattr(own, centre)(label), getattr(other, centre)(number))
    vectors = ours.all_points_membership_vectors(own)
    assert_same_vectors(
        vectors, theirs.all_points_membership_vectors(other)[:, numbers], own.labels_
    )


def test_new_rows_get_the_same_answers():
    own, other = pickle.loads(pickle.dumps(both()))
    numbers = their_numbers(own, other)
    # For new rows, the package takes core distances one neighbour nearer than its fit did.
    other.prediction_data_.core_distances = np.sort(pairwise_distances(X))[:, 1]
    labels, strengths = ours.approximate_predict(own, NEW)
    expected = theirs.approximate_predict(other, NEW)
    assert_array_equal(np.append(numbers, -1)[labels], expected[0])
    assert_allclose(strengths, expected[1])
    scores = np.maximum(theirs.approximate_predict_scores(other, NEW), 0)
    assert_allclose(ours.approximate_predict_scores(own, NEW), scores, atol=1e-9)
    # It rounds λ to float32.
    vectors = theirs.membership_vector(other, NEW)[:, numbers]
    assert_same_vectors(ours.membership_vector(own, NEW), vectors, labels, 1e-4)


def test_at_the_usual_settings_the_memberships_nearly_agree():
    own, other = both(min_samples=None, min_cluster_size=12)
    numbers = [np.median(other.labels_[own.labels_ == one]) for one in own.cluster_numbers_]
    numbers = np.array(numbers, int)
    for name, rows in (("all_points_membership_vectors", ()), ("membership_vector", (NEW,))):
        found, expected = getattr(ours, name)(own, *rows), getattr(theirs, name)(other, *rows)
        assert abs(found - expected[:, numbers]).mean() < 0.01


def test_the_trees_have_the_packages_forms():
    own, other = both()
    for name in ("condensed_tree_", "single_linkage_tree_", "minimum_spanning_tree_"):
        found, expected = (getattr(one, name).to_pandas() for one in (own, other))
        assert (list(found), len(found)) == (list(expected), len(expected))
    found, expected = (one.condensed_tree_.to_numpy() for one in (own, other))
    assert found.dtype == expected.dtype
    assert (found["parent"] < found["child"])[found["child"] >= len(X)].all()
    for column in ("lambda_val", "child_size"):
        assert_allclose(np.sort(found[column]), np.sort(expected[column]))
    rows = (np.sort(table, order="child")["lambda_val"][: len(X)] for table in (found, expected))
    assert_allclose(*rows)


def test_the_condensed_tree_draws():
    from matplotlib.figure import Figure

    axes = Figure().subplots()
    assert both()[0].condensed_tree_.plot(axis=axes, select_clusters=True) is axes
    assert axes.collections


def test_the_class_for_bertopic_serves_the_packages_own_functions():
    from gpuclust.bertopic import HDBSCAN

    model, (own, other) = HDBSCAN(**UNTIED, prediction_data=True).fit(X[:200]).fit(X), both()
    model = pickle.loads(pickle.dumps(model))
    assert isinstance(model, theirs.HDBSCAN)
    numbers = their_numbers(own, other)
    assert_array_equal(model.labels_, own.labels_)
    vectors = theirs.all_points_membership_vectors(model)
    assert_same_vectors(vectors, own.membership_vectors(), own.labels_)
    labels = theirs.approximate_predict(model, NEW)[0]
    assert_array_equal(np.append(numbers, -1)[labels], theirs.approximate_predict(other, NEW)[0])


def test_rows_with_nan_are_plain_noise():
    spoilt = np.vstack([[[np.nan, 0], [np.inf, 0]], X])
    own, other = (kind.HDBSCAN(**UNTIED).fit(spoilt) for kind in (ours, theirs))
    assert_same_partition(own.labels_, other.labels_)
    assert_allclose(own.probabilities_, other.probabilities_)
    assert not own.membership_vectors()[:2].any()
    assert_array_equal(own.membership_vectors(spoilt[:9]).any(axis=1), np.arange(9) >= 2)
    assert ours.approximate_predict(own, spoilt[:2])[0].tolist() == [-1, -1]
    assert len(own.single_linkage_tree_.to_numpy()) == len(X) + 1


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_piles_of_equal_rows_leave_everything_finite(form, metric):
    rows = np.vstack([X, np.repeat(X[:2], 30, axis=0)])
    model = gpuclust.HDBSCAN(12, metric=metric).fit(form(rows))
    assert ((model.cluster_persistence_ > 0) & (model.cluster_persistence_ <= 1)).all()
    for vectors in (model.membership_vectors(), model.membership_vectors(form(rows))):
        assert ((vectors >= 0) & (vectors.sum(axis=1, keepdims=True) < 1 + 1e-9)).all()
        assert_array_equal(vectors[-60:].argmax(axis=1), model.labels_[-60:])
    assert model.single_linkage_tree_.to_numpy()[-1, 3] == len(rows)


def test_everything_follows_new_numbers_a_file_and_a_gpu(device, tmp_path):
    before, model = both()[0], ours.HDBSCAN(**UNTIED, device=device).fit(X)
    earlier = gpuclust.DBSCAN(1.0).fit(X[X[:, 0] > 0])
    order = np.argsort(renumber_like(model, earlier, earlier.predict(X)).numbers)
    assert order.tolist() != sorted(order)
    model.save(tmp_path / "model")
    loaded = gpuclust.load(tmp_path / "model")
    assert_array_equal(loaded.cluster_persistence_, before.cluster_persistence_[order])
    assert_allclose(loaded.membership_vectors(NEW), before.membership_vectors(NEW)[:, order])
    assert loaded.relative_validity_ == pytest.approx(before.relative_validity_)


def test_a_single_cluster_turns_a_distant_row_away():
    rows = np.random.default_rng(0).normal(size=(200, 2))
    model = ours.HDBSCAN(20, allow_single_cluster=True).fit(rows)
    firmest = rows[model.labels_ == 0].mean(axis=0)
    assert ours.approximate_predict(model, [firmest, [9, 9]])[0].tolist() == [0, -1]


def test_with_no_cluster_the_answers_are_empty():
    model = ours.HDBSCAN(400).fit(X)
    assert (model.n_clusters_, model.exemplars_, len(model.cluster_persistence_)) == (0, [], 0)
    assert model.membership_vectors(NEW).shape == (len(NEW), 0)
    assert (ours.approximate_predict(model, NEW)[0] == -1).all()


def test_an_older_pickle_takes_the_new_parameters_defaults():
    state = gpuclust.HDBSCAN(12).fit(X).__getstate__()
    del state["convention"], state["core_dist_n_jobs"]
    model = object.__new__(gpuclust.HDBSCAN)
    model.__setstate__(state)
    assert_array_equal(model.predict(X), clone(model).fit_predict(X))


def test_core_dist_n_jobs_limits_the_threads(monkeypatch):
    seen, select = [], gpuclust.estimators.base.select_backend
    monkeypatch.setattr(
        "gpuclust.estimators.base.select_backend",
        lambda *terms: seen.append(terms[1]) or select(*terms),
    )
    ours.HDBSCAN(core_dist_n_jobs=1).fit(X)
    ours.HDBSCAN(core_dist_n_jobs=1, n_jobs=3).fit(X)
    assert seen == [1, 3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"branch_detection_data": True}, "branch_detection_data must be False"),
        ({"match_reference_implementation": True}, "match_reference_implementation must be False"),
        ({"cluster_selection_epsilon": 2, "cluster_selection_epsilon_max": 1}, "at least cluster"),
        ({"cluster_selection_persistence": -1}, "cluster_selection_persistence must be"),
        ({"convention": "cuml"}, "convention must be one of"),
    ],
)
def test_refusals_name_the_keyword(options, message):
    with pytest.raises(ValueError, match=message):
        ours.HDBSCAN(**options).fit(X)


def test_what_needs_rows_or_a_fit_says_so():
    model = ours.HDBSCAN(metric="precomputed")
    trees = ("condensed_tree_", "single_linkage_tree_", "minimum_spanning_tree_")
    for name in ("exemplars_", "cluster_persistence_", "relative_validity_", *trees):
        with pytest.raises(NotFittedError):
            getattr(model, name)
    assert len(model.fit(pairwise_distances(X)).cluster_persistence_) == model.n_clusters_
    assert not hasattr(model, "exemplars_")
    with pytest.raises(ValueError, match="membership_vectors needs the rows"):
        model.membership_vectors()
