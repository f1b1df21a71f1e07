"""`knn` spread by queries: every worker indexes the rows, and answers runs of them."""

from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Any

import dask.array as da
import numpy as np

from gpuclust.backends import Arrays, Coordinates
from gpuclust.backends.cuda import discovery
from gpuclust.distributed import limits
from gpuclust.distributed.job import Job
from gpuclust.distributed.rows import DaskRows, first_rows
from gpuclust.distributed.shared_points import (
    SharedPoints,
    index_everywhere,
    new_token,
    share_points,
)
from gpuclust.distributed.tasks import each
from gpuclust.distributed.worker import DeviceChoice
from gpuclust.inputs import is_dask, require_finite
from gpuclust.neighbors.coordinates import (
    load_coordinates,
    require_searchable,
    rescaled,
    safe_scale,
)
from gpuclust.neighbors.knn import NeighborTable, findable_rows, nearest_rows, require_k_fits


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
    limits.require_room_to_gather(job.workers, job.rows)

    search = _search_here if job.cluster.client is None else _search_in_shares
    tables = search(job, others, k, np.result_type(job.rows.dtype, asking.dtype))
    distances, indices = (table.rechunk((asking.lengths, k), method="tasks") for table in tables)
    if any(discovery.is_on_gpu(one._meta if is_dask(one) else one) for one in (X, queries)):
        return _on_gpus(distances), _on_gpus(indices)
    return distances, indices


def _search_here(job: Job, others: DaskRows | None, k: int, dtype: np.dtype) -> list[da.Array]:
    backend = job.choice.backend(whole_worker=True)

    def load(rows: DaskRows) -> Coordinates:
        (matrix,) = job.cluster.fetch(rows.gathered(), "Gathering rows")
        return load_coordinates(backend, matrix, name=rows.name)

    tables = nearest_rows(backend, load(job.rows), load(others) if others else None, k, dtype)
    return [da.from_array(backend.xp.to_host(table), -1, name=False) for table in tables]


def _search_in_shares(job: Job, others: DaskRows | None, k: int, dtype: np.dtype) -> list[da.Array]:
    """A share is a run of rows, so that the answers need no shuffle to match the chunks."""
    cluster, choice, workers = job.cluster, job.choice, job.workers
    scale = _common_scale(job, others)
    points = each(partial(_as_points, new_token(), choice, scale, k), job.rows.gathered())
    points = cluster.run(points, "Gathering rows", worker=limits.roomiest(workers).address)
    (n_points,) = cluster.fetch(each(len, points), None)
    asking = others or job.rows
    count, columns = asking.shape
    limits.require_room_to_search(workers, job.rows, n_points)
    indexes = index_everywhere(cluster, points, choice)

    lengths = limits.share_lengths(workers, count, k * (8 + dtype.itemsize) + 16 * columns)
    settings = (choice, scale, k, dtype)
    if others is None and n_points == count:
        answers = each(partial(_search_points, *settings), points, first_rows(lengths), lengths)
    else:
        own_rows = first_rows(lengths) if others is None else [None]
        queries = asking.regrouped(lengths)
        answers = each(partial(_search_queries, *settings), points, queries, own_rows)
    answers = cluster.run(answers, "Finding neighbours")
    del indexes
    return [
        each(itemgetter(part), answers).as_array((lengths, (k,)), np.empty((0, 0), kind))
        for part, kind in enumerate((dtype, np.dtype(np.int64)))
    ]


def _common_scale(job: Job, others: DaskRows | None) -> float:
    """Also finds any NaN, before the rows are gathered."""
    extents = []
    for rows in filter(None, (job.rows, others)):
        tasks = each(_extent, rows.host_chunks(), [rows.name], rows.first_rows)
        extents += job.cluster.fetch(tasks, "Checking rows")
    return safe_scale(*extents)


def _extent(chunk: np.ndarray, name: str, first_row: int) -> float:
    require_finite(Arrays(np), chunk, name, first_row)
    return max(float(chunk.max(initial=0)), -float(chunk.min(initial=0)))


def _as_points(
    token: str, choice: DeviceChoice, scale: float, k: int, matrix: np.ndarray
) -> SharedPoints:
    backend = choice.backend(whole_worker=True)
    xp = backend.xp
    coordinates, numbers = findable_rows(
        backend, rescaled(backend, load_coordinates(backend, matrix), scale), k
    )
    return share_points(token, coordinates.moved(xp.to_host), xp.to_host(numbers), len(matrix))


def _search_points(
    choice: DeviceChoice,
    scale: float,
    k: int,
    dtype: np.dtype,
    points: SharedPoints,
    first_row: int,
    length: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Where every row is a point, the index holds the queries, and in a spatial order."""
    space, positions = points.indexed(choice)
    xp = space.backend.xp
    table = NeighborTable(space.backend, length, k, dtype, scale)
    table.search_own(space, xp.sort(positions[first_row : first_row + length]), first_row)
    return xp.to_host(table.distances), xp.to_host(table.indices)


def _search_queries(
    choice: DeviceChoice,
    scale: float,
    k: int,
    dtype: np.dtype,
    points: SharedPoints,
    queries: np.ndarray,
    first_row: int | None,
) -> tuple[np.ndarray, np.ndarray]:
    """With a `first_row`, the queries are the rows from there on, and do not find themselves."""
    space, positions = points.indexed(choice)
    backend, xp = space.backend, space.backend.xp
    avoid = None if first_row is None else positions[first_row : first_row + len(queries)]
    table = NeighborTable(backend, len(queries), k, dtype, scale)
    asked = rescaled(backend, Coordinates.of(xp, xp.to_device(queries)), scale)
    table.search_others(space, asked, avoid=avoid)
    return xp.to_host(table.distances), xp.to_host(table.indices)


def _on_gpus(table: da.Array) -> da.Array:
    return table.map_blocks(_on_gpu, dtype=table.dtype, meta=_on_gpu(table._meta))


def _on_gpu(chunk: np.ndarray) -> Any:
    device = discovery.open_device()
    return device.export(device.xp.to_device(chunk))
