"""The search primitives against the oracle, with every access checked in the emulator."""

from functools import reduce

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpuclust.backends import Coordinates
from gpuclust.backends.cuda import wide
from gpuclust.backends.search_protocol import NO_GROUP, NOT_FOUND, Norm
from gpuclust.neighbors.space import Space
from tests import oracle
from tests.hard_numbers import hard_rows


@pytest.fixture(params=["tensor", "pruned"])
def wide_backend(request, backend, monkeypatch):
    """A GPU has two searches for many columns."""
    if request.param == "pruned":
        monkeypatch.setattr(wide, "tensor_cores_work", lambda device: False)
    return backend


def on(backend, points):
    return Coordinates.of(backend.xp, backend.move(points))


def check_search(
    backend,
    points,
    queries,
    k,
    groups=None,
    avoid=None,
    limits=None,
    floors=None,
    norm=Norm.EUCLIDEAN,
):
    """`groups` go by row here. Ranks are shuffled, so ties cannot be right by accident."""
    xp = backend.xp
    ranks = np.random.default_rng(1).permutation(len(points)).astype(np.int32)
    avoid = np.full(len(queries), NO_GROUP, np.int32) if avoid is None else avoid
    limits = np.full(len(queries), np.inf) if limits is None else limits
    index = backend.search.build_index(on(backend, points), xp.to_device(ranks), norm)
    order = xp.to_host(index.order)
    expected = oracle.squared_distances(queries, points)
    if norm != Norm.EUCLIDEAN:
        gaps = abs(np.float64(queries)[:, None] - points).transpose(2, 0, 1)
        expected = reduce(np.add if norm == Norm.MANHATTAN else np.maximum, gaps) ** 2
    if groups is not None:
        index = index.regrouped(
            xp.to_device(groups[order]), None if floors is None else xp.to_device(floors[order])
        )
        expected = np.maximum(expected, 0 if floors is None else floors)
        expected[avoid[:, None] == groups] = np.inf
    expected[expected > limits[:, None]] = np.inf
    rows = np.lexsort((np.broadcast_to(ranks, expected.shape), expected))[:, :k]
    expected = np.take_along_axis(expected, rows, axis=1)

    result = index.nearest(
        backend.as_float64(queries), k, xp.to_device(avoid), xp.to_device(limits)
    )
    squared, found = map(xp.to_host, result)
    assert_array_equal(squared, expected)
    assert_array_equal(
        np.where(found == NOT_FOUND, -1, order[found]), np.where(np.isinf(expected), -1, rows)
    )


@pytest.mark.parametrize("k", [1, 32, 33, 100, 200, 300])
def test_tree_with_each_size_of_list(backend, k):
    points = hard_rows("decimals", 1100, 3)
    check_search(backend, points, points[:9], k)


@pytest.mark.parametrize(("rows", "columns", "k"), [(270, 17, 3), (150, 45, 40), (40, 300, 2)])
def test_many_columns(wide_backend, rows, columns, k):
    points = hard_rows("lattice", rows, columns)
    check_search(wide_backend, points, points[: 67 if k == 3 else 5], k)


def test_limits_in_many_columns(wide_backend):
    points = hard_rows("lattice", 150, 14)
    check_search(wide_backend, points, points[:8], 5, limits=np.arange(8.0))


def test_a_search_within_cells(wide_backend):
    backend = wide_backend
    xp, random = backend.xp, np.random.default_rng(0)
    points = hard_rows("lattice", 700, 13)
    cells = random.choice([0, 2, 3, 5], len(points), p=[0.8, 0.005, 0.095, 0.1]).astype(np.int32)
    probes = np.array([random.permutation(7)[:2] for _ in range(70)], np.int32)
    index = backend.search.build_cell_index(
        on(backend, points), xp.arange(len(points)), xp.to_device(cells)
    )
    order = xp.to_host(index.order)
    expected = oracle.squared_distances(points[order[:70]], points)
    expected[np.arange(70), order[:70]] = np.inf
    expected[~(probes[:, :, None] == cells).any(axis=1)] = np.inf
    limits = np.resize([np.inf, 3.0, 4.0], 70)
    expected[expected > limits[:, None]] = np.inf
    rows = np.argsort(expected, axis=1, kind="stable")[:, :6]
    expected = np.take_along_axis(expected, rows, axis=1)

    asked = (backend.as_float64(points[order[:70]]), 6, xp.arange(70), xp.to_device(limits))
    squared, found = map(xp.to_host, index.nearest_in(*asked, xp.to_device(probes)))
    assert_array_equal(squared, expected)
    assert_array_equal(found == NOT_FOUND, np.isinf(expected))
    assert_array_equal(order[found][found != NOT_FOUND], rows[found != NOT_FOUND])


