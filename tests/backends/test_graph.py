"""The passes over a neighbour table against literal definitions."""

import statistics

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpuclust.backends.graph_protocol import NO_COLUMN, NO_EDGE, NO_PIECE, EdgeCosts
from tests import oracle
from tests.hard_numbers import hard_rows

COUNT, WIDTH = 101, 37
SQUARED, _INDICES = oracle.knn(hard_rows("lattice", COUNT, 2), WIDTH)
TABLE = _INDICES.astype(np.int32)
MUTUAL = np.array(
    [[[*TABLE[other], point].index(point) for other in row] for point, row in enumerate(TABLE)],
    np.uint16,
)


def call(backend, name, *arguments):
    xp = backend.xp
    moved = (xp.to_device(value) if isinstance(value, np.ndarray) else value for value in arguments)
    return xp.to_host(getattr(backend.graph, name)(*moved))


def draw(high, dtype=np.int64, seed=0):
    return np.random.default_rng(seed).integers(0, high, COUNT).astype(dtype)


def first_columns(passes):
    return np.where(passes.any(axis=1), passes.argmax(axis=1), NO_COLUMN)


def test_reverse_counts_add_up(backend):
    counts = backend.xp.full(COUNT, 5, np.int32)
    backend.graph.add_reverse_counts(backend.xp.to_device(TABLE), 3, 36, counts)
    assert_array_equal(
        backend.xp.to_host(counts), 5 + np.bincount(TABLE[:, 3:36].ravel(), minlength=COUNT)
    )


def test_mutual_ranks(backend):
    assert_array_equal(call(backend, "mutual_ranks", TABLE), MUTUAL)


@pytest.mark.parametrize("k", [2, 5, 35])
def test_mutual_components(backend, k):
    members = draw(4) > 0
    edges = [
        (point, other)
        for point in np.flatnonzero(members)
        for other in TABLE[point, :k]
        if members[other] and point in TABLE[other, :k]
    ]
    roots = call(backend, "mutual_components", TABLE, MUTUAL, k, members)
    assert_array_equal(roots, oracle.components(COUNT, edges))


@pytest.mark.parametrize("edges", [0, 450])
def test_components(backend, edges):
    first, second = np.random.default_rng(0).integers(0, 500, (2, edges), np.int32)
    roots = call(backend, "components", 500, first, second)
    assert_array_equal(roots, oracle.components(500, zip(first, second, strict=True)))


def test_first_higher(backend):
    major, minor = draw(3), -draw(4, seed=1)
    merit = 10 * major + minor
    columns = call(backend, "first_higher", TABLE, 34, major, minor)
    assert_array_equal(columns, first_columns(merit[TABLE[:, :34]] > merit[:, None]))


def test_first_outside(backend):
    groups = (np.arange(COUNT) == 7).astype(np.int32)
    columns = call(backend, "first_outside", TABLE, groups)
    assert_array_equal(columns, first_columns(groups[TABLE] != groups[:, None]))


@pytest.mark.parametrize(("k", "spread"), [(4, 3), (33, 2**44)])
def test_sums_and_medians(backend, k, spread):
    values = draw(spread)
    assert_array_equal(
        call(backend, "neighbor_sums", TABLE, k, values), values[TABLE[:, :k]].sum(axis=1)
    )
    medians = [statistics.median_low(values[[point, *row[:k]]]) for point, row in enumerate(TABLE)]
    assert_array_equal(call(backend, "neighbor_medians", TABLE, k, values), medians)


@pytest.mark.parametrize(("k", "kinds"), [(1, 2), (4, 3), (10, 8), (31, 60)])
def test_labels_among_neighbors(backend, k, kinds):
    labels = draw(kinds, np.int32) - 1
    rows = [labels[[point, *row[:k]]].tolist() for point, row in enumerate(TABLE)]
    alike = [row.count(row[0]) - 1 for row in rows]
    assert_array_equal(call(backend, "count_alike", TABLE, k, labels), alike)
    # statistics.mode gives ties to the value that comes first.
    modes = [statistics.mode([label for label in row if label >= 0] or [-1]) for row in rows]
    assert_array_equal(call(backend, "neighbor_modes", TABLE, k, labels), modes)


@pytest.mark.parametrize(("k", "count"), [(2, 3), (6, 60), (35, 5)])
def test_lightest_edges(backend, k, count):
    xp = backend.xp
    pieces = draw(count + 1, np.int32) + NO_PIECE
    ranks = np.random.default_rng(1).permutation(COUNT).astype(np.int32)
    distances = np.sqrt(SQUARED).astype(np.float32)
    radii, stretches = draw(3, np.float32, seed=2), 1 + draw(2, np.float32, seed=3)

    best = [(NO_EDGE, NO_EDGE)] * count
    lists_another = np.zeros(COUNT, bool)
    for point, column in np.ndindex(COUNT, k):
        ends = [point, TABLE[point, column]]
        if NO_PIECE in pieces[ends] or pieces[ends[0]] == pieces[ends[1]]:
            continue
        lists_another[point] = True
        cost = max(*radii[ends], distances[point, column] * stretches[ends].max())
        key = int(cost.view(np.int32)) << 32 | int(distances[point, column].view(np.int32))
        for piece in pieces[ends]:
            best[piece] = min(
                best[piece], (key, int(ranks[ends].min()) << 32 | int(ranks[ends].max()))
            )

    costs = EdgeCosts(*map(xp.to_device, (distances, radii, stretches, ranks)))
    bordering = xp.to_device(pieces != NO_PIECE)
    result = backend.graph.lightest_edges(
        xp.to_device(TABLE), k, costs, xp.to_device(pieces), count, bordering
    )
    assert list(zip(*map(xp.to_host, result), strict=True)) == best
    assert_array_equal(xp.to_host(bordering), lists_another)
