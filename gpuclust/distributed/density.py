"""The density estimators: the graph stages on one worker, and the search on all of them."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from gpuclust.backends import Array, Backend
from gpuclust.distributed import limits
from gpuclust.distributed.job import Job
from gpuclust.distributed.rows import first_rows
from gpuclust.distributed.shared_points import (
    SharedPoints,
    index_everywhere,
    new_token,
    share_points,
)
from gpuclust.distributed.tasks import combine, each
from gpuclust.distributed.worker import DeviceChoice
from gpuclust.inputs import RowWeights, as_weights
from gpuclust.neighbors.coordinate_points import CoordinatePoints, RankedRows
from gpuclust.neighbors.coordinates import require_searchable
from gpuclust.neighbors.graph import NeighborGraph, stored_distances
from gpuclust.neighbors.neighborhoods import Neighborhoods
from gpuclust.neighbors.space import Space


class Method(NamedTuple):
    """What a fit needs of an estimator."""

    index_rows: Callable[[Backend, np.ndarray, RowWeights | None], tuple[Space, RankedRows]]

    table_widths: Callable[[int, int], list[int]]
    """Takes the number of points, and the most neighbours that they can have."""

    fit_table: Callable[[Neighborhoods, Any, bool], dict[str, Any] | None]
    """Also takes the matrix, and whether no wider table is to come. None asks for the next."""

    needs_rows: bool
    """Whether `fit_table` reads the matrix even where the points say where every row lies."""


class GraphPart(NamedTuple):
    """The neighbours of a run of ranks, which is a slab of space. Neighbours are named by rank."""

    ranks: np.ndarray
    distances: np.ndarray


class Fitted(NamedTuple):
    attributes: dict[str, Any]
    warnings: list[Warning | str]


def fit_density(job: Job, method: Method) -> dict[str, Any]:
    """Return the attributes that `method` fits to the rows, and repeat its warnings here."""
    require_searchable(job.rows.shape[0])
    limits.require_room_to_gather(job.workers, *job.rows.shape)
    attempts = _fits_here if job.cluster.client is None else _fits_on_workers
    fitted = next(filter(None, attempts(job, method)))
    for warning in fitted.warnings:
        warnings.warn(warning, stacklevel=5)
    return fitted.attributes


def _fits_here(job: Job, method: Method) -> Iterator[Fitted | None]:
    backend = job.choice.backend(whole_worker=True)
    (given,) = job.cluster.fetch(job.rows.gathered_weights(), None)
    (matrix,) = job.cluster.fetch(job.rows.gathered(), "Gathering rows")
    points = CoordinatePoints.from_space(*_indexed(backend, method, given, matrix))
    widths = method.table_widths(len(points), points.most_neighbors)
    for width in widths:
        yield _fit_table(method, Neighborhoods.search(points, width), matrix, width == widths[-1])


def _fits_on_workers(job: Job, method: Method) -> Iterator[Fitted | None]:
    cluster, rows, choice, workers = job.cluster, job.rows, job.choice, job.workers
    home = limits.roomiest(workers).address
    columns = rows.shape[1]
    rank = partial(_rank, new_token(), choice, method)
    ranking = each(rank, rows.gathered_weights(), rows.gathered())
    ranking = cluster.run(ranking, "Finding distinct rows", worker=home)
    points = cluster.run(each(attrgetter("points"), ranking), None, worker=home)
    ((n_points, unit),) = cluster.fetch(each(attrgetter("n_points", "unit"), ranking), None)
    widths = method.table_widths(n_points, n_points - 1)
    limits.require_room_to_search(workers, n_points, columns)
    limits.require_room_for_graph(workers, n_points, columns, widths[0])
    limits.require_room_for_model(rows.shape[0], n_points, columns)
    indexes = index_everywhere(cluster, points, choice)

    for width in widths:
        limits.require_room_for_graph(workers, n_points, columns, width)
        lengths = limits.share_lengths(workers, n_points, limits.SENT_ENTRY_BYTES * max(width, 1))
        search = partial(_search_share, choice, width, unit)
        parts = cluster.run(
            each(search, points, first_rows(lengths), lengths), "Finding neighbours"
        )
        fit = combine(partial(_fit, choice, method, width == widths[-1]), parts, ranking)
        yield from cluster.results(cluster.run(fit, "Clustering", worker=home))
    del indexes


class _Ranking(NamedTuple):
    points: SharedPoints
    n_points: int

    unit: float
    """That of the graph's distances."""

    rows: RankedRows
    """On the host."""

    matrix: np.ndarray | None
    """Kept only if the points do not say where every row lies."""


