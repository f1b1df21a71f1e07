"""The emulator's arrays refuse whatever a GPU would refuse or do differently."""

import numpy as np
import pytest

from tests.emulator import EmulatedDevice, NotPortableError

xp = EmulatedDevice().xp


def on_device(*values, dtype=None):
    return xp.to_device(np.array(values, dtype))


def assign(target, index, values):
    target[index] = values


# Each takes the device array [0, 1, 2, 3] of int32.
REFUSED = {
    "truth": bool,
    "int": lambda array: int(array[:1]),
    "iteration": list,
    "conversion": np.asarray,
    "NumPy function": np.argsort,
    "host operand": lambda array: array + np.arange(4),
    "host operand first": lambda array: np.arange(4) * array,
    "list operand": lambda array: array == [0, 1, 2, 3],
    "host array assigned": lambda array: assign(array, slice(None), np.arange(4)),
    "host array taken from": lambda array: xp.take(np.arange(4), array),
    "host indices": lambda array: xp.take(array, np.arange(2)),
    "host array joined": lambda array: xp.concatenate([array, np.arange(2)]),
    "host array brought back": lambda array: xp.to_host(np.arange(2)),
    "device array sent again": xp.to_device,
    "extended floats": lambda array: on_device(1, dtype=np.longdouble),
    "single entry": lambda array: array[0],
    "index array": lambda array: array[array],
    "mask": lambda array: array[array > 1],
    "index array assigned": lambda array: assign(array, on_device(0), 1),
    "take past the end": lambda array: xp.take(array, array + 1),
    "take negative": lambda array: xp.take(array, array - 1),
    "take by mask": lambda array: xp.take(array, array > 1),
    "put past the end": lambda array: xp.put(array, on_device(4), 0),
    "put negative": lambda array: xp.put(array, on_device(-1), 0),
    "put repeated": lambda array: xp.put(array, on_device(1, 1), on_device(5, 6)),
    "put from itself": lambda array: xp.put(array, on_device(3, 2, 1, 0), array),
    "add at negative": lambda array: xp.add_at(array, on_device(-1), on_device(1)),
    "add at floats": lambda array: xp.add_at(on_device(0.5), array[:1], on_device(1.0)),
    "add at int16": lambda array: xp.add_at(array.astype(np.int16), array, array),
    "minimum at float32": lambda array: xp.minimum_at(array.astype(np.float32), array, array),
    "minimum at negative int64": lambda array: xp.minimum_at(xp.arange(4, int), array, -array),
    "maximum at negative zero": lambda array: xp.maximum_at(on_device(-0.0), array[:1], array[:1]),
    "count past the length": lambda array: xp.bincount(array, 3),
    "sum of floats": lambda array: xp.sum(array / 2),
    "running sum of floats": lambda array: xp.cumsum(array / 2),
    "sort NaN": lambda array: xp.sort(on_device(1, np.nan)),
    "sort negative zero": lambda array: xp.argsort(-(array / 2)),
    "sort rows": lambda array: xp.argsort(array.reshape(2, 2)),
    "search the unordered": lambda array: xp.searchsorted(-array, array),
    "search unsigned for signed": lambda array: xp.searchsorted(array.astype(np.uint32), array),
    "float beyond int32": lambda array: on_device(2.0**31).astype(np.int32),
    "float beyond int64": lambda array: on_device(2.0**63).astype(np.int64),
    "negative float to unsigned": lambda array: on_device(-1.0).astype(np.uint64),
    "NaN assigned to int": lambda array: assign(array, slice(1), on_device(np.nan)),
    "float added into int": lambda array: array.__iadd__(0.5),
    "scalar beyond the dtype": lambda array: xp.where(array > 1, array.astype(np.uint8), -1),
    "remainder of floats": lambda array: array % 0.1,
    "division by zero": lambda array: 1 // array,
    "shift by the width": lambda array: array << 32,
    "wider view of strides": lambda array: xp.arange(8).reshape(2, 4)[:, :2].view(np.int64),
    "overlapping assignment": lambda array: assign(array, slice(1, None), array[:-1]),
    "overlapping sum": lambda array: array[1:].__iadd__(array[:-1]),
}


@pytest.mark.parametrize("use", REFUSED.values(), ids=REFUSED)
def test_what_is_not_portable_is_refused(use):
    with pytest.raises(NotPortableError):
        use(xp.arange(4))


@pytest.mark.parametrize("name", ["T", "size", "sum", "min", "ravel", "item", "get", "__pow__"])
def test_unlisted_attributes_are_absent(name):
    assert not hasattr(xp.arange(4), name)


def test_the_quick_sort_reverses_ties():
    assert xp.to_host(xp.quick_argsort(on_device(5, 1, 5, 1))).tolist() == [3, 1, 2, 0]


def test_fresh_arrays_are_poisoned():
    assert xp.max(xp.empty((2, 3), np.float64)) < -1e100
    assert xp.max(xp.empty(3, np.int32)) < -1e7


def test_device_and_host_share_no_memory():
    host = np.zeros(3)
    array = xp.to_device(host)
    host[0] = 1
    xp.to_host(array)[1] = 1
    assert not xp.any(array != 0)


def test_float32_subnormals_are_flushed_and_float64_ones_kept():
    narrow = on_device(1e-40, 1e-20, dtype=np.float32)
    assert xp.item(narrow.astype(np.float64), 0) == 0
    assert xp.item(narrow * narrow, 1) == 0
    assert xp.item(narrow.view(np.uint32), 0) != 0
    assert xp.item(on_device(1e-160) * 1e-160, 0) == 1e-160 * 1e-160
