"""Running tasks on the current `Client` or, if there is none, on Dask's local scheduler."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import dask
import dask.array as da
from dask.base import get_scheduler
from dask.task_spec import DataNode
from distributed import Client, Future, as_completed

from gpuclust import progress
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.distributed.tasks import Fault, Tasks, each
from gpuclust.distributed.worker import DeviceChoice, WorkerFacts


class Cluster:
    """No task keeps its thread while it waits for another, so one thread in all is enough."""

    def __init__(self, n_jobs: int | None = None, client: Client | None = None) -> None:
        self._get = get_scheduler(cls=da.Array, scheduler=client)
        owner = getattr(self._get, "__self__", None)
        self.client = owner if isinstance(owner, Client) else None
        self._local_threads = CpuBackend(n_jobs).threads

    def run(
        self,
        tasks: Tasks,
        stage: str | None,
        steps: Sequence[Tasks] = (),
        worker: str | None = None,
    ) -> Tasks:
        """Compute `tasks`, keep their results where they are, and raise the first fault.

        `steps` are earlier tasks that count towards the progress. If a worker dies, Dask computes
        again what it held. `worker` is only a preference.
        """
        keys = [key for some in [*steps, tasks] for key in some.keys]
        with progress.stage(stage, len(keys)) as advance:
            watch = _Watch(keys, advance)
            if self.client is None:
                return self._run_locally(tasks, watch)
            futures = _submit(self.client, tasks.graph, keys, worker)
            kept = {future.key: future for future in futures[-len(tasks) :]}
            try:
                for future in as_completed(futures, loop=self.client.loop):
                    # A future knows its result's type, so only a fault has to be fetched.
                    has_failed = future.status in ("error", "cancelled") or future.type is Fault
                    watch.note(future.key, future.result() if has_failed else None)
                    if future.key not in kept:
                        future.release()
            except BaseException:
                for future in futures:
                    future.release()  # Now, and not when the traceback is dropped.
                raise
        return Tasks(kept, tasks.keys)

    def fetch(self, tasks: Tasks, stage: str | None, steps: Sequence[Tasks] = ()) -> list[Any]:
        """Like `run`, but bring the results here."""
        return self.results(self.run(tasks, stage, steps))

    def results(self, finished: Tasks) -> list[Any]:
        """Bring the results of tasks that `run` has returned."""
        held = [finished.graph[key] for key in finished.keys]
        return [node() for node in held] if self.client is None else self.client.gather(held)

    def run_on_each_worker(self, make_task: Callable[[], Tasks], stage: str | None) -> Tasks:
        """Run a task on each worker at once. What it needs must have been run already."""
        addresses = [] if self.client is None else list(self.client.nthreads())
        if self.client is None or not addresses:
            return self.run(make_task(), stage)
        return self.run_on(addresses, [make_task() for _ in addresses], stage)

    def run_on(
        self, addresses: Sequence[str | None], tasks: Sequence[Tasks], stage: str | None = None
    ) -> Tasks:
        """Run some tasks at each address, all at once. Their unfinished inputs run there too."""
        if not tasks:
            return Tasks({}, [])
        if self.client is None:
            return self.run(Tasks.joined(tasks), stage)
        futures: dict[Any, Future] = {}
        for address, task in zip(addresses, tasks, strict=True):
            submitted = _submit(self.client, task.graph, task.keys, address)
            futures.update(zip(task.keys, submitted, strict=True))
        return self.run(Tasks(futures, list(futures)), stage)

    def survey(self, choice: DeviceChoice) -> list[WorkerFacts]:
        """Have each worker choose its device, and repeat here what it warns of."""
        workers = self.results(
            self.run_on_each_worker(lambda: each(DeviceChoice.describe_worker, [choice]), None)
        )
        for message in {message for worker in workers for message in worker.warnings}:
            warnings.warn(f"On a Dask worker: {message}", RuntimeWarning, stacklevel=2)
        return workers

    def _run_locally(self, tasks: Tasks, watch: "_Watch") -> Tasks:
        def after_task(key: Any, result: Any, *_: Any) -> None:
            watch.note(key, result if isinstance(result, Fault) else None)

        results = self._get(
            tasks.graph,
            tasks.keys,
            num_workers=self._local_threads,
            callbacks=[(None, None, None, after_task, None)],
        )
        for result in results:  # Dask's pool of processes fuses tasks, and hides their keys.
            if isinstance(result, Fault):
                result.throw()
        held = {key: DataNode(key, value) for key, value in zip(tasks.keys, results, strict=True)}
        return Tasks(held, tasks.keys)


def _submit(
    client: Client, graph: dict[Any, Any], keys: list[Any], worker: str | None
) -> list[Future]:
    place = {} if worker is None else {"workers": [worker], "allow_other_workers": True}
    # Arrays travel in the graph on purpose: scattered ones are lost with their worker.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": 2**63}):
        return list(client.get(graph, keys, sync=False, **place))


class _Watch:
    """Counts finished tasks, and raises a fault once all the tasks before it have succeeded."""

    def __init__(self, keys: list[Any], advance: progress.Advance) -> None:
        self._places = {key: place for place, key in enumerate(keys)}
        self._advance = advance
        self._finished: dict[int, Fault | None] = {}
        self._cleared = 0

    def note(self, key: Any, fault: Fault | None) -> None:
        if key not in self._places:
            return
        if fault is not None and isinstance(fault.error, MemoryError):
            fault.throw()  # It is about no row in particular.
        self._advance(1)
        self._finished[self._places[key]] = fault
        while self._cleared in self._finished:
            if (first := self._finished.pop(self._cleared)) is not None:
                first.throw()
            self._cleared += 1
