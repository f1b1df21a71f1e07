"""The cells as a graph, with what several techniques share worked out once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components

from gpuclust import progress
from gpuclust.backends import Array, Backend
from gpuclust.backends.cpu.jit import compiled
from gpuclust.backends.grid_protocol import EMPTY, Components, SortedCells, words_for
from gpuclust.backends.memory import format_bytes, require_memory
from gpuclust.ensemble import number_by_population

FEWER_CELLS = "Lower bins, or raise min_population or drop_fraction."

# An edge is an int32 and a flag, and one copy of the graph is made at a time.
EDGE_BYTES = 10

# SciPy's graph routines count edges in int32.
MOST_EDGES = 2**31 - 1

# Counting the edges of this many cells estimates the total to within a few percent.
PROBED_CELLS = 256

# The sweep is quadratic, and would pass a quarter of an hour on two cores beyond this.
MOST_SIGHT_CELLS = 150_000


@dataclass
class CellGraph:
    """Distinct cells in serial order. Arrays are on the host unless they say otherwise."""

    backend: Backend
    cells: np.ndarray
    populations: np.ndarray
    bins: np.ndarray

    observation_weight: float = 1.0
    """The population that counts as one observation in tests against Poisson noise."""

    def __len__(self) -> int:
        return len(self.cells)

    def subgraph(self, chosen: np.ndarray) -> "CellGraph":
        """The cells under a mask. They inherit their adjacency, if it is already known."""
        if chosen.all():
            return self
        cells, populations = self.cells[chosen], self.populations[chosen]
        part = CellGraph(self.backend, cells, populations, self.bins, self.observation_weight)
        if "adjacency" in vars(self):
            part.adjacency = _among(self.adjacency, chosen)
        return part

    def numbered(self, labels: np.ndarray) -> np.ndarray:
        return number_by_population(labels, self.populations)

    @cached_property
    def _trie(self) -> SortedCells:
        xp = self.backend.xp
        return SortedCells(xp.to_device(self.cells), xp.to_device(_run_ends(self.cells)))

    def _degrees(self, sources: np.ndarray) -> np.ndarray:
        xp = self.backend.xp
        on_device = xp.to_device(sources.astype(np.int32))
        return xp.to_host(self.backend.grid.count_adjacent(self._trie, on_device))

    @cached_property
    def estimated_edges(self) -> int:
        """About the number of ordered adjacent pairs, at a small part of the cost of counting."""
        probes = np.random.default_rng(0).choice(len(self), min(len(self), PROBED_CELLS), False)
        return round(self._degrees(probes).mean() * len(self))

    @cached_property
    def adjacency(self) -> scipy.sparse.csr_array:
        """NN1, as booleans: the pairs of cells that differ by at most 1 on every axis."""
        xp = self.backend.xp
        self._require_edges(self.estimated_edges)
        with progress.stage("Finding adjacent cells"):
            offsets = np.append(0, np.cumsum(self._degrees(np.arange(len(self))), dtype=np.int64))
            total = int(offsets[-1])
            self._require_edges(total)
            adjacent = self.backend.grid.list_adjacent(self._trie, xp.to_device(offsets), total)
        return _as_graph(offsets.astype(np.int32), xp.to_host(adjacent))

    def _require_edges(self, edges: int) -> None:
        what = f"The adjacency of {len(self):,} cells, with about {edges:,} edges,"
        require_memory(self.backend, EDGE_BYTES * edges, what, FEWER_CELLS)
        if edges > MOST_EDGES:
            raise MemoryError(
                f"{what} needs {format_bytes(EDGE_BYTES * edges)} of memory and exceeds the "
                f"limit of {MOST_EDGES:,} edges. {FEWER_CELLS}"
            )

    @cached_property
    def components(self) -> np.ndarray:
        """CONN: each cell's connected component, heaviest first."""
        return self.numbered(pieces_of(self.adjacency))

    @cached_property
    def sight(self) -> Array:
        """LOS, as a bit matrix on the device."""
        require_sight(self.backend, len(self))
        xp = self.backend.xp
        sizes = np.bincount(self.components)
        stops = np.cumsum(sizes)[self.components]
        members = np.argsort(self.components, kind="stable")
        parts = (members, stops - sizes[self.components], stops)
        components = Components(*(xp.to_device(part.astype(np.int32)) for part in parts))
        return self.backend.grid.line_of_sight(xp.to_device(self.cells), components)

    @cached_property
    def visibility(self) -> np.ndarray:
        """The number of cells that each cell sees, itself included."""
        everything = self.backend.xp.to_device(np.full(words_for(len(self)), ~np.uint64(0)))
        return self._count_shared(np.arange(len(self)), everything)

    def mutual_visibility(self, source: int, others: np.ndarray) -> np.ndarray:
        """LLL[source, others]: the number of cells that both see, or 0 for a hidden pair."""
        row = self.sight[source]
        is_seen = unpack_bits(self.backend.xp.to_host(row), len(self))[others]
        shared = np.zeros(len(others), np.int32)
        shared[is_seen] = self._count_shared(others[is_seen], row)
        return shared

    def _count_shared(self, rows: np.ndarray, mask: Array) -> np.ndarray:
        xp = self.backend.xp
        on_device = xp.to_device(rows.astype(np.int32))
        return xp.to_host(self.backend.grid.count_shared(self.sight, on_device, mask))


