"""Coordinates that are not yet indexed, in this process or wherever else they lie."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gpuclust import progress
from gpuclust.backends import Array, Backend, Coordinates
from gpuclust.neighbors.arithmetic import inverse_permutation
from gpuclust.neighbors.space import Cells, Searchable, Space

Move = Callable[[Array, Array], None]
"""Changes float64 coordinates in place, given their points' ranks."""


@dataclass(frozen=True)
class CoordinateStore(ABC):
    """A point's *number* is its place here. Indexing gives it a position."""

    backend: Backend
    columns: int

    by_content: Array
    """The numbers, in an order that the points' content decides."""

    n_cells: int
    """If it is not 0, each point knows its nearest cells."""

    def __len__(self) -> int:
        return len(self.by_content)

    @abstractmethod
    def take(self, numbers: Array) -> Coordinates:
        """Some of the points, on this process's device."""

    @abstractmethod
    def among(self, numbers: Array) -> Self:
        """Some of the points with their cells, numbered and ranked in the order given."""

    @abstractmethod
    def moved(self, move: Move) -> Self:
        """The points keep their cells."""

    @abstractmethod
    def with_cells(self, centres: np.ndarray, width: int) -> Self:
        """Have each point find its `width` nearest centres."""

    @abstractmethod
    def indexed(self) -> Searchable:
        """An exact space, arranged by cell if there are any."""


@dataclass(frozen=True)
class LocalStore(CoordinateStore):
    coordinates: Coordinates

    ranks: Array
    """int32: what settles ties."""

    cells: Array | None = None
    """int32: each point's nearest cells, its own first."""

    @classmethod
    def of(
        cls,
        backend: Backend,
        coordinates: Coordinates,
        ranks: Array,
        by_content: Array | None = None,
    ) -> Self:
        """`by_content` is needed unless the ranks are a permutation that follows from content."""
        by_content = inverse_permutation(backend.xp, ranks) if by_content is None else by_content
        return cls(backend, coordinates.columns, by_content, 0, coordinates, ranks)

    def take(self, numbers: Array) -> Coordinates:
        return self.coordinates.take(self.backend.xp, numbers)

    def among(self, numbers: Array) -> Self:
        xp = self.backend.xp
        ranks = xp.arange(len(numbers))
        cells = None if self.cells is None else xp.take(self.cells, numbers)
        return replace(
            self, by_content=ranks, coordinates=self.take(numbers), ranks=ranks, cells=cells
        )

    def moved(self, move: Move) -> Self:
        return replace(self, coordinates=moved(self.backend, self.coordinates, self.ranks, move))

    def with_cells(self, centres: np.ndarray, width: int) -> Self:
        cells = nearest_centres(self.backend, centres, self.coordinates, width)
        return replace(self, n_cells=len(centres), cells=cells)

    def indexed(self) -> Space:
        backend = self.backend
        if self.cells is None or not self.n_cells:
            return Space.build(backend, self.coordinates, self.ranks, is_own=True)
        with progress.stage("Indexing points"):
            homes = self.cells[:, 0].copy()
            index = backend.search.build_cell_index(self.coordinates, self.ranks, homes)
        groups = backend.xp.arange(len(self))
        return Space(backend, self.coordinates, index, groups, Cells(index, self.cells))


def moved(backend: Backend, coordinates: Coordinates, ranks: Array, move: Move) -> Coordinates:
    wide = backend.search.widened(coordinates)
    move(wide, ranks)
    return Coordinates.of(backend.xp, wide)


def nearest_centres(backend: Backend, centres: Array, points: Coordinates, k: int) -> Array:
    """int32 (points, k): the numbers of the centres, nearest first."""
    xp = backend.xp
    space = Space.build(backend, backend.move(centres), xp.arange(len(centres)))
    nearest = xp.empty((len(points), k), np.int32)

    def receive(rows: slice, _: Array, found: Array) -> None:
        nearest[rows] = xp.take(space.ranks, found)

    space.search_others(points, xp.arange(len(points)), k, receive)
    return nearest
