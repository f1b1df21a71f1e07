"""What the methods cluster: distinct, weighted points, with a source of their neighbours."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, Self, cast

import numpy as np

from gpuclust.backends import Array, Arrays, Backend
from gpuclust.inputs import RowWeights
from gpuclust.neighbors.arithmetic import evenly, inverse_permutation, lower_median
from gpuclust.neighbors.coordinates import from_metric_units
from gpuclust.neighbors.distinct import Distinct
from gpuclust.neighbors.weights import least_weight

if TYPE_CHECKING:
    from gpuclust.neighbors.graph import NeighborGraph
    from gpuclust.neighbors.index_source import IndexSource
    from gpuclust.neighbors.space import Searchable

NO_POINT = -1


class Locator(Protocol):
    """Finds fitted points for new rows. Its pickle holds host arrays only."""

    def locate(self, backend: Backend, matrix: Any) -> tuple[np.ndarray, np.ndarray]:
        """The rank of each row's nearest point (or NO_POINT), and the distance to it."""

    def among(self, ranks: np.ndarray) -> Locator:
        """One that finds only the points with these ascending ranks, and numbers them from 0."""


class NeighborSource(Protocol):
    """Where neighbours come from: `IndexSource`, `NormSource`, `HostSource` or `GraphSource`."""

    @property
    def most_neighbors(self) -> int:
        """The width of the widest graph that can be had."""

    def report(self) -> tuple[str, float | None]:
        """Which kind of neighbours `find_graph` gives, and their recall."""

    def find_graph(self, points: Points, width: int) -> NeighborGraph:
        """Search for each point's `width` nearest others, which may be none."""

    def find_members(self, xp: Arrays, members: Array, searchers: Array) -> Array:
        """int32: each searcher's nearest among bool `members`, or NO_POINT if it reaches none."""

    def locator(self, points: Points, matrix: Any) -> Locator:
        """`matrix` is the input that the points came from.

        It ends the searches: an index makes room for the locator's copy of the rows.
        """


