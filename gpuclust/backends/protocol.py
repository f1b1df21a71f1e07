"""What a method may ask of a device. Each primitive exists in Numba and in CUDA."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from gpuclust.backends.arrays import Array, Arrays

if TYPE_CHECKING:
    from gpuclust.backends.centre_protocol import CentrePrimitives
    from gpuclust.backends.graph_protocol import GraphPrimitives
    from gpuclust.backends.grid_protocol import GridPrimitives
    from gpuclust.backends.search_protocol import SearchPrimitives

Result = TypeVar("Result")


class Backend(Protocol):
    """A device, with its arrays and its four families of primitives."""

    name: str
    """"cpu" or "cuda"."""

    xp: Arrays

    threads: int
    """How many the host may use."""

    @property
    def search(self) -> SearchPrimitives: ...

    @property
    def graph(self) -> GraphPrimitives: ...

    @property
    def grid(self) -> GridPrimitives: ...

    @property
    def centres(self) -> CentrePrimitives: ...

    def move(self, array: Any) -> Array:
        """Bring a host array or a GPU array to this device, keeping its dtype."""

    def as_float64(self, array: Any) -> Array:
        """Like `move`, but to C-contiguous float64. The result may be the input: only read it."""

    def free_bytes(self) -> int:
        """The memory that new arrays can take."""

    def pooled(self) -> AbstractContextManager[None]:
        """Within it, this thread's new arrays reuse freed memory, whoever supplies that.

        Importing cuML or cuDF moves CuPy onto RMM, which by default asks the driver each time.
        """

    def export(self, array: Array) -> Array:
        """`array` for a user or a model to keep: of the plain class, and in no pool of ours."""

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
        """Call `function(start, stop)` over ranges that cover `total` items, in any order.

        The CPU runs cache-sized ranges on its threads, and a GPU runs ranges sized to its free
        memory one after another. `item_bytes` is the scratch memory that an item needs. `most`
        caps a CPU range, so that slow items leave Ctrl-C its turn. It may be `caches` times as
        large, where its items share much work. `stage` names the work for a progress bar. The
        results come back in the order of the ranges.
        """
