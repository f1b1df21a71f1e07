"""Points known only by a sparse neighbour graph, in scikit-learn's convention.

Row i stores the distances from point i to its neighbours. A stored zero is a distance, and a
point's entry for itself may be there or not.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import dijkstra

from gpuclust.backends import Array, Backend
from gpuclust.inputs import RowWeights
from gpuclust.neighbors.graph import NeighborGraph, stored_distances, typical_unit
from gpuclust.neighbors.graph_paths import merge_equal_rows, nearest_along_edges
from gpuclust.neighbors.points import NO_POINT, Points

# With fewer neighbours, every method only fragments the data.
NARROWEST_GRAPH = 8

# Rows of one length are sorted in blocks of about this many entries.
SORTED_ENTRIES = 1 << 20


def as_graph(X: Any) -> scipy.sparse.csr_array:
    """Check a user's graph, and return it in CSR form without touching the original."""
    if type(X).__module__.startswith("cupyx."):
        X = X.get()
    if not scipy.sparse.issparse(X) or X.ndim != 2:
        raise TypeError(
            "metric='precomputed' needs a sparse neighbour graph, such as the output of "
            "sklearn.neighbors.KNeighborsTransformer(n_neighbors=90), which also accepts a dense "
            "matrix of distances with its own metric='precomputed'."
        )
    graph = scipy.sparse.csr_array(X)
    if graph.shape[0] == 0:
        raise ValueError("X has no rows.")
    faulty = np.flatnonzero(~np.isfinite(graph.data) | (graph.data < 0))
    if len(faulty):
        row = np.searchsorted(graph.indptr, faulty[0], side="right") - 1
        raise ValueError(
            f"X contains {graph.data[faulty[0]]} at row {row}, column {graph.indices[faulty[0]]} "
            "(counting from 0). Distances must be finite, not NaN, and not negative."
        )
    return graph


@dataclass
class GraphPoints(Points):
    """Rows at distance zero are one point. Ranks and positions follow the points' first rows."""

    edges: scipy.sparse.csr_array
    """The distances from each point to others, nearest first."""

    width: int

    @classmethod
    def from_graph(
        cls, backend: Backend, graph: scipy.sparse.csr_array, row_weights: RowWeights | None
    ) -> Self:
        xp = backend.xp
        if graph.shape[0] != graph.shape[1]:
            raise ValueError(f"A precomputed graph must be square to fit, not {graph.shape}.")
        weights = (
            np.ones(graph.shape[0], np.int64)
            if row_weights is None
            else xp.to_host(row_weights.values)
        )
        rows = np.flatnonzero(weights).astype(np.int32)
        table = _neighbor_table(graph if len(rows) == len(weights) else graph[rows][:, rows])
        positions, edges = merge_equal_rows(*table)
        count = edges.shape[0]
        point_of_row = np.full(len(weights), NO_POINT, np.int32)
        point_of_row[rows] = positions
        point_weights = np.zeros(count, np.int64)
        np.add.at(point_weights, positions, weights[rows])
        return cls(
            backend=backend,
            ranks=xp.arange(count),
            weights=xp.to_device(point_weights),
            weight_unit=1.0 if row_weights is None else row_weights.unit,
            point_of_row=xp.to_device(point_of_row),
            first_rows=xp.to_device(rows[np.unique(positions, return_index=True)[1]]),
            edges=edges,
            width=min(table[0].shape[1], count - 1),
        )

    @property
    def most_neighbors(self) -> int:
        return self.width

    @property
    def most_dimensions(self) -> float:
        return math.inf

    def locator(self, matrix: Any) -> "GraphLocator":
        return GraphLocator(self.backend.xp.to_host(self.point_of_row))

    def find_graph(self, width: int) -> NeighborGraph:
        xp = self.backend.xp
        indices, distances = nearest_along_edges(self.edges, width)
        graph = NeighborGraph.empty(self.backend, len(self), width, typical_unit(distances[:, -1:]))

        def fill(start: int, stop: int) -> None:
            graph.indices[start:stop] = xp.to_device(indices[start:stop])
            lengths = xp.to_device(distances[start:stop])
            graph.distances[start:stop] = stored_distances(xp, lengths, graph.unit)

        self.backend.map_chunks(fill, len(self), item_bytes=32 * (width + 1))
        return graph

    def find_members(self, members: Array, searchers: Array) -> Array:
        """Takes the shortest path along the graph, on the host."""
        xp = self.backend.xp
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
    """Implements `Locator`, for a graph from new rows to the training rows."""

    rank_of_row: np.ndarray

    def locate(self, backend: Backend, matrix: Any) -> tuple[np.ndarray, np.ndarray]:
        entries = matrix.tocoo()
        ranks = self.rank_of_row[entries.col]
        usable = ranks != NO_POINT
        rows, lengths, ranks = (
            entries.row[usable],
            entries.data[usable].astype(np.float64),
            ranks[usable],
        )
        distances = np.full(matrix.shape[0], np.inf)
        np.minimum.at(distances, rows, lengths)
        shortest = lengths == distances[rows]
        nearest = np.full(matrix.shape[0], len(self.rank_of_row), np.int32)
        np.minimum.at(nearest, rows[shortest], ranks[shortest])
        return np.where(np.isfinite(distances), nearest, NO_POINT), distances


def _neighbor_table(graph: scipy.sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Each row's others by (distance, row), cut to the length of the shortest row."""
    count = graph.shape[0]
    graph = graph.sorted_indices()
    lengths = np.diff(graph.indptr)
    owners = np.repeat(np.arange(count, dtype=np.int32), lengths)
    twice = np.flatnonzero((owners[1:] == owners[:-1]) & (graph.indices[1:] == graph.indices[:-1]))
    if len(twice):
        raise ValueError(
            f"Row {owners[twice[0]]} of the graph lists row {graph.indices[twice[0]]} twice."
        )
    is_self = graph.indices == owners
    others = lengths - np.bincount(owners[is_self], minlength=count)
    width = int(others.min())
    if width < min(NARROWEST_GRAPH, count - 1):
        raise ValueError(
            f"The precomputed graph is too narrow: row {others.argmin()} lists {width} other rows "
            f"of positive weight, and each needs at least {min(NARROWEST_GRAPH, count - 1)}. "
            "Build it with more neighbours; AutoCluster uses 24."
        )
    data = np.where(is_self, np.inf, graph.data.astype(np.float64))
    if count > NARROWEST_GRAPH and np.all(data[~is_self] == 1):
        raise ValueError(
            "Every distance in the graph is 1. Build it with mode='distance', not 'connectivity'."
        )

    indices, distances = np.empty((count, width), np.int32), np.empty((count, width))
    for length in np.unique(lengths):
        alike = np.flatnonzero(lengths == length)
        for rows in np.array_split(alike, 1 + len(alike) * length // SORTED_ENTRIES):
            places = graph.indptr[rows, None] + np.arange(length)
            order = np.argsort(data[places], axis=1, kind="stable")[:, :width]
            places = np.take_along_axis(places, order, axis=1)
            indices[rows], distances[rows] = graph.indices[places], data[places]
    return indices, distances
