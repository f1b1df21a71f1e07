"""Indexed points, searched in chunks that suit the backend."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np

from gpuclust import progress
from gpuclust.backends import Array, Backend, Coordinates
from gpuclust.backends.search_protocol import NO_GROUP, NOT_FOUND, CellIndex, Norm, SearchIndex

Receiver = Callable[[slice, Array, Array], None]
"""Takes a slice of the queries, with their squared distances and their neighbours' positions."""

# A neighbour's distance and position, and a receiver's copies of them.
ENTRY_BYTES = 36

# A chunk of queries reads each cell that it visits from memory, so more should share that.
CELL_CACHES = 3


def query_bytes(k: int, columns: int) -> int:
    """The scratch memory of one query."""
    return ENTRY_BYTES * k + 12 * columns


class Searchable(ABC):
    """Points with an index, in this process or spread over others.

    A point's *position* is its place in the index.
    """

    backend: Backend

    recall: float | None
    """None if the search is exact. Searches with groups or limits are exact even so."""

    norm: Norm = Norm.EUCLIDEAN

    def __len__(self) -> int:
        return len(self.ranks)

    @property
    def neighbors(self) -> str:
        return "exact" if self.recall is None else "approximate"

    @property
    @abstractmethod
    def columns(self) -> int: ...

    @property
    @abstractmethod
    def order(self) -> Array:
        """int32: at each position, the point's place among those that were indexed."""

    @property
    @abstractmethod
    def ranks(self) -> Array:
        """int32: at each position, the number that settles ties."""

    @abstractmethod
    def take(self, positions: Array) -> Coordinates:
        """The points at some positions, on this process's device."""

    @abstractmethod
    def cells_at(self, positions: Array) -> Array:
        """int32: the nearest cells of some points, each one's own first. The space has cells."""

    @abstractmethod
    def probing(self, width: int, recall: float) -> Self:
        """The same space, whose points search only their `width` nearest cells."""

    @abstractmethod
    def regrouped(self, groups: Array, floors: Array | None = None) -> Self:
        """See `SearchIndex.regrouped`. A point never finds those of its own group."""

    @abstractmethod
    def search_own(
        self,
        positions: Array,
        k: int,
        receive: Receiver,
        limits: Array | None = None,
        stage: str | None = None,
    ) -> None:
        """Find the neighbours of the points at `positions`, which ascend."""

    def at(self, positions: Array) -> Array:
        """The float64 coordinates at some positions."""
        return self.backend.search.widened(self.take(positions))

    def among(self, positions: Array, ranks: Array | None = None) -> "Space":
        """An exact space of some of the points, in this process. By default ranks are kept."""
        ranks = self.backend.xp.take(self.ranks, positions) if ranks is None else ranks
        return Space.build(self.backend, self.take(positions), ranks, self.norm)

    def restricted(self, positions: Array) -> "Searchable":
        """Like `among`, for ascending positions, but the points may stay where they are."""
        return self.among(positions)

    def table(self, positions: Array, k: int, limits: Array | None = None) -> tuple[Array, Array]:
        """The result of `search_own`, whole: squared distances and positions."""
        xp = self.backend.xp
        squared, found = (
            xp.empty((len(positions), k), np.float64),
            xp.empty((len(positions), k), np.int32),
        )

        def receive(rows: slice, chunk_squared: Array, chunk_found: Array) -> None:
            squared[rows] = chunk_squared
            found[rows] = chunk_found

        self.search_own(positions, k, receive, limits)
        return squared, found


@dataclass(frozen=True)
class Cells:
    index: CellIndex

    nearest: Array
    """int32: the cells in which each of the space's `coordinates` looks."""


