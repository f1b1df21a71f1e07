"""`Arrays` on a real GPU, with nothing for CuPy to compile.

Sorts, scans and reductions are given the forms that CuPy's wheel holds ready compiled. The rest
runs kernels/elementwise.cu.
"""

from collections.abc import Sequence
from typing import Any

import cupy
import numpy as np
from numpy.typing import DTypeLike

from gpuclust.backends.arrays import Array, Arrays, Shape
from gpuclust.backends.cuda.cupy_ndarray import (
    GpuArray,
    as_ours,
    broadcasts_to,
    calculate,
    is_covered,
    run,
)

# CuPy stages an upload in pinned memory, rounded up to a power of two, and keeps that. A larger
# array goes straight to the driver, whose own staging is bounded, in pieces of this size.
UPLOAD_BYTES = 1 << 24

# `flatnonzero` needs a running total for each entry of its mask, and takes this many at a time.
COUNTED_ENTRIES = 1 << 24


class CupyArrays(Arrays):
    def __init__(self) -> None:
        super().__init__(cupy)

    def to_device(self, host: np.ndarray) -> Array:
        if host.nbytes <= UPLOAD_BYTES:
            return as_ours(super().to_device(host))
        array = self.empty(host.shape, host.dtype.newbyteorder("="))
        rows = max(1, UPLOAD_BYTES * len(host) // host.nbytes)
        for start in range(0, len(host), rows):
            piece = np.ascontiguousarray(host[start : start + rows], array.dtype)
            array[start : start + rows].set(piece)
        # From memory that the user has pinned, the copies are still under way.
        cupy.cuda.get_current_stream().synchronize()
        return array

    def to_host(self, array: Array) -> np.ndarray:
        return self.contiguous(array).get()

    def empty(self, shape: Shape, dtype: DTypeLike) -> Array:
        return GpuArray(shape, dtype)

    def full(self, shape: Shape, value: float, dtype: DTypeLike) -> Array:
        array = self.empty(shape, dtype)
        array[...] = value
        return array

    def arange(self, count: int, dtype: DTypeLike = np.int32) -> Array:
        return run("count", np.dtype(np.int64), self.empty(max(count, 0), dtype), [np.int64(0)])

    def contiguous(self, array: Array) -> Array:
        array = as_ours(array)
        return array if array.flags.c_contiguous else array.copy()

    def concatenate(self, arrays: Sequence[Array], axis: int = 0) -> Array:
        # NumPy checks the shapes and chooses the dtype, on arrays that are empty along the axis.
        hollow = [np.empty(_resized(one.shape, axis, 0), one.dtype) for one in arrays]
        model = np.concatenate(hollow, axis)
        lengths = [one.shape[axis] for one in arrays]
        joined = self.empty(_resized(model.shape, axis, sum(lengths)), model.dtype)
        before, start = (slice(None),) * (axis % model.ndim), 0
        for array, length in zip(arrays, lengths, strict=True):
            joined[(*before, slice(start, start + length))] = array
            start += length
        return joined

    def where(self, condition: Array, chosen: Array, otherwise: Array) -> Array:
        condition = as_ours(condition).astype(np.bool_, copy=False)
        result = calculate("where", (chosen, otherwise), condition=condition)
        return as_ours(super().where(condition, chosen, otherwise)) if result is None else result

    def minimum(self, first: Array, second: Array) -> Array:
        return _function("minimum", first, second)

    def maximum(self, first: Array, second: Array) -> Array:
        return _function("maximum", first, second)

    def sqrt(self, array: Array) -> Array:
        return _function("sqrt", array)

    def floor(self, array: Array) -> Array:
        return _function("floor", array)

    def isfinite(self, array: Array) -> Array:
        return _function("isfinite", array)

    def take(self, array: Array, indices: Array) -> Array:
        taken = self.empty(indices.shape + array.shape[1:], array.dtype)
        if not is_covered(taken):
            return as_ours(super().take(array, indices))
        first_row, selector, stride = _indexing(array, indices)
        return run("take", array.dtype, taken, [first_row], selector, stride)

    def put(self, array: Array, indices: Array, values: Array) -> None:
        _scatter("put", array, indices, values)

    def _update_at(self, function: str, array: Array, indices: Array, values: Array) -> None:
        _scatter(f"{function}_at", array, indices, values)

    def cumsum(self, array: Array) -> Array:
        return as_ours(super().cumsum(self.contiguous(array)))

    def argsort(self, array: Array) -> Array:
        return as_ours(super().argsort(self.contiguous(array)))

    quick_argsort = argsort

    def sort(self, array: Array) -> Array:
        return super().sort(self.contiguous(array))

    def searchsorted(self, ordered: Array, values: Array) -> Array:
        if not len(ordered):
            return self.full(values.shape, 0, np.int64)
        dtype = np.result_type(ordered.dtype, values.dtype)
        places, length = self.empty(values.shape, np.int64), np.int64(len(ordered))
        first_entry, _, stride = _indexing(ordered, places)
        return run("search", dtype, places, [values, first_entry], length, stride)

    def flatnonzero(self, mask: Array) -> Array:
        flat = self._flat(mask, np.bool_)
        if len(flat) > COUNTED_ENTRIES:
            starts = range(0, len(flat), COUNTED_ENTRIES)
            parts = [self.flatnonzero(flat[at : at + COUNTED_ENTRIES]) + at for at in starts]
            return self.concatenate(parts)
        totals = self.cumsum(flat)
        count = self.item(totals, -1) if len(flat) else 0
        return self.searchsorted(totals, self.arange(count + 1)[1:])

    def sum(self, array: Array) -> int:
        return super().sum(self._flat(array, np.int64)) if array.size else 0

    def min(self, array: Array) -> Any:
        return super().min(self.contiguous(array))

    def max(self, array: Array) -> Any:
        return super().max(self.contiguous(array))

    def any(self, mask: Array) -> bool:
        return bool(mask.size and self.max(self._flat(mask, np.bool_).view(np.uint8)))

    def _flat(self, array: Array, dtype: DTypeLike) -> Array:
        return self.contiguous(as_ours(array).astype(dtype, copy=False)).reshape(-1)


def _function(name: str, *values: Any) -> Array:
    result = calculate(name, values)
    return as_ours(getattr(cupy, name)(*values)) if result is None else result


def _resized(shape: tuple[int, ...], axis: int, length: int) -> tuple[int, ...]:
    resized = list(shape)
    resized[axis] = length
    return tuple(resized)


def _indexing(array: Array, indices: Array) -> tuple[Array, Array, int]:
    """The first row of `array` once for each index, the indices to match, and a row's stride."""
    if indices.dtype.kind not in "iu":
        raise TypeError(f"Indices must be integers, not {indices.dtype}.")
    if indices.size and not len(array):
        raise IndexError("An empty array has no rows to index.")
    shape, strides = indices.shape + array.shape[1:], (0,) * indices.ndim + array.strides[1:]
    first_row = cupy.ndarray(shape, array.dtype, array.data, strides)
    return first_row, indices[(..., *[None] * (array.ndim - 1))], array.strides[0]


def _scatter(operation: str, array: Array, indices: Array, values: Any) -> None:
    first_row, selector, stride = _indexing(array, indices)
    if not isinstance(values, cupy.ndarray):
        values = array.dtype.type(values)
    if not broadcasts_to(values, first_row.shape):
        raise ValueError(f"Cannot scatter values of shape {values.shape} to {first_row.shape}.")
    run(operation, values.dtype, first_row, [values], selector, stride)
