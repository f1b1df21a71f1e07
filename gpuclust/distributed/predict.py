"""A density estimator's `predict`, chunk by chunk, with one index on each worker."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from gpuclust.backends.memory import require_memory
from gpuclust.distributed import limits
from gpuclust.distributed.job import Job
from gpuclust.distributed.shared_points import SharedPoints, new_token, share_points
from gpuclust.distributed.tasks import Tasks, each
from gpuclust.distributed.worker import DeviceChoice
from gpuclust.neighbors.locator import CoordinateLocator
from gpuclust.neighbors.points import Locator

AnswerNearest = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Answers for rows, from the ranks of their nearest points and the distances to those."""


def predict_density(job: Job, locator: Locator, answer: AnswerNearest, dtype: np.dtype) -> da.Array:
    rows = job.rows
    model = each(_share, Tasks.holding(locator), [job.choice], [new_token()])
    task = partial(_answer_chunk, job.choice)
    answers = each(task, model, Tasks.holding(answer), rows.chunks, rows.first_rows)
    return answers.as_array((rows.lengths,), np.empty(0, dtype))


def _share(
    locator: CoordinateLocator, choice: DeviceChoice, token: str
) -> tuple[SharedPoints, CoordinateLocator]:
    """The fitted points, and a locator that holds none of them."""
    backend, locator = choice.backend(), locator.on_host()
    count, columns = locator.rows.shape
    what = f"Searching {count:,} fitted rows on every worker"
    needed = count * limits.search_bytes(backend.name, columns, columns * locator.rows.itemsize)
    require_memory(backend, needed, what, "Give the workers more memory.")
    coordinates = locator.coordinates(backend).moved(backend.xp.to_host)
    points = share_points(token, coordinates, np.arange(count, dtype=np.int32), count)
    return points, replace(locator, rows=locator.rows[:0].copy())


def _answer_chunk(
    choice: DeviceChoice,
    model: tuple[SharedPoints, CoordinateLocator],
    answer: AnswerNearest,
    matrix: Any,
    first_row: int,
) -> np.ndarray:
    if matrix is None:
        return answer(np.empty(0, np.int64), np.empty(0))
    points, locator = model
    queries = locator.as_queries(choice.backend(), matrix, first_row)
    return answer(*locator.locate_in(points.indexed(choice).space, queries))
