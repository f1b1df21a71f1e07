"""Atomic updates, for loops whose threads share an array of integers."""

from typing import Any

from numba import types
from numba.extending import intrinsic

from gpuclust.backends.cpu.lanes import element_pointer


@intrinsic
def atomic_min(typing: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = element_pointer(context, builder, signature, arguments)
        return builder.atomic_rmw("min", pointer, arguments[2], "monotonic")

    return array.dtype(array, index, array.dtype), generate


@intrinsic
def compare_and_swap(typing: Any, array: Any, index: Any, expected: Any, value: Any) -> Any:
    """Store `value` if the entry is still `expected`, and say whether it was."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = element_pointer(context, builder, signature, arguments)
        outcome = builder.cmpxchg(pointer, arguments[2], arguments[3], "seq_cst")
        return builder.extract_value(outcome, 1)

    return types.boolean(array, index, array.dtype, array.dtype), generate
