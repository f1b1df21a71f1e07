"""The passes over a neighbour table against literal definitions."""

import statistics

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpuclust.auto.networks import Network
from gpuclust.backends import point_layout as layout
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.backends.graph_protocol import (
    NO_COLUMN,
    NO_EDGE,
    NO_PIECE,
    EdgeCosts,
    Edges,
    Pieces,
)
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


def test_first_labels(backend):
    labels = np.where(np.arange(COUNT) < 2, draw(9, seed=1), -1).astype(np.int32)
    rows = [labels[[point, *row]] for point, row in enumerate(TABLE)]
    expected = [next((label for label in row if label >= 0), -1) for row in rows]
    assert -1 in expected
    assert_array_equal(call(backend, "first_labels", TABLE, labels), expected)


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


def literal_features(table, point):
    """Those that need no cluster's traits, in float64, and the rival."""
    row, distances, traits = table.indices[point], table.distances[point], table.traits
    steps = (distances[:, None] > traits[row, layout.DISTANCES :]).sum(axis=1)
    links, labels = table.strengths[np.arange(len(row)), steps], table.labels[row]
    others = [label for label in labels if label != table.labels[point]]
    rival = max(others, key=lambda label: links[labels == label].sum(), default=None)
    sides = labels == table.labels[point], labels == rival
    shares = [
        part
        for side in sides
        for part in (links @ side / links.sum(), side.mean(), side[:6].mean())
    ]
    contrasts = table.sharpness * np.diff(traits[point, : layout.R24 + 1])
    features = [*contrasts / (1 + abs(contrasts) / 5), *shares, np.mean(steps < 4), links.sum()]
    return features, row[sides[1]][0] if others else point


@pytest.mark.parametrize(("width", "kinds"), [(1, 2), (5, 2), (24, 3), (24, 40)])
def test_points_are_described_alike_everywhere(backend, width, kinds):
    rng = np.random.default_rng(0)
    distances = np.sqrt(SQUARED[:, :width] + 1).astype(np.float32)
    traits = rng.normal(size=(COUNT, layout.TRAITS)).astype(np.float32)
    traits[:, layout.DISTANCES :] = distances[:, np.minimum([2, 5, 11, 23], width - 1)]
    strengths = rng.random((width, layout.BACK_STEPS), np.float32)
    clusters = rng.normal(size=(kinds, layout.CLUSTER_TRAITS)).astype(np.float32)
    arrays = TABLE[:, :width].copy(), distances, traits, strengths, draw(kinds, np.int32), clusters
    table, rows = (
        layout.LabelledTable(*arrays, np.float32(3)),
        np.arange(COUNT, dtype=np.int32)[::-2],
    )

    xp = backend.xp
    moved = layout.LabelledTable(*map(xp.to_device, arrays), table.sharpness)
    features, rivals = map(xp.to_host, backend.graph.describe_points(moved, xp.to_device(rows)))
    assert_array_equal(features, CpuBackend(1).graph.describe_points(table, rows.copy())[0])
    expected, expected_rivals = zip(*(literal_features(table, row) for row in rows), strict=True)
    assert_array_equal(rivals, expected_rivals)
    assert features[:, [*range(4), *range(14, 22)]] == pytest.approx(np.array(expected), abs=1e-5)
    assert_array_equal(features[:, 24:32], clusters[table.labels[rows], 1:])
    assert_array_equal(features[:, 32:], clusters[table.labels[rivals], 1:5])


@pytest.mark.parametrize("rows", [1, 8])
def test_layers_add_their_inputs_in_order(backend, rows):
    rng = np.random.default_rng(0)
    network = Network.of([rng.normal(size=shape) for shape in ((12, 64), (65, 3))])
    expected = features = rng.normal(size=(rows, 11)).astype(np.float32)
    for weights, biases, least in network.layers:
        sums = np.tile(biases, (rows, 1))
        for inputs, factors in zip(expected.T, weights, strict=True):
            sums += np.outer(inputs, factors)
        expected = np.maximum(sums, least)
    layers = network.on_device(backend.xp)
    assert_array_equal(call(backend, "apply_layers", features, layers), expected)


def first_exits(k, costs, names):
    """Each piece's (key, pair of ranks, ends), and a mask of the points that list another piece."""
    exits, lists_another = {}, np.zeros(COUNT, bool)
    for point, column in np.ndindex(COUNT, k):
        ends = [point, TABLE[point, column]]
        if NO_PIECE in names[ends] or names[ends[0]] == names[ends[1]]:
            continue
        lists_another[point] = True
        distance, ranks = costs.distances[point, column], costs.ranks[ends].tolist()
        cost = max(*costs.radii[ends], distance * costs.stretches[ends].max())
        key = int(cost.view(np.int32)) << 32 | int(distance.view(np.int32))
        edge = (key, min(ranks) << 32 | max(ranks), cost, ends)
        for name in names[ends]:
            exits[name] = min(exits.get(name, edge), edge)
    return exits, lists_another


