"""`knn` on Dask. Each worker holds a shard of the rows or, if they are few, a copy of them all."""

from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import dask.array as da
import numpy as np

from gpuclust import progress
from gpuclust.backends import Arrays, Coordinates
from gpuclust.backends.cuda import discovery
from gpuclust.backends.search_protocol import NO_GROUP
from gpuclust.distributed import limits
from gpuclust.distributed.job import Job
from gpuclust.distributed.regions import SAMPLED_PER_REGION, Regions, regions_of
from gpuclust.distributed.ring import Ring
from gpuclust.distributed.rows import DaskRows
from gpuclust.distributed.scattered import HOST
from gpuclust.distributed.shard import Lists, Queries, Search, Shard, Started, start
from gpuclust.distributed.shared_points import SharedPoints, new_token, share_points
from gpuclust.distributed.tasks import Tasks, combine, each
from gpuclust.distributed.worker import DeviceChoice, TaskCpuBackend
from gpuclust.inputs import is_dask, require_finite
from gpuclust.neighbors.coordinates import (
    load_coordinates,
    require_searchable,
    rescaled,
    safe_scale,
    scaled,
)
from gpuclust.neighbors.knn import NeighborTable, findable_rows, nearest_rows, require_k_fits


class _Part(NamedTuple):
    """Some rows, in their order."""

    values: np.ndarray
    numbers: np.ndarray


def spread_knn(
    X: Any, k: int, queries: Any, device: str, n_jobs: int | None
) -> tuple[da.Array, da.Array]:
    """Search now, and leave the table on the workers, in the chunks of the queries."""
    job = Job.open(X, device, n_jobs)
    n_rows, columns = job.rows.shape
    others = None if queries is None else DaskRows.open(job.cluster, queries, name="queries")
    asking = others or job.rows
    if asking.shape[1] != columns:
        raise ValueError(f"queries has {asking.shape[1]} columns, but X has {columns}.")
    require_k_fits(k, n_rows, others is not None)
    require_searchable(n_rows)
    job = replace(job, choice=replace(job.choice, shape=max(job.rows.shape, asking.shape)))

    dtype = np.result_type(job.rows.dtype, asking.dtype)
    if job.cluster.client is None:
        distances, indices = _search_here(job, others, k, dtype)
    else:
        # A copy of the rows is then no larger than a worker's share of the queries.
        is_few = others is not None and n_rows * len(job.workers) <= others.shape[0]
        answers = (_search_copies if is_few else _search_shards)(job, others, k, dtype)
        distances, indices = (
            each(itemgetter(part), answers).as_array((asking.lengths, (k,)), np.empty((0, 0), kind))
            for part, kind in enumerate((dtype, np.dtype(np.int64)))
        )
    if any(discovery.is_on_gpu(one._meta if is_dask(one) else one) for one in (X, queries)):
        return _on_gpus(distances), _on_gpus(indices)
    return distances, indices


def _search_here(job: Job, others: DaskRows | None, k: int, dtype: np.dtype) -> list[da.Array]:
    limits.require_room_to_gather(job.workers, job.rows)
    backend, chunks = job.choice.backend(whole_worker=True), ((others or job.rows).lengths, k)

    def load(rows: DaskRows) -> Coordinates:
        (matrix,) = job.cluster.fetch(rows.gathered(), "Gathering rows")
        return load_coordinates(backend, matrix, name=rows.name)

    tables = nearest_rows(backend, load(job.rows), load(others) if others else None, k, dtype)
    return [da.from_array(backend.xp.to_host(table), chunks, name=False) for table in tables]


def _search_copies(job: Job, others: Any, k: int, dtype: np.dtype) -> Tasks:
    """The queries stay in their chunks."""
    cluster, choice, workers = job.cluster, job.choice, job.workers
    limits.require_room_to_gather(workers, job.rows)
    limits.require_room_to_search(workers, job.rows, job.rows.shape[0])
    scale, _ = _surveyed(job, others)
    points = each(partial(_as_points, new_token(), scale, k), job.rows.gathered())
    points = cluster.run(points, "Gathering rows", worker=limits.roomiest(workers).address)
    answers = each(partial(_search_chunk, choice, scale, k, dtype), points, others.host_chunks())
    return cluster.run(answers, "Finding neighbours")