def _indexed(
    backend: Backend, method: Method, weights: np.ndarray | None, matrix: np.ndarray
) -> tuple[Space, RankedRows]:
    return method.index_rows(backend, matrix, as_weights(backend, weights, len(matrix)))


def _rank(
    token: str, choice: DeviceChoice, method: Method, weights: np.ndarray | None, matrix: np.ndarray
) -> _Ranking:
    backend = choice.backend(whole_worker=True)
    space, rows = _indexed(backend, method, weights, matrix)
    to_host, count = backend.xp.to_host, len(space)
    coordinates = to_host(backend.xp.take(space.coordinates, space.index.order))
    points = share_points(token, coordinates, to_host(space.index.ranks), count, space.neighbors)
    unit = CoordinatePoints.from_space(space, rows).distance_unit()
    is_needed = method.needs_rows or rows.is_spread or len(rows.numbers) < len(matrix)
    return _Ranking(points, count, unit, rows.moved(to_host), matrix if is_needed else None)


def _search_share(
    choice: DeviceChoice,
    width: int,
    unit: float,
    points: SharedPoints,
    first_rank: int,
    length: int,
) -> GraphPart:
    space, positions = points.indexed(choice)
    xp = space.backend.xp
    searchers = xp.sort(positions[first_rank : first_rank + length])
    targets = xp.take(space.index.ranks, searchers) - first_rank
    ranks = xp.empty((length, width), np.int32)
    distances = xp.empty((length, width), np.float32)

    def receive(part: slice, squared: Array, found: Array) -> None:
        xp.put(ranks, targets[part], xp.take(space.index.ranks, found))
        xp.put(distances, targets[part], stored_distances(xp, xp.sqrt(squared), unit))

    if width:
        space.search_own(searchers, width, receive)
    return GraphPart(xp.to_host(ranks), xp.to_host(distances))


def _fit(
    choice: DeviceChoice, method: Method, is_widest: bool, parts: list[GraphPart], ranking: _Ranking
) -> Fitted | None:
    backend = choice.backend(whole_worker=True)
    space = replace(ranking.points.indexed(choice).space, backend=backend)
    points = CoordinatePoints.from_space(space, ranking.rows.moved(backend.xp.to_device))
    width = parts[0].ranks.shape[1]
    graph = NeighborGraph.empty(backend, len(points), width, ranking.unit / points.scale)
    for part, first in zip(parts, first_rows([len(part.ranks) for part in parts]), strict=True):
        fill = partial(_fill_rows, graph, part, points.by_rank, first)
        backend.map_chunks(fill, len(part.ranks), item_bytes=32 * (width + 1))
    return _fit_table(method, Neighborhoods(points, graph), ranking.matrix, is_widest)


def _fill_rows(
    graph: NeighborGraph, part: GraphPart, by_rank: Array, first_rank: int, start: int, stop: int
) -> None:
    xp = graph.backend.xp
    ranks, distances = (xp.to_device(table[start:stop]) for table in part)
    positions = by_rank[first_rank + start : first_rank + stop]
    xp.put(graph.indices, positions, xp.take(by_rank, ranks))
    xp.put(graph.distances, positions, distances)


def _fit_table(method: Method, hoods: Neighborhoods, matrix: Any, is_widest: bool) -> Fitted | None:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        attributes = method.fit_table(hoods, matrix, is_widest)
    return None if attributes is None else Fitted(attributes, [one.message for one in caught])
