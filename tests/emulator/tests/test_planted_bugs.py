"""Correct kernels give right answers in the emulator, and each planted bug is caught."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from tests.emulator import CompileError, KernelError
from tests.emulator.compiler import IS_X86
from tests.emulator.fixtures import PATTERNS, with_bug

SEEDS = (0, 1, 2, 3)

# Each of these runs one kernel, and says whether its answer is right.


def scaled_sum(device, file, threads=256, dtype=np.float32):
    name = "scaled_sum<float>" if dtype == np.float32 else "scaled_sum<double>"
    total = device.xp.full(1, 0, dtype)
    arguments = (device.xp.arange(1000, dtype), np.int32(1000), dtype(2), total)
    device.launch(file, name, -(-1000 // threads), threads, *arguments)
    return device.xp.item(total, 0) == 999_000


def scaled_sum_of_doubles(device, file):
    return scaled_sum(device, file, dtype=np.float64)


def tiled_dot(device, file):
    matrix = np.random.default_rng(0).integers(0, 9, (70, 128)).astype(np.float32)
    products = device.xp.empty(70, np.float32)
    arguments = (np.int32(70), device.xp.arange(128, np.float32), np.int32(128), products)
    device.launch(file, "tiled_dot", 2, 64, device.xp.to_device(matrix), *arguments)
    return np.array_equal(device.xp.to_host(products), matrix @ np.arange(128))


def count_values(device, file):
    values = np.random.default_rng(0).integers(0, 50, 500, np.int32)
    counts = device.xp.full(50, 0, np.int32)
    device.launch(file, "count_values", 5, 100, device.xp.to_device(values), np.int32(500), counts)
    return np.array_equal(device.xp.to_host(counts), np.bincount(values))


def count_above(device, file):
    total = device.xp.full(1, 0, np.int32)
    arguments = (device.xp.arange(77, np.float32), np.int32(77), np.float32(9.5), total)
    device.launch(file, "count_above", 1, 128, *arguments)
    return device.xp.item(total, 0) == 67


def rotate_in_warp(device, file):
    values = device.xp.arange(64)
    device.launch(file, "rotate_in_warp", 1, 96, values)
    expected = np.roll(np.arange(64).reshape(2, 32), -1, axis=1)
    return np.array_equal(device.xp.to_host(values), expected.ravel())


def unite(device, file):
    edges = np.random.default_rng(0).integers(0, 500, (450, 2), np.int32)
    parents = device.xp.arange(500)
    device.launch(file, "unite", 2, 256, device.xp.to_device(edges), np.int32(450), parents)
    components, _ = connected_components(coo_array((np.ones(450), edges.T), (500, 500)))
    return device.xp.sum(parents == device.xp.arange(500)) == components


def spread(device, file):
    slots = device.xp.empty(4 * 8, np.int32)
    device.launch(file, "spread", 4, 8, device.xp.arange(4), np.int32(2**30), slots)
    return np.array_equal(device.xp.to_host(slots), np.repeat(np.arange(4) * 2**30 % 1000, 8))


CASES = (
    scaled_sum,
    scaled_sum_of_doubles,
    tiled_dot,
    count_values,
    count_above,
    rotate_in_warp,
    unite,
    spread,
)

SEED_READ = "seeds[blockIdx.x]"
SLOT_WRITE = "slots[global_thread()] ="
PRODUCT = "seed * (long long)scale"
MISSING_ORDER = "race in shared|uninitialised shared"

# name: (case, correct text, faulty text, expected message)
BUGS = {
    "no barrier after filling": (
        tiled_dot,
        "__syncthreads();  // The tile is filled.",
        "",
        MISSING_ORDER,
    ),
    "no barrier before refilling": (
        tiled_dot,
        "__syncthreads();  // The tile is used up.",
        "",
        "race in shared",
    ),
    "a warp's barrier for a block's": (
        scaled_sum,
        "__syncthreads();  // The parts",
        "__syncwarp();  //",
        MISSING_ORDER,
    ),
    "no warp barrier": (rotate_in_warp, "__syncwarp();", "", MISSING_ORDER),
    "a vote for a warp barrier": (
        rotate_in_warp,
        "__syncwarp();",
        "__ballot_sync(ALL_LANES, 1);",
        "race in shared",
    ),
    "a barrier of half a warp": (
        rotate_in_warp,
        "__syncwarp();",
        "__syncwarp(0xffffu << (thread & 16));",
        MISSING_ORDER,
    ),
    "a write after another lane's read": (
        rotate_in_warp,
        "__syncthreads();  // The slots are read.",
        "__ballot_sync(ALL_LANES, 1);",
        "write against a read",
    ),
    "shared memory never written": (
        scaled_sum,
        "if (threadIdx.x % WARP_SIZE == 0) parts",
        "if (threadIdx.x == 0) parts",
        "uninitialised shared",
    ),
    "a plain increment": (
        count_values,
        "atomicAdd(counts + values[global_thread()], 1)",
        "counts[values[global_thread()]]++",
        "race in global",
    ),
    "a plain read beside atomics": (unite, "const volatile int*", "const int*", "race in global"),
    "blocks that share a slot": (spread, SLOT_WRITE, "slots[threadIdx.x] =", "another block"),
    "a write past the end": (tiled_dot, "row < rows)", "row <= rows)", "out-of-bounds write"),
    "a read past the end": (tiled_dot, "min(row, rows - 1)", "row", "out-of-bounds read"),
    "a read before the start": (spread, SEED_READ, "seeds[int(blockIdx.x) - 1]", "out-of-bounds"),
    "an atomic past the end": (count_values, "(counts + ", "(counts + 1 + ", "out-of-bounds write"),
    "a shared array too small": (scaled_sum, "parts[8]", "parts[7]", "out-of-bounds index"),
    "a write to an input": (spread, SLOT_WRITE, "*const_cast<int*>(seeds) =", "which is const"),
    "a misaligned vector": (tiled_dot, "(tile + column)", "(tile + column + 1)", "misaligned"),
    "a return before a barrier": (
        tiled_dot,
        "float sum = 0;",
        "if (row >= rows) return; float sum = 0;",
        "divergent barrier: part of warp 0",
    ),
    "two different barriers": (
        count_above,
        "__syncthreads();  // Keeps",
        "if (item < 64) __syncthreads();\nelse __syncthreads();  //",
        "divergent barrier: __syncthreads on lines",
    ),
    "a mask too wide": (count_above, "_sync(active,", "_sync(ALL_LANES,", "divergent warp"),
    "a mask too narrow": (count_above, "_sync(active,", "_sync(active >> 1,", "its own mask"),
    "a shuffle from an exited lane": (
        scaled_sum,
        "threadIdx.x >= WARP_SIZE) return",
        "threadIdx.x >= 8) return",
        "has exited",
    ),
    "a block beyond its bounds": (scaled_sum, "2 * (TILE + TILE)", "TILE", r"launch_bounds__\(64"),
    "too much shared memory": (tiled_dot, "float tile[TILE]", "float tile[12289]", "exceed 48 kB"),
    "a product in 32 bits": (spread, PRODUCT, "seed * scale", "signed overflow"),
    "a division by zero": (spread, PRODUCT, "scale / seed", "division by zero"),
    "a shift too far": (spread, PRODUCT, "(1u << (seed + 29))", "shift"),
    "a float beyond int": (spread, PRODUCT, "int(double(seed) * scale)", "does not fit"),
}


@pytest.mark.parametrize("checked", [False, True], ids=["fast", "checked"])
@pytest.mark.parametrize("case", CASES)
def test_correct_kernels_are_right_in_any_order(make_emulator, case, checked):
    for seed in SEEDS:
        assert case(make_emulator(checked=checked, seed=seed), PATTERNS)


@pytest.mark.parametrize(("case", "correct", "faulty", "message"), BUGS.values(), ids=BUGS)
def test_planted_bug_is_caught_in_any_order(make_emulator, case, correct, faulty, message):
    for seed in SEEDS:
        with pytest.raises(KernelError, match=message):
            case(make_emulator(seed=seed), with_bug(PATTERNS, correct, faulty))
    assert case(make_emulator(), PATTERNS), "A fault must not spoil the next launch."


@pytest.mark.skipif(not IS_X86, reason="The emulator isolates shared variables only on x86-64.")
@pytest.mark.parametrize(
    ("correct", "faulty", "message"),
    [
        ("__align__(16) ", "", "misaligned"),
        ("(tile + column)", "(tile + column - 4)", "between shared variables"),
    ],
)
def test_no_shared_variable_passes_by_a_lucky_placement(make_emulator, correct, faulty, message):
    with pytest.raises(KernelError, match=message):
        tiled_dot(make_emulator(), with_bug(PATTERNS, correct, faulty))


def test_random_orders_expose_a_swap_that_is_not_retried(make_emulator):
    faulty = with_bug(PATTERNS, "if (found == higher) return;", "return;")
    assert unite(make_emulator(seed=0), faulty)
    assert not any(unite(make_emulator(seed=seed), faulty) for seed in range(2, 12))


def test_a_fault_names_its_kernel_thread_and_line(make_emulator):
    line = PATTERNS.source.splitlines().index("  if (row < rows) products[row] = sum;")
    with pytest.raises(KernelError, match=rf"tiled_dot: block 1, thread 6: .*patterns.cu:{line}\b"):
        tiled_dot(make_emulator(), with_bug(PATTERNS, "row < rows)", "row <= rows)"))


def test_the_shared_limit_counts_each_kernel_alone(make_emulator):
    full = with_bug(PATTERNS, "float tile[TILE]", "float tile[12288]")
    assert tiled_dot(make_emulator(), full)


def test_an_atomic_that_cuda_lacks_does_not_compile(make_emulator):
    with pytest.raises(CompileError, match="atomicMin"):
        scaled_sum(
            make_emulator(), with_bug(PATTERNS, "atomicAdd(total, sum)", "atomicMin(total, sum)")
        )


def test_python_threads_can_launch_at_once(make_emulator):
    device = make_emulator()
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda case: case(device, PATTERNS), CASES * 4))
    assert device.launches.total() == len(CASES) * 4