def _search_shards(job: Job, others: DaskRows | None, k: int, dtype: np.dtype) -> Tasks:
    """Rows and queries go to the workers of their regions, and the answers back to the chunks."""
    cluster, asking = job.cluster, others or job.rows
    limits.require_room_for_shards(job.workers, job.rows)
    limits.require_room_for_table(job.workers, asking, k)
    scale, sample = _surveyed(job, others)
    regions = Regions.of(_points(scale, sample), range(len(job.workers)))
    # Every region that has part of the sample has rows. Queries in another go to the next such.
    used = np.unique(regions_of(regions, _points(scale, sample)))
    workers = job.workers[: len(used)]
    addresses = [worker.address for worker in workers]

    def dealt(rows: DaskRows) -> tuple[Tasks, np.ndarray]:
        """Each shard's part, and how many rows each chunk gave to each."""
        split = each(partial(_split, scale, regions, used), rows.host_chunks(), rows.first_rows)
        pieces = [each(itemgetter(shard), split) for shard in range(len(used) + 1)]
        done = cluster.run(Tasks.joined(pieces), "Dealing out the rows")
        count = len(split)
        parts = [
            combine(_joined, done.only(slice(at, at + count)))
            for at in range(0, len(used) * count, count)
        ]
        return cluster.run_on(addresses, parts), np.array(cluster.results(done[-count:]))

    parts, counts = dealt(job.rows)
    shards = [each(partial(_as_shard, scale, k), part) for part in parts.one_by_one()]
    ring = Ring.of(cluster, job.choice, workers, shards)
    parts, counts = (parts, counts) if others is None else dealt(others)

    def starting(search: Search, home: int, *shard: Any) -> Tasks:
        task = partial(_start, search, home, scale, others is None)
        return each(task, parts[home : home + 1], *shard)

    homes = np.flatnonzero(counts.sum(axis=0)).tolist()
    finish, starts = partial(_as_table, scale, dtype), dict.fromkeys(homes, starting)
    tables = ring.search(cluster, k, finish, starts, stage="Finding neighbours").one_by_one()
    del ring

    return _by_chunk(
        job,
        asking,
        [addresses[home] for home in homes],
        tables,
        [parts[home : home + 1] for home in homes],
        counts[:, homes],
    )


def _by_chunk(
    job: Job,
    asking: DaskRows,
    addresses: list[str | None],
    tables: list[Tasks],
    parts: list[Tasks],
    counts: np.ndarray,
) -> Tasks:
    """From each shard's table to each chunk's. `counts` has the rows of each chunk in each."""
    totals = np.cumsum(counts, axis=0)
    firsts, stops = (totals - counts).T.tolist(), totals.T.tolist()
    everyone, answers = [worker.address for worker in job.workers], []
    # A chunk for each worker at a time, so that they fill evenly and little is on its way.
    with progress.stage("Ordering the answers", len(counts)) as advance:
        for first in range(0, len(counts), len(everyone)):
            chunks = slice(first, first + len(everyone))
            pieces = [
                each(_rows_of, table, part, starts[chunks], ends[chunks])
                for table, part, starts, ends in zip(tables, parts, firsts, stops, strict=True)
            ]
            first_rows = asking.first_rows[chunks]
            cut = job.cluster.run_on(addresses, pieces)
            tasks = [
                each(_in_order, [row], *cut.one_by_one()[chunk :: len(first_rows)])
                for chunk, row in enumerate(first_rows)
            ]
            answers.append(job.cluster.run_on(everyone[: len(tasks)], tasks))
            advance(len(tasks))
    return Tasks.joined(answers)


def _surveyed(job: Job, others: DaskRows | None) -> tuple[float, np.ndarray]:
    """The scale, and a sample of the rows. It finds any NaN, before a row is moved."""
    share = SAMPLED_PER_REGION * len(job.workers) / job.rows.shape[0]
    found = []
    for rows in filter(None, (job.rows, others)):
        survey = partial(_survey, rows.name, share if rows is job.rows else 0)
        found += job.cluster.fetch(
            each(survey, rows.host_chunks(), rows.first_rows), "Checking rows"
        )
    extents, samples = zip(*found, strict=True)
    return safe_scale(*extents), np.concatenate(samples[: len(job.rows.lengths)])


