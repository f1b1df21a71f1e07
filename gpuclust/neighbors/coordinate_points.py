"""Points that have coordinates, and so an exact search."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from gpuclust import progress
from gpuclust.backends import Array, Arrays, Backend, Coordinates
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.backends.cuda.discovery import is_on_gpu
from gpuclust.inputs import RowWeights
from gpuclust.neighbors.arithmetic import inverse_permutation
from gpuclust.neighbors.coordinates import (
    extent,
    from_metric_units,
    load_coordinates,
    rescaled,
    safe_scale,
)
from gpuclust.neighbors.distinct import distinct_points
from gpuclust.neighbors.graph import NeighborGraph, stored_distances, typical_unit
from gpuclust.neighbors.locator import CoordinateLocator
from gpuclust.neighbors.points import NO_POINT, Locator, Points
from gpuclust.neighbors.space import Searchable, Space

# The unit of stored distances need only be right within many orders of magnitude.
UNIT_SAMPLE = 32


class RankedRows(NamedTuple):
    """How the rows of positive weight become points. It is the same on every backend."""

    numbers: Array
    weights: Array
    ranks: Array

    first_rows: Array
    """For each rank."""

    n_rows: int
    """With those of zero weight."""

    weight_unit: float
    scale: float
    metric: str

    is_spread: bool = False
    """Whether rounded columns have been spread, so that points lie a little off their rows."""

    def moved(self, move: Callable[[Array], Array]) -> "RankedRows":
        arrays = ("numbers", "weights", "ranks", "first_rows")
        return self._replace(**{name: move(getattr(self, name)) for name in arrays})


def rank_rows(
    backend: Backend, matrix: Any, metric: str, row_weights: RowWeights | None
) -> tuple[Coordinates, Array, RankedRows]:
    """The coordinates of the distinct points, their ranks, and the rows behind them."""
    xp = backend.xp
    with progress.stage("Finding distinct rows"):
        coordinates = load_coordinates(backend, matrix, metric)
        numbers, weights = weighted_numbers(xp, len(matrix), row_weights)
        if len(numbers) < len(matrix):
            coordinates = coordinates.take(xp, numbers)
        scale = safe_scale(extent(backend, coordinates))
        coordinates = rescaled(backend, coordinates, scale)
        ranks, firsts = distinct_points(backend, coordinates)

    unit = 1.0 if row_weights is None else row_weights.unit
    first_rows = xp.take(numbers, firsts)
    rows = RankedRows(numbers, weights, ranks, first_rows, len(matrix), unit, scale, metric)
    if len(firsts) == len(numbers):
        return coordinates, ranks, rows
    return coordinates.take(xp, firsts), xp.arange(len(firsts)), rows


def weighted_numbers(xp: Arrays, n_rows: int, weights: RowWeights | None) -> tuple[Array, Array]:
    """The numbers of the rows of positive weight, and their weights."""
    if weights is None:
        return xp.arange(n_rows), xp.full(n_rows, 1, np.int64)
    numbers = xp.flatnonzero(weights.values).astype(np.int32)
    return numbers, xp.take(weights.values, numbers)


@dataclass
class CoordinatePoints(Points):
    """Equal rows are one point, and points are ranked lexicographically."""

    space: Searchable

    scale: float
    """The power of two by which the coordinates were multiplied."""

    metric: str
    is_spread: bool

    @classmethod
    def from_rows(
        cls,
        backend: Backend,
        matrix: Any,
        metric: str = "euclidean",
        row_weights: RowWeights | None = None,
    ) -> Self:
        coordinates, ranks, rows = rank_rows(backend, matrix, metric, row_weights)
        return cls.from_space(Space.build(backend, coordinates, ranks), rows)

    @classmethod
    def from_space(cls, space: Searchable, rows: RankedRows) -> Self:
        xp, ranks = space.backend.xp, space.ranks
        positions = xp.take(inverse_permutation(xp, ranks), rows.ranks)
        point_weights = xp.full(len(ranks), 0, np.int64)
        xp.add_at(point_weights, positions, rows.weights)
        point_of_row = xp.full(rows.n_rows, NO_POINT, np.int32)
        xp.put(point_of_row, rows.numbers, positions)
        return cls(
            backend=space.backend,
            ranks=ranks,
            weights=point_weights,
            weight_unit=rows.weight_unit,
            point_of_row=point_of_row,
            first_rows=xp.take(rows.first_rows, ranks),
            space=space,
            scale=rows.scale,
            metric=rows.metric,
            is_spread=rows.is_spread,
        )

    @property
    def most_neighbors(self) -> int:
        return len(self) - 1

    @property
    def most_dimensions(self) -> float:
        columns = self.space.columns
        return max(1, columns if self.metric == "euclidean" else columns - 1)

    def locator(self, matrix: Any) -> Locator:
        xp = self.backend.xp
        del self.space
        if is_on_gpu(matrix) and is_on_gpu(self.ranks):
            rows = xp.to_host(xp.take(matrix, xp.take(self.first_rows, self.by_rank)))
        else:
            rows = CpuBackend().move(matrix).take(self.for_ranks(self.first_rows), axis=0)
        return CoordinateLocator(rows, self.metric, self.scale, self.metric)

    def search_report(self) -> tuple[str, float | None]:
        return self.space.neighbors, 1.0 if self.space.recall is None else self.space.recall

    def from_metric_units(self, distances: Any) -> Any:
        return from_metric_units(distances, self.metric)

    def subset(self, positions: Array) -> Self:
        """Some of the points, each as one row, in the order given. Their ranks must ascend."""
        xp, count = self.backend.xp, len(positions)
        numbers, weights = xp.arange(count), xp.full(count, 1, np.int64)
        rows = RankedRows(numbers, weights, numbers, numbers, count, 1.0, self.scale, self.metric)
        return self.from_space(self.space.among(positions, numbers), rows)

    def distance_unit(self) -> float:
        """What a graph's distances are multiples of, at the scale of the coordinates."""
        if len(self) == 1:
            return 1.0
        xp = self.backend.xp
        sampled, _ = self.space.table(xp.sort(self.sample(UNIT_SAMPLE)), 1)
        return typical_unit(np.sqrt(xp.to_host(sampled)))

    def find_graph(self, width: int) -> NeighborGraph:
        xp, unit = self.backend.xp, self.distance_unit()
        graph = NeighborGraph.empty(self.backend, len(self), width, unit / self.scale)

        def receive(rows: slice, squared: Array, found: Array) -> None:
            graph.indices[rows] = found
            graph.distances[rows] = stored_distances(xp, xp.sqrt(squared), unit)

        if width:
            self.space.search_own(xp.arange(len(self)), width, receive, stage="Finding neighbours")
        return graph

    def find_members(self, members: Array, searchers: Array) -> Array:
        _, found = self.space.regrouped(members.astype(np.int32)).table(searchers, 1)
        return found[:, 0]
