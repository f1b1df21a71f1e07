"""CuPy's arrays, as the GPU backend makes them, give the emulator's results and errors."""

import itertools
import operator

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpuclust.backends.cuda import discovery
from tests.emulator.arrays import NotPortableError, contents, flushed

pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("no_kernel_of_cupy")]

DTYPES = [np.dtype(code) for code in "?bBhHiIlLefd"]
SCALARS = (True, 3, 2.5, np.int32(2), np.float32(0.1), np.float64(0.1))
ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod"]
BITWISE = ["and_", "or_", "xor", "lshift", "rshift"]
BINARY = [*ARITHMETIC, *BITWISE, "eq", "ne", "lt", "le", "gt", "ge"]
IN_PLACE = [f"i{name.rstrip('_')}" for name in ARITHMETIC + BITWISE]


def samples(dtype, tame=False):
    """The ends of the dtype's range. Tame values suit a divisor, a shift or any cast."""
    if dtype.kind == "b":
        return np.array([True] * 8 if tame else [False, True, True, False] * 2)
    if tame:
        return np.array([1, 7, 2.75, 3, 5, 1, 6, 2]).astype(dtype)
    if dtype.kind == "f":
        limits = np.finfo(dtype)
        ends = [limits.max, limits.smallest_normal, np.nan, -np.inf]
        return np.array([*ends, 0.1, -7.5, 3, 1 + limits.eps], dtype)
    limits = np.iinfo(dtype)
    return np.array([limits.min, limits.max, limits.min + 9, limits.max // 3, 0, 1, 6, 100], dtype)


@pytest.fixture
def compare(make_emulator):
    """Runs `function(xp, *arguments)` on both. Returns False if the emulator bars it."""
    emulated, real = make_emulator(checked=False).xp, discovery.open_device().xp

    def compare(function, *arguments):
        def on(xp):
            placed = [
                xp.to_device(one) if isinstance(one, np.ndarray) else one for one in arguments
            ]
            return function(xp, *placed)

        try:
            expected = contents(on(emulated))
        except NotPortableError:
            return False
        except (TypeError, ValueError, IndexError, OverflowError) as error:
            kind = next(kind for kind in type(error).__mro__ if kind.__module__ == "builtins")
            with pytest.raises(kind):
                on(real)
            return True
        found = on(real)
        assert found.flags.c_contiguous or not expected.flags.c_contiguous
        # A GPU flushes float32 subnormals, and the fast mode that serves the stand-ins does not.
        values = flushed(real.to_host(found))
        assert_array_equal(values, flushed(expected), repr(arguments), strict=True)
        return True

    return compare


def pairs_of_operands():
    for first, second in itertools.product(DTYPES, DTYPES):
        # CuPy's own kernels mix these two.
        if np.result_type(first, second).kind != "f" or "f" in first.kind + second.kind:
            yield samples(first), samples(second, tame=True)
    for dtype, scalar in itertools.product(DTYPES, SCALARS):
        if (dtype, type(scalar)) != (np.uint64, np.int32):
            yield samples(dtype), scalar
            yield scalar, samples(dtype, tame=True)


@pytest.mark.parametrize("name", [*BINARY, *IN_PLACE, "minimum", "maximum", "where"])
def test_every_pair_of_dtypes(compare, name):
    def function(xp, first, second):
        if name == "where":
            return xp.where(xp.arange(8) % 3, first, second)
        return getattr(operator if hasattr(operator, name) else xp, name)(first, second)

    assert sum(compare(function, *pair) for pair in pairs_of_operands()) > 50


@pytest.mark.parametrize("name", ["floordiv", "mod", "lt", "ge", "eq"])
@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_every_pair_of_signs(compare, name, dtype):
    values = np.array([np.iinfo(dtype).min, -7, -2, -1, 1, 2, 7, np.iinfo(dtype).max], dtype)
    assert compare(lambda xp, one: getattr(operator, name)(one[:, None], one[None, :]), values)


@pytest.mark.filterwarnings("ignore:overflow encountered in cast")
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_casts_and_functions_of_one_array(compare, dtype):
    for target in DTYPES:
        assert compare(lambda xp, one, to: one.astype(to), samples(dtype, tame=True), target)
        compare(lambda xp, one, to: one.astype(to), samples(dtype), target)
        assert compare(lambda xp, value, to: xp.full((2, 3), value, to), dtype.type(1), target)
    for name in ("neg", "abs", "invert", "sqrt", "floor", "isfinite"):
        compare(
            lambda xp, one, of: getattr(operator, of, getattr(xp, of, None))(one),
            samples(dtype),
            name,
        )


def test_float32_subnormals_survive_being_moved(compare):
    def moved(xp, values):
        rows = xp.take(xp.concatenate([values[::-1], values.copy()]), xp.arange(5))
        xp.put(rows, xp.arange(2), values[:2])
        return xp.where(xp.arange(5) > 0, rows, 0).view(np.uint32)

    assert compare(moved, np.array([1e-45, -1e-40, 1e-39], np.float32))


def scattered(xp, table, indices):
    xp.put(table[:, 1], indices[:2], table[:2, 0].copy() + 1)
    xp.put(table, indices[2:], table[0].copy())
    return table


LAYOUTS = {
    "four axes": lambda xp, table, _: (
        table[::-1, None, 1:] - table[:, :, None, 2:4, 0][:1, :, :, :1]
    ),
    "a copy of a view": lambda xp, table, _: table[1::2, :, ::-1].reshape(-1),
    "gathering views": lambda xp, table, at: xp.take(table[:, 1, ::2], at.reshape(2, 2)[:, ::-1]),
    "scattering to views": scattered,
    "joining columns": lambda xp, table, at: xp.concatenate([table[:4, 0, 0], at[:, None]], 1),
    "searching a view": lambda xp, table, at: xp.searchsorted(table[:, 0, 0, 0], table[0] * 7.5),
    "a mask of floats": lambda xp, table, _: xp.flatnonzero(table[:, 1] % 4 * 0.25),
    "sorting a view": lambda xp, table, _: (
        xp.argsort((table % 7)[:, 1, 0, 0]) + xp.cumsum(table[:, 0, 0, 1])
    ),
    "shapes that differ": lambda xp, table, at: table + at,
    "a result that grows": lambda xp, table, at: operator.setitem(at, slice(2), at.copy()),
    "joining other widths": lambda xp, table, _: xp.concatenate([table, table[:, 1:]]),
    "too many values": lambda xp, table, at: xp.put(table, at[:2], table[:3].copy()),
    "an index past the end": lambda xp, table, _: table[5],
    "another size": lambda xp, table, _: table.reshape(7, -1),
    "too large a number": lambda xp, _, at: at + 2**40,
    "too large a filling": lambda xp, *_: xp.full(2, 2**40, np.int32),
    "the least of nothing": lambda xp, _, at: xp.min(at[:0]),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layouts_and_mistakes(compare, name):
    assert compare(LAYOUTS[name], np.arange(180).reshape(5, 3, 4, 3), np.int32([3, 0, 4, 1]))


def test_a_long_mask_is_counted_in_pieces(compare, monkeypatch):
    monkeypatch.setattr("gpuclust.backends.cuda.cupy_arrays.COUNTED_ENTRIES", 7)
    assert compare(lambda xp, mask: xp.flatnonzero(mask), np.arange(30) % 11 > 7)


def test_an_assignment_may_read_what_it_writes():
    xp = discovery.open_device().xp
    values = xp.arange(900)
    values[1:] += values[:-1]
    values[1:] = values[:-1]
    assert_array_equal(xp.to_host(values)[2:], 2 * np.arange(1, 899) - 1)
