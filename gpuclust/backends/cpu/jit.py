"""How every CPU loop is compiled.

Loops release the GIL, never use fastmath, and run without Numba's reference counting, which
would otherwise cost an atomic operation for each array that a call passes. So they cannot
allocate: their callers pass in outputs and scratch space.

Numba compiles a helper again for each literal that it is passed, so callers write `np.int64(0)`.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from gpuclust.backends.cpu.code_cache import keep_on_disk

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def compiled(function: Callable[..., Any]) -> Any:
    """Compile a loop that Python calls, and keep its machine code on disk."""
    loop = numba.njit(nogil=True, **_OPTIONS)(function)
    keep_on_disk(loop)
    return loop


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only other loops call."""
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a small helper into the body of each caller."""
    return numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)


def read_only(array: np.ndarray) -> np.ndarray:
    """A read-only view, so that one compiled loop serves memory maps and ordinary arrays."""
    view = array.view()
    view.flags.writeable = False
    return view
