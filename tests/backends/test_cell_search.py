"""The approximate search on tensor cores: its answers, and how much work it does for them."""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpuclust
from benchmarks.workloads import one_gaussian, topics
from gpuclust.backends import Coordinates, select_backend
from gpuclust.backends.cuda import discovery, tensor, tensor_cells
from gpuclust.backends.cuda.tensor_check import tensor_cores_work, tensor_fault
from gpuclust.backends.search_protocol import NOT_FOUND
from tests.emulator.fixtures import with_bug
from tests.kernels.costs import cell_cost


@pytest.fixture
def launches(cuda_device, monkeypatch):
    device, counts = discovery.open_device(), Counter()
    assert tensor_cores_work(device)
    run = device._run
    monkeypatch.setattr(
        device, "_run", lambda file, name, *rest: counts.update([name]) or run(file, name, *rest)
    )
    return counts


def check_cells(rows, homes, probes, k):
    """Search everyone at once on the GPU, and hold that against the CPU. Both go by row."""
    gpu, cpu, everyone = select_backend("cuda"), select_backend("cpu"), np.arange(len(rows))
    homes, probes, everyone = (array.astype(np.int32) for array in (homes, probes, everyone))

    def index_on(backend):
        points = Coordinates.of(backend.xp, backend.move(rows))
        return backend.search.build_cell_index(points, *map(backend.move, (everyone, homes)))

    def by_row(order, squared, found):
        places = np.argsort(order)
        return squared[places], np.where(found == NOT_FOUND, found, order[found])[places]

    index = index_on(cpu)
    asked = (rows[index.order].astype(float), k, everyone, np.full(len(rows), np.inf))
    expected = by_row(index.order, *index.nearest_in(*asked, probes[index.order]))
    index = index_on(gpu)
    table = index.nearest_of_all_in(k, gpu.move(probes), None)
    for ours, wanted in zip(by_row(*map(cpu.move, (index.order, *table))), expected, strict=True):
        assert_array_equal(ours, wanted)


@pytest.mark.parametrize(("columns", "k"), [(12, 1), (70, 40)])
def test_cells_of_any_size_and_cells_that_are_absent(launches, columns, k):
    random = np.random.default_rng(0)
    homes = np.repeat([0, 1, 3, 4, 5], [1, 7, 33, 64, 300])
    probes = np.array([random.permutation(8)[:3] for _ in homes])
    check_cells(one_gaussian(len(homes), columns)[0], random.permutation(homes), probes, k)
    assert launches["search_tiles"] == 0


def test_a_dense_cell_beside_a_sparse_one_overflows_no_list(launches):
    """Every point of the dense cell is nearer to a sparse point than its own cell's are."""
    rows, homes = one_gaussian(600, 64)[0], np.arange(600) // 300
    rows[300:] *= 0.1
    rows[300:] = rows[300:][np.argsort(-rows[300:, 0])]
    check_cells(rows, homes, np.column_stack([homes, 1 - homes]), 3)
    assert launches["search_tiles"] == 0


def test_the_pruned_search_answers_within_the_cells_of_lists_that_overflow(launches):
    rows, homes = one_gaussian(500, 16)[0].astype(float), np.arange(500) % 2
    rows[:400] = rows[0] + rows[:400] * 1e-9
    check_cells(rows, homes, 1 - homes[:, None], 3)
    assert launches["search_tiles"] > 0


def test_with_little_memory_and_short_launches(launches, monkeypatch):
    monkeypatch.setattr(discovery.open_device(), "free_bytes", lambda: 900_000)
    monkeypatch.setattr(tensor, "LAUNCH_PRODUCTS", 200_000)
    X = topics(700, 20, count=7)[0]
    found, expected = (
        gpuclust.knn(X, 9, neighbors="approximate", device=device)[1] for device in ("cuda", "cpu")
    )
    assert_array_equal(found, expected)
    assert launches["filter_cells"] > 10


def test_the_check_of_a_card_covers_this_kernel(cuda_device, monkeypatch):
    faulty = with_bug(tensor_cells.FILTER, "point.z, point.w", "point.w, point.z")
    monkeypatch.setattr(tensor_cells, "FILTER", faulty)
    assert "wrong neighbours" in tensor_fault(discovery.open_device())


@pytest.mark.usefixtures("make_emulator")
def test_few_launches_multiply_under_twice_the_pairs_needed():
    cost = cell_cost(topics(1500, 32, count=30)[0], 24)
    assert 1 <= cost.waste < 2
    assert cost.launches <= 12
    assert cost.kernels == {"filter_cells", "tighten", "decide"}
