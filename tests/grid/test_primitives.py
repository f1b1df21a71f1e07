"""Each grid primitive, on each backend, against its definition."""

import numpy as np
import pytest

from gpuclust.backends import select_backend
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.backends.cuda import grid as launchers
from gpuclust.grid.graph import unpack_bits
from tests.grid import oracle

SPARSE_GRIDS = [
    ((40,), 0.8),
    ((11, 9), 0.75),
    ((5, 4, 5), 0.7),
    ((3, 3, 3, 3), 0.6),
    ((3,) * 6, 0.1),
]


def test_column_limits_ignore_values_beyond_the_fences(backend):
    values = np.random.default_rng(0).normal(size=(333, 3))
    fences = np.array([[-np.inf, np.inf], [-0.5, 1.0], [50.0, 60.0]])
    limits = backend.grid.column_limits(backend.move(values), backend.move(fences))
    inner = values[(values[:, 1] >= -0.5) & (values[:, 1] <= 1), 1]
    expected = [
        [values[:, 0].min(), values[:, 0].max()],
        [inner.min(), inner.max()],
        [np.inf, -np.inf],
    ]
    np.testing.assert_array_equal(limits, expected)


def test_binning_follows_the_formula_on_values_at_the_edges(backend):
    values = np.random.default_rng(1).normal(size=(301, 3)).round(1)
    low, high, bins = values.min(axis=0), values.max(axis=0), np.array([10, 49, 1], np.int32)
    arguments = (values, np.column_stack([low, high]), bins)
    cells = backend.grid.bin_rows(*map(backend.move, arguments))
    expected = np.minimum(np.floor(bins * (values - low) / (high - low)), bins - 1)
    np.testing.assert_array_equal(backend.xp.to_host(cells), expected)


def test_values_beyond_the_grid_stay_in_its_margin(backend):
    column = [-1e308, -1.5, -1e-320, 0.0, 4.0, np.nextafter(4, 5), 5.5, 1e308]
    values = np.column_stack([column, column])
    arguments = (values, np.array([[0.0, 4.0], [0.0, 0.0]]), np.array([4, 1], np.int32))
    cells = backend.xp.to_host(backend.grid.bin_rows(*map(backend.move, arguments)))
    assert cells.T.tolist() == [[-2, -2, -1, 0, 3, 4, 5, 5], [-2, -2, -2, 0, 2, 2, 2, 2]]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (500, 2), (300, 30)])
def test_counts_equal_numpy_unique(backend, shape, weighted):
    generator = np.random.default_rng(2)
    rows = generator.integers(-2, 8, shape, np.int32)[generator.integers(shape[0], size=shape[0])]
    weights = generator.integers(1, 2**34, len(rows)) if weighted else None
    counted = backend.grid.count_cells(
        backend.move(rows), backend.move(weights) if weighted else None
    )
    cells, totals = map(backend.xp.to_host, counted)
    order = np.lexsort(cells.T[::-1])
    expected, inverse = np.unique(rows, axis=0, return_inverse=True)
    np.testing.assert_array_equal(cells[order], expected)
    np.testing.assert_array_equal(totals[order], np.bincount(inverse.ravel(), weights))


def test_tables_and_hashes_are_the_same_on_every_backend(backend):
    cpu = CpuBackend()
    cells = (oracle.random_cells(3, (20, 20), 0.5) - 2).astype(np.int32, order="C")
    queries = (oracle.box(20, 20) - 2).astype(np.int32, order="C")
    places = {tuple(cell): place for place, cell in enumerate(cells.tolist())}
    expected = [places.get(tuple(query), -1) for query in queries.tolist()]
    for builder, reader in [(backend, cpu), (cpu, backend)]:
        table = builder.xp.to_host(builder.grid.index_cells(builder.move(cells)))
        found = reader.grid.find_cells(*map(reader.move, (cells, table, queries)))
        assert reader.xp.to_host(found).tolist() == expected
    hashes = backend.xp.to_host(backend.grid.hash_cells(backend.move(queries)))
    np.testing.assert_array_equal(hashes, cpu.grid.hash_cells(queries))
    assert len(set(hashes)) == len(queries)


@pytest.mark.parametrize(("sides", "share"), [*SPARSE_GRIDS, ((1, 1), 1), ((30, 30), 0.4)])
def test_adjacency_equals_brute_force(backend, sides, share, monkeypatch):
    monkeypatch.setattr(launchers, "_walks_per_launch", lambda trie: 70)
    graph = oracle.make_graph(backend, oracle.random_cells(4, sides, share))
    np.testing.assert_array_equal(graph.adjacency.toarray(), oracle.adjacency(graph.cells))
    assert graph.adjacency.has_sorted_indices
    part = graph.subgraph(np.arange(len(graph)) % 3 != 1)
    np.testing.assert_array_equal(part.adjacency.toarray(), oracle.adjacency(part.cells))


def test_adjacency_in_forty_dimensions(backend):
    generator = np.random.default_rng(5)
    cells = generator.choice(3, (120, 40), p=[0.1, 0.8, 0.1])
    graph = oracle.make_graph(backend, np.unique(cells, axis=0))
    expected = oracle.adjacency(graph.cells)
    assert 0.1 < expected.mean() < 0.9
    np.testing.assert_array_equal(graph.adjacency.toarray(), expected)


@pytest.mark.parametrize(("sides", "share"), SPARSE_GRIDS)
def test_line_of_sight_and_its_products_equal_their_definitions(backend, sides, share, monkeypatch):
    monkeypatch.setattr(launchers, "MOST_SWEEPS", 29)
    graph = oracle.make_graph(backend, oracle.random_cells(6, sides, share))
    expected = oracle.line_of_sight(graph.cells)
    assert not expected.all()
    np.testing.assert_array_equal(
        unpack_bits(backend.xp.to_host(graph.sight), len(graph)), expected
    )
    np.testing.assert_array_equal(graph.visibility, expected.sum(axis=1))
    mutual = expected * (expected.astype(int) @ expected)
    for source in (0, len(graph) - 1):
        shared = graph.mutual_visibility(source, np.arange(len(graph)))
        np.testing.assert_array_equal(shared, mutual[source])


def test_layers_wider_than_a_block_give_the_same_sight(cuda_device):
    cells = oracle.random_cells(7, (3,) * 6, 0.5)
    backend = select_backend(cuda_device)
    bits = backend.xp.to_host(oracle.make_graph(backend, cells).sight)
    np.testing.assert_array_equal(bits, oracle.make_graph(CpuBackend(), cells).sight)
