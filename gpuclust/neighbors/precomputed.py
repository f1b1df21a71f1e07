"""Points known only by a sparse neighbour graph, in scikit-learn's convention.

Row i stores the distances from point i to its neighbours. A stored zero is a distance, and a
point's entry for itself may be there or not.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import dijkstra

from gpuclust.backends import Array, Arrays, Backend
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.inputs import RowWeights, as_matrix, require_matrix_shape
from gpuclust.neighbors.graph import NeighborGraph
from gpuclust.neighbors.graph_copies import find_copies, merge_copies
from gpuclust.neighbors.graph_paths import nearest_along_edges
from gpuclust.neighbors.points import NO_POINT, Points, weighted_rows
from gpuclust.neighbors.tolerances import nearly_zero

# With fewer neighbours, every method only fragments the data.
NARROWEST_GRAPH = 8

# Rows of one length are sorted in blocks of about this many entries.
SORTED_ENTRIES = 1 << 20


def as_distances(X: Any) -> Any:
    """Check a user's distances: a host matrix, or a graph in CSR form. They are not modified.

    Rounding may have taken an entry a little below zero. A matrix's readers take that as zero.
    """
    if type(X).__module__.startswith("cupyx."):
        X = X.get()
    if not scipy.sparse.issparse(X):
        matrix = CpuBackend().move(as_matrix(X))
        if not matrix.min() >= (least := -nearly_zero(matrix)):
            row, column = np.argwhere(~(matrix >= least))[0]
            raise _no_distance(matrix[row, column], row, column)
        return matrix
    require_matrix_shape(X.shape)
    graph = scipy.sparse.csr_array(X)
    faulty = np.flatnonzero(~np.isfinite(graph.data) | (graph.data < -nearly_zero(graph.data)))
    if len(faulty):
        row = np.searchsorted(graph.indptr, faulty[0], side="right") - 1
        raise _no_distance(graph.data[faulty[0]], row, graph.indices[faulty[0]])
    if graph.data.min(initial=0) < 0:
        graph.data = np.maximum(graph.data, 0)
    return graph


def _no_distance(value: float, row: int, column: int) -> ValueError:
    return ValueError(
        f"{'Negative values in data: ' if value < 0 else ''}X contains {value} at row {row}, "
        f"column {column} (counting from 0). Distances must be finite, not NaN, and not negative."
    )


def without_isolated(
    backend: Backend, graph: scipy.sparse.csr_array, row_weights: RowWeights | None
) -> RowWeights | None:
    """Rows that neither list another nor are listed get no weight, which makes them noise."""
    entries = graph.tocoo()
    is_linked = np.zeros(max(graph.shape), np.bool_)
    is_linked[np.compress(entries.row != entries.col, entries.coords, axis=1)] = True
    if is_linked.all() or not is_linked.any():
        return row_weights
    kept = backend.xp.to_device(is_linked[: graph.shape[0]].astype(np.int64))
    if row_weights is None:
        return RowWeights(kept, 1.0)
    return RowWeights(kept * row_weights.values, row_weights.unit)


def graph_points(
    backend: Backend, graph: scipy.sparse.csr_array, weights: RowWeights | None, *, only_equal: bool
) -> Points:
    """Copies, as `find_copies` knows them, are one point. Ranks follow the points' first rows."""
    if graph.shape[0] != graph.shape[1]:
        raise ValueError(f"A precomputed graph must be square to fit, not {graph.shape}.")
    rows = backend.xp.to_host(weighted_rows(backend.xp, graph.shape[0], weights))
    edges = _sorted_edges(graph if len(rows) == graph.shape[0] else graph[rows][:, rows])
    width = int(np.median(np.diff(edges.indptr)))
    ranks = find_copies(edges, graph.dtype, only_equal)
    points = Points.from_host_ranks(backend, graph.shape[0], weights, ranks)
    points.source = GraphSource(merge_copies(edges, ranks), min(width, len(points) - 1))
    return points


