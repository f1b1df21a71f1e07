"""One worker's part of the points, and the queries that visit it."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple, Self, cast

import numpy as np

from gpuclust.backends import Array, Backend, Coordinates
from gpuclust.backends.search_protocol import NO_GROUP, NOT_FOUND, CellIndex, SearchIndex
from gpuclust.distributed.scattered import HOST
from gpuclust.distributed.worker import DeviceChoice
from gpuclust.neighbors.arithmetic import inverse_permutation
from gpuclust.neighbors.space import query_bytes


class Shard:
    """Points on the host, whose places here are their *slots*.

    The index is never sent. Its order differs between devices, so tasks exchange slots and ranks.
    """

    def __init__(self, coordinates: Coordinates, ranks: np.ndarray, cells: np.ndarray) -> None:
        """`cells` has each point's nearest cells, or no columns. The first column ascends."""
        self.coordinates = coordinates
        self.ranks = ranks
        self.cells = cells
        self._lock = threading.Lock()
        self._index: SearchIndex | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Shard, (self.coordinates, self.ranks, self.cells)

    def __sizeof__(self) -> int:
        return self.coordinates.__sizeof__() + self.ranks.nbytes + self.cells.nbytes

    def index(self, backend: Backend) -> SearchIndex:
        with self._lock:
            if self._index is None:
                move, search = backend.xp.to_device, backend.search
                points = self.coordinates.moved(move), move(self.ranks)
                if self.cells.size:
                    self._index = search.build_cell_index(*points, move(self.cells[:, 0]))
                else:
                    self._index = search.build_index(*points)
            return self._index

    def copy_of(self, slots: np.ndarray) -> Coordinates:
        return self.coordinates.take(HOST, slots).copied(HOST)

    def cells_of(self, slots: np.ndarray) -> np.ndarray:
        return self.cells[slots]


class Grouping(NamedTuple):
    """For each slot of a shard. See `SearchIndex.regrouped`."""

    groups: np.ndarray
    floors: np.ndarray | None


class Lists(NamedTuple):
    """Each query's nearest points so far, by distance and then by rank."""

    squared: np.ndarray
    ranks: np.ndarray

    @classmethod
    def empty(cls, count: int, k: int) -> Self:
        return cls(np.full((count, k), np.inf), np.full((count, k), NOT_FOUND, np.int32))

    def admit(self, rows: np.ndarray, squared: np.ndarray, ranks: np.ndarray) -> None:
        """Merge the lists from another shard into some of these."""
        if (self.ranks[rows, 0] != NOT_FOUND).any():
            squared = np.hstack([self.squared[rows], squared])
            ranks = np.hstack([self.ranks[rows], ranks])
            best = np.lexsort((ranks, squared))[:, : self.ranks.shape[1]]
            squared, ranks = (np.take_along_axis(both, best, axis=1) for both in (squared, ranks))
        self.squared[rows], self.ranks[rows] = squared, ranks


class QueryBatch(NamedTuple):
    """Points of one shard that go from shard to shard together, with what they have found."""

    coordinates: Coordinates
    lists: Lists
    limits: np.ndarray

    cells: np.ndarray
    """Those in which each query looks."""

    is_exact: np.ndarray
    """Whether it looks everywhere instead."""

    groups: np.ndarray
    """NO_GROUP if there is no grouping."""


class SearchTerms(NamedTuple):
    """What a batch is to find."""

    k: int

    probes: int
    """How many cells each point looks in, or 0 for an exact search."""

    cell_sizes: np.ndarray


def start_batch(
    choice: DeviceChoice,
    terms: SearchTerms,
    slots: np.ndarray,
    limits: np.ndarray | None,
    shard: Shard,
    grouping: Grouping | None,
) -> QueryBatch:
    """A batch of some of a shard's points, once it has searched that shard."""
    count, cells = len(slots), shard.cells[slots, : terms.probes]
    batch = QueryBatch(
        shard.copy_of(slots),
        Lists.empty(count, terms.k),
        np.full(count, np.inf) if limits is None else limits,
        cells,
        # A point whose cells hold fewer than k others looks everywhere.
        is_exact=terms.cell_sizes[cells].sum(axis=1) <= terms.k,
        groups=np.full(count, NO_GROUP, np.int32) if grouping is None else grouping.groups[slots],
    )
    backend, avoid = choice.backend(whole_worker=True), batch.groups
    if grouping is None:
        avoid = inverse_permutation(HOST, backend.xp.to_host(shard.index(backend).order))[slots]
    _search(backend, batch, avoid, shard, grouping)
    return batch


def continue_batch(
    choice: DeviceChoice, batch: QueryBatch, shard: Shard, grouping: Grouping | None
) -> QueryBatch:
    """The batch once it has searched another shard. Their order does not change the outcome."""
    # Dask may run a task again from its input, so that must not change.
    batch = batch._replace(lists=Lists(batch.lists.squared.copy(), batch.lists.ranks.copy()))
    _search(choice.backend(whole_worker=True), batch, batch.groups, shard, grouping)
    return batch


def _search(
    backend: Backend, batch: QueryBatch, avoid: np.ndarray, shard: Shard, grouping: Grouping | None
) -> None:
    xp, index, k = backend.xp, shard.index(backend), batch.lists.ranks.shape[1]
    index = index if grouping is None else _regrouped(backend, index, grouping)
    limits = np.minimum(batch.limits, batch.lists.squared[:, -1])
    points = batch.coordinates.moved(xp.to_device)

    def offer(asks: np.ndarray, search: Callable[..., Any], *more: Array, most: int | None) -> None:
        def answer(start: int, stop: int) -> None:
            part = rows[start:stop]
            queries = backend.search.widened(points.take(xp, xp.to_device(part)))
            arguments = (xp.to_device(term[part]) for term in (avoid, limits, *more))
            squared, found = search(queries, k, *arguments)
            lucky = xp.flatnonzero(found[:, 0] != NOT_FOUND)
            squared, found = xp.take(squared, lucky), xp.take(found, lucky)
            ranks = xp.where(found == NOT_FOUND, found, xp.take(index.ranks, xp.maximum(found, 0)))
            batch.lists.admit(part[xp.to_host(lucky)], xp.to_host(squared), xp.to_host(ranks))

        rows, item_bytes = np.flatnonzero(asks), query_bytes(k, points.columns)
        backend.map_chunks(answer, len(rows), item_bytes=item_bytes, most=most)

    offer(batch.is_exact, index.nearest, most=index.chunk_rows(k))
    if batch.cells.size:
        first, last = shard.cells[[0, -1], 0]
        is_here = ((first <= batch.cells) & (batch.cells <= last)).any(axis=1)
        offer(is_here & ~batch.is_exact, cast(CellIndex, index).nearest_in, batch.cells, most=None)


def _regrouped(backend: Backend, index: SearchIndex, grouping: Grouping) -> SearchIndex:
    xp = backend.xp
    groups, floors = (
        None if values is None else xp.take(xp.to_device(values), index.order)
        for values in grouping
    )
    return index.regrouped(groups, floors)
