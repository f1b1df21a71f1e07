"""The array operations that NumPy and CuPy perform alike, bit for bit.

Code above the backends uses this list and nothing else, together with what the arrays
themselves offer:

- `shape`, `ndim`, `dtype`, `len`, `astype`, `reshape`, `copy`, and `view` as another dtype;
- `+ - * / // %`, `abs`, comparisons and bit operators, also in place, between arrays of one
  device or with scalars;
- reading and assigning through slices, `None`, and an integer that leaves an axis (`a[:, 0]`).

Floating-point sums and transcendental functions are absent because their rounding depends on
the device. A GPU flushes float32 subnormals, so calculate in float64. Results that are scalars
come back as Python numbers, which makes the host wait for the device.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

Array: TypeAlias = Any
"""An array on the backend's device."""

Shape: TypeAlias = int | tuple[int, ...]


class Arrays:
    """The operations, over NumPy or a module that stands for it on a device."""

    def __init__(self, module: Any) -> None:
        self._module = module

    def to_device(self, host: np.ndarray) -> Array:
        """Return a C-contiguous array that may share memory with `host`."""
        return self._module.asarray(np.ascontiguousarray(host))

    def to_host(self, array: Array) -> np.ndarray:
        """Return a NumPy array that may share memory with `array`."""
        return array if self._module is np else self._module.asnumpy(array)

    def all_to_host(self, arrays: Sequence[Array]) -> list[np.ndarray]:
        """`to_host` for several 1-D arrays of one dtype, with a single wait."""
        ends = np.cumsum([len(array) for array in arrays])
        return np.split(self.to_host(self.concatenate(arrays)), ends[:-1])

    def empty(self, shape: Shape, dtype: DTypeLike) -> Array:
        return self._module.empty(shape, dtype)

    def full(self, shape: Shape, value: float, dtype: DTypeLike) -> Array:
        return self._module.full(shape, value, dtype)

    def arange(self, count: int, dtype: DTypeLike = np.int32) -> Array:
        return self._module.arange(count, dtype=dtype)

    def contiguous(self, array: Array) -> Array:
        """Return `array` in C order, as kernels need it; copies only if it must."""
        return self._module.ascontiguousarray(array)

    def concatenate(self, arrays: Sequence[Array], axis: int = 0) -> Array:
        return self._module.concatenate(arrays, axis=axis)

    def where(self, condition: Array, chosen: Array, otherwise: Array) -> Array:
        return self._module.where(condition, chosen, otherwise)

    def minimum(self, first: Array, second: Array) -> Array:
        return self._module.minimum(first, second)

    def maximum(self, first: Array, second: Array) -> Array:
        return self._module.maximum(first, second)

    def sqrt(self, array: Array) -> Array:
        return self._module.sqrt(array)

    def floor(self, array: Array) -> Array:
        return self._module.floor(array)

    def isfinite(self, array: Array) -> Array:
        return self._module.isfinite(array)

    def take(self, array: Array, indices: Array) -> Array:
        """Gather along the first axis. Indices lie in [0, len(array))."""
        return self._module.take(array, indices, axis=0)

    def put(self, array: Array, indices: Array, values: Array) -> None:
        """Scatter along the first axis. An index may repeat only if `values` is a scalar."""
        if _are_like_tables(array, values):  # NumPy moves a row as one item three times as fast.
            row = np.dtype((np.void, array.itemsize * array.shape[1]))
            array, values = array.view(row)[:, 0], values.view(row)[:, 0]
        array[indices] = values

    def add_at(self, array: Array, indices: Array, values: Array) -> None:
        """Add into a 1-D int32 or int64 array; indices may repeat."""
        self._update_at("add", *_as_bits(array, indices, values))

    def minimum_at(self, array: Array, indices: Array, values: Array) -> None:
        """Lower a 1-D array to `values`. It is int32, or int64 or float64 with no negatives."""
        self._update_at("minimum", *_as_bits(array, indices, values))

    def maximum_at(self, array: Array, indices: Array, values: Array) -> None:
        """Raise a 1-D array to `values`. It is int32, or int64 or float64 with no negatives."""
        self._update_at("maximum", *_as_bits(array, indices, values))

    def bincount(self, indices: Array, length: int) -> Array:
        """Count each value of [0, length), as int64."""
        if self._module is np:
            return np.bincount(indices, minlength=length)
        # CuPy's own waits for the device twice, and with millions of bins asks for gigabytes.
        counts = self.full(length, 0, np.int64)
        self.add_at(counts, indices, self.full(1, 1, np.int64))
        return counts

    def cumsum(self, array: Array) -> Array:
        """Running int64 totals of a 1-D array of integers or booleans."""
        return self._module.cumsum(array, dtype=np.int64)

    def argsort(self, array: Array) -> Array:
        """Stable order of a 1-D array with no NaN and no negative zero."""
        return self._module.argsort(array, kind="stable")

    def quick_argsort(self, array: Array) -> Array:
        """Like `argsort`, but equal entries come in any order, which must decide nothing."""
        return self._module.argsort(array, kind=None)

    def sort(self, array: Array) -> Array:
        """Sorted copy of a 1-D array with no NaN and no negative zero."""
        return self._module.sort(array)

    def searchsorted(self, ordered: Array, values: Array) -> Array:
        """For each value, the number of smaller entries in the 1-D array `ordered`."""
        return self._module.searchsorted(ordered, values)

    def flatnonzero(self, mask: Array) -> Array:
        return self._module.flatnonzero(mask)

    def sum(self, array: Array) -> int:
        """Total of integers or booleans."""
        return int(self._module.sum(array, dtype=np.int64).item())

    def min(self, array: Array) -> Any:
        return self._module.min(array).item()

    def max(self, array: Array) -> Any:
        return self._module.max(array).item()

    def any(self, mask: Array) -> bool:
        return bool(self._module.any(mask).item())

    def item(self, array: Array, index: int) -> Any:
        """One entry of a 1-D array."""
        return array[index].item()

    def _update_at(self, function: str, array: Array, indices: Array, values: Array) -> None:
        getattr(self._module, function).at(array, indices, values)


def _are_like_tables(one: Array, other: Array) -> bool:
    is_plain = type(one) is type(other) is np.ndarray and one.ndim == other.ndim == 2
    return is_plain and (
        one.flags.c_contiguous
        and other.flags.c_contiguous
        and (one.dtype, one.shape[1]) == (other.dtype, other.shape[1])
        and one.size > 0
    )


def _as_bits(array: Array, indices: Array, values: Array) -> tuple[Array, Array, Array]:
    # A GPU has no atomic sum of int64 or minimum of float64. Non-negative numbers of both kinds are
    # ordered like their bits.
    dtype = np.uint64 if array.dtype.itemsize == 8 else array.dtype
    return array.view(dtype), indices, values.astype(array.dtype).view(dtype)
