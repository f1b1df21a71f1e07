"""The CPU backend: NumPy arrays, a pool of threads, and Numba loops imported on first use."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import joblib
import numpy as np

from gpuclust import progress
from gpuclust.backends.arrays import Arrays
from gpuclust.backends.cpu.free_memory import free_host_bytes
from gpuclust.backends.cuda import discovery
from gpuclust.backends.protocol import Result

if TYPE_CHECKING:
    from gpuclust.backends.centre_protocol import CentrePrimitives
    from gpuclust.backends.graph_protocol import GraphPrimitives
    from gpuclust.backends.grid_protocol import GridPrimitives
    from gpuclust.backends.search_protocol import SearchPrimitives

# A chunk's scratch arrays should stay in a core's share of the last-level cache.
CHUNK_BYTES = 4 << 20

_core_count = cache(joblib.cpu_count)


def thread_count(n_jobs: int | None, available: int) -> int:
    """None or -1 is all that are available, and -2 all but one."""
    jobs = -1 if n_jobs is None else int(n_jobs)
    return jobs if jobs > 0 else max(1, available + 1 + jobs)


class CpuBackend:
    """Implements `Backend`."""

    name = "cpu"

    def __init__(self, n_jobs: int | None = None) -> None:
        self.xp = Arrays(np)
        self.threads = thread_count(n_jobs, _core_count())

    @cached_property
    def search(self) -> SearchPrimitives:
        from gpuclust.backends.cpu.search import CpuSearch

        return CpuSearch(self)

    @cached_property
    def graph(self) -> GraphPrimitives:
        from gpuclust.backends.cpu.graph import CpuGraph

        return CpuGraph(self)

    @cached_property
    def grid(self) -> GridPrimitives:
        from gpuclust.backends.cpu.grid import CpuGrid

        return CpuGrid(self)

    @cached_property
    def centres(self) -> CentrePrimitives:
        from gpuclust.backends.cpu.centres import CpuCentres

        return CpuCentres()

    def move(self, array: Any) -> np.ndarray:
        if discovery.is_on_gpu(array):
            device = discovery.open_device()
            return device.xp.to_host(device.adopt(array))
        return np.asarray(array)

    def as_float64(self, array: Any) -> np.ndarray:
        return np.ascontiguousarray(self.move(array), dtype=np.float64)

    def free_bytes(self) -> int:
        return free_host_bytes(self.threads)

    def pooled(self) -> AbstractContextManager[None]:
        return nullcontext()

    def export(self, array: np.ndarray) -> np.ndarray:
        return array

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
        size = max(1, min(caches * CHUNK_BYTES // max(1, item_bytes), most or total))
        if 0 < total <= size and not progress.is_reported(stage):
            return [function(0, total)]
        ranges = [(start, min(start + size, total)) for start in range(0, total, size)]
        # A pool for each call, because a shared one would not survive a fork.
        pool = ThreadPoolExecutor(self.threads) if min(self.threads, len(ranges)) > 1 else None
        run = map if pool is None else pool.map
        results = []
        try:
            with progress.stage(stage, total) as advance:
                outcomes = run(lambda bounds: function(*bounds), ranges)
                for (start, stop), outcome in zip(ranges, outcomes, strict=True):
                    results.append(outcome)
                    advance(stop - start)
        finally:
            if pool is not None:
                pool.shutdown(cancel_futures=True)
        return results