def _survey(name: str, share: float, chunk: np.ndarray, first_row: int) -> tuple[float, Any]:
    require_finite(Arrays(np), chunk, name, first_row)
    largest = max(float(chunk.max(initial=0)), -float(chunk.min(initial=0)))
    return largest, chunk[np.random.default_rng(first_row).random(len(chunk)) < share]


def _points(scale: float, values: np.ndarray) -> Coordinates:
    return rescaled(TaskCpuBackend(), Coordinates.of(HOST, np.ascontiguousarray(values)), scale)


def _split(
    scale: float, regions: Regions | int, used: np.ndarray, chunk: np.ndarray, first_row: int
) -> tuple[Any, ...]:
    """A part for each shard, and then their lengths."""
    shards = np.searchsorted(used[:-1], regions_of(regions, _points(scale, chunk)))
    chosen = [np.flatnonzero(shards == shard) for shard in range(len(used))]
    return *(_Part(chunk[rows], rows + first_row) for rows in chosen), [*map(len, chosen)]


def _joined(parts: list[_Part]) -> _Part:
    return _Part(*map(np.concatenate, zip(*parts, strict=True)))


def _as_shard(scale: float, k: int, part: _Part) -> Shard:
    """Equal rows are in one region, so it can tell which of them nobody would find."""
    points, kept = findable_rows(TaskCpuBackend(), _points(scale, part.values), k)
    return Shard(points, part.numbers[kept].astype(np.int32))


def _start(
    search: Search, home: int, scale: float, is_own: bool, part: _Part, shard: Shard, _: None
) -> Started:
    backend, points = search.choice.backend(whole_worker=True), _points(scale, part.values)
    shard.index(backend)
    avoid = np.full(len(points), NO_GROUP, np.int32)
    if is_own and len(points) == len(shard.ranks):
        return start(search, home, Queries.plain(points), shard.positions, shard, None, shard.order)
    if is_own:
        avoid[np.searchsorted(part.numbers, shard.ranks)] = shard.positions
    order = backend.xp.to_host(backend.search.spatial_order(points.moved(backend.xp.to_device)))
    return start(search, home, Queries.plain(points), avoid, shard, None, order)


def _as_table(scale: float, dtype: np.dtype, lists: Lists) -> tuple[np.ndarray, np.ndarray]:
    return scaled(np.sqrt(lists.squared), 1 / scale).astype(dtype, copy=False), lists.ranks


def _rows_of(table: tuple[np.ndarray, ...], part: _Part, start: int, stop: int) -> tuple[Any, ...]:
    return tuple(values[start:stop] for values in (*table, part.numbers))


def _in_order(first_row: int, *pieces: tuple[np.ndarray, ...]) -> tuple[np.ndarray, np.ndarray]:
    """A chunk's distances and indices, from each shard's rows of them."""
    shape = sum(len(piece[0]) for piece in pieces), pieces[0][0].shape[1]
    distances, indices = np.empty(shape, pieces[0][0].dtype), np.empty(shape, np.int32)
    for some_distances, some_indices, numbers in pieces:
        rows = numbers - first_row
        HOST.put(distances, rows, some_distances)
        HOST.put(indices, rows, some_indices)
    return distances, indices.astype(np.int64)


def _as_points(token: str, scale: float, k: int, matrix: np.ndarray) -> SharedPoints:
    return share_points(token, *findable_rows(TaskCpuBackend(), _points(scale, matrix), k))


def _search_chunk(
    choice: DeviceChoice,
    scale: float,
    k: int,
    dtype: np.dtype,
    points: SharedPoints,
    queries: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    if len(queries) == 0:
        return np.empty((0, k), dtype), np.empty((0, k), np.int64)
    space = points.indexed(choice)
    xp, table = space.backend.xp, NeighborTable(space.backend, len(queries), k, dtype, scale)
    table.search_others(space, _points(scale, queries).moved(xp.to_device))
    return xp.to_host(table.distances), xp.to_host(table.indices)


def _on_gpus(table: da.Array) -> da.Array:
    return table.map_blocks(_on_gpu, dtype=table.dtype, meta=_on_gpu(table._meta))


def _on_gpu(chunk: np.ndarray) -> Any:
    device = discovery.open_device()
    return device.export(device.xp.to_device(chunk))
