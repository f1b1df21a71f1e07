"""A density estimator's `predict`, chunk by chunk, with one index on each worker."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.distributed.job import Job
from gpuclust.distributed.scattered import HOST
from gpuclust.distributed.shared_points import SharedPoints, new_token, share_points
from gpuclust.distributed.tasks import Tasks, each
from gpuclust.distributed.worker import DeviceChoice
from gpuclust.neighbors.locator import CoordinateLocator

AnswerNearest = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Answers for rows, from the ranks of their nearest points and the distances to those."""


def predict_density(job: Job, locator: Any, answer: AnswerNearest, dtype: np.dtype) -> da.Array:
    """No task prepares the model, since chunks would pile up while they waited for it."""
    rows, locator = job.rows, locator.on_host()
    coordinates = locator.coordinates(CpuBackend(job.choice.n_jobs))
    points = share_points(new_token(), coordinates, HOST.arange(len(coordinates)))
    task = partial(_answer_chunk, job.choice, replace(locator, rows=locator.rows[:0].copy()))
    answers = each(task, Tasks.holding(points), Tasks.holding(answer), rows.chunks, rows.first_rows)
    return answers.as_array((rows.lengths,), np.empty(0, dtype))


def _answer_chunk(
    choice: DeviceChoice,
    locator: CoordinateLocator,
    points: SharedPoints,
    answer: AnswerNearest,
    matrix: Any,
    first_row: int,
) -> np.ndarray:
    """`locator` has no rows of its own."""
    if matrix is None:
        return answer(np.empty(0, np.int64), np.empty(0))
    queries = locator.as_queries(choice.backend(), matrix, first_row)
    return answer(*locator.locate_in(points.indexed(choice), queries))
