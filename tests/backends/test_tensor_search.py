"""Which search serves many dimensions on a GPU, and that the answer is the same either way."""

import warnings
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpuclust
from benchmarks.workloads import one_gaussian, topics
from gpuclust.backends.cuda import discovery, tensor, wide
from gpuclust.backends.cuda.tensor_check import tensor_cores_work
from gpuclust.backends.cuda.tiles import TileIndex
from tests import oracle
from tests.emulator.fixtures import with_bug


@pytest.fixture
def work(cuda_device, monkeypatch):
    """Counts the pairs of tiles that tensor cores multiply, and the pruned search's queries."""
    device, counts = discovery.open_device(), Counter()
    assert tensor_cores_work(device)
    run, nearest = device._run, TileIndex.nearest

    def counted_run(file, name, blocks, threads, arguments):
        if name == "filter_tiles":
            first, last = arguments[11:13]
            counts["tiles"] += len(arguments[1]) // tensor.TILE_SLOTS * int(last - first)
        run(file, name, blocks, threads, arguments)

    def counted_nearest(index, queries, *arguments):
        counts["pruned"] += len(queries)
        return nearest(index, queries, *arguments)

    monkeypatch.setattr(device, "_run", counted_run)
    monkeypatch.setattr(TileIndex, "nearest", counted_nearest)
    return counts


def check_knn(rows, k, queries=None):
    found = gpuclust.knn(rows, k, queries=queries, device="cuda")
    for ours, expected in zip(
        found, gpuclust.knn(rows, k, queries=queries, device="cpu"), strict=True
    ):
        assert_array_equal(ours, expected, strict=True)


@pytest.mark.parametrize(("rows", "tiles"), [(100, 1), (129, 2), (640, 5), (760, 6)])
def test_a_search_of_all_rows_multiplies_each_pair_once(work, rows, tiles):
    check_knn(one_gaussian(rows, 20)[0], 9)
    assert work == {"tiles": tiles * (tiles // 2 + 1)}


@pytest.mark.parametrize(
    ("dtype", "columns", "k"),
    [(np.float16, 12, 1), (np.int8, 33, 70), (np.float64, 131, 5), (np.float32, 17, 300)],
)
def test_any_dtype_width_and_k(work, dtype, columns, k):
    rows, queries = np.split((one_gaussian(480, columns)[0] * 20).astype(dtype), [450])
    check_knn(rows, k)
    check_knn(rows, k, queries)
    assert work["pruned"] == 0


def test_the_pruned_search_answers_rows_whose_lists_overflow(work):
    rows = topics(1400, 16)[0].astype(float)
    rows[:250] = rows[0] + rows[:250] * 1e-9
    check_knn(rows, 3)
    assert 250 <= work["pruned"] < 300


def test_the_pruned_search_answers_queries_beyond_the_range_of_halves(work):
    rows = one_gaussian(300, 16)[0]
    check_knn(rows, 3, rows[:4] * np.array([[1], [5], [1e3], [1e30]], np.float32))
    assert work["pruned"] == 2


@pytest.mark.parametrize(("groups", "apart"), [(2, 1e4), (8, 30)], ids=["overflow", "pruning"])
def test_a_sample_sends_separated_groups_to_the_pruned_search(work, monkeypatch, groups, apart):
    monkeypatch.setattr(wide, "TENSOR_SPEED", 2)  # So few tiles cannot be pruned much.
    rows = one_gaussian(1024, 16)[0]
    rows[:, 0] += apart * (np.arange(1024) % groups)
    check_knn(rows, 3)
    assert work["pruned"] == 1024
    assert work["tiles"] <= 16


def test_with_little_memory_the_queries_go_in_chunks(work, monkeypatch):
    monkeypatch.setattr(discovery.open_device(), "free_bytes", lambda: 900_000)
    monkeypatch.setattr(tensor, "LAUNCH_PRODUCTS", 1)
    monkeypatch.setattr(tensor, "LAUNCH_VALUES", 200_000)
    check_knn(one_gaussian(700, 20)[0], 9)
    assert work["pruned"] == 0
    assert work["tiles"] >= 6 * 6


def test_a_block_takes_a_run_of_tiles(work, monkeypatch):
    monkeypatch.setattr(tensor, "ENOUGH_BLOCKS", 1)
    monkeypatch.setattr(tensor, "LONGEST_RUN", 3)
    rows = one_gaussian(2100, 12)[0]
    check_knn(rows, 4)
    check_knn(rows, 4, rows[:9] + 1)
    assert work["pruned"] == 0


def test_embeddings_are_clustered_and_predicted_on_tensor_cores(work):
    rows, new = np.split((topics(900, 48, count=6)[0] * 120).astype(np.int8), [800])
    ours, expected = (
        gpuclust.RNNLDH(12, metric="cosine", device=device).fit(rows) for device in ("cuda", "cpu")
    )
    assert_array_equal(ours.labels_, expected.labels_)
    assert_array_equal(ours.predict(new), expected.predict(new))
    assert work["pruned"] == 0 < work["tiles"]


FAULTS = {
    "another layout": ("both.x, both.z", "both.z, both.x", "wrong neighbours"),
    "coarse sums": (
        "    multiply_step(sums, odd_queries, odd_points);",
        """multiply_step(sums, odd_queries, odd_points);
        for (auto& down : sums) for (auto& across : down) for (float& sum : across) {
          sum = __int_as_float(__float_as_int(sum) & -8192);
        }""",
        "wrong neighbours",
    ),
    "no compiler": ("  int queued = 0;", "  int queued = ;", "failed"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_card_gets_the_plain_search_and_one_warning(cuda_device, monkeypatch, fault):
    correct, faulty, message = FAULTS[fault]
    monkeypatch.setattr(tensor, "FILTER", with_bug(tensor.FILTER, correct, faulty))
    monkeypatch.setattr(discovery.open_device(), "tensor_verdicts", {})
    rows = one_gaussian(200, 20)[0]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(2):
            assert_array_equal(gpuclust.knn(rows, 5, device="cuda")[1], oracle.knn(rows, 5)[1])
    assert [message in str(warning.message) for warning in caught] == [True]


@pytest.mark.filterwarnings("error")
def test_a_sound_card_passes_its_check(cuda_device, monkeypatch):
    device = discovery.open_device()
    monkeypatch.setattr(device, "tensor_verdicts", {})
    assert tensor_cores_work(device)
    assert device.tensor_verdicts == {device.ordinal(): True}
