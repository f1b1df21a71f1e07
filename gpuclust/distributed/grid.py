"""Path-length clustering as a map and a reduce, in which no process holds all the rows."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from gpuclust.backends import Array, Backend
from gpuclust.distributed.job import Job
from gpuclust.distributed.tasks import Tasks, combine, each
from gpuclust.distributed.worker import DeviceChoice
from gpuclust.grid.rows import MERGE_BATCH, ArrayRows, Chunk, Summary
from gpuclust.inputs import RowWeights, fixed_point, weight_unit


class SpreadRows:
    """Implements `RowSource`. Each task treats its chunk as a single process treats an array."""

    def __init__(self, job: Job) -> None:
        cluster, rows = job.cluster, job.rows
        self._cluster = cluster
        self._rows = rows
        self._choice = job.choice
        n_rows, self.n_columns = rows.shape
        self.weight_unit = 1.0
        if rows.weights is not None:
            maxima = each(partial(np.max, initial=0), rows.weights)
            self.weight_unit = weight_unit(max(cluster.fetch(maxima, "Checking weights")), n_rows)

    def reduce(
        self,
        summarize: Callable[[Backend, Chunk], Summary],
        merge: Callable[[Sequence[Summary]], Summary],
        stage: str,
    ) -> Summary:
        rows = self._rows
        task = partial(_summarize_chunk, self._choice, self.weight_unit, summarize, merge)
        weights = [None] if rows.weights is None else rows.weights
        levels = [each(task, rows.chunks, weights, rows.first_rows)]
        while len(levels[-1]) > 1:
            levels.append(combine(partial(_merge_present, merge), levels[-1], group=MERGE_BATCH))
        return self._cluster.fetch(levels[-1], stage, levels[:-1])[0]

    def label(self, labeller: Callable[[Backend, Chunk], Array]) -> da.Array:
        rows = self._rows
        task = partial(_label_chunk, self._choice)
        return rows.as_labels(each(task, Tasks.holding(labeller), rows.chunks, rows.first_rows))


def _summarize_chunk(
    choice: DeviceChoice,
    unit: float,
    summarize: Callable[[Backend, Chunk], Summary],
    merge: Callable[[Sequence[Summary]], Summary],
    matrix: Any,
    weights: np.ndarray | None,
    first_row: int,
) -> Summary | None:
    if matrix is None:
        return None
    backend = choice.backend()
    fixed = None
    if weights is not None:
        fixed = RowWeights(fixed_point(backend.xp, backend.move(weights), unit), unit)
    return ArrayRows(backend, matrix, fixed).reduce(_shifted(summarize, first_row), merge, "")


def _merge_present(
    merge: Callable[[Sequence[Summary]], Summary], summaries: list[Summary | None]
) -> Summary | None:
    present = [summary for summary in summaries if summary is not None]
    return merge(present) if present else None


def _label_chunk(
    choice: DeviceChoice, labeller: Callable[[Backend, Chunk], Array], matrix: Any, first_row: int
) -> np.ndarray:
    if matrix is None:
        return np.empty(0, np.int32)
    return ArrayRows(choice.backend(), matrix).label(_shifted(labeller, first_row))


def _shifted(
    action: Callable[[Backend, Chunk], Summary], first_row: int
) -> Callable[[Backend, Chunk], Summary]:
    """Make `action` number rows as in the whole input."""
    return lambda backend, chunk: action(
        backend, chunk._replace(first_row=first_row + chunk.first_row)
    )