@dataclass(frozen=True)
class Space(Searchable):
    """Points in this process."""

    backend: Backend
    coordinates: Coordinates
    index: SearchIndex
    groups: Array
    """For each position."""

    cells: Cells | None = None
    recall: float | None = None
    norm: Norm = Norm.EUCLIDEAN

    @classmethod
    def build(
        cls,
        backend: Backend,
        points: Coordinates | Array,
        ranks: Array,
        norm: Norm = Norm.EUCLIDEAN,
        is_own: bool = False,
    ) -> Self:
        coordinates = Coordinates.of(backend.xp, points)
        with progress.stage("Indexing points"):
            index = backend.search.build_index(coordinates, ranks, norm, is_own)
        return cls(backend, coordinates, index, backend.xp.arange(len(coordinates)), norm=norm)

    @property
    def columns(self) -> int:
        return self.coordinates.columns

    @property
    def order(self) -> Array:
        return self.index.order

    @property
    def ranks(self) -> Array:
        return self.index.ranks

    def take(self, positions: Array) -> Coordinates:
        xp = self.backend.xp
        return self.coordinates.take(xp, xp.take(self.order, positions))

    def cells_at(self, positions: Array) -> Array:
        xp = self.backend.xp
        return xp.take(cast(Cells, self.cells).nearest, xp.take(self.order, positions))

    def probing(self, width: int, recall: float) -> Self:
        cells = cast(Cells, self.cells)
        nearest = self.backend.xp.contiguous(cells.nearest[:, :width])
        return replace(self, cells=replace(cells, nearest=nearest), recall=recall)

    def regrouped(self, groups: Array, floors: Array | None = None) -> Self:
        index = self.index.regrouped(groups, floors)
        return replace(self, index=index, groups=groups, cells=None, recall=None)

    def search_own(
        self,
        positions: Array,
        k: int,
        receive: Receiver,
        limits: Array | None = None,
        stage: str | None = None,
    ) -> None:
        xp = self.backend.xp
        if self.cells is not None and self.recall is not None and limits is None:
            self._search_cells(self.cells, positions, k, receive, stage)
            return
        is_everyone = len(positions) == len(self) and limits is None
        if is_everyone and (table := self.index.nearest_of_all(k, stage)):

            def hand_over(start: int, stop: int) -> None:
                receive(slice(start, stop), *(part[start:stop] for part in table))

            self.backend.map_chunks(hand_over, len(self), item_bytes=ENTRY_BYTES * k)
            return

        def ask(rows: slice) -> tuple[Array, Array]:
            return self.at(positions[rows]), xp.take(self.groups, positions[rows])

        self._search(len(positions), ask, k, receive, limits, stage)

    def search_others(
        self,
        queries: Coordinates,
        order: Array,
        k: int,
        receive: Receiver,
    ) -> None:
        """Find the neighbours of `queries`, taken in a spatial `order` that the slices refer to."""
        xp = self.backend.xp

        def ask(rows: slice) -> tuple[Array, Array]:
            chunk = self.backend.search.widened(queries.take(xp, order[rows]))
            return chunk, xp.full(len(chunk), NO_GROUP, np.int32)

        self._search(len(order), ask, k, receive, None, "Finding neighbours")

    def _search_cells(
        self, cells: Cells, positions: Array, k: int, receive: Receiver, stage: str | None
    ) -> None:
        xp = self.backend.xp
        is_everyone = len(positions) == len(self)
        table = cells.index.nearest_of_all_in(k, cells.nearest, stage) if is_everyone else None

        def asking(own: Array) -> tuple[Array, int, Array, Array]:
            return self.at(own), k, xp.take(self.groups, own), xp.full(len(own), np.inf, np.float64)

        def answer(start: int, stop: int) -> None:
            own = positions[start:stop]
            if table is None:
                squared, found = cells.index.nearest_in(*asking(own), self.cells_at(own))
            else:
                squared, found = (part[start:stop] for part in table)
            # A point whose cells hold fewer than k others looks everywhere.
            if len(short := xp.flatnonzero(found[:, -1] == NOT_FOUND)):
                again = self.index.nearest(*asking(xp.take(own, short)))
                xp.put(squared, short, again[0])
                xp.put(found, short, again[1])
            receive(slice(start, stop), squared, found)

        self.backend.map_chunks(
            answer,
            len(positions),
            item_bytes=query_bytes(k, self.columns),
            caches=CELL_CACHES,
            stage=None if table else stage,
        )

    def _search(
        self,
        count: int,
        ask: Callable[[slice], tuple[Array, Array]],
        k: int,
        receive: Receiver,
        limits: Array | None,
        stage: str | None,
    ) -> None:
        def answer(start: int, stop: int) -> None:
            rows = slice(start, stop)
            queries, avoid = ask(rows)
            within = (
                self.backend.xp.full(len(queries), np.inf, np.float64)
                if limits is None
                else limits[rows]
            )
            receive(rows, *self.index.nearest(queries, k, avoid, within))

        most = self.index.chunk_rows(k)
        self.backend.map_chunks(
            answer, count, item_bytes=query_bytes(k, self.columns), most=most, stage=stage
        )
