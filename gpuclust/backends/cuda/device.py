"""The narrow view of a GPU that launchers have, and the checks that CuPy leaves out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from gpuclust.backends.arrays import Array, Arrays
from gpuclust.backends.cuda.sources import KernelFile

# These two repeat kernels/common.cuh.
WARP_SIZE = 32
BLOCK_THREADS = 256

# The kernels need Volta. The matrix instruction, and CUDA 13, need Turing.
VOLTA = 70
TURING = 75

_MOST_BLOCKS = 2**31 - 1
_MOST_THREADS = 1024


def blocks_for(items: int, per_block: int) -> int:
    return -(-items // per_block)


class Device(ABC):
    """Arrays and kernel launches. Grids and blocks have one axis, and shared memory is static."""

    name: str
    xp: Arrays

    def __init__(self) -> None:
        self.tensor_verdicts: dict[int, bool] = {}
        """By `ordinal`: whether a GPU's tensor cores have passed their check."""

    @abstractmethod
    def ordinal(self) -> int:
        """Which of the machine's GPUs is the current one."""

    @abstractmethod
    def architecture(self) -> int:
        """The current GPU's compute capability, such as 90."""

    @abstractmethod
    def free_bytes(self) -> int:
        """The memory that new arrays can take."""

    @abstractmethod
    def adopt(self, foreign: Any) -> Array:
        """View an array, tensor or frame that is already on a GPU as one of this device's."""

    @abstractmethod
    def wait(self) -> None:
        """Block until the launches so far have finished. Ctrl-C is noticed between waits."""

    @abstractmethod
    def _is_kernel_array(self, argument: Any) -> bool:
        """Whether `argument` is a C-contiguous array on this device."""

    @abstractmethod
    def _run(
        self, file: KernelFile, name: str, blocks: int, threads: int, arguments: tuple[Any, ...]
    ) -> None:
        """Launch a kernel whose arguments have been checked."""

    def pooled(self) -> AbstractContextManager[None]:
        """See `Backend.pooled`."""
        return nullcontext()

    def export(self, array: Array) -> Array:
        """See `Backend.export`."""
        return array

    def in_turns(self, total: int, most: int) -> Iterator[slice]:
        """Cover `total` items with slices of up to `most`, and wait for the device between them."""
        size = max(1, most)
        for start in range(0, total, size):
            if start:
                self.wait()
            yield slice(start, min(start + size, total))

    def launch(self, file: KernelFile, name: str, blocks: int, threads: int, *args: Any) -> None:
        """Run kernel `name`. Arguments are contiguous device arrays and sized NumPy scalars."""
        if name not in file.names:
            raise KeyError(f"{name} is not listed among the kernels of {file.filename}.")
        if not (0 <= blocks <= _MOST_BLOCKS and 0 < threads <= _MOST_THREADS):
            raise ValueError(f"{name}: cannot launch {blocks} blocks of {threads} threads.")
        for number, argument in enumerate(args):
            # CuPy would ignore strides, and would pass any Python number as 64 bits.
            if not (isinstance(argument, np.generic) or self._is_kernel_array(argument)):
                raise TypeError(
                    f"{name}: argument {number} ({type(argument).__name__}) must be a "
                    "C-contiguous device array or a NumPy scalar."
                )
        if blocks:  # CuPy would launch an empty grid as one block.
            self._run(file, name, blocks, threads, args)

    def launch_threads(self, file: KernelFile, name: str, items: int, *args: Any) -> None:
        """Run a kernel that gives each of `items` a thread."""
        self.launch(file, name, blocks_for(items, BLOCK_THREADS), BLOCK_THREADS, *args)

    def launch_warps(self, file: KernelFile, name: str, items: int, *args: Any) -> None:
        """Run a kernel that gives each of `items` a warp."""
        self.launch_threads(file, name, items * WARP_SIZE, *args)


def largest_pooled_block(allocate: Callable[[int], Any], unallocated: int, total: int) -> int:
    """About the largest free block of a pool that does not say, such as RMM's.

    It tries only sizes that the driver could not supply, so the pool does not grow. A smaller block
    counts as 0.
    """
    size = total - unallocated
    while size > unallocated:
        try:
            allocate(size)
        except MemoryError:
            size = size * 4 // 5
        else:
            return size
    return 0