def test_means_add_their_points_in_order(backend):
    points, ends = hard_rows("gaussian", 300, 13) * np.logspace(0, 9, 300)[:, None], [0, 1, 1, 300]
    means = backend.xp.full((4, 13), 7.0, np.float64)
    backend.search.store_means(on(backend, points), backend.move(np.array(ends)), means)
    expected = [np.full(13, 7.0), points[0], np.full(13, 7.0), sum(points[1:]) / 299]
    assert_array_equal(backend.xp.to_host(means), expected)


def test_a_search_of_everyone_in_many_columns(backend):
    xp, points = backend.xp, hard_rows("decimals", 260, 13)
    space = Space.build(backend, backend.as_float64(points), xp.arange(len(points)))
    squared, found = map(xp.to_host, space.table(xp.arange(len(points)), 3))
    order = xp.to_host(space.index.order)
    for ours, expected in zip((squared, order[found]), oracle.knn(points, 3), strict=True):
        assert_array_equal(ours, expected[order])


@pytest.mark.parametrize("columns", [1, 14])
@pytest.mark.parametrize("rows", [1, 31, 33])
def test_every_point_of_a_small_index(backend, rows, columns):
    check_search(
        backend,
        hard_rows("gaussian", rows, columns),
        hard_rows("gaussian", 3, columns, seed=1),
        rows,
    )


@pytest.mark.parametrize("columns", [2, 16])
def test_groups_are_avoided_and_limits_are_inclusive(backend, columns):
    points = hard_rows("lattice", 600, columns)
    groups = np.repeat(np.arange(3, dtype=np.int32), [290, 280, 30])
    points[:, 0] += 40 * groups
    asked = np.r_[0:64, 590:600]
    squared = oracle.squared_distances(points[asked], points)
    nearest_outside = np.where(groups[asked, None] == groups, np.inf, squared).min(axis=1)
    limits = nearest_outside + np.resize([0, -1, 90, np.inf], len(asked))
    check_search(backend, points, points[asked], 2, groups, groups[asked], limits)


@pytest.mark.parametrize("columns", [2, 16])
def test_floors_raise_the_distances_to_their_points(backend, columns):
    points = hard_rows("gaussian", 300, columns)
    groups = (points[:, 0] > 0).astype(np.int32)
    floors = np.random.default_rng(0).integers(0, 4, 300) * columns * 0.4
    limits = np.resize([0.5, 1, np.inf], 40) * columns
    check_search(backend, points, points[:40], 3, groups, groups[:40], limits, floors)


@pytest.mark.parametrize("columns", [3, 20])
def test_spatial_order_keeps_close_points_together(backend, columns):
    random = np.random.default_rng(0)
    side = random.permutation(np.repeat([0, 1], 512))
    points = random.normal(size=(1024, columns)) + 50.0 * side[:, None]
    order = backend.xp.to_host(backend.search.spatial_order(on(backend, points)))
    assert_array_equal(np.sort(order), np.arange(1024))
    assert np.count_nonzero(np.diff(side[order])) == 1


@pytest.mark.parametrize("columns", [1, 35])
def test_squared_distances_are_the_deciding_ones(backend, columns):
    first, second = hard_rows("decimals", 37, columns), hard_rows("decimals", 70, columns, seed=1)
    squared = backend.search.squared_distances(
        backend.as_float64(first), backend.as_float64(second)
    )
    assert_array_equal(backend.xp.to_host(squared), oracle.squared_distances(first, second))


def test_float32_subnormals_survive_widening(backend):
    values = np.array([[1e-45, -3e-39, 0.0, -0.0, 1.2e-38, -3e38]], np.float32)
    assert_array_equal(backend.xp.to_host(backend.as_float64(values)), values.astype(np.float64))


@pytest.mark.parametrize("norm", [Norm.MANHATTAN, Norm.CHEBYSHEV])
@pytest.mark.parametrize("columns", [3, 14])
def test_other_norms_with_groups_limits_and_floors(backend, norm, columns):
    points = hard_rows("decimals", 300, columns)
    check_search(backend, points, points[:9] + 0.1, 12, norm=norm)
    # Queries deep inside their group rely on a scout's clearance.
    groups = (points[:, 0] > np.quantile(points[:, 0], 0.8)).astype(np.int32)
    queries = np.linspace(points.min(axis=0), points[groups.argmax()], 80)
    terms = np.zeros(80, np.int32), np.full(80, 4.0), np.arange(300) % 3 * 0.5
    check_search(backend, points, queries, 2, groups, *terms, norm=norm)
