"""The points of a ring of shards, as one space that a method can search."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, Self

import numpy as np

from gpuclust import progress
from gpuclust.backends import Array, Backend, Coordinates
from gpuclust.backends.memory import require_memory
from gpuclust.backends.search_protocol import NO_GROUP, NOT_FOUND
from gpuclust.distributed import limits as costs
from gpuclust.distributed.cluster import Cluster
from gpuclust.distributed.ring import Ring, Start, shard_orders
from gpuclust.distributed.scattered import HOST, Choice, joined
from gpuclust.distributed.shard import Finish, Grouping, Queries, Search, Shard, Started, start
from gpuclust.distributed.tasks import Tasks, each
from gpuclust.neighbors.space import ENTRY_BYTES, Receiver, Searchable


@dataclass(frozen=True)
class Layout:
    """Where the points are. Positions and slots are both numbered through all the shards."""

    ring: Ring

    bounds: list[int]
    """Shard s holds the positions, and the slots, from bounds[s] to bounds[s + 1]."""

    slots: np.ndarray
    """For each position. Positions follow the shards' first indexes, so close points are close."""

    ranks: np.ndarray
    order: np.ndarray
    """Both for each position."""

    cell_sizes: np.ndarray
    columns: int
    value_bytes: int

    @staticmethod
    def slots_of(cluster: Cluster, ring: Ring, bounds: list[int]) -> np.ndarray:
        firsts = np.repeat(bounds[:-1], np.diff(bounds)).astype(np.int32)
        return np.concatenate(shard_orders(cluster, ring)) + firsts

    def lent(self) -> Self:
        return replace(self, ring=self.ring.lent())

    def choose(self, positions: np.ndarray) -> Choice:
        return Choice.of(self.ring.shards, self.bounds[:-1], self.slots[positions])

    @cached_property
    def by_rank(self) -> np.ndarray:
        """NOT_FOUND, being -1, takes the last entry."""
        positions = np.full(self.ranks.max() + 2, NOT_FOUND, np.int32)
        positions[self.ranks] = np.arange(len(self.ranks), dtype=np.int32)
        return positions


