"""A density estimator's fit in which no worker holds all the points.

The caller leads the steps of one process, over `ChunkStore` and `ShardedSpace`. The graph stages
run in one task, which asks the shards for the few rows and searches that it needs.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
from distributed import worker_client

from gpuclust.backends import Backend
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.distributed import limits
from gpuclust.distributed.cluster import Cluster
from gpuclust.distributed.job import Job
from gpuclust.distributed.scattered import HOST
from gpuclust.distributed.shard import Lists
from gpuclust.distributed.sharded_space import Layout, ShardedSpace
from gpuclust.distributed.store import rank_chunks
from gpuclust.distributed.tasks import Tasks, each
from gpuclust.distributed.whole_fit import Attributes, Fitted
from gpuclust.neighbors.coordinates import require_searchable
from gpuclust.neighbors.graph import NeighborGraph, stored_distances
from gpuclust.neighbors.index_source import IndexSource, distance_unit
from gpuclust.neighbors.indexing import build_index, with_index
from gpuclust.neighbors.locator import CoordinateLocator
from gpuclust.neighbors.points import NO_POINT, Points
from gpuclust.neighbors.spanning_tree import ROW_BYTES


class Method(NamedTuple):
    """What a fit needs of an estimator."""

    metric: str
    spreads_rounding: bool
    neighbors: str

    table_widths: Callable[[int, int], list[int]]
    """Takes the number of points, and the most neighbours that they can have."""

    fit_table: Callable[[NeighborGraph, Any, bool], Attributes]
    """Also takes the matrix, and whether no wider table is to come. Nothing asks for the next."""


class _Weightless(NamedTuple):
    """The nearest points of the rows of zero weight. A fit asks its locator about no others."""

    ranks: np.ndarray
    distances: np.ndarray

    def locate(self, backend: Backend, matrix: Any) -> tuple[np.ndarray, np.ndarray]:
        return self


class _Handover(NamedTuple):
    """What the graph stages need to know of the points."""

    layout: Layout
    probes: int
    recall: float | None
    points: Points
    """In rank order, with no source."""

    unit: float
    weightless: _Weightless


@dataclass
class _ShardSource(IndexSource):
    weightless: _Weightless

    def locator(self, points: Points, matrix: Any) -> Any:
        return self.weightless


def fit_on_shards(job: Job, method: Method) -> tuple[Fitted, CoordinateLocator]:
    """The attributes lack a locator with any rows, so that comes apart."""
    cluster, workers = job.cluster, job.workers
    require_searchable(job.rows.shape[0])
    limits.require_room_for_shards(workers, job.rows)
    points, store = rank_chunks(job, method.metric)
    narrowest = method.table_widths(len(store), len(store) - 1)[0]
    limits.require_room_for_graph(workers, job.rows, len(store), narrowest)
    weightless_rows = np.flatnonzero(points.point_of_row == NO_POINT)
    limits.require_room_for_model(job.rows, len(store) + len(weightless_rows))

    points, indexed = build_index(points, store, method.spreads_rounding, method.neighbors)
    del store  # And with it, the workers' chunks.
    space = cast(ShardedSpace, indexed)
    fitted_rows = job.rows.take(cluster, points.first_rows)
    locator = CoordinateLocator(fitted_rows, points.metric, points.scale, points.metric)
    unit = distance_unit(with_index(points, IndexSource(space)))
    weightless = _locate_weightless(job, locator, weightless_rows)
    sent = points.moved(CpuBackend(1))
    handover = _Handover(space.layout.lent(), space.probes, space.recall, sent, unit, weightless)

    widths = method.table_widths(len(space), len(space) - 1)
    for width in widths:
        limits.require_room_for_graph(workers, job.rows, len(space), width)
        fitted = _fit_width(space, handover, partial(_fit, method, width == widths[-1]), width)
        if fitted.attributes:
            break
    return fitted, locator


def fit_by_searches(job: Job, metric: str, fit: Callable[[NeighborGraph, Any], None]) -> None:
    """For a method that needs no table. This process runs it, and the workers do its searches."""
    require_searchable(job.rows.shape[0])
    limits.require_room_for_shards(job.workers, job.rows)
    limits.require_room_for_model(job.rows, job.rows.shape[0], ROW_BYTES)
    points, store = rank_chunks(job, metric)
    space = store.indexed()
    del store
    points = with_index(points, IndexSource(space))
    fit(NeighborGraph.empty(points, 0, 1.0), job.rows.fetched(job.cluster))


def _locate_weightless(job: Job, locator: CoordinateLocator, numbers: np.ndarray) -> _Weightless:
    if len(numbers) == 0:
        return _Weightless(numbers, np.empty(0))
    matrix = job.rows.take(job.cluster, numbers)
    return _Weightless(*locator.locate(CpuBackend(job.choice.n_jobs), matrix))


def _fit_width(
    space: ShardedSpace, handover: _Handover, fit: Callable[..., Fitted], width: int
) -> Fitted:
    """The neighbours go straight from the shards to the worker with the most memory."""
    everyone, finish = HOST.arange(len(space)), partial(_as_stored, handover.unit)
    rounds = (
        list(space.rounds(everyone, width, finish, stage="Finding neighbours")) if width else []
    )
    runs = [run for some, _ in rounds for run in some]
    parts = Tasks.joined([done for _, done in rounds])
    task = each(partial(fit, width, runs, parts.keys), Tasks.holding(handover))
    home = limits.roomiest(space.layout.ring.workers).address
    fitted: Fitted = space.cluster.results(space.cluster.run(task, "Clustering", worker=home))[0]
    return fitted


def _as_stored(unit: float, lists: Lists) -> tuple[np.ndarray, np.ndarray]:
    return lists.ranks, stored_distances(HOST, np.sqrt(lists.squared), unit)


def _fit(
    method: Method,
    is_widest: bool,
    width: int,
    runs: list[slice],
    parts: list[Any],
    handover: _Handover,
) -> Fitted:
    """Each part is the key of a run's neighbours: their ranks, and stored distances.

    They are fetched one at a time. As the task's inputs, they would stay beside the graph.
    """
    backend = handover.layout.ring.choice.backend(whole_worker=True)
    xp = backend.xp
    # The task gives up its thread, so that this worker's shard can answer it.
    with worker_client() as client:
        cluster = Cluster(client=client)
        space = ShardedSpace(backend, cluster, handover.layout, handover.probes, handover.recall)
        points = with_index(
            handover.points.moved(backend), _ShardSource(space, handover.weightless)
        )
        graph = NeighborGraph.empty(points, width, handover.unit / points.scale)
        for run, key in zip(runs, parts, strict=True):
            ((ranks, distances),) = cluster.fetch(each(tuple, Tasks({}, [key])), None)
            graph.indices[run] = xp.take(points.by_rank, xp.to_device(ranks))
            graph.distances[run] = xp.to_device(distances)
        no_columns = np.empty((len(points.point_of_row), 0))
        return Fitted.by(method.fit_table, graph, no_columns, is_widest)
