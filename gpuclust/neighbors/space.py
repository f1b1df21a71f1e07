"""Indexed points, searched in chunks that suit the backend."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gpuclust import progress
from gpuclust.backends import Array, Backend
from gpuclust.backends.search_protocol import NO_GROUP, NOT_FOUND, CellIndex, SearchIndex

Receiver = Callable[[slice, Array, Array], None]
"""Takes a slice of the queries, with their squared distances and their neighbours' positions."""

# A neighbour's distance and position, and a receiver's copies of them.
ENTRY_BYTES = 36


@dataclass(frozen=True)
class Probes:
    """What makes a space's search of its own points approximate."""

    index: CellIndex
    cells: Array
    """int32: for each position, the cells in which it looks."""
    recall: float


@dataclass(frozen=True)
class Space:
    """Points with their index. A point's *position* is its place in `index.order`."""

    backend: Backend
    coordinates: Array
    index: SearchIndex
    groups: Array
    """For each position. A point never finds those of its own group."""

    probes: Probes | None = None
    """Other queries, and searches with groups or limits, are exact even so."""

    @classmethod
    def build(cls, backend: Backend, coordinates: Array, ranks: Array) -> Self:
        with progress.stage("Indexing points"):
            index = backend.search.build_index(coordinates, ranks)
        return cls(backend, coordinates, index, backend.xp.arange(len(coordinates)))

    def __len__(self) -> int:
        return len(self.coordinates)

    @property
    def neighbors(self) -> str:
        return "exact" if self.probes is None else "approximate"

    def regrouped(self, groups: Array, floors: Array | None = None) -> Self:
        return replace(self, index=self.index.regrouped(groups, floors), groups=groups, probes=None)

    def at(self, positions: Array) -> Array:
        """The float64 coordinates at some positions."""
        xp = self.backend.xp
        rows = xp.take(self.index.order, positions)
        return self.backend.as_float64(xp.take(self.coordinates, rows))

    def search_own(
        self,
        positions: Array,
        k: int,
        receive: Receiver,
        limits: Array | None = None,
        stage: str | None = None,
    ) -> None:
        """Find the neighbours of the points at `positions`, which ascend."""
        xp = self.backend.xp
        if self.probes is not None and limits is None:
            self._search_cells(self.probes, positions, k, receive, stage)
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
        queries: Array,
        order: Array,
        k: int,
        receive: Receiver,
        avoid: Array | None = None,
        limit: float = np.inf,
    ) -> None:
        """Find the neighbours of `queries`, taken in a spatial `order` that the slices refer to.

        `avoid` holds a group for each query to skip, and `limit` is squared.
        """
        xp = self.backend.xp

        def ask(rows: slice) -> tuple[Array, Array]:
            chunk = self.backend.as_float64(xp.take(queries, order[rows]))
            if avoid is None:
                return chunk, xp.full(len(chunk), NO_GROUP, np.int32)
            return chunk, xp.take(avoid, order[rows])

        limits = None if limit == np.inf else xp.full(len(order), limit, np.float64)
        self._search(len(order), ask, k, receive, limits, "Finding neighbours")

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

    def _search_cells(
        self, probes: Probes, positions: Array, k: int, receive: Receiver, stage: str | None
    ) -> None:
        xp = self.backend.xp

        def answer(start: int, stop: int) -> None:
            own = positions[start:stop]
            queries, avoid = self.at(own), xp.take(self.groups, own)
            squared, found = probes.index.nearest_in(queries, k, avoid, xp.take(probes.cells, own))
            # A point whose cells hold fewer than k others looks everywhere.
            if len(short := xp.flatnonzero(found[:, -1] == NOT_FOUND)):
                no_limits = xp.full(len(short), np.inf, np.float64)
                again = self.index.nearest(
                    xp.take(queries, short), k, xp.take(avoid, short), no_limits
                )
                xp.put(squared, short, again[0])
                xp.put(found, short, again[1])
            receive(slice(start, stop), squared, found)

        self.backend.map_chunks(
            answer, len(positions), item_bytes=self._query_bytes(k), stage=stage
        )

    def _query_bytes(self, k: int) -> int:
        return ENTRY_BYTES * k + 12 * self.coordinates.shape[1]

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
            answer, count, item_bytes=self._query_bytes(k), most=most, stage=stage
        )
