"""Every array operation gives NumPy's result, with NumPy's dtype, on every backend."""

import operator

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpuclust.backends import Arrays

_random = np.random.default_rng(0)
INTEGERS = _random.integers(-9, 9, 200, np.int32)
LARGE = _random.integers(0, 2**62, 200)
FLOATS = _random.normal(size=200)
CLOSE = 1 + _random.integers(0, 50, 200) * 2.0**-52  # Equal as float32.
ROWS = FLOATS.reshape(50, 4)
INDICES = _random.integers(0, 50, 200, np.int32)
DISTINCT = _random.permutation(50)[:20]
MASK = INTEGERS > 0
NO_INDICES = INDICES[:0]


def literal_put(array, indices, values):
    for place, index in enumerate(indices):
        array[index] = values if np.isscalar(values) else values[place]


def literal_at(combine):
    def update(array, indices, values):
        for index, value in zip(indices, values, strict=True):
            array[index] = combine(array[index], value)

    return update


# name: (reference, arguments, further arguments...)
OPERATIONS = {
    "full": (np.full, ((2, 3), np.inf, np.float64), (0, -1, np.int32), (3, 2**63, np.uint64)),
    "arange": (lambda count, dtype: np.arange(count, dtype=dtype), (7, np.int64), (0, np.int32)),
    "contiguous": (np.ascontiguousarray, (ROWS,)),
    "concatenate": (np.concatenate, ([INDICES, NO_INDICES, LARGE], 0), ([ROWS, ROWS], 1)),
    "where": (np.where, (MASK, INTEGERS, -1), (MASK, np.inf, FLOATS), (MASK, 1, 0)),
    "minimum": (np.minimum, (INTEGERS, 3), (CLOSE, CLOSE[::-1]), (LARGE, INTEGERS)),
    "maximum": (np.maximum, (INTEGERS, 3), (CLOSE, CLOSE[::-1]), (LARGE, INTEGERS)),
    "sqrt": (np.sqrt, (abs(FLOATS),), (np.array([0, 5e-324, np.inf]),)),
    "floor": (np.floor, (FLOATS * 10,)),
    "isfinite": (np.isfinite, (np.array([0, np.nan, -np.inf, 1e308]),)),
    "take": (operator.getitem, (ROWS, INDICES), (MASK, INDICES.reshape(4, 50)), (ROWS, NO_INDICES)),
    "put": (
        literal_put,
        (ROWS, DISTINCT, -ROWS[:20]),
        (MASK, INDICES, True),
        (MASK, NO_INDICES, 1),
    ),
    "add_at": (
        literal_at(operator.add),
        (INTEGERS, INDICES, INTEGERS),
        (LARGE, INDICES, INTEGERS),
        (LARGE, NO_INDICES, NO_INDICES),
    ),
    "minimum_at": (
        literal_at(min),
        (INTEGERS, INDICES, INTEGERS),
        (LARGE, INDICES, LARGE),
        (np.full(60, np.inf), INDICES, CLOSE),
    ),
    "maximum_at": (
        literal_at(max),
        (INTEGERS, INDICES, INTEGERS),
        (LARGE, INDICES, LARGE),
        (np.zeros(60), INDICES, CLOSE),
    ),
    "bincount": (
        lambda indices, length: np.bincount(indices, minlength=length),
        (INDICES, 70),
        (np.arange(70_000, dtype=np.int32), 70_000),
        (NO_INDICES, 3),
    ),
    "cumsum": (np.cumsum, (MASK,), (INDICES + 2**30,), (NO_INDICES,)),
    "argsort": (
        lambda array: np.array(sorted(range(len(array)), key=array.item), np.int64),
        (INTEGERS,),
        (CLOSE,),
        (MASK,),
        (LARGE.astype(np.uint64) * 4,),
        (NO_INDICES,),
    ),
    "quick_argsort": (np.argsort, (FLOATS,), (LARGE,), (NO_INDICES,)),
    "sort": (np.sort, (FLOATS,), (LARGE,), (NO_INDICES,)),
    "searchsorted": (
        lambda ordered, values: (ordered < values[:, None]).sum(axis=1),
        (np.sort(CLOSE), CLOSE),
        (np.arange(5), INTEGERS),
        (NO_INDICES, INTEGERS),
    ),
    "flatnonzero": (np.flatnonzero, (MASK.reshape(50, 4),), (INDICES < 0,), (MASK[:0],)),
    "sum": (lambda array: sum(array.tolist()), (MASK,), (INDICES + 2**30,), (NO_INDICES,)),
    "min": (lambda array: min(array.tolist()), (CLOSE,), (LARGE,), (np.full(3, np.inf),)),
    "max": (lambda array: max(array.tolist()), (CLOSE,), (LARGE,), (np.full(3, -np.inf),)),
    "any": (lambda mask: any(mask.tolist()), (MASK,), (INDICES < 0,), (MASK[:0],)),
    "item": (np.ndarray.item, (LARGE, 3), (FLOATS, -1), (MASK, 0)),
}


