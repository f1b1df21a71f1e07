"""Points of which each worker holds a shard, and the searches that go round them.

Queries search their own shard first. Only the *halo*, those that may have neighbours elsewhere,
moves on, by one shard in a step. So a worker has one task at a time, which gets all its threads,
and no shard ever moves.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import Any, Self

import numpy as np

from gpuclust import progress
from gpuclust.distributed.cluster import Cluster
from gpuclust.distributed.shard import Finish, Outline, Search, Shard, completed, visit
from gpuclust.distributed.tasks import Tasks, each
from gpuclust.distributed.worker import DeviceChoice, WorkerFacts

Start = Callable[[Search, int, Tasks, Any], Tasks]
"""Makes the task of `shard.start`, given the search, and a shard's number, task and grouping."""


@dataclass(frozen=True)
class Ring:
    choice: DeviceChoice
    workers: list[WorkerFacts]
    shards: Tasks
    outlines: list[Outline]

    @classmethod
    def of(
        cls, cluster: Cluster, choice: DeviceChoice, workers: list[WorkerFacts], shards: list[Tasks]
    ) -> Self:
        """Make each shard on its worker, and index it."""
        tasks = [Tasks.joined([one, each(partial(_indexed, choice), one)]) for one in shards]
        done = cluster.run_on([one.address for one in workers], tasks, "Indexing points")
        return cls(choice, workers, done.only(slice(None, None, 2)), cluster.results(done[1::2]))

    def __len__(self) -> int:
        return len(self.shards)

    def lent(self) -> Self:
        """For a task that searches the shards while the caller keeps them."""
        return replace(self, shards=Tasks({}, self.shards.keys))

    def search(
        self,
        cluster: Cluster,
        k: int,
        finish: Finish,
        starts: Mapping[int, Start],
        groupings: Tasks | None = None,
        stage: str | None = None,
    ) -> Tasks:
        """The finished results of the queries that set out from each shard in `starts`."""
        search = Search(self.choice, self.outlines, k, finish)
        homes = [self.workers[home].address for home in starts]

        def at(shard: int) -> tuple[Tasks, Any]:
            one = slice(shard, shard + 1)
            return self.shards[one], [None] if groupings is None else groupings[one]

        with progress.stage(stage, len(self) + 1) as advance:
            first = [start(search, home, *at(home)) for home, start in starts.items()]
            parts = [[one, *(each(attrgetter(n), one) for n in ("halo", "stops"))] for one in first]
            done = cluster.run_on(homes, [*map(Tasks.joined, parts)])
            halos = dict(zip(starts, done.one_by_one()[1::3], strict=True))
            wanted = dict(zip(starts, cluster.results(done[2::3]), strict=True))
            for step in range(1, len(self)):
                advance(1)
                stops = {home: (home + step) % len(self) for home in starts}
                stops = {home: stop for home, stop in stops.items() if stop in wanted[home]}
                visits = [
                    each(partial(visit, search, stop), halos[home], *at(stop))
                    for home, stop in stops.items()
                ]
                addresses = [self.workers[stop].address for stop in stops.values()]
                halos.update(
                    zip(stops, cluster.run_on(addresses, visits).one_by_one(), strict=True)
                )
            pairs = zip(done.one_by_one()[::3], halos.values(), strict=True)
            return cluster.run_on(homes, [each(partial(completed, finish), *two) for two in pairs])


def _indexed(choice: DeviceChoice, shard: Shard) -> Outline:
    shard.index(choice.backend(whole_worker=True))
    return shard.outline()


def shard_orders(cluster: Cluster, ring: Ring) -> list[np.ndarray]:
    """Each shard's slots, in the order of its index."""
    return cluster.fetch(each(partial(_order, ring.choice), ring.shards), None)


def _order(choice: DeviceChoice, shard: Shard) -> np.ndarray:
    shard.index(choice.backend(whole_worker=True))
    return shard.order
