"""What a task may use of the worker that runs it: its device, threads and memory."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import psutil
from distributed import Worker, get_worker

from gpuclust.backends import Backend, select_backend
from gpuclust.backends.cpu.backend import CHUNK_BYTES, CpuBackend, thread_count
from gpuclust.backends.protocol import Result

# Beyond this share of its memory limit, a Dask worker stops taking tasks.
USABLE_SHARE = 0.8

# Dask has malloc return freed blocks to the system at once, so scratch arrays are always new pages.
# Large ones get huge pages, which makes a search a third quicker than in cache-sized pieces.
TASK_SCRATCH_BYTES = 64 << 20
SCRATCH_SHARE_OF_FREE = 16


class WorkerCpuBackend(CpuBackend):
    """The CPU, within the memory limit of the worker that calls."""

    def free_bytes(self) -> int:
        worker = _current_worker()
        limit = worker and worker.memory_manager.memory_limit
        if worker is None or not limit:
            return super().free_bytes()
        # Dask moves the results that it holds to disk when their room is needed.
        spilled = getattr(worker.data, "spilled_total", None)
        movable = worker.state.nbytes - (spilled.memory if spilled else 0)
        fixed = max(0, psutil.Process().memory_info().rss - movable)
        return max(0, min(int(USABLE_SHARE * limit) - fixed, super().free_bytes() + movable))


class TaskCpuBackend(WorkerCpuBackend):
    """One thread, as a worker runs a task on each of its own. Ctrl-C is the client's concern."""

    def __init__(self) -> None:
        super().__init__(1)

    def map_chunks(
        self,
        function: Callable[[int, int], Result],
        total: int,
        *,
        item_bytes: int,
        most: int | None = None,
        caches: int = 1,
        stage: str | None = None,
    ) -> list[Result]:
        scratch = min(TASK_SCRATCH_BYTES, self.free_bytes() // SCRATCH_SHARE_OF_FREE)
        # A cap of 1 is for a function that takes single items. Others only make room for Ctrl-C.
        size = 1 if most == 1 else max(1, max(scratch, CHUNK_BYTES) // max(1, item_bytes))
        return [function(start, min(start + size, total)) for start in range(0, total, size)]


class WorkerFacts(NamedTuple):
    address: str | None
    """None under Dask's local scheduler."""

    device: str
    threads: int

    free_bytes: int
    """On a GPU worker, the lesser of the host's and the GPU's."""

    warnings: list[str]


@dataclass(frozen=True)
class DeviceChoice:
    """The user's `device` and `n_jobs`, which each worker applies to its own hardware."""

    device: str
    n_jobs: int | None

    shape: tuple[int, int]
    """That of the whole input, by which "auto" keeps small jobs on the CPU."""

    def backend(self, whole_worker: bool = False) -> Backend:
        """With `whole_worker`, for a task that runs alone, the CPU has all the worker's threads."""
        backend = select_backend(self.device, self.n_jobs, self)
        if backend.name != "cpu":
            return backend
        return WorkerCpuBackend(self._threads()) if whole_worker else TaskCpuBackend()

    def describe_worker(self) -> WorkerFacts:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", RuntimeWarning)
            backend = self.backend()
        worker = _current_worker()
        return WorkerFacts(
            worker.address if worker else None,
            backend.name,
            worker.state.nthreads if worker else self._threads(),
            min(backend.free_bytes(), WorkerCpuBackend().free_bytes()),
            [str(one.message) for one in caught if one.category is RuntimeWarning],
        )

    def _threads(self) -> int:
        worker = _current_worker()
        if worker is None:
            return CpuBackend(self.n_jobs).threads
        available = worker.state.nthreads
        return min(thread_count(self.n_jobs, available), available)


def on_host(array: Any) -> Any:
    """A chunk as it is sent between workers, since the receiver may have no GPU."""
    return CpuBackend(1).move(array)


def _current_worker() -> Worker | None:
    try:
        return get_worker()
    except ValueError:
        return None