@dataclass
class GraphSource:
    """Implements `NeighborSource`. A point's position is its rank."""

    edges: scipy.sparse.csr_array
    """The distances from each point to others, nearest first."""

    most_neighbors: int
    """The length of the median row. Shorter ones are filled along paths."""

    def report(self) -> tuple[str, float | None]:
        return "precomputed", None

    def locator(self, points: Points, matrix: Any) -> "GraphLocator":
        return GraphLocator(points.backend.xp.to_host(points.point_of_row))

    def require_width(self) -> None:
        """Raise ValueError if the graph cannot show how the density varies."""
        count, width = self.edges.shape[0], self.most_neighbors
        if width < min(NARROWEST_GRAPH, count - 1):
            raise ValueError(
                f"The precomputed graph is too narrow: its median row lists {width} others "
                f"of positive weight, and needs at least {min(NARROWEST_GRAPH, count - 1)}. "
                "Build it with more neighbours."
            )
        if count > NARROWEST_GRAPH and np.all(self.edges.data == 1):
            raise ValueError(
                "Every distance in the graph is 1. Build it with mode='distance', not "
                "'connectivity'."
            )

    def find_graph(self, points: Points, width: int) -> NeighborGraph:
        return NeighborGraph.from_host(points, *nearest_along_edges(self.edges, width))

    def find_members(self, xp: Arrays, members: Array, searchers: Array) -> Array:
        """Takes the shortest path along the graph, on the host."""
        is_member = xp.to_host(members)
        entries = self.edges.tocoo()
        kept = ~(is_member[entries.row] & is_member[entries.col])
        ends = (entries.row[kept].astype(np.int32), entries.col[kept].astype(np.int32))
        edges = scipy.sparse.csr_array((entries.data[kept], ends), shape=entries.shape)
        _, _, sources = dijkstra(
            edges,
            directed=False,
            indices=np.flatnonzero(is_member),
            return_predecessors=True,
            min_only=True,
        )
        return xp.to_device(np.maximum(sources[xp.to_host(searchers)], NO_POINT).astype(np.int32))


@dataclass(frozen=True)
class GraphLocator:
    """Implements `Locator`, for a graph or a matrix from new rows to the training rows."""

    rank_of_row: np.ndarray

    def locate(self, backend: Backend, matrix: Any) -> tuple[np.ndarray, np.ndarray]:
        if not scipy.sparse.issparse(matrix):
            matrix = self._nearest_entries(matrix)
        entries = matrix.tocoo()
        ranks = self.rank_of_row[entries.col]
        usable = ranks != NO_POINT
        rows, lengths, ranks = (
            entries.row[usable],
            np.maximum(entries.data[usable], 0, dtype=np.float64),
            ranks[usable],
        )
        distances = np.full(matrix.shape[0], np.inf)
        np.minimum.at(distances, rows, lengths)
        shortest = lengths == distances[rows]
        nearest = np.full(matrix.shape[0], len(self.rank_of_row), np.int32)
        np.minimum.at(nearest, rows[shortest], ranks[shortest])
        return np.where(np.isfinite(distances), nearest, NO_POINT), distances

    def among(self, ranks: np.ndarray) -> "GraphLocator":
        is_kept = np.isin(self.rank_of_row, ranks)
        return GraphLocator(np.where(is_kept, np.searchsorted(ranks, self.rank_of_row), NO_POINT))

    def _nearest_entries(self, matrix: np.ndarray) -> scipy.sparse.coo_array:
        usable = np.flatnonzero(self.rank_of_row != NO_POINT)
        places = (np.arange(len(matrix)), usable[[row[usable].argmin() for row in matrix]])
        return scipy.sparse.coo_array((matrix[places], places), shape=matrix.shape)


def _sorted_edges(graph: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
    """Each row's others by (distance, row), in float64."""
    graph = graph.sorted_indices()
    lengths = np.diff(graph.indptr)
    owners = np.repeat(np.arange(graph.shape[0], dtype=np.int32), lengths)
    twice = np.flatnonzero((owners[1:] == owners[:-1]) & (graph.indices[1:] == graph.indices[:-1]))
    if len(twice):
        raise ValueError(
            f"Row {owners[twice[0]]} of the graph lists row {graph.indices[twice[0]]} twice."
        )
    order = np.arange(graph.nnz)
    for length in np.unique(lengths):
        alike = np.flatnonzero(lengths == length)
        for rows in np.array_split(alike, 1 + len(alike) * length // SORTED_ENTRIES):
            places = graph.indptr[rows, None] + np.arange(length)
            order[places] = places[:, :1] + np.argsort(graph.data[places], axis=1, kind="stable")
    order = order[graph.indices[order] != owners]
    starts = np.searchsorted(owners[order], np.arange(graph.shape[0] + 1))
    parts = (graph.data[order].astype(np.float64), graph.indices[order], starts)
    return scipy.sparse.csr_array(parts, shape=graph.shape)
