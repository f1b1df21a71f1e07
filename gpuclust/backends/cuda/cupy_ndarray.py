"""A CuPy array whose operators, casts and assignments all run one kernel of ours.

So a first fit need not wait for CuPy to compile its own for every operation, dtype and layout.
Whatever that kernel does not cover is left to CuPy, and so are all errors.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import cupy
import numpy as np

from gpuclust.backends.arrays import Array
from gpuclust.backends.cuda import elementwise
from gpuclust.backends.cuda.cupy_launch import launch
from gpuclust.backends.cuda.device import BLOCK_THREADS, blocks_for

_PYTHON_NUMBERS = (bool, int, float)
_VIEW_INDICES = (slice, type(None), type(...), int, np.int32, np.int64)
_INTEGERS_ONLY = ("floor_divide", "remainder")


def run(operation: str, dtype: np.dtype, target: Array, *terms: Any) -> Array:
    """See `elementwise.describe`. Returns `target`."""
    if target.size:
        job = elementwise.describe(operation, dtype, target, *terms)
        blocks = blocks_for(target.size, BLOCK_THREADS)
        launch(elementwise.KERNELS, "elementwise", blocks, BLOCK_THREADS, (job,))
    return target


def is_covered(value: Any) -> bool:
    if isinstance(value, cupy.ndarray):
        return value.ndim <= elementwise.MOST_AXES and elementwise.is_known(value.dtype)
    if isinstance(value, np.generic):
        return elementwise.is_known(value.dtype)
    return type(value) in _PYTHON_NUMBERS


def calculate(
    operation: str, values: Sequence[Any], target: Array = None, condition: Array = None
) -> Array | None:
    """NumPy's function of that name, into `target` or a new array. None if it is not covered."""
    operands = values if condition is None else (*values, condition)
    if not all(map(is_covered, operands)):
        return None
    kinds: list[Any] = [getattr(one, "dtype", type(one)) for one in values]
    try:
        taken, given = _dtypes(operation, *kinds)
        values = [one if isinstance(one, cupy.ndarray) else taken.type(one) for one in values]
        shapes = {one.shape for one in operands if isinstance(one, cupy.ndarray)}
        shape = shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)
    except (OverflowError, TypeError, ValueError):
        return None
    if target is None:
        return run(operation, taken, GpuArray(shape, given), values, condition)
    if target.shape != shape or not np.can_cast(given, target.dtype, "same_kind"):
        return None
    if given != target.dtype:  # NumPy rounds to each of the two in turn.
        return run("copy", given, target, [run(operation, taken, GpuArray(shape, given), values)])
    return run(operation, taken, target, [_apart(one, target) for one in values])


@cache
def _dtypes(operation: str, *operands: np.dtype | type) -> tuple[np.dtype, np.dtype]:
    """The dtype in which NumPy would take the operands, and that of its result."""
    common = np.result_type(*(one() if isinstance(one, type) else one for one in operands))
    kinds = {np.dtype(one).kind for one in operands}
    if common.kind == "f" and ("f" not in kinds or operation in _INTEGERS_ONLY):
        raise TypeError("The kernel neither mixes int64 with uint64, nor rounds quotients down.")
    if operation == "where":
        return common, common
    *taken, given = getattr(np, operation).resolve_dtypes((*[common] * len(operands), None))
    return taken[0], given


def assign(target: Array, value: Any) -> bool:
    """`target[...] = value`. Returns whether that is covered."""
    if not (is_covered(target) and is_covered(value)):
        return False
    if not isinstance(value, cupy.ndarray):
        value = target.dtype.type(value)
    elif not broadcasts_to(value, target.shape):
        return False
    elif _is_same(value, target):  # As at the end of `a[1:] += b`.
        return True
    run("copy", value.dtype, target, [_apart(value, target)])
    return True


def broadcasts_to(value: Array, shape: tuple[int, ...]) -> bool:
    lengths = zip(value.shape[::-1], shape[::-1], strict=False)
    return value.ndim <= len(shape) and all(own in (1, length) for own, length in lengths)


