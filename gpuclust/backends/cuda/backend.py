"""The CUDA backend: the launchers, gathered over one Device."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cached_property
from typing import TYPE_CHECKING, Any

from gpuclust import progress
from gpuclust.backends.arrays import Array
from gpuclust.backends.cuda.convert import widen
from gpuclust.backends.cuda.device import Device
from gpuclust.backends.cuda.discovery import is_on_gpu
from gpuclust.backends.protocol import Result

if TYPE_CHECKING:
    from gpuclust.backends.centre_protocol import CentrePrimitives
    from gpuclust.backends.graph_protocol import GraphPrimitives
    from gpuclust.backends.grid_protocol import GridPrimitives
    from gpuclust.backends.search_protocol import SearchPrimitives

# A chunk this large fills any GPU, and its launches still end within about 100 ms.
MOST_CHUNK_BYTES = 1 << 30

# The rest is left for the results that chunks add, and for fragmentation in the memory pool.
CHUNK_SHARE_OF_FREE = 4


class CudaBackend:
    """Implements `Backend`."""

    name = "cuda"

    def __init__(self, device: Device, threads: int = 1) -> None:
        self.device = device
        self.threads = threads
        self.xp = device.xp

    @cached_property
    def search(self) -> SearchPrimitives:
        from gpuclust.backends.cuda.search import CudaSearch

        return CudaSearch(self.device)

    @cached_property
    def graph(self) -> GraphPrimitives:
        from gpuclust.backends.cuda.graph import CudaGraph

        return CudaGraph(self.device)

    @cached_property
    def grid(self) -> GridPrimitives:
        from gpuclust.backends.cuda.grid import CudaGrid

        return CudaGrid(self.device)

    @cached_property
    def centres(self) -> CentrePrimitives:
        from gpuclust.backends.cuda.centres import CudaCentres

        return CudaCentres(self.device)

    def move(self, array: Any) -> Array:
        return self.device.adopt(array) if is_on_gpu(array) else self.xp.to_device(array)

    def as_float64(self, array: Any) -> Array:
        return widen(self.device, self.move(array))

    def free_bytes(self) -> int:
        return self.device.free_bytes()

    def pooled(self) -> AbstractContextManager[None]:
        return self.device.pooled()

    def export(self, array: Array) -> Array:
        return self.device.export(array)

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
        budget = min(MOST_CHUNK_BYTES, self.free_bytes() // CHUNK_SHARE_OF_FREE)
        results = []
        with progress.stage(stage, total) as advance:
            for part in self.device.in_turns(total, budget // max(1, item_bytes)):
                results.append(function(part.start, part.stop))
                advance(part.stop - part.start)
        return results