def edge_costs():
    ranks = np.random.default_rng(1).permutation(COUNT).astype(np.int32)
    radii, stretches = draw(3, np.float32, seed=2), 1 + draw(2, np.float32, seed=3)
    return EdgeCosts(
        np.sqrt(SQUARED).astype(np.float32), radii, stretches, ranks, ranks.argsort().astype("i4")
    )


@pytest.mark.parametrize("k", [2, 35])
def test_lightest_edges(backend, k):
    xp, costs, names = backend.xp, edge_costs(), draw(9, np.int32) - 1
    exits, lists_another = first_exits(k, costs, names)
    bordering = xp.to_device(names != NO_PIECE)
    placed = (xp.to_device(TABLE), k, EdgeCosts(*map(xp.to_device, costs)), xp.to_device(names))
    found = map(xp.to_host, backend.graph.lightest_edges(*placed, 9, bordering))
    assert [*zip(*found, strict=True)] == [exits.get(name, (NO_EDGE,) * 2)[:2] for name in range(9)]
    assert_array_equal(xp.to_host(bordering), lists_another)


@pytest.mark.parametrize(("k", "tolerance"), [(2, 0.9), (6, 1.0), (35, 9.0)])
def test_every_round_of_joining_pieces(backend, k, tolerance):
    xp = backend.xp
    costs = edge_costs()
    radii = costs.radii
    sizes = draw(4)
    names = np.where(sizes > 0, np.arange(COUNT), NO_PIECE).astype(np.int32)
    unset = np.full((2, COUNT), NO_EDGE)
    pieces = Pieces(
        *(xp.to_device(part.copy()) for part in (names, sizes, radii, sizes > 0, *unset))
    )
    placed = (xp.to_device(TABLE), k, EdgeCosts(*map(xp.to_device, costs)), tolerance, pieces)

    taken, joins = {}, None
    while joins != 0:
        exits, lists_another = first_exits(k, costs, names)
        before = len(taken)
        for name, (key, pair, cost, ends) in exits.items():
            if sizes[names == name].sum() < k or cost <= tolerance * radii[names == name].min():
                taken[key, pair] = ends
        names = np.where(sizes > 0, oracle.components(COUNT, taken.values()), NO_PIECE)

        joins = backend.graph.join_pieces(*placed)
        found = Pieces(*map(xp.to_host, pieces))
        assert joins == len(taken) - before
        assert_array_equal(found.names, names)
        assert_array_equal(found.bordering, lists_another)
        assert {*zip(found.keys, found.pairs, strict=True)} == {*taken, (NO_EDGE, NO_EDGE)}
        for name in set(names) - {NO_PIECE}:
            assert found.sizes[name] == sizes[names == name].sum()
            assert found.peaks[name] == radii[names == name].min()
    assert len(taken) > 20


@pytest.mark.parametrize("width", [1, 8])
def test_a_round_of_the_spanning_tree(backend, width):
    xp = backend.xp
    table, squared = TABLE[:, :width], SQUARED[:, :width]
    names = oracle.components(COUNT, [(point, TABLE[point, 0]) for point in range(70)])
    ranks = 3 * np.random.default_rng(1).permutation(COUNT).astype(np.int32)
    columns = first_columns(names[table] != names[:, None])
    firsts = {}
    for point in np.flatnonzero(columns != NO_COLUMN):
        other = table[point, columns[point]]
        edge = (squared[point, columns[point]], *sorted(ranks[[point, other]]), point, other)
        firsts[names[point]] = min(firsts.get(names[point], edge), edge)
    ends = [edge[3:] for edge in firsts.values()]
    renamed = oracle.components(COUNT, [*enumerate(names), *ends])

    placed = [xp.to_device(part) for part in (table, squared, names.astype(np.int32))]
    exits = backend.graph.shortest_exits(*placed)
    assert_array_equal(xp.to_host(exits.columns), columns)
    shortest = [firsts.get(name, [np.inf])[0] for name in range(COUNT)]
    assert_array_equal(xp.to_host(exits.shortest), shortest)

    tree = Edges(*(xp.full(COUNT, -1, kind) for kind in (np.int32, np.int32, np.float64)))
    joins = backend.graph.join_by_exits(*placed, exits, xp.to_device(ranks), tree)
    assert_array_equal(xp.to_host(placed[2]), renamed)
    taken = {(length, *sorted(pair)) for *pair, length in zip(*map(xp.to_host, tree), strict=True)}
    assert taken - {(-1, -1, -1)} <= {(edge[0], *sorted(edge[3:])) for edge in firsts.values()}
    assert joins == len(taken) - 1 == len(set(names)) - len(set(renamed)) > 0
