"""One worker's part of the points, and the queries that visit it."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self, cast

import numpy as np

from gpuclust.backends import Array, Backend, Coordinates
from gpuclust.backends.search_protocol import NO_GROUP, NOT_FOUND, CellIndex, SearchIndex
from gpuclust.distributed.regions import box_of, reach_boxes
from gpuclust.distributed.scattered import HOST
from gpuclust.distributed.worker import DeviceChoice
from gpuclust.neighbors.arithmetic import inverse_permutation
from gpuclust.neighbors.space import CELL_CACHES, query_bytes


class Outline(NamedTuple):
    """What the other shards need to know of one, to tell which queries must visit it."""

    box: np.ndarray

    cells: range
    """Those that its points are in."""


class Shard:
    """Points on the host, whose places here are their *slots*.

    The index is never sent. Its order differs between devices, so tasks exchange slots and ranks.
    """

    def __init__(
        self, coordinates: Coordinates, ranks: np.ndarray, cells: np.ndarray | None = None
    ) -> None:
        """`cells` has each point's nearest cells, or no columns. The first column ascends."""
        self.coordinates = coordinates
        self.ranks = ranks
        self.cells = np.empty((len(ranks), 0), np.int32) if cells is None else cells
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
                self.order = backend.xp.to_host(self._index.order)
            return self._index

    @cached_property
    def positions(self) -> np.ndarray:
        """Of each slot in the index, once that is built."""
        return inverse_permutation(HOST, self.order)

    def outline(self) -> Outline:
        cells = range(self.cells[0, 0], self.cells[-1, 0] + 1) if self.cells.size else range(0)
        return Outline(box_of(self.coordinates), cells)

    def among(self, slots: np.ndarray) -> "Shard":
        return Shard(self.coordinates.take(HOST, slots), self.ranks[slots])

    def copy_of(self, slots: np.ndarray) -> Coordinates:
        return self.coordinates.take(HOST, slots).copied(HOST)

    def cells_of(self, slots: np.ndarray) -> np.ndarray:
        return self.cells[slots]


class Grouping:
    """For each slot of a shard. See `SearchIndex.regrouped`."""

    def __init__(self, groups: np.ndarray, floors: np.ndarray | None) -> None:
        self.groups, self.floors = groups, floors
        self._last: tuple[SearchIndex, SearchIndex] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Grouping, (self.groups, self.floors)

    def __sizeof__(self) -> int:
        return 12 * len(self.groups)

    def applied(self, backend: Backend, index: SearchIndex) -> SearchIndex:
        """It is kept for the next visitors."""
        if (last := self._last) is None or last[0] is not index:
            xp = backend.xp
            groups, floors = (
                None if values is None else xp.take(xp.to_device(values), index.order)
                for values in (self.groups, self.floors)
            )
            self._last = last = index, index.regrouped(groups, floors)
        return last[1]


class Lists(NamedTuple):
    """Each query's nearest points so far, by distance and then by rank."""

    squared: np.ndarray
    ranks: np.ndarray

    @classmethod
    def empty(cls, count: int, k: int) -> Self:
        return cls(np.full((count, k), np.inf), np.full((count, k), NOT_FOUND, np.int32))

    def admit(self, rows: np.ndarray, squared: np.ndarray, ranks: np.ndarray) -> None:
        """Merge the lists from another shard into some of these."""
        lucky = np.flatnonzero(ranks[:, 0] != NOT_FOUND)
        rows = rows[lucky]
        squared = np.hstack([self.squared[rows], squared[lucky]])
        ranks = np.hstack([self.ranks[rows], ranks[lucky]])
        best = np.lexsort((ranks, squared))[:, : self.ranks.shape[1]]
        self.squared[rows] = np.take_along_axis(squared, best, axis=1)
        self.ranks[rows] = np.take_along_axis(ranks, best, axis=1)


class Queries(NamedTuple):
    coordinates: Coordinates
    limits: np.ndarray

    cells: np.ndarray
    """Those in which each query looks."""

    is_exact: np.ndarray
    """Whether it looks everywhere instead."""

    groups: np.ndarray
    """NO_GROUP if there is no grouping."""

    @classmethod
    def plain(cls, points: Coordinates) -> Self:
        count = len(points)
        everywhere = np.empty((count, 0), np.int32), np.ones(count, np.bool_)
        return cls(points, np.full(count, np.inf), *everywhere, np.full(count, NO_GROUP, np.int32))

    def take(self, rows: np.ndarray) -> "Queries":
        return Queries(
            self.coordinates.take(HOST, rows), *(HOST.take(one, rows) for one in self[1:])
        )

    def visitors(self, farthest: np.ndarray, outlines: list[Outline]) -> np.ndarray:
        """bool (shards, queries): who may find something there, within the squared `farthest`."""
        limits = np.minimum(self.limits, farthest)
        visits = reach_boxes(self.coordinates, limits, [outline.box for outline in outlines])
        for row, (_, cells) in zip(visits, outlines, strict=True) if self.cells.size else ():
            row &= self.is_exact | ((cells.start <= self.cells) & (self.cells < cells.stop)).any(1)
        return visits


Finish = Callable[[Lists], tuple[np.ndarray, ...]]
"""What to keep of some lists: arrays with a row for each."""


