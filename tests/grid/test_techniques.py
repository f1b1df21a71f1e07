"""The 26 techniques, alone and together."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from gpuclust import PathLengthClustering, consensus
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.datasets import PATH_LENGTH_CASES, make_path_length_case
from gpuclust.ensemble import RULES
from gpuclust.grid import gather, maxima, modes, spectral
from gpuclust.grid.graph import unpack_bits
from gpuclust.grid.techniques import TECHNIQUES
from tests.grid import oracle

CPU = CpuBackend(1)


def test_the_table_is_in_the_papers_order():
    first = ["kmedoids", "kmeans", "maxglob", "maxpathl", "conn", "los_maxvis", "los_mutual"]
    assert list(TECHNIQUES) == [*first, *(f"spectral{n:02}" for n in range(1, 19)), "lmh_pos"]
    assert TECHNIQUES["spectral06"].run.args == ("nn1", 1, gather.kmedoids)
    assert TECHNIQUES["spectral07"].run.args == ("los", 0, gather.histogram_boxes)
    assert TECHNIQUES["spectral14"].run.args == ("rad", 0, gather.kmeans)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("sides", "share"), [((60,), 0.9), ((16, 16), 0.45), ((6, 6, 6), 0.15)])
def test_the_maxima_equal_their_definitions(seed, sides, share):
    cells = oracle.random_cells(seed, sides, share)
    weights = np.random.default_rng(seed).geometric(0.3 / (1 + seed), len(cells))
    graph = oracle.make_graph(CPU, cells, weights)
    peaks = maxima.maxpathl(graph)
    np.testing.assert_array_equal(peaks, oracle.maxpathl(graph.cells, graph.populations))
    expected = oracle.maxglob(graph.cells, graph.populations)
    np.testing.assert_array_equal(maxima.maxglob(graph, peaks), expected)


def test_conn_equals_image_labelling():
    cells = oracle.random_cells(0, (30, 30), 0.35)
    image = np.zeros((30, 30))
    image[tuple(cells.T)] = 1
    expected = ndimage.label(image, np.ones((3, 3)))[0][tuple(cells.T)]
    labels = PathLengthClustering(30, range=(0, 30), techniques="conn").fit_predict(cells)
    assert oracle.groups_of(labels) == oracle.groups_of(expected)


def test_lmh_pos_cuts_each_axis_in_thirds_and_has_no_vote():
    cells = oracle.box(9, 6)
    alone = PathLengthClustering((9, 6), techniques="lmh_pos").fit_predict(cells)
    assert oracle.groups_of(alone) == oracle.groups_of((cells // [3, 2]) @ [3, 1])
    both = PathLengthClustering((9, 6), techniques=["lmh_pos", "conn"], consensus="fractured")
    assert both.fit(cells).n_clusters_ == 1
    assert both.technique_labels_["lmh_pos"].max() == 8


@pytest.mark.parametrize("count", [60, 1500])
def test_kmedoids_ends_with_each_point_nearest_to_its_groups_best_medoid(count):
    generator = np.random.default_rng(0)
    points, weights = generator.random((count, 2)), generator.integers(1, 50, count).astype(float)
    labels = gather.kmedoids(points, weights, 3)
    groups = [np.flatnonzero(labels == label) for label in range(3)]
    medoids = [own[(cdist(points[own], points[own]) @ weights[own]).argmin()] for own in groups]
    np.testing.assert_array_equal(labels, cdist(points, points[medoids]).argmin(axis=1))


@pytest.mark.parametrize("gatherer", [gather.kmeans, gather.kmedoids])
def test_gatherers_weigh_points_and_stop_at_the_distinct_ones(gatherer):
    points = np.array([[0.0], [4.0], [10.0], [10.0]])
    assert len(set(gatherer(points, np.ones(4), 5))) == 3
    labels = gatherer(points, np.array([1e4, 1e4, 1, 1]), 2)
    assert oracle.groups_of(labels) == {frozenset([0]), frozenset([1, 2, 3])}


@pytest.mark.parametrize("embedding", spectral.EMBEDDINGS)
@pytest.mark.parametrize("kind", spectral.GRAPHS)
@pytest.mark.parametrize("sides", [(9, 14), (17, 29)])
def test_embeddings_equal_those_of_the_dense_laplacian(kind, sides, embedding):
    cells = oracle.random_cells(1, sides, 0.9)
    graph = oracle.make_graph(CPU, cells, np.random.default_rng(1).integers(1, 9, len(cells)))
    distances = cdist(graph.cells, graph.cells)
    links = {
        "nn1": distances < 1.5,
        "los": unpack_bits(graph.sight, len(graph)),
        "rad": np.exp(-(distances**2) / (2 * distances.max() ** 2)),
    }[kind] * np.outer(graph.populations, graph.populations)
    roots = np.sqrt(links.sum(axis=1))
    vectors = np.linalg.eigh(np.eye(len(graph)) - links / np.outer(roots, roots))[1][:, 1:3]
    if embedding == "random_walk":
        vectors /= roots[:, None]
    expected = (vectors - vectors.min(axis=0)) / np.ptp(vectors, axis=0)
    actual = spectral.embed(graph, kind, embedding).coordinates[:, 1:]
    errors = [np.abs(actual - signed).max(axis=0) for signed in (expected, 1 - expected)]
    assert np.minimum(*errors).max() < 1e-5


@pytest.mark.parametrize("kind", ["nn1", "los"])
def test_repeated_eigenvalues_give_the_same_modes_from_either_solver(kind, monkeypatch):
    graph = oracle.make_graph(CPU, make_path_length_case("plus1")[0][:, :2].astype(int) // 2)
    graph = oracle.make_graph(CPU, np.unique(graph.cells, axis=0))
    assert len(graph) > modes.MOST_DENSE_CELLS
    iterative = spectral.embed(graph, kind, "random_walk").coordinates
    monkeypatch.setattr(modes, "MOST_DENSE_CELLS", len(graph))
    np.testing.assert_allclose(
        iterative, spectral.embed(graph, kind, "random_walk").coordinates, atol=2e-6
    )


def test_components_are_the_first_modes_and_slight_ones_follow_their_nearest():
    blocks = [oracle.box(12, 12), oracle.box(8, 8) + 20, oracle.box(5, 5) + 40, [[47, 47]]]
    X = np.concatenate(blocks)
    model = PathLengthClustering(48, techniques="spectral02", n_clusters=3).fit(X)
    np.testing.assert_array_equal(model.labels_, np.repeat([0, 1, 2], [144, 64, 26]))


def test_a_convex_region_has_no_modes_of_sight_to_split_by():
    model = PathLengthClustering(20, techniques="spectral11", n_clusters=4)
    assert model.fit(oracle.box(20, 20)).n_clusters_ == 1


@pytest.mark.parametrize("name", PATH_LENGTH_CASES)
def test_every_technique_and_rule_runs_on_the_bank(name):
    X, _ = make_path_length_case(name, 3000)
    model = PathLengthClustering(12, techniques="all", n_clusters=3).fit(X)
    assert list(model.technique_labels_) == list(TECHNIQUES)
    for labels in model.technique_labels_.values():
        assert np.all(np.diff(np.bincount(labels, model.populations_)) <= 0)
    votes = list(model.technique_labels_.values())[:-1]
    counts = {rule: consensus(votes, rule).max() for rule in RULES}
    assert (
        counts["fractured"] >= counts["majority"] >= counts["all_changed"] >= counts["no_overlap"]
    )


def test_each_technique_gives_alone_what_it_gives_among_all():
    X, _ = make_path_length_case("flame3", 4000)
    together = PathLengthClustering(18, techniques="all").fit(X).technique_labels_
    for name, labels in together.items():
        alone = PathLengthClustering(18, techniques=name).fit(X)
        np.testing.assert_array_equal(alone.cell_labels_, labels)


@pytest.mark.parametrize("rule", RULES)
def test_the_estimator_applies_the_chosen_rule(rule):
    X, _ = make_path_length_case("plus2")
    names = ["los_maxvis", "los_mutual", "conn"]
    model = PathLengthClustering(60, techniques=names, consensus=rule, consensus_threshold=0.7)
    expected = consensus(list(model.fit(X).technique_labels_.values()), rule, 0.7)
    np.testing.assert_array_equal(model.cell_labels_, expected)


def test_the_papers_k_counts_the_majority_clusters_of_five_techniques():
    X, _ = make_path_length_case("data2d_1", 5000)
    names = ["maxglob", "maxpathl", "conn", "los_maxvis", "los_mutual"]
    model = PathLengthClustering(30, techniques=names, n_clusters="consensus").fit(X)
    assert model.k_ == consensus(list(model.technique_labels_.values()), "majority").max() + 1
    assert model.k_ > PathLengthClustering(30).fit(X).k_ == 3


@pytest.mark.parametrize("name", ["data2d_2", "data3d_1"])
def test_the_robust_preset_finds_the_clouds(name):
    X, truth = make_path_length_case(name, 20_000)
    labels = PathLengthClustering(techniques="robust").fit_predict(X)
    assert adjusted_rand_score(truth[truth >= 0], labels[truth >= 0]) > 0.9


def test_all_techniques_agree_between_devices(cuda_device):
    X, _ = make_path_length_case("flame3", 3000)
    cpu, gpu = (
        PathLengthClustering(techniques="all", device=d).fit(X) for d in ("cpu", cuda_device)
    )
    np.testing.assert_equal(gpu.technique_labels_, cpu.technique_labels_)
    np.testing.assert_array_equal(gpu.labels_, cpu.labels_)
