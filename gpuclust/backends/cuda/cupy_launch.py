"""Compiling and launching our kernels with CuPy, on whichever GPU is current."""

from functools import cache
from typing import Any

import cupy

from gpuclust.backends.cuda.sources import COMPILER_OPTIONS, KernelFile


def launch(
    file: KernelFile, name: str, blocks: int, threads: int, arguments: tuple[Any, ...]
) -> None:
    _kernel(file, name)((blocks,), (threads,), arguments)


@cache
def _kernel(file: KernelFile, name: str) -> cupy.RawKernel:
    """A template's instances compile one by one, since a fit needs few of them."""
    names = (name,) if "<" in name else tuple(one for one in file.names if "<" not in one)
    module = cupy.RawModule(code=file.source, options=COMPILER_OPTIONS, name_expressions=names)
    return module.get_function(name)