class Search(NamedTuple):
    """What all the queries of a search have in common."""

    choice: DeviceChoice
    outlines: list[Outline]
    k: int
    finish: Finish


@dataclass(frozen=True)
class Halo:
    """The queries of one shard that may have neighbours in others. They visit those in turn."""

    rows: np.ndarray
    """Their places among all that started."""

    queries: Queries
    lists: Lists

    def __sizeof__(self) -> int:
        return self.queries.coordinates.__sizeof__() + 12 * self.lists.ranks.size


class Started(NamedTuple):
    """Queries that have searched their own shard."""

    results: tuple[np.ndarray, ...]
    """Final, but for the rows of the halo."""

    halo: Halo

    stops: list[int]
    """The shards that the halo must visit."""


def start(
    search: Search,
    home: int,
    queries: Queries,
    avoid: np.ndarray,
    shard: Shard,
    grouping: Grouping | None,
    order: np.ndarray | None = None,
) -> Started:
    """Here, queries skip the groups `avoid`. `order` is a spatial one, if theirs is not."""
    backend, count = search.choice.backend(whole_worker=True), len(avoid)
    blank = search.finish(Lists.empty(0, search.k))
    results = tuple(np.empty((count, *part.shape[1:]), part.dtype) for part in blank)
    others = [other for other in range(len(search.outlines)) if other != home]
    outlines = [search.outlines[other] for other in others]

    def receive(rows: np.ndarray, lists: Lists) -> tuple[Any, ...]:
        for whole, part in zip(results, search.finish(lists), strict=True):
            HOST.put(whole, rows, part)
        visits = queries.take(rows).visitors(lists.squared[:, -1], outlines)
        leaving = np.flatnonzero(visits.any(axis=0))
        return (
            rows[leaving],
            lists.squared[leaving],
            lists.ranks[leaving],
            visits.any(axis=1, keepdims=True).T,
        )

    everyone = np.arange(count) if order is None else order
    parts = _search(
        backend, search.k, queries._replace(groups=avoid), everyone, shard, grouping, receive
    )
    rows, squared, ranks, visits = map(np.concatenate, zip(*parts, strict=True))
    leaving = queries.take(rows)
    leaving = leaving._replace(coordinates=leaving.coordinates.copied(HOST))
    halo = Halo(rows, leaving, Lists(squared, ranks))
    return Started(results, halo, np.compress(visits.any(axis=0), others).tolist())


def visit(search: Search, stop: int, halo: Halo, shard: Shard, grouping: Grouping | None) -> Halo:
    """The halo once it has searched another shard. Their order does not change the outcome."""
    # Dask may run a task again from its input, so that must not change.
    lists = Lists(halo.lists.squared.copy(), halo.lists.ranks.copy())
    queries = halo.queries._replace(limits=np.minimum(halo.queries.limits, lists.squared[:, -1]))
    rows = np.flatnonzero(queries.visitors(queries.limits, search.outlines[stop : stop + 1]))
    backend = search.choice.backend(whole_worker=True)
    _search(
        backend, search.k, queries, rows, shard, grouping, lambda at, new: lists.admit(at, *new)
    )
    return Halo(halo.rows, halo.queries, lists)


def completed(finish: Finish, started: Started, halo: Halo) -> tuple[np.ndarray, ...]:
    """It writes into the results, which gives the same however often it is done."""
    results = tuple(np.require(part, requirements="W") for part in started.results)
    for whole, part in zip(results, finish(halo.lists), strict=True):
        whole[halo.rows] = part
    return results


def _search(
    backend: Backend,
    k: int,
    queries: Queries,
    rows: np.ndarray,
    shard: Shard,
    grouping: Grouping | None,
    receive: Callable[[np.ndarray, Lists], Any],
) -> list[Any]:
    """Hand `receive` the lists of some `rows`, a run at a time, and return what it gives."""
    xp, index = backend.xp, shard.index(backend)
    index = index if grouping is None else grouping.applied(backend, index)
    points = queries.coordinates.moved(xp.to_device)
    # NOT_FOUND, being -1, takes the first entry.
    ranks = xp.concatenate([xp.full(1, NOT_FOUND, np.int32), index.ranks])

    def offer(asking: np.ndarray, find: Callable[..., Any], *more: Array, **sizes: Any) -> Any:
        def answer(start: int, stop: int) -> Any:
            part = asking[start:stop]
            wide = backend.search.widened(points.take(xp, xp.to_device(part)))
            terms = (xp.to_device(term[part]) for term in (queries.groups, queries.limits, *more))
            squared, found = find(wide, k, *terms)
            return receive(part, Lists(xp.to_host(squared), xp.to_host(xp.take(ranks, found + 1))))

        item_bytes = query_bytes(k, points.columns)
        return backend.map_chunks(answer, len(asking), item_bytes=item_bytes, **sizes)

    is_exact = queries.is_exact[rows]
    answers: list[Any] = offer(rows[is_exact], index.nearest, most=index.chunk_rows(k))
    if queries.cells.size:
        in_cells = cast(CellIndex, index).nearest_in
        answers += offer(rows[~is_exact], in_cells, queries.cells, caches=CELL_CACHES)
    return answers
