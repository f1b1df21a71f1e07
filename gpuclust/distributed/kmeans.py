"""k-means as passes over chunks, which stay on their workers. Only sums and samples travel."""

import math
from collections.abc import Callable
from functools import partial, reduce
from operator import itemgetter
from typing import Any

import dask.array as da
import numpy as np

from gpuclust.backends import Coordinates
from gpuclust.distributed.job import Job
from gpuclust.distributed.scattered import HOST
from gpuclust.distributed.tasks import Tasks, combine, each
from gpuclust.distributed.worker import DeviceChoice, TaskCpuBackend
from gpuclust.methods.kmeans.loading import Centres, WeightFacts, load_values, magnitude, weighted
from gpuclust.methods.kmeans.rows import Rows
from gpuclust.methods.kmeans.table import CHANGED_IN_PLACE, Merge, Notes, Summary, Table, Visit
from gpuclust.neighbors.coordinates import safe_scale

# Summaries are merged this many at a time.
MERGE_BATCH = 16

Part = tuple[Coordinates, np.ndarray]
"""A chunk's rows that have weight, and their weights, on the host."""


class SpreadTable(Table):
    def __init__(self, job: Job, metric: str) -> None:
        cluster, rows = job.cluster, job.rows
        self._job, self.weight_unit = job, 1.0
        weights: Tasks | list[None] = [None]
        if rows.weights is not None:
            parts = cluster.fetch(each(WeightFacts.of, [HOST], rows.weights), "Checking weights")
            facts = reduce(WeightFacts.joined, parts)
            self.weight_unit, weights = facts.unit, each(partial(_counted, facts), rows.weights)
        loaded = each(partial(_load, metric), rows.host_chunks(), weights, rows.first_rows)
        loaded = cluster.run(loaded, "Checking rows")
        self.scale = safe_scale(*cluster.fetch(each(_magnitude, loaded), None))
        self._parts = cluster.run(each(partial(_as_part, self.scale), loaded), None)
        self._visited: Tasks | list[Any] = [({}, None)]

    def reduce(self, visit: Visit[Summary], merge: Merge[Summary]) -> Summary:
        cluster, task = self._job.cluster, partial(_visit, self._job.choice)
        visited = each(task, Tasks.holding(visit), self._parts, self._visited)
        merged = each(itemgetter(1), visited)
        while len(merged) > 1:
            merged = combine(partial(_merged, merge), merged, group=MERGE_BATCH)
        done = cluster.run(Tasks.joined([visited, merged]), None).one_by_one()
        self._visited = Tasks.joined(done[:-1])
        return cluster.results(done[-1])[0]


def labels_of(job: Job, centres: Centres) -> da.Array:
    return job.rows.as_labels(_answers(job, Centres.labels_of, centres, np.empty(0, np.int32)))


def distances_to(job: Job, centres: Centres) -> da.Array:
    empty = np.empty((0, len(centres.values)), job.rows.dtype)
    answers = _answers(job, Centres.distances, centres, empty)
    return answers.as_array((job.rows.lengths, empty.shape[1:]), empty)


def inertia_of(job: Job, centres: Centres) -> float:
    weights = [None] if job.rows.weights is None else job.rows.weights
    return math.fsum(job.cluster.fetch(_answers(job, Centres.inertia, centres, 0.0, weights), None))


def _answers(job: Job, ask: Callable[..., Any], centres: Centres, empty: Any, *more: Any) -> Tasks:
    task = partial(_answer, job.choice, ask, empty)
    return each(task, Tasks.holding(centres), job.rows.chunks, job.rows.first_rows, *more)


def _answer(
    choice: DeviceChoice,
    ask: Callable[..., Any],
    empty: Any,
    centres: Centres,
    matrix: Any,
    first_row: int,
    *more: Any,
) -> Any:
    if matrix is None:
        return empty
    return ask(centres, choice.backend(), matrix, *more, first_row=first_row)


def _counted(facts: WeightFacts, weights: np.ndarray) -> np.ndarray:
    return facts.counted(HOST, weights).values


def _load(metric: str, chunk: np.ndarray, weights: Any, first_row: int) -> tuple[Coordinates, Any]:
    return load_values(TaskCpuBackend(), chunk, metric, first_row), weights


def _magnitude(loaded: tuple[Coordinates, Any]) -> float:
    return magnitude(TaskCpuBackend(), *loaded)


def _as_part(scale: float, loaded: tuple[Coordinates, Any]) -> Part:
    rows = weighted(TaskCpuBackend(), *loaded, scale)
    return rows.values, rows.weights


def _visit(
    choice: DeviceChoice, visit: Visit[Summary], part: Part, earlier: tuple[Notes, Any]
) -> tuple[Notes, Summary | None]:
    """A chunk's new notes, and its summary."""
    values, weights = part
    if len(values) == 0:
        return {}, None
    backend = choice.backend()
    xp = backend.xp
    # Dask may run a task again from its input, so that must not change.
    notes = {
        name: xp.to_device(array.copy() if name in CHANGED_IN_PLACE else array)
        for name, array in earlier[0].items()
    }
    summary = visit(Rows.of(backend, values.moved(xp.to_device), xp.to_device(weights)), notes)
    return {name: xp.to_host(array) for name, array in notes.items()}, summary


def _merged(merge: Merge[Summary], summaries: list[Summary | None]) -> Summary | None:
    present = [summary for summary in summaries if summary is not None]
    return reduce(merge, present) if present else None
