"""The density estimators: the graph stages on one worker, and the search on all of them.

How wide a graph a method wants shows only as it runs, and a task must not wait for others. So a
fit that asks for a graph it was not given ends with that request. The caller spreads the search
and starts the fit again. Methods ask before they do much, and seldom twice.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from gpuclust.backends import Array
from gpuclust.distributed import limits
from gpuclust.distributed.job import Job
from gpuclust.distributed.rows import first_rows
from gpuclust.distributed.shared_points import (
    SharedPoints,
    index_everywhere,
    new_token,
    share_points,
)
from gpuclust.distributed.tasks import Tasks, combine, each
from gpuclust.distributed.worker import DeviceChoice
from gpuclust.inputs import as_weights
from gpuclust.neighbors.coordinate_points import CoordinatePoints, RankedRows, rank_rows
from gpuclust.neighbors.coordinates import require_searchable
from gpuclust.neighbors.graph import NeighborGraph, stored_distances
from gpuclust.neighbors.points import Points

FitPoints = Callable[[Points, Any], dict[str, Any]]
"""Takes the points and the matrix of rows, and returns a fitted estimator's attributes."""


class GraphPart(NamedTuple):
    """The neighbours of a run of ranks, which is a slab of space. Neighbours are named by rank."""

    ranks: np.ndarray
    distances: np.ndarray


class GraphRequest(NamedTuple):
    width: int
    unit: float


class Fitted(NamedTuple):
    attributes: dict[str, Any]
    warnings: list[Warning | str]


def fit_density(job: Job, metric: str, fit_points: FitPoints) -> dict[str, Any]:
    """Return what `fit_points` gives for the rows' points, and repeat its warnings here."""
    require_searchable(job.rows.shape[0])
    limits.require_room_to_gather(job.workers, *job.rows.shape)
    if job.cluster.client is None:
        return _fit_here(job, metric, fit_points)
    fitted = _fit_on_workers(job, metric, fit_points)
    for warning in fitted.warnings:
        warnings.warn(warning, stacklevel=5)
    return fitted.attributes


def _fit_here(job: Job, metric: str, fit_points: FitPoints) -> dict[str, Any]:
    backend = job.choice.backend(whole_worker=True)
    (given,) = job.cluster.fetch(job.rows.gathered_weights(), None)
    (matrix,) = job.cluster.fetch(job.rows.gathered(), "Gathering rows")
    weights = as_weights(backend, given, len(matrix))
    return fit_points(CoordinatePoints.from_rows(backend, matrix, metric, weights), matrix)


def _fit_on_workers(job: Job, metric: str, fit_points: FitPoints) -> Fitted:
    cluster, rows, choice, workers = job.cluster, job.rows, job.choice, job.workers
    home = limits.roomiest(workers).address
    columns = rows.shape[1]
    rank = partial(_rank, new_token(), choice, metric)
    ranking = each(rank, rows.gathered_weights(), rows.gathered())
    ranking = cluster.run(ranking, "Finding distinct rows", worker=home)
    points = cluster.run(each(attrgetter("points"), ranking), None, worker=home)
    (n_points,) = cluster.fetch(each(len, points), None)
    limits.require_room_to_search(workers, n_points, columns)
    limits.require_room_for_graph(workers, n_points, columns, 1)
    limits.require_room_for_model(rows.shape[0], n_points, columns)
    indexes = index_everywhere(cluster, points, choice)

    parts = Tasks.holding(None)
    while True:
        attempt = combine(partial(_fit, choice, fit_points), parts, ranking)
        (outcome,) = cluster.results(cluster.run(attempt, "Clustering", worker=home))
        if isinstance(outcome, Fitted):
            del indexes
            return outcome
        limits.require_room_for_graph(workers, n_points, columns, outcome.width)
        lengths = limits.share_lengths(workers, n_points, limits.SENT_ENTRY_BYTES * outcome.width)
        parts = each(partial(_search_share, choice, outcome), points, first_rows(lengths), lengths)
        parts = cluster.run(parts, "Finding neighbours")


class _Ranking(NamedTuple):
    points: SharedPoints

    rows: RankedRows
    """On the host."""

    matrix: np.ndarray | None
    """Kept only if some rows have no weight, and so are no point's."""


def _rank(
    token: str, choice: DeviceChoice, metric: str, weights: np.ndarray | None, matrix: np.ndarray
) -> _Ranking:
    backend = choice.backend(whole_worker=True)
    coordinates, ranks, rows = rank_rows(
        backend, matrix, metric, as_weights(backend, weights, len(matrix))
    )
    to_host = backend.xp.to_host
    points = share_points(token, to_host(coordinates), to_host(ranks), len(ranks))
    return _Ranking(
        points, rows.moved(to_host), matrix if len(rows.numbers) < len(matrix) else None
    )


def _search_share(
    choice: DeviceChoice, request: GraphRequest, points: SharedPoints, first_rank: int, length: int
) -> GraphPart:
    space, positions = points.indexed(choice)
    xp = space.backend.xp
    searchers = xp.sort(positions[first_rank : first_rank + length])
    targets = xp.take(space.index.ranks, searchers) - first_rank
    ranks = xp.empty((length, request.width), np.int32)
    distances = xp.empty((length, request.width), np.float32)

    def receive(part: slice, squared: Array, found: Array) -> None:
        xp.put(ranks, targets[part], xp.take(space.index.ranks, found))
        xp.put(distances, targets[part], stored_distances(xp, xp.sqrt(squared), request.unit))

    space.search_own(searchers, request.width, receive)
    return GraphPart(xp.to_host(ranks), xp.to_host(distances))


def _fit(
    choice: DeviceChoice, fit_points: FitPoints, parts: list[GraphPart | None], ranking: _Ranking
) -> Fitted | GraphRequest:
    backend = choice.backend(whole_worker=True)
    space = replace(ranking.points.indexed(choice).space, backend=backend)
    points = _SuppliedPoints.from_space(space, ranking.rows.moved(backend.xp.to_device))
    points.parts = tuple(part for part in parts if part is not None)
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            attributes = fit_points(points, ranking.matrix)
    except _GraphMissingError as missing:
        return missing.request
    return Fitted(attributes, [one.message for one in caught])


class _GraphMissingError(Exception):
    def __init__(self, request: GraphRequest) -> None:
        self.request = request


@dataclass
class _SuppliedPoints(CoordinatePoints):
    """Points whose graph the workers have found."""

    parts: tuple[GraphPart, ...] = ()

    def _fill_graph(self, graph: NeighborGraph, unit: float) -> None:
        if not self.parts or self.parts[0].ranks.shape[1] < graph.width:
            raise _GraphMissingError(GraphRequest(graph.width, unit))
        first_rank = 0
        for part in self.parts:
            fill = partial(self._fill_rows, graph, part, self.by_rank[first_rank:])
            self.backend.map_chunks(fill, len(part.ranks), item_bytes=32 * graph.width)
            first_rank += len(part.ranks)

    def _fill_rows(
        self, graph: NeighborGraph, part: GraphPart, positions: Array, start: int, stop: int
    ) -> None:
        xp = self.backend.xp
        ranks, distances = (xp.to_device(table[start:stop, : graph.width]) for table in part)
        xp.put(graph.indices, positions[start:stop], xp.take(self.by_rank, ranks))
        xp.put(graph.distances, positions[start:stop], distances)
