"""The error bound of the search on tensor cores, against inputs that are built to sit on it.

Each attack is first shown to work on a kernel whose bound has been weakened.
"""

import numpy as np
import pytest

from gpuclust.backends import Coordinates
from gpuclust.backends.cuda import tensor
from gpuclust.backends.cuda.discovery import open_device
from gpuclust.backends.cuda.tensor import TensorSearch
from gpuclust.backends.cuda.tensor_cells import CellSearch
from gpuclust.backends.cuda.tiles import TileIndex
from gpuclust.backends.search_protocol import NO_GROUP
from tests import oracle
from tests.emulator.fixtures import with_bug

COLUMNS = 64

# Just under half of a last place, for halves from 1,024 to 2,048.
NUDGE = 0.499


@pytest.fixture(params=[0, 1, 2, 3, pytest.param("gpu", marks=pytest.mark.gpu)])
def gpu(request):
    """A real GPU, or the emulator with each way of rounding."""
    if request.param == "gpu":
        return open_device()
    return request.getfixturevalue("make_emulator")(checked=False, seed=request.param)


def finds_the_nearest(gpu, points, queries):
    """With the origin as the centre and a scale of 1, so that the rounding is known in advance."""
    xp = gpu.xp
    index = TileIndex.build(gpu, Coordinates.of(xp, xp.to_device(points)), xp.arange(len(points)))
    search = TensorSearch.around(index, xp.full((COLUMNS, 1), 0.0, np.float64), 1.0)
    no_one, no_limits = (
        xp.full(len(queries), *fill) for fill in ((NO_GROUP, "i4"), (np.inf, "f8"))
    )
    _, found, overflowed = search.nearest(xp.to_device(queries), 1, no_one, no_limits)
    assert not xp.any(overflowed)
    return np.array_equal(
        xp.to_host(index.order)[xp.to_host(found)], oracle.knn(points, 1, queries)[1]
    )


def diagonal(rival, neighbor, query):
    """Rows that have one value in every column, so that all their errors point along one line."""
    return np.outer([rival, neighbor], np.ones(COLUMNS)), np.full((1, COLUMNS), query)


def points_rounded_apart():
    """Rounding brings the rival nearly a last place nearer than the true neighbour."""
    return diagonal(-1030 - NUDGE, 1031 - NUDGE, 2.0**-9)


def query_rounded_apart():
    """The points are exact, and rounding moves the query from its neighbour towards the rival."""
    return diagonal(1 - 2**-7, 2062, 1031 + NUDGE)


def summed_apart():
    """Long rows of exact halves, whose distances differ by far less than the sums' errors."""
    random = np.random.default_rng(0)
    query = random.integers(1900, 2000, COLUMNS).astype(float)
    points = query + random.choice([-20, 20], (120, COLUMNS))
    points[:, 0] = query[0] + 1
    points[77, 0] = query[0]
    return points, np.tile(query, (16, 1))


def flushed_apart():
    """The query and the rival both become zero."""
    return diagonal(*np.array([-0.99, 2.9, 0.99]) * 2.0**-14)


ATTACKS = {
    "points rounded apart": (points_rounded_apart, "/ (1 - share) * (1 + REACH", "* (1 + REACH"),
    "query rounded apart": (query_rounded_apart, "rounded + 2 * moved", "rounded + moved"),
    "sums rounded apart": (summed_apart, "kth_bound + 6 * slip * norm", "kth_bound"),
    "small values flushed": (flushed_apart, " + 2 * flushing_error(columns)", ""),
}


@pytest.mark.parametrize("attack", ATTACKS)
def test_no_neighbour_is_lost(gpu, attack):
    assert finds_the_nearest(gpu, *ATTACKS[attack][0]())


@pytest.mark.parametrize("attack", ATTACKS)
def test_a_weaker_bound_would_lose_one(make_emulator, monkeypatch, attack):
    make, correct, weaker = ATTACKS[attack]
    monkeypatch.setattr(tensor, "LISTS", with_bug(tensor.LISTS, correct, weaker))
    assert not finds_the_nearest(make_emulator(checked=False), *make())


def test_a_smaller_slip_would_lose_one(make_emulator, monkeypatch):
    monkeypatch.setattr(tensor, "slip", lambda columns: 2.0**-22)
    assert not finds_the_nearest(make_emulator(checked=False), *summed_apart())


@pytest.mark.parametrize("columns", [12, 300])
@pytest.mark.parametrize("offset", [0, 1500])
@pytest.mark.parametrize("by_cell", [False, True])
def test_every_product_is_the_bound_that_the_proof_claims(gpu, columns, offset, by_cell):
    xp = gpu.xp
    rows = (offset + np.random.default_rng(0).normal(size=(100, columns)) * 99).astype(np.float16)
    index = TileIndex.build(
        gpu, Coordinates.of(xp, xp.to_device(rows.astype(float))), xp.arange(len(rows))
    )
    search = TensorSearch.around(index, xp.full((columns, 1), 0.0, np.float64), 1.0)
    # With so large a k, every pair stays in the lists.
    everyone = xp.arange(len(rows))
    if by_cell:
        cells, one_cell = CellSearch.build(search), xp.full((len(rows), 1), 0, np.int32)
        lists = cells._filter(cells.points, len(rows), everyone, one_cell, None)
    else:
        lists = search._filter(search.points, len(rows), everyone, None)
    pairs = xp.to_host(lists.entries)[:, : len(rows) - 1]
    bounds, others = (pairs >> 32).astype(np.uint32).view(np.float32), pairs.astype(np.int32)

    rows = rows[xp.to_host(index.order)].astype(float)
    exact = np.take_along_axis(oracle.squared_distances(rows, rows), others, axis=1)
    norms = np.sum(rows * rows, axis=1)
    assert np.all(bounds <= exact)
    assert np.all(bounds >= exact - 2 * tensor.slip(columns) * (norms[:, None] + norms[others]))