@dataclass(frozen=True)
class ShardedSpace(Searchable):
    """This process holds a few numbers for each point, and no coordinates."""

    backend: Backend
    cluster: Cluster
    layout: Layout

    probes: int = 0
    """How many cells each point looks in, if the search is approximate."""

    recall: float | None = None
    groupings: Tasks | None = None

    @property
    def columns(self) -> int:
        return self.layout.columns

    @cached_property
    def order(self) -> Array:
        return self.backend.xp.to_device(self.layout.order)

    @cached_property
    def ranks(self) -> Array:
        return self.backend.xp.to_device(self.layout.ranks)

    def take(self, positions: Array) -> Coordinates:
        xp, layout = self.backend.xp, self.layout
        what = f"Gathering {len(positions):,} rows on one worker"
        needed = costs.gather_bytes(self.backend.name, layout.columns, layout.value_bytes)
        require_memory(self.backend, len(positions) * needed, what, costs.REMEDY)
        chosen = layout.choose(xp.to_host(positions))
        parts = self.cluster.fetch(each(Shard.copy_of, chosen.holders, chosen.rows), None)
        return joined(chosen.places, parts).moved(xp.to_device)

    def cells_at(self, positions: Array) -> Array:
        xp = self.backend.xp
        chosen = self.layout.choose(xp.to_host(positions))
        parts = self.cluster.run(each(Shard.cells_of, chosen.holders, chosen.rows), None)
        return xp.to_device(chosen.filled(self.cluster, parts))

    def probing(self, width: int, recall: float) -> Self:
        return replace(self, probes=width, recall=recall)

    def restricted(self, positions: Array) -> "ShardedSpace":
        """Each worker indexes those of its own shard."""
        layout, ring, kept = self.layout, self.layout.ring, self.backend.xp.to_host(positions)
        ends = np.searchsorted(kept, layout.bounds).tolist()
        holders = [shard for shard in range(len(ring)) if ends[shard] < ends[shard + 1]]
        slots = [
            layout.slots[kept[ends[one] : ends[one + 1]]] - layout.bounds[one] for one in holders
        ]
        shards = [
            each(Shard.among, ring.shards[one : one + 1], [own])
            for one, own in zip(holders, slots, strict=True)
        ]
        ring = Ring.of(self.cluster, ring.choice, [ring.workers[one] for one in holders], shards)
        bounds = [0, *(ends[one + 1] for one in holders)]
        order = Layout.slots_of(self.cluster, ring, bounds)
        arrays = {"slots": order, "order": order, "ranks": layout.ranks[kept[order]]}
        return ShardedSpace(
            self.backend, self.cluster, replace(layout, ring=ring, bounds=bounds, **arrays)
        )

    def regrouped(self, groups: Array, floors: Array | None = None) -> Self:
        layout = self.layout

        def by_shard(values: Array | None) -> list[Any]:
            if values is None:
                return [None]
            by_slot = np.empty(len(values), values.dtype)
            by_slot[layout.slots] = self.backend.xp.to_host(values)
            return np.split(by_slot, layout.bounds[1:-1])

        tasks = each(Grouping, by_shard(groups), by_shard(floors)).one_by_one()
        groupings = self.cluster.run_on([one.address for one in layout.ring.workers], tasks)
        return replace(self, probes=0, recall=None, groupings=groupings)

    def search_own(
        self,
        positions: Array,
        k: int,
        receive: Receiver,
        limits: Array | None = None,
        stage: str | None = None,
    ) -> None:
        xp = self.backend.xp
        within = None if limits is None else xp.to_host(limits)

        def hand_over(first: int, squared: Array, ranks: Array, start: int, stop: int) -> None:
            found = self.layout.by_rank.take(ranks[start:stop])
            receive(
                slice(first + start, first + stop), *map(xp.to_device, (squared[start:stop], found))
            )

        for runs, done in self.rounds(xp.to_host(positions), k, tuple, within, stage):
            for rows, one in zip(runs, done.one_by_one(), strict=True):
                (lists,) = self.cluster.results(one)
                each_part = partial(hand_over, rows.start, *lists)
                self.backend.map_chunks(each_part, len(lists[0]), item_bytes=ENTRY_BYTES * k)

    def rounds(
        self,
        positions: np.ndarray,
        k: int,
        finish: Finish,
        limits: np.ndarray | None = None,
        stage: str | None = None,
    ) -> Iterator[tuple[list[slice], Tasks]]:
        """Search for ascending `positions`. Yields runs of them, with results on the workers."""
        layout, probes = self.layout, self.probes if limits is None else 0
        size = costs.batch_size(layout.ring.workers, layout.value_bytes, k, probes)
        ends = np.searchsorted(positions, layout.bounds).tolist()

        def starting(rows: slice) -> Start:
            def task(search: Search, home: int, *shard: Any) -> Tasks:
                slots = layout.slots[positions[rows]] - np.int32(layout.bounds[home])
                terms = partial(_start_own, search, home, probes, layout.cell_sizes)
                return each(terms, [slots], [None if limits is None else limits[rows]], *shard)

            return task

        with progress.stage(stage, len(positions)) as advance:
            for offset in range(0, int(np.diff(ends).max()), size):
                runs = {
                    shard: slice(start + offset, min(start + offset + size, stop))
                    for shard, (start, stop) in enumerate(pairwise(ends))
                    if start + offset < stop
                }
                starts = {shard: starting(rows) for shard, rows in runs.items()}
                yield (
                    [*runs.values()],
                    layout.ring.search(self.cluster, k, finish, starts, self.groupings),
                )
                advance(sum(rows.stop - rows.start for rows in runs.values()))


def _start_own(
    search: Search,
    home: int,
    probes: int,
    cell_sizes: np.ndarray,
    slots: np.ndarray,
    limits: np.ndarray | None,
    shard: Shard,
    grouping: Grouping | None,
) -> Started:
    shard.index(search.choice.backend(whole_worker=True))
    count, cells = len(slots), shard.cells[slots, :probes]
    queries = Queries(
        shard.coordinates.take(HOST, slots),
        np.full(count, np.inf) if limits is None else limits,
        cells,
        # A point whose cells hold fewer than k others looks everywhere.
        is_exact=cell_sizes[cells].sum(axis=1) <= search.k,
        groups=np.full(count, NO_GROUP, np.int32) if grouping is None else grouping.groups[slots],
    )
    avoid = shard.positions[slots] if grouping is None else queries.groups
    return start(search, home, queries, avoid, shard, grouping)
