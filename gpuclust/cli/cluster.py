"""--workers and --scheduler: a task on Dask handles one file."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from distributed import Client, KilledWorker

from gpuclust import progress
from gpuclust.cli.errors import UserError, tell
from gpuclust.distributed.cluster import Cluster
from gpuclust.distributed.local import loopback_cluster
from gpuclust.distributed.tasks import Tasks, each
from gpuclust.tables.files.runners import Runner

# A scheduler that is up answers at once, and Dask's own 30 seconds look like a hang.
_CONNECT_SECONDS = 10


class DaskRunner(Runner):
    """What it holds for a file is a `Tasks` of one finished task."""

    is_local = False

    def __init__(self) -> None:
        self._cluster = Cluster()

    def hold(self, stage: str | None, function: Callable, *columns: Sequence) -> list[Any]:
        return _one_by_one(self._cluster.run(each(function, *map(_as_one, columns)), stage))

    def fetch(self, stage: str | None, function: Callable, *columns: Sequence) -> list[Any]:
        return self._cluster.fetch(each(function, *map(_as_one, columns)), stage)

    def joined(self, held: list[Any], lengths: Sequence[int], empty: np.ndarray) -> Any:
        return _as_one(held).as_array((tuple(lengths), *zip(empty.shape[1:])), empty)

    def split(self, values: Any, lengths: Sequence[int]) -> list[Any]:
        if isinstance(values, np.ndarray):
            return super().split(values, lengths)
        return _one_by_one(self._cluster.run(Tasks.of_chunks(values), "Labelling rows"))

    def on_each_worker(self, function: Callable[[], object]) -> None:
        self._cluster.run_on_each_worker(lambda: each(lambda call: call(), [function]), None)


@contextmanager
def connected(scheduler: str | None, n_workers: int | None, n_threads: int) -> Iterator[Runner]:
    with ExitStack() as stack, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # The labels, a byte a row.
        if n_workers is not None:
            with progress.stage("Starting workers"):
                local = loopback_cluster(n_workers, max(1, n_threads // n_workers))
                stack.enter_context(Client(stack.enter_context(local)))
        elif not stack.enter_context(_join(scheduler)).nthreads():
            tell(f"Waiting for a worker to join {scheduler}.")
        try:
            yield DaskRunner()
        except KilledWorker as error:
            raise UserError(
                "Workers died again and again on one task, most likely for lack of memory. Give "
                "each more, or split the largest files."
            ) from error


def _join(scheduler: str | None) -> Client:
    try:
        return Client(scheduler, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from error


def _one_by_one(finished: Tasks) -> list[Tasks]:
    return [Tasks({key: finished.graph[key]}, [key]) for key in finished.keys]


def _as_one(column: Sequence) -> Any:
    if not isinstance(column[0], Tasks):
        return column
    graph = {key: task for one in column for key, task in one.graph.items()}
    return Tasks(graph, [one.keys[0] for one in column])
