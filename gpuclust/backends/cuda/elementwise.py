"""The one argument of kernels/elementwise.cu, which says what to do with which arrays."""

import math
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from gpuclust.backends.arrays import Array
from gpuclust.backends.cuda.sources import KernelFile

KERNELS = KernelFile("elementwise.cu", "elementwise")

# These repeat the kernel's file. From "equal" on, an operation is NumPy's function of that name.
MOST_AXES = 4
_KINDS = "biuf"
_OPERATIONS = (
    *("copy", "count", "search", "where", "take", "put", "add_at", "minimum_at", "maximum_at"),
    *("equal", "not_equal", "less", "less_equal", "greater", "greater_equal"),
    *("add", "subtract", "multiply", "minimum", "maximum", "negative", "absolute"),
    *("divide", "sqrt", "floor", "isfinite", "floor_divide", "remainder"),
    *("bitwise_and", "bitwise_or", "bitwise_xor", "invert", "left_shift", "right_shift"),
)
_HEAD = struct.Struct(f"=ii3q{MOST_AXES}q")
_OPERAND = struct.Struct(f"=Qihh{MOST_AXES}q")

FUNCTIONS = _OPERATIONS[_OPERATIONS.index("equal") :]

_CODES = {name: code for code, name in enumerate(_OPERATIONS)}
_MOVES = ("copy", "where", "take", "put")
_JOB = np.dtype((np.void, _HEAD.size + 4 * _OPERAND.size))
_ZEROS = (0,) * MOST_AXES
_UNUSED = _OPERAND.pack(0, False, _KINDS.index("u"), 8, *_ZEROS)


def is_known(dtype: np.dtype) -> bool:
    return dtype.kind in _KINDS and dtype.itemsize <= 8 and dtype.isnative


def describe(
    operation: str,
    dtype: np.dtype,
    target: Array,
    values: Sequence[Any],
    selector: Array | None = None,
    row_stride: int = 0,
) -> np.ndarray:
    """The job of filling `target`, which has items and at most MOST_AXES axes.

    `values` are one or two arrays that broadcast to it, or NumPy scalars, and the operation takes
    them as `dtype`. `selector` is the kernel's `third`, and broadcasts too.
    """
    shape = target.shape
    operands = [target, *values, *[None] * (2 - len(values)), selector]
    arrays = [one for one in operands if not (one is None or isinstance(one, np.generic))]
    is_flat = all(one.shape == shape and one.flags.c_contiguous for one in arrays)
    lengths = (math.prod(shape),) if is_flat else shape[::-1] or (1,)

    # Arithmetic would flush float32 subnormals, so floats that only move go as their bits.
    moves_bits = operation in _MOVES and all(one.dtype == target.dtype for one in values)

    def kind_of(dtype: np.dtype) -> int:
        return _KINDS.index("u" if moves_bits and dtype.kind == "f" else dtype.kind)

    def packed(operand: Any) -> bytes:
        if operand is None:
            return _UNUSED
        form = kind_of(operand.dtype), operand.dtype.itemsize
        if isinstance(operand, np.generic):
            return _OPERAND.pack(int.from_bytes(operand.tobytes(), "little"), False, *form, *_ZEROS)
        strides = (form[1],) if is_flat else _broadcast_strides(operand)
        return _OPERAND.pack(operand.data.ptr, True, *form, *_padded(strides))

    counts = math.prod(shape), len(lengths), row_stride
    head = _HEAD.pack(_CODES[operation], kind_of(dtype), *counts, *_padded(lengths))
    return np.frombuffer(b"".join([head, *map(packed, operands)]), _JOB)


def _broadcast_strides(array: Array) -> tuple[int, ...]:
    """From the innermost axis outwards."""
    axes = zip(array.shape[::-1], array.strides[::-1], strict=True)
    return tuple(stride * (length > 1) for length, stride in axes)


def _padded(numbers: tuple[int, ...]) -> tuple[int, ...]:
    return numbers + _ZEROS[len(numbers) :]
