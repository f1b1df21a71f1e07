"""Points that have coordinates, and so an exact search."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gpuclust import progress
from gpuclust.backends import Array, Backend
from gpuclust.inputs import RowWeights
from gpuclust.neighbors.arithmetic import inverse_permutation
from gpuclust.neighbors.coordinates import LARGEST_COORDINATE, load_coordinates, safe_scale, scaled
from gpuclust.neighbors.distinct import distinct_rows
from gpuclust.neighbors.graph import NeighborGraph, stored_distances, typical_unit
from gpuclust.neighbors.knn import nearest_rows
from gpuclust.neighbors.points import NO_POINT, Points
from gpuclust.neighbors.space import Space

# The unit of stored distances need only be right within many orders of magnitude.
UNIT_SAMPLE = 32


@dataclass
class CoordinatePoints(Points):
    """Equal rows are one point, and points are ranked lexicographically."""

    space: Space

    scale: float
    """The power of two by which the coordinates were multiplied."""

    metric: str

    @classmethod
    def from_rows(
        cls,
        backend: Backend,
        matrix: Any,
        metric: str = "euclidean",
        row_weights: RowWeights | None = None,
    ) -> Self:
        xp = backend.xp
        with progress.stage("Finding distinct rows"):
            coordinates = load_coordinates(backend, matrix, metric)
            rows = xp.arange(len(coordinates))
            weights = xp.full(len(rows), 1, np.int64) if row_weights is None else row_weights.values
            if xp.any(weights == 0):
                rows = xp.flatnonzero(weights).astype(np.int32)
                coordinates, weights = xp.take(coordinates, rows), xp.take(weights, rows)
            scale = safe_scale(xp, coordinates)
            coordinates = scaled(coordinates, scale)
            row_ranks, first_rows = distinct_rows(xp, coordinates)

        if len(first_rows) == len(rows):
            space = Space.build(backend, coordinates, row_ranks)
        else:
            space = Space.build(
                backend, xp.take(coordinates, first_rows), xp.arange(len(first_rows))
            )
        ranks = space.index.ranks
        positions = xp.take(inverse_permutation(xp, ranks), row_ranks)
        point_weights = xp.full(len(ranks), 0, np.int64)
        xp.add_at(point_weights, positions, weights)
        point_of_row = xp.full(len(matrix), NO_POINT, np.int32)
        xp.put(point_of_row, rows, positions)
        return cls(
            backend=backend,
            ranks=ranks,
            weights=point_weights,
            weight_unit=1.0 if row_weights is None else row_weights.unit,
            point_of_row=point_of_row,
            first_rows=xp.take(rows, xp.take(first_rows, ranks)),
            space=space,
            scale=scale,
            metric=metric,
        )

    @property
    def most_neighbors(self) -> int:
        return len(self) - 1

    @property
    def most_dimensions(self) -> float:
        columns = self.space.coordinates.shape[1]
        return max(1, columns if self.metric == "euclidean" else columns - 1)

    def locator(self) -> "CoordinateLocator":
        return CoordinateLocator(
            self.backend.xp.to_host(self.space.at(self.by_rank)), self.scale, self.metric
        )

    def _find_graph(self, width: int) -> NeighborGraph:
        xp = self.backend.xp
        sampled, _ = self.space.table(self.sample(UNIT_SAMPLE), 1)
        unit = typical_unit(np.sqrt(xp.to_host(sampled)))
        graph = NeighborGraph.empty(self.backend, len(self), width, unit / self.scale)

        def receive(rows: slice, squared: Array, found: Array) -> None:
            graph.indices[rows] = found
            graph.distances[rows] = stored_distances(xp, xp.sqrt(squared), unit)

        self.space.search_own(xp.arange(len(self)), width, receive, stage="Finding neighbours")
        return graph

    def _find_members(self, members: Array, searchers: Array) -> Array:
        _, found = self.space.regrouped(members.astype(np.int32)).table(searchers, 1)
        return found[:, 0]


@dataclass(frozen=True)
class CoordinateLocator:
    """Implements `Locator`."""

    coordinates: np.ndarray
    scale: float
    metric: str

    def locate(self, backend: Backend, matrix: Any) -> tuple[np.ndarray, np.ndarray]:
        xp = backend.xp
        queries = load_coordinates(backend, matrix, self.metric)
        if self.scale > 1:  # Rows far beyond tiny training data must not overflow.
            largest = LARGEST_COORDINATE / self.scale
            queries = xp.maximum(xp.minimum(queries, largest), -largest)
        fitted = xp.to_device(self.coordinates)
        distances, ranks = nearest_rows(backend, fitted, scaled(queries, self.scale), 1, np.float64)
        return xp.to_host(ranks)[:, 0], xp.to_host(distances)[:, 0] / self.scale
