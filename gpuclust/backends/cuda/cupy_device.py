"""A real GPU. Only the modules whose names start with `cupy_` import CuPy."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import cupy

from gpuclust.backends.arrays import Array
from gpuclust.backends.cuda.cupy_arrays import CupyArrays
from gpuclust.backends.cuda.cupy_launch import launch
from gpuclust.backends.cuda.cupy_ndarray import as_ours
from gpuclust.backends.cuda.device import Device, largest_pooled_block
from gpuclust.backends.cuda.sources import KernelFile

Allocator = Callable[[int], cupy.cuda.MemoryPointer]

_CUDA_ERROR_MEMORY_ALLOCATION = 2


class CupyDevice(Device):
    """Whichever GPU is current in the calling thread; CuPy compiles for each on first use."""

    def __init__(self) -> None:
        super().__init__()
        self.xp = CupyArrays()
        properties = cupy.cuda.runtime.getDeviceProperties(self.ordinal())
        self.name = properties["name"].decode()

    def ordinal(self) -> int:
        return int(cupy.cuda.runtime.getDevice())

    def architecture(self) -> int:
        return int(cupy.cuda.Device().compute_capability)

    def free_bytes(self) -> int:
        unallocated, total = cupy.cuda.runtime.memGetInfo()
        pool, foreign = _allocators()
        if foreign is not None:
            unallocated += largest_pooled_block(foreign, unallocated, total)
        if pool is None:
            return int(unallocated)
        within_limit = (pool.get_limit() or total) - pool.used_bytes()
        return int(min(unallocated + pool.free_bytes(), within_limit))

    @contextmanager
    def pooled(self) -> Iterator[None]:
        pool, foreign = _allocators()
        if pool is not None:
            yield
            return
        pool = _pool_over(foreign)
        try:
            with cupy.cuda.using_allocator(pool.malloc):
                yield
        finally:
            pool.free_all_blocks()

    def adopt(self, foreign: Any) -> Array:
        if hasattr(foreign, "to_cupy"):  # cuDF
            foreign = foreign.to_cupy()
        elif hasattr(foreign, "detach"):  # PyTorch; DLPack waits for the tensor's stream.
            tensor = foreign.detach()
            is_narrow = tensor.is_floating_point() and tensor.element_size() < 4
            needs_widening = is_narrow and str(tensor.dtype) != "torch.float16"  # Such as bfloat16.
            foreign = cupy.from_dlpack(tensor.float() if needs_widening else tensor)
        return as_ours(cupy.asarray(foreign))

    def export(self, array: Array) -> Array:
        pool, foreign = _allocators()
        if pool is not None and foreign is not None:
            # Left in the pool, it would keep the whole block that it was cut from.
            pool.free_all_blocks()
            with cupy.cuda.using_allocator(foreign):
                array = array.copy()
        return array.view(type=cupy.ndarray)

    def _is_kernel_array(self, argument: Any) -> bool:
        return isinstance(argument, cupy.ndarray) and argument.flags.c_contiguous

    def _run(
        self, file: KernelFile, name: str, blocks: int, threads: int, arguments: tuple[Any, ...]
    ) -> None:
        launch(file, name, blocks, threads, arguments)

    def wait(self) -> None:
        cupy.cuda.get_current_stream().synchronize()


def _allocators() -> tuple[cupy.cuda.MemoryPool | None, Allocator | None]:
    """The pool of CuPy's kind that is in use, and the foreign allocator that is, such as RMM's."""
    allocate = cupy.cuda.get_allocator()
    pool = getattr(allocate, "__self__", None)
    if isinstance(pool, cupy.cuda.MemoryPool):
        return pool, getattr(pool, "foreign", None)
    return None, allocate


class _PoolOverForeign(cupy.cuda.MemoryPool):
    def __init__(self, foreign: Allocator) -> None:
        super().__init__(partial(_allocate_for_pool, foreign))
        self.foreign = foreign


# Kept for good, because a pool that is dropped never returns the blocks that it still has.
_pool_over = cache(_PoolOverForeign)


def _allocate_for_pool(foreign: Allocator, size: int) -> cupy.cuda.MemoryPointer:
    try:
        return foreign(size)
    except MemoryError as error:
        # Only after this error does a pool give up its spare blocks and try again.
        raise cupy.cuda.runtime.CUDARuntimeError(_CUDA_ERROR_MEMORY_ALLOCATION) from error
