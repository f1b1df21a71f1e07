"""Half precision and the matrix instruction. A real GPU runs the same tests."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.emulator import KernelError
from tests.emulator.fixtures import MATRIX


def multiply(gpu, a, b, c, depth=16):
    """c + a @ b, and the depth that the device took. The layout is that of the PTX ISA's figures.

    They divide each operand into 8 × 8 blocks, and give a lane two neighbours of each block.
    """
    xp = gpu.xp
    by_lane = [
        a.astype(np.float16).reshape(2, 8, 2, 4, 2).transpose(1, 3, 2, 0, 4),
        b.astype(np.float16).reshape(2, 4, 2, 8).transpose(3, 1, 0, 2),
    ]
    operands = [xp.to_device(np.ascontiguousarray(part).view(np.uint32)) for part in by_lane]
    sums = xp.to_device(c.astype(np.float32).reshape(2, 8, 4, 2).transpose(1, 2, 0, 3))
    depths = xp.full(32, depth, np.int32)
    gpu.launch(MATRIX, "product", 1, 32, *operands, depths, sums)
    return xp.to_host(sums).transpose(2, 0, 1, 3).reshape(16, 8), xp.item(depths, 0)


def test_rounding_to_half(gpu):
    every = np.arange(0, 0x7C00, 7, dtype=np.uint16).view(np.float16)
    ties = (every.astype(float) + np.nextafter(every, np.float16(np.inf))) / 2
    values = np.concatenate([every, -ties, ties * (1 + 2**-40), [65519.9, 65520, 1e300, 1e-300]])
    bits, widened = (gpu.xp.empty(len(values), kind) for kind in (np.uint16, np.float32))
    arguments = (gpu.xp.to_device(values), np.int32(len(values)), bits, widened)
    gpu.launch_threads(MATRIX, "halves", len(values), *arguments)
    with np.errstate(over="ignore"):
        expected = values.astype(np.float16)
    assert_array_equal(gpu.xp.to_host(bits), expected.view(np.uint16))
    assert_array_equal(gpu.xp.to_host(widened), expected)


@pytest.mark.parametrize("depth", [8, 16])
def test_the_layout_of_the_fragments(gpu, depth):
    random = np.random.default_rng(0)
    a, b, c = (random.integers(-99, 99, shape) for shape in ((16, 16), (16, 8), (16, 8)))
    sums, used = multiply(gpu, a, b, c, depth)
    assert_array_equal(sums, c + a[:, :used] @ b[:used])


def awkward_operands():
    """Each term is just under a last place of the sum, so cutting loses nearly all of it."""
    a, b = np.full((16, 16), 1 - 2.0**-11), np.resize([1.0, -1.0], (16, 8))
    return a, b, np.resize([1, 1, -1, -1], (16, 8)) * (2.0**23 + 99)


def test_sums_are_within_two_last_places_a_term(gpu):
    random = np.random.default_rng(0)
    spread = [random.normal(size=shape) * 2.0**9 for shape in ((16, 16), (16, 8), (16, 8))]
    for a, b, c in (awkward_operands(), [part.astype(np.float16).astype(float) for part in spread]):
        sums, used = multiply(gpu, a, b, c)
        largest = abs(c) + abs(a[:, :used]) @ abs(b[:used])
        assert np.all(abs(sums - c - a[:, :used] @ b[:used]) <= 2 * used * 2.0**-23 * largest)


@pytest.mark.parametrize(("seed", "directions"), [(0, {-1}), (1, {1}), (2, {-1, 1})])
def test_the_emulator_loses_a_last_place_a_term_in_the_seeds_direction(
    make_emulator, seed, directions
):
    a, b, c = awkward_operands()
    errors = multiply(make_emulator(checked=False, seed=seed), a, b, c)[0] - (c + a @ b)
    assert set(np.sign(errors[abs(errors) > 15.9])) == set(np.sign(errors).ravel()) == directions


def test_the_matrix_instruction_needs_a_whole_warp(make_emulator):
    gpu = make_emulator(checked=False)
    operands = [gpu.xp.full(128, 0, np.uint32) for _ in range(2)]
    outputs = (gpu.xp.full(32, 8, np.int32), gpu.xp.full(128, 0, np.float32))
    with pytest.raises(KernelError, match="all 32 lanes"):
        gpu.launch(MATRIX, "product", 1, 20, *operands, *outputs)
