"""How every CPU loop is compiled.

Loops release the GIL, never use fastmath, and run without Numba's reference counting, which
would otherwise cost an atomic operation for each array that a call passes. So they cannot
allocate: their callers pass in outputs and scratch space.

Numba's cache notices changes to a loop's own file only. After editing a helper that other files
use, delete this folder's __pycache__.
"""

from collections.abc import Callable
from typing import Any

import numba


def compiled(function: Callable[..., Any]) -> Any:
    """Compile a loop that Python calls, and keep its machine code on disk."""
    loop = numba.njit(nogil=True, error_model="numpy", _nrt=False)(function)
    try:
        loop.enable_caching()
    except RuntimeError:
        # Neither the package's folder nor the user's cache is writable: compile in each process.
        return loop
    return loop


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only other loops call."""
    return numba.njit(error_model="numpy", _nrt=False, no_cpython_wrapper=True)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a small helper into the body of each caller."""
    return numba.njit(error_model="numpy", _nrt=False, no_cpython_wrapper=True, forceinline=True)(
        function
    )
