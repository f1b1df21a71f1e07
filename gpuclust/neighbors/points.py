"""What the density methods cluster: distinct, weighted points that can find their neighbours."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from gpuclust.backends import Array, Backend
from gpuclust.inputs import RowWeights
from gpuclust.neighbors.arithmetic import evenly, inverse_permutation, lower_median
from gpuclust.neighbors.graph import NeighborGraph

NO_POINT = -1


class Locator(Protocol):
    """Finds fitted points for new rows. It holds host arrays only, so it can be pickled."""

    def locate(self, backend: Backend, matrix: Any) -> tuple[np.ndarray, np.ndarray]:
        """The rank of each row's nearest point (or NO_POINT), and the distance to it."""

    def among(self, ranks: np.ndarray) -> "Locator":
        """One that finds only the points with these ascending ranks, and numbers them from 0."""


@dataclass
class Points(ABC):
    """Arrays are in *position* order, which keeps close points together in memory.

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

    def __len__(self) -> int:
        return len(self.ranks)

    @property
    @abstractmethod
    def most_neighbors(self) -> int:
        """The width of the widest graph that can be had."""

    @property
    @abstractmethod
    def most_dimensions(self) -> float:
        """A bound on the points' intrinsic dimension."""

    @abstractmethod
    def locator(self, matrix: Any) -> Locator:
        """`matrix` is the input that the points came from.

        It ends the points' searches: their index makes room for the locator's copy of the rows.
        """

    @abstractmethod
    def find_graph(self, width: int) -> NeighborGraph:
        """Search for each point's `width` nearest others, which may be none."""

    @abstractmethod
    def find_members(self, members: Array, searchers: Array) -> Array:
        """int32: each searcher's nearest among bool `members`, or NO_POINT if it reaches none."""

    def search_report(self) -> tuple[str, float | None]:
        """Which kind of neighbours `find_graph` gives, and their recall."""
        return "exact", 1.0

    def from_metric_units(self, distances: Any) -> Any:
        """Turn distances in the metric's units into those that the locator gives."""
        return distances

    def fixed_point(self, rows: int) -> int:
        """The weight of so many rows."""
        return math.ceil(min(rows * self.weight_unit, 2.0**62))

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
        xp = self.backend.xp
        padded = xp.concatenate([xp.full(1, absent, values.dtype), values])
        return xp.to_host(xp.take(padded, self.point_of_row + 1))

    def for_ranks(self, values: Array) -> np.ndarray:
        """The points' values in rank order, on the host."""
        return self.backend.xp.to_host(self.backend.xp.take(values, self.by_rank))


def weighted_rows(
    backend: Backend, n_rows: int, row_weights: RowWeights | None
) -> tuple[np.ndarray, np.ndarray]:
    """On the host: the numbers of the rows of positive weight, and every row's weight."""
    weights = (
        np.ones(n_rows, np.int64) if row_weights is None else backend.xp.to_host(row_weights.values)
    )
    return np.flatnonzero(weights).astype(np.int32), weights


def host_point_fields(
    backend: Backend,
    rows: np.ndarray,
    ranks: np.ndarray,
    weights: np.ndarray,
    row_weights: RowWeights | None,
) -> dict[str, Any]:
    """The fields of `Points` whose positions are their ranks, given the rank of each of `rows`."""
    xp, firsts = backend.xp, np.unique(ranks, return_index=True)[1]
    point_of_row = np.full(len(weights), NO_POINT, np.int32)
    point_of_row[rows] = ranks
    point_weights = np.zeros(len(firsts), np.int64)
    np.add.at(point_weights, ranks, weights[rows])
    return {
        "backend": backend,
        "ranks": xp.arange(len(firsts)),
        "weights": xp.to_device(point_weights),
        "weight_unit": 1.0 if row_weights is None else row_weights.unit,
        "point_of_row": xp.to_device(point_of_row),
        "first_rows": xp.to_device(rows[firsts]),
    }