def require_sight(backend: Backend, n_cells: int) -> None:
    """Raise MemoryError if there are too many cells for line of sight."""
    what = f"Line of sight among {n_cells:,} cells"
    remedy = f"{FEWER_CELLS} Or leave out los_maxvis, los_mutual and spectral07 to spectral12."
    needed = 8 * n_cells * words_for(n_cells)
    if n_cells > MOST_SIGHT_CELLS:
        raise MemoryError(
            f"{what} needs {format_bytes(needed)} of memory and exceeds the limit of "
            f"{MOST_SIGHT_CELLS:,} cells. {remedy}"
        )
    require_memory(backend, needed, what, remedy)


def pieces_of(adjacency: scipy.sparse.csr_array) -> np.ndarray:
    """Label the connected pieces of a symmetric graph."""
    # Strong components are the same here, and SciPy finds them without transposing the graph.
    return connected_components(adjacency, connection="strong")[1]


def unpack_bits(words: np.ndarray, count: int) -> np.ndarray:
    """The first `count` bits of each row of uint64 words, as booleans."""
    return np.unpackbits(words.view(np.uint8), axis=-1, count=count, bitorder="little").view(bool)


def _as_graph(offsets: np.ndarray, adjacent: np.ndarray) -> scipy.sparse.csr_array:
    shape = (len(offsets) - 1,) * 2
    return scipy.sparse.csr_array((np.ones(len(adjacent), bool), adjacent, offsets), shape=shape)


def _among(adjacency: scipy.sparse.csr_array, chosen: np.ndarray) -> scipy.sparse.csr_array:
    """The graph of the cells under a mask. Indexing twice in SciPy would take twice the memory."""
    numbers = np.where(chosen, np.cumsum(chosen) - 1, EMPTY).astype(np.int32)
    offsets = np.zeros(np.count_nonzero(chosen) + 1, np.int32)
    adjacent = np.empty(adjacency.nnz, np.int32)
    _renumber_edges(adjacency.indptr, adjacency.indices, numbers, offsets, adjacent)
    return _as_graph(offsets, adjacent[: offsets[-1]])


@compiled
def _renumber_edges(
    offsets: np.ndarray,
    adjacent: np.ndarray,
    numbers: np.ndarray,
    new_offsets: np.ndarray,
    new_adjacent: np.ndarray,
) -> None:
    total = 0
    for cell in range(len(numbers)):
        if numbers[cell] != EMPTY:
            for edge in range(offsets[cell], offsets[cell + 1]):
                new_adjacent[total] = numbers[adjacent[edge]]
                total += numbers[adjacent[edge]] != EMPTY
            new_offsets[numbers[cell] + 1] = total


def _run_ends(cells: np.ndarray) -> np.ndarray:
    """See `SortedCells.run_ends`."""
    ends = np.empty_like(cells)
    is_last = np.arange(len(cells)) == len(cells) - 1
    for axis in reversed(range(cells.shape[1])):
        stops = np.flatnonzero(is_last) + 1
        ends[:, axis] = np.repeat(stops, np.diff(stops, prepend=0))
        is_last[:-1] |= cells[1:, axis] != cells[:-1, axis]
    return ends
