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

LabelNearest = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Gives rows their labels, from the ranks of their nearest points and the distances to those."""


def predict_density(job: Job, locator: Locator, label: LabelNearest) -> da.Array:
    rows = job.rows
    model = each(_share, Tasks.holding(locator), [job.choice], [new_token()])
    task = partial(_label_chunk, job.choice)
    return rows.as_labels(each(task, model, Tasks.holding(label), rows.chunks, rows.first_rows))


def _share(
    locator: CoordinateLocator, choice: DeviceChoice, token: str
) -> tuple[SharedPoints, CoordinateLocator]:
    """The fitted points, and a locator that holds none of them."""
    backend = choice.backend()
    count, columns = locator.rows.shape
    what = f"Searching {count:,} fitted rows on every worker"
    needed = count * limits.search_bytes(columns)
    require_memory(backend, needed, what, "Give the workers more memory.")
    coordinates = backend.xp.to_host(locator.coordinates(backend))
    points = share_points(token, coordinates, np.arange(count, dtype=np.int32), count)
    return points, replace(locator, rows=locator.rows[:0].copy(), _host_space=None)


def _label_chunk(
    choice: DeviceChoice,
    model: tuple[SharedPoints, CoordinateLocator],
    label: LabelNearest,
    matrix: Any,
    first_row: int,
) -> np.ndarray:
    if matrix is None:
        return np.empty(0, np.int32)
    points, locator = model
    queries = locator.as_queries(choice.backend(), matrix, first_row)
    return label(*locator.locate_in(points.indexed(choice).space, queries))
