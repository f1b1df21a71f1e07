"""The public functions, on every device, against brute force."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

import gpuclust
from tests import oracle
from tests.hard_numbers import KINDS, hard_rows

small_tables = arrays(
    np.float64,
    st.tuples(st.integers(2, 70), st.sampled_from([1, 2, 3, 13])),
    elements=st.sampled_from([-0.0, 0.0, 0.1, 0.2, 0.3, -7.0, 1e12]),
    fill=st.nothing(),
)


def check_knn(rows, k, device, queries=None):
    distances, indices = gpuclust.knn(rows, k, queries=queries, device=device)
    squared, expected = oracle.knn(rows, k, queries)
    assert_array_equal(indices, expected)
    assert_array_equal(distances, np.sqrt(squared).astype(rows.dtype), strict=True)


def check_tree(rows, device):
    edges, lengths = gpuclust.minimum_spanning_tree(rows, device=device)
    expected_edges, expected_lengths = oracle.spanning_tree(rows)
    assert_array_equal(edges, expected_edges)
    assert_array_equal(lengths, expected_lengths.astype(rows.dtype), strict=True)


@pytest.mark.parametrize(("rows", "columns"), [(1100, 3), (600, 64)])
@pytest.mark.parametrize("kind", KINDS)
def test_knn_is_exact(device, kind, rows, columns):
    check_knn(hard_rows(kind, rows, columns), 7, device)


@pytest.mark.parametrize("kind", KINDS)
def test_knn_is_exact_with_no_tensor_cores(cuda_device, monkeypatch, kind):
    monkeypatch.setattr("gpuclust.backends.cuda.wide.tensor_cores_work", lambda device: False)
    check_knn(hard_rows(kind, 600, 64), 7, cuda_device)


@pytest.mark.parametrize("columns", [2, 30])
@pytest.mark.parametrize("kind", ["decimals", "mostly_equal", "one_far_row"])
def test_knn_of_other_points(device, kind, columns):
    check_knn(hard_rows(kind, 600, columns), 5, device, hard_rows(kind, 150, columns, seed=1))


@pytest.mark.parametrize("columns", [2, 13])
def test_k_in_the_thousands(device, columns):
    rows = hard_rows("decimals", 2100, columns)
    check_knn(rows, 2050, device, rows[:3])


@pytest.mark.parametrize("columns", [5, 24])
@pytest.mark.parametrize("k", [16, 90])
def test_knn_across_many_chunks_and_levels(columns, k):
    random = np.random.default_rng(0)
    centres = random.uniform(-9, 9, (12, columns))
    rows = np.round(
        centres[random.integers(0, 12, 20_000)] + random.normal(size=(20_000, columns)), 1
    )
    _, indices = gpuclust.knn(rows, k, device="cpu")
    assert_array_equal(indices[::100], oracle.knn(rows, k + 1, rows[::100])[1][:, 1:])


@pytest.mark.parametrize("exponent", [-900, 900])
def test_float64_whose_squares_leave_the_range(device, exponent):
    rows = hard_rows("gaussian", 80, 3)
    for function in (
        lambda X: gpuclust.knn(X, 3, device=device),
        lambda X: gpuclust.minimum_spanning_tree(X, device=device)[::-1],
    ):
        lengths, which = function(rows)
        extreme_lengths, extreme_which = function(np.ldexp(rows, exponent))
        assert_array_equal(extreme_which, which)
        assert_array_equal(extreme_lengths, np.ldexp(lengths, exponent))


@given(small_tables, st.data())
def test_any_small_table(device, rows, data):
    check_knn(rows, data.draw(st.integers(1, len(rows) - 1)), device)
    check_tree(rows, device)


@pytest.mark.parametrize("columns", [2, 20])
@pytest.mark.parametrize("kind", ["decimals", "lattice", "tight_groups_far_apart", "mostly_equal"])
def test_spanning_tree_is_exact(device, kind, columns):
    check_tree(hard_rows(kind, 400, columns), device)


@pytest.mark.parametrize(("columns", "clusters"), [(3, 30), (16, 30), (1, 3), (2, 4), (4, 5)])
def test_spanning_tree_between_separate_clusters(device, columns, clusters):
    random = np.random.default_rng(0)
    centres = random.integers(0, 60, (clusters, columns))
    check_tree(
        np.round(
            centres[random.integers(0, clusters, 700)] + random.normal(size=(700, columns)), 1
        ),
        device,
    )


def test_spanning_tree_with_a_few_copies_of_each_row(device):
    rows = np.repeat(hard_rows("gaussian", 60, 3), np.resize([1, 2, 6], 60), axis=0)
    check_tree(np.random.default_rng(0).permutation(rows), device)


def test_spanning_tree_of_one_row(device):
    edges, lengths = gpuclust.minimum_spanning_tree([[1.0, 2.0]], device=device)
    assert (edges.shape, lengths.shape) == ((0, 2), (0,))


@pytest.mark.parametrize("kind", ["far_from_origin", "finer_than_float32", "tiny", "huge"])
def test_pairwise_distances(device, kind):
    first, second = hard_rows(kind, 20, 5), hard_rows(kind, 2100, 5, seed=1)
    expected = np.sqrt(oracle.squared_distances(first, second)).astype(first.dtype)
    assert_array_equal(
        gpuclust.pairwise_distances(first, second, device=device), expected, strict=True
    )
    assert_allclose(gpuclust.pairwise_distances(first, device=device).diagonal(), 0, atol=0)


def test_reverse_knn_counts(device):
    _, indices = oracle.knn(hard_rows("gaussian", 200, 4), 6)
    counts = gpuclust.reverse_knn_counts(indices[:, ::2], device=device)
    assert_array_equal(counts, np.bincount(indices[:, ::2].ravel(), minlength=200))


@pytest.mark.parametrize("columns", [2, 40])
def test_natural_neighbors_count_equal_rows_once(device, columns):
    rows = hard_rows("decimals", 300, columns)[np.r_[0:300, 0:50]]
    points, inverse = np.unique(rows + 0.0, axis=0, return_inverse=True)
    eigenvalue, counts = oracle.natural_neighbors(points)
    result = gpuclust.natural_neighbors(rows, device=device)
    assert result.eigenvalue == eigenvalue
    assert_array_equal(result.counts, counts[inverse])
