"""The shim's intrinsics against their definitions. A real GPU runs the same tests."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.emulator.compiler import IS_X86
from tests.emulator.fixtures import INTRINSICS


def columns_of(gpu, name, width, dtype, *inputs):
    """Give each item of the inputs a thread, and return the columns of the table they write."""
    arguments = [gpu.xp.to_device(each) if each.ndim else each for each in inputs]
    table = gpu.xp.empty((len(inputs[0]), width), dtype)
    gpu.launch(INTRINSICS, name, 1, len(table), *arguments, table)
    return gpu.xp.to_host(table).T


@pytest.mark.parametrize(("name", "dtype"), [("int", np.int32), ("double", np.float64)])
def test_shuffles(gpu, name, dtype):
    values = (np.random.default_rng(0).normal(size=64) * 1e6).astype(dtype)
    thread = np.arange(64)
    sources = [
        thread | 31,
        thread // 8 * 8 + 2,
        np.where(thread % 32 >= 3, thread - 3, thread),
        np.where(thread % 16 < 13, thread + 3, thread),
        thread ^ 5,
        thread ^ 2,
    ]
    assert_array_equal(columns_of(gpu, f"shuffles<{name}>", 6, dtype, values), values[sources])


@pytest.mark.parametrize("pattern", [[0], [7], [0, 1, 2, 2, 0], [0] * 32 + [4] * 32])
def test_votes(gpu, pattern):
    values = np.resize(np.int32(pattern), 64)
    own_warp = np.repeat(values.reshape(2, 32), 32, axis=0)
    lane_bits = 1 << np.arange(32)
    expected = np.broadcast_arrays(
        (own_warp != 0) @ lane_bits,
        own_warp.any(axis=1),
        own_warp.all(axis=1),
        (own_warp == values[:, None]) @ lane_bits,
        np.count_nonzero(values),
        values.any(),
        values.all(),
    )
    assert_array_equal(columns_of(gpu, "votes", 7, np.uint32, values), expected)


@pytest.mark.parametrize(("name", "dtype"), [("int", np.int32), ("unsigned", np.uint32)])
def test_reductions(gpu, name, dtype):
    values = np.random.default_rng(0).integers(-1000, 1000, 64).astype(dtype)
    own_warp = np.repeat(values.reshape(2, 32), 32, axis=0)
    expected = [own_warp.min(axis=1), own_warp.max(axis=1), own_warp.sum(axis=1, dtype=dtype)]
    assert_array_equal(columns_of(gpu, f"reductions<{name}>", 3, dtype, values), expected)


def test_bit_counts(gpu):
    values = [0, 1, 6, 1 << 31, 1 << 40, 0x123456789ABCDEF0, 2**64 - 1]
    rows = columns_of(gpu, "bit_counts", 7, np.uint32, np.array(values, np.uint64)).T
    for wide, row in zip(values, rows, strict=True):
        narrow = wide % 2**32
        assert row.tolist() == [
            narrow.bit_count(),
            wide.bit_count(),
            (narrow & -narrow).bit_length(),
            (wide & -wide).bit_length(),
            32 - narrow.bit_length(),
            64 - wide.bit_length(),
            int(f"{narrow:032b}"[::-1], 2),
        ]


def test_directed_roundings_are_the_tightest(gpu):
    values = np.append(np.random.default_rng(0).normal(size=50), [0, 0.5, -3, 1e300, -1e300])
    down, nearest, up = columns_of(gpu, "roundings", 3, np.float32, values)
    assert ((down <= values) & (values <= up)).all()
    with np.errstate(over="ignore"):
        assert_array_equal(nearest, values.astype(np.float32))
        assert_array_equal(up, np.where(nearest == values, down, np.nextafter(down, np.inf)))


def test_float64_is_unfused_and_keeps_subnormals(gpu):
    first = np.array([1 + 2.0**-30, -2.5, 1e-160, 5e-324, np.nan, 3])
    second = np.array([1, 7, 0, -1e-310, 2, np.nan])
    expected = [
        np.sqrt(abs(first)),
        np.floor(first),
        np.fmin(first, second),
        np.fmax(first, second),
        abs(second),
        first * first - second,
    ]
    assert_array_equal(columns_of(gpu, "float64_maths", 6, np.float64, first, second), expected)


def test_float32_is_fused_only_on_request(gpu):
    values = np.float32([1 + 2.0**-13])
    plain, fused, _, _ = columns_of(gpu, "float32_maths", 4, np.float32, values, np.float32(-1))
    assert (plain[0], fused[0]) == (2.0**-12, 2.0**-12 + 2.0**-26)


@pytest.mark.parametrize(
    "gpu", ["checked", pytest.param("gpu", marks=pytest.mark.gpu)], indirect=True
)
@pytest.mark.skipif(not IS_X86, reason="The emulator flushes subnormals only on x86-64.")
def test_float32_subnormals_are_flushed(gpu):
    values = np.float32([1e-20, 1e-40])
    rows = columns_of(gpu, "float32_maths", 4, np.float32, values, np.float32(0)).T
    assert_array_equal(rows, [[0, 0, values[0], 1], [0, 0, 0, 0]])
    assert not columns_of(gpu, "roundings", 3, np.float32, np.array([1e-40, -1e-50])).any()


@pytest.mark.parametrize(("name", "dtype"), [("int", np.int32), ("long long", np.int64)])
def test_atomics(gpu, name, dtype):
    values = np.array([-0x0D, 0x73, 0x13, np.iinfo(dtype).min + 0x33], dtype)
    results = gpu.xp.to_device(np.array([0, 0, -1, 0, 0], dtype))
    gpu.launch(INTRINSICS, f"atomics<{name}>", 1, 4, gpu.xp.to_device(values), results)
    functions = (np.minimum, np.maximum, np.bitwise_and, np.bitwise_or, np.bitwise_xor)
    assert_array_equal(gpu.xp.to_host(results), [each.reduce(values) for each in functions])


def test_narrow_types(gpu):
    arrays = (np.array([True, False, False]), np.uint8([1, 2, 200]))
    scalars = (np.int32(3), np.True_, np.uint16(300))
    [results] = columns_of(gpu, "narrow_types", 1, np.uint16, *arrays, *scalars)
    assert results.tolist() == [0, 600, 60_000]