def assign_through_slices(rows):
    rows[1:3] = 7
    rows[:, 0] = rows[:, 1]
    rows[10:, 2:] *= rows[10:, :1]
    rows[5] -= 0.25
    return rows


# What the arrays themselves offer. name: (expression, arguments...)
EXPRESSIONS = {
    "float arithmetic": (lambda x, y: abs(-x * y + 0.1) / (3 - y), FLOATS, CLOSE),
    "integer arithmetic": (lambda x: (x * 7 - 2) // 3 + x % 4 + 100 // (x + 10), INTEGERS),
    "promotion": (lambda x, y: (x + y) / 3 + x * 0.5, INTEGERS, LARGE),
    "comparisons": (lambda x, y: (x < y) | (x >= 1) & (y != 0) ^ ~(x == 0), INTEGERS, FLOATS),
    "bit operators": (lambda x: (x >> 7 ^ x << 1) & ~x | 5, LARGE),
    "wrapping products": (lambda x: x.view(np.uint64) * 0x9E3779B97F4A7C15, LARGE),
    "casts": (lambda x: (x * 100).astype(np.int32).astype(np.float32), FLOATS),
    "views": (lambda rows: rows[:, 1].view(np.int64).copy().view(np.uint32), ROWS),
    "slices": (lambda rows: rows[::-2, 1:, None] + rows[3, 1:].reshape(3, 1), ROWS),
    "assignment": (assign_through_slices, ROWS),
}


def placed(arguments, place):
    """`arguments`, with a copy of each array passed through `place`."""
    if isinstance(arguments, np.ndarray):
        return place(arguments.copy())
    if isinstance(arguments, list):
        return [placed(argument, place) for argument in arguments]
    return arguments


def assert_agrees(xp, function, reference, arguments):
    on_host = placed(arguments, np.asarray)
    on_device = placed(arguments, xp.to_device)
    expected = reference(*on_host)
    result = function(*on_device)
    if isinstance(expected, np.ndarray):
        assert_array_equal(xp.to_host(result), expected, strict=True)
    else:
        assert (type(result), result) == (type(expected), expected)
    for device_argument, host_argument in zip(on_device, on_host, strict=True):
        if isinstance(host_argument, np.ndarray):
            assert_array_equal(xp.to_host(device_argument), host_argument, strict=True)


@pytest.mark.parametrize("name", OPERATIONS)
def test_operation(backend, name):
    reference, *cases = OPERATIONS[name]
    for arguments in cases:
        assert_agrees(backend.xp, getattr(backend.xp, name), reference, list(arguments))


@pytest.mark.parametrize("name", EXPRESSIONS)
def test_expression(backend, name):
    expression, *arguments = EXPRESSIONS[name]
    assert_agrees(backend.xp, expression, expression, arguments)


def test_empty_has_the_shape_and_dtype(backend):
    array = backend.xp.empty((3, 0, 2), np.uint16)
    assert (array.shape, array.ndim, len(array), array.dtype) == ((3, 0, 2), 3, 3, np.uint16)


def test_several_arrays_come_to_the_host_together(backend):
    parts = [np.arange(3), np.arange(0), np.arange(5, 7)]
    found = backend.xp.all_to_host([backend.xp.to_device(part) for part in parts])
    assert [part.tolist() for part in found] == [[0, 1, 2], [], [5, 6]]


def test_no_operation_goes_untested():
    offered = {name for name in vars(Arrays) if not name.startswith("_")}
    assert offered == {*OPERATIONS, "empty", "to_device", "to_host", "all_to_host"}