def _is_same(first: Array, second: Array) -> bool:
    return first.data.ptr == second.data.ptr and all(
        getattr(first, name) == getattr(second, name) for name in ("shape", "strides", "dtype")
    )


def _apart(value: Any, target: Array) -> Any:
    """`value`, copied if other threads might write it while it is read."""
    if isinstance(value, np.generic) or _is_same(value, target):
        return value
    return as_ours(value).copy() if cupy.may_share_memory(value, target) else value


def as_ours(array: Array) -> Array:
    return array if type(array) is GpuArray else array.view(type=GpuArray)


def _operator(method: str, operation: str, form: str = "") -> Callable[..., Any]:
    """`form` is "r" for the reflected operator, and "i" for the one in place."""
    general = getattr(cupy.ndarray, f"__{form}{method}__")

    def operate(self: Array, *other: Any) -> Any:
        values = (*other, self) if form == "r" else (self, *other)
        result = calculate(operation, values, self if form == "i" else None)
        return general(self, *other) if result is None else result

    return operate


def _operators(method: str, operation: str) -> list[Callable[..., Any]]:
    return [_operator(method, operation, form) for form in ("", "r", "i")]


class GpuArray(cupy.ndarray):
    """Slices, views and reshapes keep the class, and CuPy's copies go through `astype`."""

    __slots__ = ()

    def astype(
        self, dtype: Any, order: str = "K", casting: Any = None, subok: Any = None, copy: Any = True
    ) -> Array:
        dtype, flags = np.dtype(dtype), self.flags
        may_be_fortran = order in ("K", "A") and flags.f_contiguous and not flags.c_contiguous
        is_plain = order in ("K", "A", "C") and casting is None and subok is None
        is_needed = copy or dtype != self.dtype
        if is_plain and is_needed and not may_be_fortran:
            result = GpuArray(self.shape, dtype)
            if assign(result, self):
                return result
        return super().astype(dtype, order, casting, subok, copy)

    def __setitem__(self, index: Any, value: Any) -> None:
        parts = index if isinstance(index, tuple) else (index,)
        is_view = all(type(part) in _VIEW_INDICES for part in parts)
        if not (is_view and assign(self[index], value)):
            super().__setitem__(index, value)

    def __array_ufunc__(self, function: np.ufunc, method: str, *values: Any, **options: Any) -> Any:
        """An operator with a NumPy scalar on its left comes here, at times with a 0-d array."""
        name = function.__name__
        if method == "__call__" and not options and name in elementwise.FUNCTIONS:
            unwrapped = [one[()] if isinstance(one, np.ndarray) else one for one in values]
            if (result := calculate(name, unwrapped)) is not None:
                return result
        return super().__array_ufunc__(function, method, *values, **options)

    __add__, __radd__, __iadd__ = _operators("add", "add")
    __sub__, __rsub__, __isub__ = _operators("sub", "subtract")
    __mul__, __rmul__, __imul__ = _operators("mul", "multiply")
    __truediv__, __rtruediv__, __itruediv__ = _operators("truediv", "divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floordiv", "floor_divide")
    __mod__, __rmod__, __imod__ = _operators("mod", "remainder")
    __and__, __rand__, __iand__ = _operators("and", "bitwise_and")
    __or__, __ror__, __ior__ = _operators("or", "bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators("xor", "bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _operators("lshift", "left_shift")
    __rshift__, __rrshift__, __irshift__ = _operators("rshift", "right_shift")

    __eq__ = _operator("eq", "equal")
    __ne__ = _operator("ne", "not_equal")
    __lt__ = _operator("lt", "less")
    __le__ = _operator("le", "less_equal")
    __gt__ = _operator("gt", "greater")
    __ge__ = _operator("ge", "greater_equal")

    __neg__ = _operator("neg", "negative")
    __abs__ = _operator("abs", "absolute")
    __invert__ = _operator("invert", "invert")
