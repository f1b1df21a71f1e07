"""A real GPU. This is the only module that imports CuPy."""

from typing import Any

import cupy

from gpuclust.backends.arrays import Array, Arrays
from gpuclust.backends.cuda.device import Device, largest_pooled_block
from gpuclust.backends.cuda.sources import COMPILER_OPTIONS, KernelFile


class CupyDevice(Device):
    """Whichever GPU is current in the calling thread; CuPy compiles for each on first use."""

    def __init__(self) -> None:
        super().__init__()
        self.xp = Arrays(cupy)
        self._modules: dict[KernelFile, cupy.RawModule] = {}
        properties = cupy.cuda.runtime.getDeviceProperties(self.ordinal())
        self.name = properties["name"].decode()

    def ordinal(self) -> int:
        return int(cupy.cuda.runtime.getDevice())

    def architecture(self) -> int:
        return int(cupy.cuda.Device().compute_capability)

    def free_bytes(self) -> int:
        unallocated, total = cupy.cuda.runtime.memGetInfo()
        allocate = cupy.cuda.get_allocator()
        pool = getattr(allocate, "__self__", None)
        if not isinstance(pool, cupy.cuda.MemoryPool):  # Importing cuML or cuDF brings in RMM.
            return int(unallocated + largest_pooled_block(allocate, unallocated, total))
        within_limit = (pool.get_limit() or total) - pool.used_bytes()
        return int(min(unallocated + pool.free_bytes(), within_limit))

    def adopt(self, foreign: Any) -> Array:
        if hasattr(foreign, "to_cupy"):  # cuDF
            foreign = foreign.to_cupy()
        elif hasattr(foreign, "detach"):  # PyTorch; DLPack waits for the tensor's stream.
            tensor = foreign.detach()
            is_half = tensor.is_floating_point() and tensor.element_size() < 4
            foreign = cupy.from_dlpack(tensor.float() if is_half else tensor)
        return cupy.asarray(foreign)

    def _is_kernel_array(self, argument: Any) -> bool:
        return isinstance(argument, cupy.ndarray) and argument.flags.c_contiguous

    def _run(
        self, file: KernelFile, name: str, blocks: int, threads: int, arguments: tuple[Any, ...]
    ) -> None:
        if file not in self._modules:
            self._modules[file] = cupy.RawModule(
                code=file.source, options=COMPILER_OPTIONS, name_expressions=file.names
            )
        self._modules[file].get_function(name)((blocks,), (threads,), arguments)

    def wait(self) -> None:
        cupy.cuda.get_current_stream().synchronize()
