"""Line of sight and path lengths, as a fitted model gives them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist

from gpuclust import PathLengthClustering
from gpuclust.datasets import make_path_length_case
from tests.grid import oracle

WORKED_L = [(0, 0), (1, 0), (2, 0), (3, 0), (3, 1), (3, 2), (3, 3), (3, 4), (3, 5)]


def fit_cells(cells, techniques="conn", device="cpu"):
    """A model with one bin for each whole number."""
    cells = np.asarray(cells) - np.min(cells, axis=0)
    bins = cells.max(axis=0) + 1
    limits = [(0, count) for count in bins]
    model = PathLengthClustering(bins, range=limits, techniques=techniques, device=device)
    return model.fit(cells + 0.5)


def digits(*rows):
    return [[int(digit) for digit in row] for row in rows]


def test_the_worked_l_has_the_papers_matrices(device):
    model = fit_cells(WORKED_L, device=device)
    assert model.cells_.tolist() == [list(cell) for cell in WORKED_L]
    sight = model.line_of_sight().astype(int)
    assert sight.tolist() == digits(*["111110000"] * 2, *["111111111"] * 3, *["001111111"] * 4)
    assert (sight @ sight).tolist() == digits(
        *["555553333"] * 2, *["559997777"] * 3, *["337777777"] * 4
    )
    assert model.mutual_visibility().tolist() == digits(
        *["555550000"] * 2, *["559997777"] * 3, *["007777777"] * 4
    )
    assert model.visibility().tolist() == [5, 5, 9, 9, 9, 7, 7, 7, 7]
    lengths = np.diag(np.ones(8), 1)
    lengths[2, 4] = np.sqrt(2)
    np.testing.assert_array_equal(model.adjacency_.toarray(), lengths + lengths.T)
    np.testing.assert_allclose(model.path_lengths(0)[0, 4:6], np.array([2, 3]) + np.sqrt(2))


@pytest.mark.parametrize(
    ("technique", "expected"),
    [("los_maxvis", [2, 2, 1, 1, 1, 0, 0, 0, 0]), ("los_mutual", [1, 1, 0, 0, 0, 0, 0, 0, 0])],
)
def test_the_worked_l_has_the_papers_clusters(device, technique, expected):
    model = fit_cells(WORKED_L, technique, device)
    assert model.technique_labels_[technique].tolist() == expected
    assert model.labels_.tolist() == expected


@given(st.integers(2, 5).flatmap(lambda d: st.tuples(*[st.integers(1, 2 + 60 // d**2)] * d)))
def test_every_pair_is_visible_in_a_box(sides):
    assert fit_cells(oracle.box(*sides)).line_of_sight().all()


@given(st.integers(2, 4), st.integers(0, 2**32 - 1))
def test_every_pair_is_visible_in_a_tilted_ellipsoid(n_axes, seed):
    generator = np.random.default_rng(seed)
    reach = {2: 14, 3: 6, 4: 3}[n_axes]
    rotation = np.linalg.qr(generator.normal(size=(n_axes, n_axes)))[0]
    radii = generator.uniform(0.6 * reach, reach, n_axes)
    cells = oracle.box(*[2 * reach + 1] * n_axes) - reach
    inside = np.linalg.norm(cells @ rotation / radii, axis=1) <= 1
    assert fit_cells(cells[inside]).line_of_sight().all()


def test_every_pair_is_visible_in_a_triangle():
    cells = oracle.box(25, 25)
    assert fit_cells(cells[cells @ [2, 3] <= 48]).line_of_sight().all()


def test_maxvis_finds_the_centre_and_the_four_arms_of_a_plus():
    X, _ = make_path_length_case("plus1")
    labels = fit_cells(X.astype(int), "los_maxvis").labels_
    landmarks = [(30, 30), (30, 2), (30, 58), (2, 30), (58, 30)]
    assert len(set(labels[cdist(landmarks, X).argmin(axis=1)])) == 5


@pytest.mark.parametrize(("sides", "share"), [((14, 14), 0.5), ((6, 6, 6), 0.2), ((4,) * 4, 0.2)])
def test_paths_equal_dijkstra_on_the_brute_force_graph(sides, share):
    model = fit_cells(oracle.random_cells(0, sides, share))
    edges = cdist(model.cells_, model.cells_) * oracle.adjacency(model.cells_)
    lengths = dijkstra(edges)
    np.testing.assert_array_equal(model.path_lengths(), lengths)
    np.testing.assert_array_equal(model.path_lengths([5, 2]), lengths[[5, 2]])
    steps = model.step_counts()
    for source, distances in enumerate(lengths):
        with np.errstate(invalid="ignore"):
            is_shortest = np.abs(distances[:, None] + edges - distances) < 1e-9
        fewest = dijkstra(is_shortest & (edges > 0), indices=source, unweighted=True)
        np.testing.assert_array_equal(steps[source], np.where(np.isinf(fewest), -1, fewest))


@pytest.mark.parametrize("sources", [-1, 9, 0.5, [], [[0]]])
def test_bad_sources_are_named(sources):
    with pytest.raises(ValueError, match="sources must be integers from 0 to 8"):
        fit_cells(WORKED_L).path_lengths(sources)
