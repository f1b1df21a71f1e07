"""Coordinates that stay in their chunks until they are dealt into shards.

The caller keeps the numbers of their rows, and sees only samples and a few columns at a time.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import Any, Self

import numpy as np

from gpuclust import progress
from gpuclust.backends import Coordinates
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.distributed.job import Job
from gpuclust.distributed.regions import SAMPLED_PER_REGION, Regions, regions_of
from gpuclust.distributed.ring import Ring
from gpuclust.distributed.scattered import HOST, Choice, joined
from gpuclust.distributed.shard import Shard
from gpuclust.distributed.sharded_space import Layout, ShardedSpace
from gpuclust.distributed.tasks import Tasks, combine, each
from gpuclust.distributed.worker import DeviceChoice, TaskCpuBackend
from gpuclust.neighbors.arithmetic import evenly, inverse_permutation
from gpuclust.neighbors.coordinates import (
    as_directions,
    extent,
    load_coordinates,
    rescaled,
    safe_scale,
)
from gpuclust.neighbors.distinct import distinct_by_column
from gpuclust.neighbors.points import Points, weighted_rows
from gpuclust.neighbors.store import CoordinateStore, Move, moved, nearest_centres
from gpuclust.neighbors.weights import summable_weights

# The most that the caller fetches at once of the rows that are still tied.
TIED_BYTES = 64 << 20

# Beyond this many times the mean, regions give way to equal runs of points.
MOST_UNEVEN = 1.2


@dataclass(frozen=True)
class ChunkStore(CoordinateStore):
    """A point's number is its rank."""

    job: Job

    chunks: Tasks
    """The `Coordinates` of every row."""

    rows: np.ndarray
    """That of each point."""

    scale: float = 1.0
    move: Move | None = None
    cells: np.ndarray | None = None

    def take(self, numbers: np.ndarray) -> Coordinates:
        chosen, parts = self._apply(_copied, numbers)
        return joined(chosen.places, self.job.cluster.fetch(parts, None))

    def among(self, numbers: np.ndarray) -> Self:
        cells = None if self.cells is None else self.cells[numbers]
        ranks = HOST.arange(len(numbers))
        return replace(self, by_content=ranks, rows=self.rows[numbers], cells=cells)

    def moved(self, move: Move) -> Self:
        return replace(self, move=move)

    def with_cells(self, centres: np.ndarray, width: int) -> Self:
        task = partial(_nearest_cells, self.job.choice, width)
        cells = self.gathered(task, self.by_content, Tasks.holding(centres), "Finding cells")
        # Close cells get close numbers, so that more of a point's cells are in its own shard.
        order = self.backend.search.spatial_order(Coordinates.of(HOST, centres))
        return replace(self, n_cells=len(centres), cells=inverse_permutation(HOST, order)[cells])

    def indexed(self) -> ShardedSpace:
        cluster, choice, workers = self.job.cluster, self.job.choice, self.job.workers[: len(self)]
        no_cells = np.empty((len(self), 0), np.int32)
        cells = self.cells if self.n_cells and self.cells is not None else no_cells
        ranks, bounds = self._divided(cells, len(workers))
        shards = []
        with progress.stage("Dealing out the points", len(workers)) as advance:
            # One at a time, so that few parts are on their way at once.
            for worker, own in zip(workers, np.split(ranks, bounds[1:-1]), strict=True):
                shards.append(self._dealt(worker.address, own, cells[own]))
                advance(1)
        ring = Ring.of(cluster, choice, workers, shards)
        slots = Layout.slots_of(cluster, ring, bounds)
        ranks, sizes = ranks[slots], np.bincount(cells[:, :1].ravel(), minlength=self.n_cells)
        (value_bytes,) = cluster.fetch(each(attrgetter("coordinates.value_bytes"), shards[0]), None)
        layout = Layout(ring, bounds, slots, ranks, ranks, sizes, self.columns, value_bytes)
        return ShardedSpace(self.backend, cluster, layout)

    def _divided(self, cells: np.ndarray, count: int) -> tuple[np.ndarray, list[int]]:
        """An order of the points, and its shards' bounds: runs of cells, or regions of space."""
        equal = [len(self) * shard // count for shard in range(count + 1)]
        if cells.size:
            return np.argsort(cells[:, 0], kind="stable").astype(np.int32), equal
        sample = self.take(evenly(HOST, self.by_content, SAMPLED_PER_REGION * count))
        regions = self.gathered(
            regions_of, self.by_content, [Regions.of(sample, range(count))], None
        )
        sizes = np.bincount(regions, minlength=count)
        # A shard that takes a few points of the next region has a much larger box.
        is_even = sizes.min() > 0 and sizes.max() <= MOST_UNEVEN * sizes.mean()
        bounds = [0, *np.cumsum(sizes).tolist()] if is_even else equal
        return np.argsort(regions, kind="stable").astype(np.int32), bounds

    def gathered(
        self, task: Callable[..., np.ndarray], numbers: np.ndarray, argument: Any, stage: str | None
    ) -> np.ndarray:
        """A row for each of some points, from `task(argument, coordinates)` on their chunks."""
        chosen, parts = self._apply(task, numbers, argument)
        return chosen.filled(self.job.cluster, self.job.cluster.run(parts, stage))

    def extent(self) -> float:
        _, parts = self._apply(_extent, self.by_content)
        return float(max(self.job.cluster.fetch(parts, None)))

    def _dealt(self, address: str | None, ranks: np.ndarray, cells: np.ndarray) -> Tasks:
        cluster = self.job.cluster
        chosen, parts = self._apply(_copied, ranks)
        join = partial(_as_shard, chosen.places, ranks, cells)
        return cluster.run_on([address], [combine(join, cluster.run(parts, None))])

    def _apply(
        self, task: Callable[..., Any], numbers: np.ndarray, *arguments: Any
    ) -> tuple[Choice, Tasks]:
        chosen = Choice.of(self.chunks, self.job.rows.first_rows, self.rows[numbers])
        ranks = [None] if self.move is None else [numbers[some] for some in chosen.targets]
        on_points = partial(_on_points, task, self.scale, self.move)
        return chosen, each(on_points, chosen.holders, chosen.rows, ranks, *arguments)


def rank_chunks(job: Job, metric: str) -> tuple[Points, ChunkStore]:
    """`rank_rows`, with no process holding the rows."""
    backend, (n_rows, columns) = CpuBackend(job.choice.n_jobs), job.rows.shape
    (given,) = job.cluster.fetch(job.rows.gathered_weights(), None)
    row_weights = summable_weights(backend, given, n_rows)
    numbers = weighted_rows(HOST, n_rows, row_weights)
    chunks, columns = _loaded(job, metric), 3 if metric == "haversine" else columns
    with progress.stage("Finding distinct rows"):
        store = ChunkStore(backend, columns, HOST.arange(len(numbers)), 0, job, chunks, numbers)
        store = replace(store, scale=safe_scale(store.extent()))
        distinct = distinct_by_column(HOST, columns, _ColumnReader(store))
    points = Points.from_ranks(backend, n_rows, row_weights, numbers, distinct)
    return replace(points, metric=metric, scale=store.scale), store.among(distinct.first_rows)


class _ColumnReader:
    """Implements `ReadColumn`. Equal rows stay tied to the end, so it reads columns ahead."""

    def __init__(self, store: ChunkStore) -> None:
        self._store = store
        self._columns = range(0)

    def __call__(self, column: int, numbers: np.ndarray | None) -> np.ndarray:
        store = self._store
        if numbers is None:
            only = range(column, column + 1)
            return store.gathered(_widened, store.by_content, [only], None)[:, 0]
        if column not in self._columns:
            ahead = max(1, TIED_BYTES // (8 * len(numbers)))
            self._columns = range(column, min(column + ahead, store.columns))
            self._numbers = np.sort(numbers)
            self._values = store.gathered(_widened, self._numbers, [self._columns], None)
        return self._values[np.searchsorted(self._numbers, numbers), column - self._columns.start]


def _loaded(job: Job, metric: str) -> Tasks:
    """`load_coordinates` for each chunk."""
    cluster, first_rows = job.cluster, job.rows.first_rows
    chunks = cluster.run(each(_load, job.rows.host_chunks(), [metric], first_rows), "Checking rows")
    if metric != "cosine":
        return chunks
    scale = safe_scale(*cluster.fetch(each(_extent, chunks), None))
    return cluster.run(each(_directions, chunks, [scale], first_rows), None)


def _load(chunk: np.ndarray, metric: str, first_row: int) -> Coordinates:
    """Directions wait for the scale of all the chunks."""
    metric = "euclidean" if metric == "cosine" else metric
    return load_coordinates(TaskCpuBackend(), chunk, metric, first_row=first_row)


def _directions(chunk: Coordinates, scale: float, first_row: int) -> Coordinates:
    backend = TaskCpuBackend()
    return as_directions(backend, rescaled(backend, chunk, scale), "X", first_row)


def _on_points(
    task: Callable[..., Any],
    scale: float,
    move: Move | None,
    chunk: Coordinates,
    rows: np.ndarray,
    ranks: np.ndarray | None,
    *arguments: Any,
) -> Any:
    backend = TaskCpuBackend()
    points = rescaled(backend, chunk.take(HOST, rows), scale)
    return task(*arguments, points if move is None else moved(backend, points, ranks, move))


def _copied(points: Coordinates) -> Coordinates:
    return points.copied(HOST)


def _extent(points: Coordinates) -> float:
    return extent(TaskCpuBackend(), points)


def _widened(columns: range, points: Coordinates) -> np.ndarray:
    return TaskCpuBackend().search.widened(points, columns)


def _nearest_cells(
    choice: DeviceChoice, width: int, centres: np.ndarray, points: Coordinates
) -> np.ndarray:
    backend = choice.backend()
    xp = backend.xp
    return xp.to_host(nearest_centres(backend, centres, points.moved(xp.to_device), width))


def _as_shard(
    places: np.ndarray, ranks: np.ndarray, cells: np.ndarray, parts: list[Coordinates]
) -> Shard:
    return Shard(joined(places, parts), ranks, cells)