@dataclass
class Points:
    """Equal rows are one point. Arrays are in *position* order, which keeps close points together.

    That order differs between backends, so it must never decide anything. Ties go by `ranks`.
    """

    backend: Backend

    ranks: Array
    """int32: a permutation that depends only on the points' content."""

    weights: Array
    """int64: the total weight of each point's rows, in multiples of 1 / `weight_unit`."""

    weight_unit: float

    point_of_row: Array
    """int32: the position of each input row, or NO_POINT for a row of zero weight."""

    first_rows: Array
    """int32: the first input row that lies exactly at each point."""

    metric: str = ""
    """What made the coordinates, which are unit vectors unless it is "euclidean". "" if none."""

    scale: float = 1.0
    """The power of two by which the coordinates were multiplied. It is nearly always 1."""

    is_spread: bool = False
    """Whether rounded columns have been spread, so that points lie a little off their rows."""

    source: NeighborSource = field(init=False, repr=False)
    """It is set once the positions are final. Until then they are the ranks."""

    @classmethod
    def from_ranks(
        cls,
        backend: Backend,
        n_rows: int,
        row_weights: RowWeights | None,
        rows: Array,
        distinct: Distinct,
    ) -> Self:
        """`rows` are the `weighted_rows`, and `distinct` says which of those are equal."""
        xp, count = backend.xp, len(distinct.first_rows)
        if row_weights is None:
            weights, unit = xp.bincount(distinct.ranks, count), 1.0
        else:
            weights, unit = xp.full(count, 0, np.int64), row_weights.unit
            xp.add_at(weights, distinct.ranks, xp.take(row_weights.values, rows))
        point_of_row = xp.full(n_rows, NO_POINT, np.int32)
        xp.put(point_of_row, rows, distinct.ranks)
        first_rows = xp.take(rows, distinct.first_rows)
        return cls(backend, xp.arange(count), weights, unit, point_of_row, first_rows)

    @classmethod
    def from_host_ranks(
        cls, backend: Backend, n_rows: int, row_weights: RowWeights | None, ranks: np.ndarray
    ) -> Self:
        """`from_ranks`, given the rank of each of the `weighted_rows` on the host."""
        xp, firsts = backend.xp, np.unique(ranks, return_index=True)[1]
        distinct = Distinct(*(xp.to_device(part.astype(np.int32)) for part in (ranks, firsts)))
        rows = weighted_rows(xp, n_rows, row_weights)
        return cls.from_ranks(backend, n_rows, row_weights, rows, distinct)

    def merged(self, targets: Array, kept: Array) -> Self:
        """Each point goes into its entry of `targets`, and those at `kept` stand for the others."""
        xp = self.backend.xp
        weights = xp.full(len(kept), 0, np.int64)
        xp.add_at(weights, targets, self.weights)
        return replace(
            self,
            ranks=xp.arange(len(kept)),
            weights=weights,
            point_of_row=self._at_rows(targets, NO_POINT),
            first_rows=xp.take(self.first_rows, kept),
        )

    def reordered(self, ranks: Array) -> Self:
        """From rank order to that in which the positions have these `ranks`."""
        xp = self.backend.xp
        return replace(
            self,
            ranks=ranks,
            weights=xp.take(self.weights, ranks),
            point_of_row=self._at_rows(inverse_permutation(xp, ranks), NO_POINT),
            first_rows=xp.take(self.first_rows, ranks),
        )

    def moved(self, backend: Backend) -> Self:
        """From the host to a backend."""
        names = ("ranks", "weights", "point_of_row", "first_rows")
        arrays = {name: backend.xp.to_device(getattr(self, name)) for name in names}
        return replace(self, backend=backend, **arrays)

    def __len__(self) -> int:
        return len(self.ranks)

    @property
    def has_coordinates(self) -> bool:
        return bool(self.metric)

    @property
    def space(self) -> Searchable:
        """The index, if the points have coordinates."""
        return cast("IndexSource", self.source).space

    @property
    def most_dimensions(self) -> float:
        """A bound on the points' intrinsic dimension."""
        if not self.has_coordinates:
            return math.inf
        return max(1, self.space.columns - (self.metric != "euclidean"))

    def host_coordinates(self, positions: Array) -> np.ndarray | None:
        """float64: those of a sample of the points, in the order given, or None if they have none.

        Their distances are `scale` times a graph's. On Dask, they are fetched from the workers.
        """
        return self.backend.xp.to_host(self.space.at(positions)) if self.has_coordinates else None

    def from_metric_units(self, distances: Any) -> Any:
        """Turn distances in the metric's units into those that the locator gives."""
        return from_metric_units(distances, self.metric)

    def fixed_point(self, rows: int) -> int:
        """The weight of so many rows."""
        return least_weight(rows, self.weight_unit)

    @cached_property
    def by_rank(self) -> Array:
        """int32: the position of each rank."""
        return inverse_permutation(self.backend.xp, self.ranks)

    def sample(self, size: int) -> Array:
        """The positions of up to `size` points, spread evenly over the ranks, in rank order."""
        return evenly(self.backend.xp, self.by_rank, size)

    @cached_property
    def is_weighted(self) -> bool:
        return bool(self.backend.xp.min(self.weights) != self.backend.xp.max(self.weights))

    @cached_property
    def median_weight(self) -> int:
        return int(lower_median(self.backend.xp, self.weights))

    def for_rows(self, values: Array, absent: float) -> np.ndarray:
        """Give each input row its point's value, on the host. Rows of zero weight get `absent`."""
        return self.backend.xp.to_host(self._at_rows(values, absent))

    def for_ranks(self, values: Array) -> np.ndarray:
        """The points' values in rank order, on the host."""
        return self.backend.xp.to_host(self.backend.xp.take(values, self.by_rank))

    def _at_rows(self, values: Array, absent: float) -> Array:
        xp = self.backend.xp
        padded = xp.concatenate([xp.full(1, absent, values.dtype), values])
        return xp.take(padded, self.point_of_row + 1)


def weighted_rows(xp: Arrays, n_rows: int, weights: RowWeights | None) -> Array:
    """int32: the numbers of the rows of positive weight."""
    if weights is None:
        return xp.arange(n_rows)
    return xp.flatnonzero(weights.values).astype(np.int32)
