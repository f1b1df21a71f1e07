"""The stand-in for the `cupy` module. It raises wherever CuPy would raise or silently differ."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace

import numpy as np

from gpuclust.backends.arrays import Arrays
from tests.emulator.arrays import (
    POISON_BYTE,
    DeviceArray,
    contents,
    converted,
    elementwise,
    flushed,
    operand,
    require,
)

# For each operation that is a pass of its own on a GPU, the argument whose size is its work.
_SCANNED_ARGUMENTS = {
    **dict.fromkeys(("take", "put", "add_at", "minimum_at", "maximum_at", "searchsorted"), 1),
    **dict.fromkeys(("cumsum", "argsort", "quick_argsort", "sort", "flatnonzero"), 0),
    **dict.fromkeys(("sum", "min", "max", "any"), 0),
}


@dataclass
class Transfers:
    """The copies between host and device in one direction."""

    count: int = 0
    bytes: int = 0

    def record(self, size: int) -> None:
        self.count += 1
        self.bytes += size


class StrictModule:
    """The functions that `Arrays` calls, with the arguments that it passes."""

    def __init__(self, uploads: Transfers, downloads: Transfers) -> None:
        self._uploads = uploads
        self._downloads = downloads
        self.add = _Ufunc(np.add)
        self.minimum = _Ufunc(np.minimum)
        self.maximum = _Ufunc(np.maximum)
        self.sqrt = partial(elementwise, np.sqrt)
        self.isfinite = partial(elementwise, np.isfinite)

    def asarray(self, host):
        self._uploads.record(host.nbytes)
        return DeviceArray(host.astype(host.dtype.newbyteorder("=")))

    def asnumpy(self, array):
        self._downloads.record(contents(array).nbytes)
        return contents(array).copy()

    def empty(self, shape, dtype):
        fresh = np.empty(shape, dtype)
        # Any byte but 0 and 1 is no boolean at all.
        fresh.reshape(-1).view(np.uint8).fill(1 if fresh.dtype == bool else POISON_BYTE)
        return DeviceArray(fresh)

    def full(self, shape, value, dtype):
        require(np.isscalar(value), "xp.full takes a scalar.")
        array = self.empty(shape, dtype)
        array[:] = value
        return array

    def arange(self, count, dtype):
        return DeviceArray(np.arange(count, dtype=dtype))

    def ascontiguousarray(self, array):
        return DeviceArray(np.ascontiguousarray(contents(array)))

    def concatenate(self, arrays, axis):
        joined = np.concatenate([contents(array) for array in arrays], axis=axis)
        return DeviceArray(np.ascontiguousarray(joined))

    def where(self, condition, chosen, otherwise):
        choices = (operand(chosen), operand(otherwise))
        selected = np.where(contents(condition), *choices)
        if selected.dtype.kind in "iu":
            limits = np.iinfo(selected.dtype)
            for number in (choice for choice in choices if isinstance(choice, int)):
                require(limits.min <= number <= limits.max, f"{number} overflows {limits.dtype}.")
        return DeviceArray(np.ascontiguousarray(selected))

    def floor(self, array):
        require(contents(array).dtype.kind == "f", "The floor of integers differs in dtype.")
        return elementwise(np.floor, array)

    def take(self, array, indices, axis):
        rows = _indices(indices, len(array))
        return DeviceArray(np.take(contents(array), rows, axis=axis))

    def cumsum(self, array, dtype):
        require(array.ndim == 1, "xp.cumsum takes a 1-D array.")
        return DeviceArray(np.cumsum(_summable(array), dtype=dtype))

    def argsort(self, array, kind):
        values = _sortable(array)
        if kind == "stable":
            return DeviceArray(np.argsort(values, kind=kind))
        # Reversing the ties exposes a caller that depends on their order.
        return DeviceArray(len(values) - 1 - np.argsort(values[::-1], kind="stable"))

    def sort(self, array):
        return DeviceArray(np.sort(_sortable(array)))

    def searchsorted(self, ordered, values):
        entries = flushed(contents(ordered))
        require(entries.ndim == 1, "xp.searchsorted searches a 1-D array.")
        dtypes = (entries.dtype, contents(values).dtype)
        is_promoted_alike = dtypes[0].kind == dtypes[1].kind or np.float64 in dtypes
        require(is_promoted_alike, "CuPy's searchsorted compares mixed kinds by the rules of C.")
        require((entries[:-1] <= entries[1:]).all(), "xp.searchsorted needs an ordered array.")
        return DeviceArray(np.searchsorted(entries, flushed(contents(values))))

    def flatnonzero(self, mask):
        self._downloads.record(np.dtype(np.int64).itemsize)  # CuPy reads back the result's length.
        return DeviceArray(np.flatnonzero(flushed(contents(mask))))

    def sum(self, array, dtype):
        return self.scalar(np.sum(_summable(array), dtype=dtype))

    def min(self, array):
        return self.scalar(np.min(flushed(contents(array))))

    def max(self, array):
        return self.scalar(np.max(flushed(contents(array))))

    def any(self, mask):
        return self.scalar(np.any(flushed(contents(mask))))

    def scalar(self, value):
        """Stands for a 0-d array, which is good only for bringing to the host."""
        self._downloads.record(value.nbytes)
        return SimpleNamespace(item=value.item)


class StrictArrays(Arrays):
    """`Arrays` over the stand-in. Device arrays refuse the indexing that `put` and `item` do."""

    def __init__(self, uploads: Transfers, downloads: Transfers, scanned: Counter) -> None:
        super().__init__(StrictModule(uploads, downloads))
        for name, place in _SCANNED_ARGUMENTS.items():
            setattr(self, name, partial(_counted, scanned, name, place, getattr(self, name)))

    def to_device(self, host):
        require(isinstance(host, np.ndarray), f"xp.to_device takes an array, not {type(host)}.")
        return super().to_device(host)

    def put(self, array, indices, values):
        target = contents(array)
        rows = _indices(indices, len(array))
        if isinstance(values, DeviceArray):
            require(len(np.unique(rows)) == rows.size, "A repeated index has no defined winner.")
            require(not np.shares_memory(target, contents(values)), "xp.put reads what it writes.")
        require(not np.shares_memory(target, rows), "xp.put writes to its own indices.")
        super().put(target, rows, converted(operand(values), array.dtype))

    def add_at(self, array, indices, values):
        require(array.dtype.kind == "i", "xp.add_at takes int32 or int64: float sums vary.")
        super().add_at(array, indices, values)

    def bincount(self, indices, length):
        require(indices.ndim == 1, "xp.bincount takes a 1-D array.")
        return super().bincount(indices, length)

    def item(self, array, index):
        require(array.ndim == 1, "xp.item takes a 1-D array.")
        return self._module.scalar(contents(array)[index]).item()


def _counted(scanned: Counter, name: str, place: int, operation, *arguments):
    result = operation(*arguments)
    scanned[name] += contents(arguments[place]).size
    return result


class _Ufunc:
    def __init__(self, function) -> None:
        self._function = function

    def __call__(self, first, second):
        return elementwise(self._function, first, second)

    def at(self, array, indices, values) -> None:
        target = contents(array)
        require(target.ndim == 1, "Scattered updates take a 1-D array.")
        require(target.dtype in (np.int32, np.uint64), f"No exact atomic for {target.dtype}.")
        require(not np.shares_memory(target, contents(values)), "An update reads what it writes.")
        if target.dtype == np.uint64 and self._function is not np.add:
            for bits in (target, contents(values)):
                require(not np.any(bits >> 63), "Negative numbers are not ordered like their bits.")
        self._function.at(target, _indices(indices, len(target)), contents(values))


def _indices(indices, length: int) -> np.ndarray:
    values = contents(indices)
    require(values.dtype.kind in "iu", f"Indices must be integers, not {values.dtype}.")
    is_inside = values.size == 0 or (values.min() >= 0 and values.max() < length)
    require(is_inside, f"An index lies outside [0, {length}), which CuPy would not notice.")
    return values


def _summable(array) -> np.ndarray:
    require(contents(array).dtype.kind in "biu", "A sum of floats depends on the device.")
    return contents(array)


def _sortable(array) -> np.ndarray:
    values = contents(array)
    require(values.ndim == 1, "Sorts take a 1-D array.")
    if values.dtype.kind == "f":
        require(not np.isnan(values).any(), "Devices sort NaN differently.")
        require(not np.signbit(values[values == 0]).any(), "Devices sort -0.0 differently.")
    return values
