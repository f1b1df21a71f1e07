"""Points of which each worker holds a shard. Their searches go round the workers.

A batch of queries sets out from every shard at once, and each moves on by one shard in a step. So
a worker has one task at a time, which gets all its threads, and no shard ever moves.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, Self

import numpy as np

from gpuclust import progress
from gpuclust.backends import Array, Backend, Coordinates
from gpuclust.backends.memory import require_memory
from gpuclust.backends.search_protocol import NOT_FOUND
from gpuclust.distributed import limits as costs
from gpuclust.distributed.cluster import Cluster
from gpuclust.distributed.scattered import HOST, Choice, joined
from gpuclust.distributed.shard import (
    Grouping,
    Lists,
    QueryBatch,
    SearchTerms,
    Shard,
    continue_batch,
    start_batch,
)
from gpuclust.distributed.tasks import Tasks, each
from gpuclust.distributed.worker import DeviceChoice, WorkerFacts
from gpuclust.neighbors.arithmetic import inverse_permutation
from gpuclust.neighbors.space import Receiver, Searchable

Finish = Callable[[Lists], Any]
"""What to keep of the lists of a batch that has been everywhere."""


@dataclass(frozen=True)
class Ring:
    """Where the shards are. Positions and slots are both numbered through all of them."""

    choice: DeviceChoice
    workers: list[WorkerFacts]
    shards: Tasks

    bounds: list[int]
    """Shard s holds the positions, and the slots, from bounds[s] to bounds[s + 1]."""

    slots: np.ndarray
    """For each position. Positions follow the shards' first indexes, so close points are close."""

    ranks: np.ndarray
    """For each position."""

    cell_sizes: np.ndarray
    columns: int
    value_bytes: int

    def __len__(self) -> int:
        return len(self.shards)

    def lent(self) -> Self:
        """For a task that searches the shards while the caller keeps them."""
        return replace(self, shards=Tasks({}, self.shards.keys))

    def choose(self, positions: np.ndarray) -> Choice:
        return Choice.of(self.shards, self.bounds[:-1], self.slots[positions])


@dataclass(frozen=True)
class ShardedSpace(Searchable):
    """This process holds a few numbers for each point, and no coordinates."""

    backend: Backend
    cluster: Cluster
    ring: Ring

    probes: int = 0
    """How many cells each point looks in, if the search is approximate."""

    recall: float | None = None
    groupings: Tasks | None = None

    @property
    def columns(self) -> int:
        return self.ring.columns

    @property
    def order(self) -> Array:
        """Points are numbered by rank."""
        return self.ranks

    @cached_property
    def ranks(self) -> Array:
        return self.backend.xp.to_device(self.ring.ranks)

    def take(self, positions: Array) -> Coordinates:
        xp, ring = self.backend.xp, self.ring
        what = f"Gathering {len(positions):,} rows on one worker"
        needed = costs.gather_bytes(self.backend.name, ring.columns, ring.value_bytes)
        require_memory(self.backend, len(positions) * needed, what, costs.REMEDY)
        chosen = ring.choose(xp.to_host(positions))
        parts = self.cluster.fetch(each(Shard.copy_of, chosen.holders, chosen.rows), None)
        return joined(chosen.places, parts).moved(xp.to_device)

    def cells_at(self, positions: Array) -> Array:
        xp = self.backend.xp
        chosen = self.ring.choose(xp.to_host(positions))
        parts = self.cluster.run(each(Shard.cells_of, chosen.holders, chosen.rows), None)
        return xp.to_device(chosen.filled(self.cluster, parts))

    def probing(self, width: int, recall: float) -> Self:
        return replace(self, probes=width, recall=recall)

    def regrouped(self, groups: Array, floors: Array | None = None) -> Self:
        ring = self.ring
        positions = inverse_permutation(HOST, ring.slots)

        def by_shard(values: Array | None) -> list[Any]:
            if values is None:
                return [None]
            return np.split(self.backend.xp.to_host(values)[positions], ring.bounds[1:-1])

        tasks = each(Grouping, by_shard(groups), by_shard(floors)).one_by_one()
        groupings = self.cluster.run_on([one.address for one in ring.workers], tasks)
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
        # NOT_FOUND, being -1, takes the last entry.
        by_rank = np.append(inverse_permutation(HOST, self.ring.ranks), np.int32(NOT_FOUND))
        within = None if limits is None else xp.to_host(limits)
        for runs, done in self.rounds(xp.to_host(positions), k, tuple, within, stage):
            for rows, one in zip(runs, done.one_by_one(), strict=True):
                ((squared, ranks),) = self.cluster.results(one)
                receive(rows, xp.to_device(squared), xp.to_device(by_rank[ranks]))

    def rounds(
        self,
        positions: np.ndarray,
        k: int,
        finish: Finish,
        limits: np.ndarray | None = None,
        stage: str | None = None,
    ) -> Iterator[tuple[list[slice], Tasks]]:
        """Search for ascending `positions`. Yields runs of them, with results on the workers."""
        ring = self.ring
        terms = SearchTerms(k, self.probes if limits is None else 0, ring.cell_sizes)
        size = costs.batch_size(ring.workers, ring.value_bytes, k, terms.probes)
        ends = np.searchsorted(positions, ring.bounds).tolist()

        def batch(shard: int, rows: slice) -> Tasks:
            slots = ring.slots[positions[rows]] - np.int32(ring.bounds[shard])
            within = None if limits is None else limits[rows]
            return each(
                partial(start_batch, ring.choice, terms), [slots], [within], *self._at(shard)
            )

        with progress.stage(stage, len(positions)) as advance:
            for offset in range(0, int(np.diff(ends).max()), size):
                runs = {
                    shard: slice(start + offset, min(start + offset + size, stop))
                    for shard, (start, stop) in enumerate(pairwise(ends))
                    if start + offset < stop
                }
                batches = {shard: batch(shard, rows) for shard, rows in runs.items()}
                yield [*runs.values()], self._travel(batches, finish)
                advance(sum(rows.stop - rows.start for rows in runs.values()))

    def _travel(self, batches: dict[int, Tasks], finish: Finish) -> Tasks:
        """Take each batch round the ring, from the shard that is its key."""
        ring, tasks = self.ring, list(batches.values())
        for step in range(len(ring)):
            stops = [(origin + step) % len(ring) for origin in batches]
            if step:
                tasks = [
                    each(partial(continue_batch, ring.choice), batch, *self._at(stop))
                    for batch, stop in zip(tasks, stops, strict=True)
                ]
            if step == len(ring) - 1:
                tasks = [each(partial(_finished, finish), batch) for batch in tasks]
            addresses = [ring.workers[stop].address for stop in stops]
            tasks = self.cluster.run_on(addresses, tasks).one_by_one()
        return Tasks.joined(tasks)

    def _at(self, shard: int) -> tuple[Tasks, Tasks | list[None]]:
        """A shard and its grouping, as the last arguments of a task."""
        one = slice(shard, shard + 1)
        return self.ring.shards[one], [None] if self.groupings is None else self.groupings[one]


def _finished(finish: Finish, batch: QueryBatch) -> Any:
    return finish(batch.lists)
