"""The GPU path's work, counted in the emulator, grows as it should."""

import json

import pytest
from numpy.testing import assert_array_equal

import gpuclust
from benchmarks.workloads import blobs, uniform
from gpuclust.auto import borders, gather
from gpuclust.backends.cuda import graph, tiles, tree
from gpuclust.backends.point_layout import TRAITS
from gpuclust.methods import choice_of_k
from gpuclust.neighbors.points import Points
from tests.kernels.costs import FITS, RECORD, host_cost, recorded_counts, search_cost

pytestmark = pytest.mark.usefixtures("make_emulator")

# For each row: what the fitted model keeps, and the traits and the piece that measure borders.
MODEL_BYTES = 48
TRAIT_BYTES = 4 * (TRAITS + 1)


def test_tree_search_is_coalesced_and_flat_in_n():
    small, large = (search_cost(uniform(rows, 3)[0], 30) for rows in (4_000, 40_000))
    assert 30 < large.distances < 1.35 * small.distances
    assert large.coalescing == 1


def test_tile_search_is_coalesced_and_skips_other_clusters():
    X, _ = blobs(4096, 16)
    X[:2048, 0] += 1e4
    cost = search_cost(X, 4, queries=64)
    assert 0 < cost.distances <= 2048
    assert cost.coalescing == 1


@pytest.mark.parametrize("task", ["knn", "minimum_spanning_tree", "MSTDC"])
def test_launches_and_transfers_grow_slowly(monkeypatch, task):
    for bound in ("QUICK_SAMPLE", "DESCRIBED_POINTS"):  # Both inputs then reach them.
        monkeypatch.setattr(choice_of_k, bound, 300)
    small, large = (host_cost(task, uniform(rows, 3)[0]) for rows in (500, 5_000))
    # Ten times the rows add a few levels to the tree and a few rounds of Borůvka.
    assert large.launches - small.launches < 40
    assert large.transfers - small.transfers < 40
    if task == "MSTDC":  # An estimator's rows take their one-byte labels on the device.
        # The two samples that choose k differ by a few pieces, of 20 bytes each.
        assert large.bytes_up - small.bytes_up == pytest.approx(4_500, abs=400)
    else:
        assert large.bytes_up - small.bytes_up < 100
        assert large.bytes_down < 1000


def test_a_round_of_the_spanning_tree_makes_few_passes_and_waits():
    cost = host_cost("minimum_spanning_tree", blobs(2000, 3)[0])
    assert cost.waits <= 24
    assert cost.passes <= 90


@pytest.mark.filterwarnings("ignore::gpuclust.WeakAgreementWarning")
@pytest.mark.parametrize("fit", FITS)
def test_a_default_fit_costs_what_was_recorded(fit):
    """After a change that is worth its cost, run `python -m tests.kernels.costs --record`."""
    recorded = json.loads(RECORD.read_text(encoding="utf-8"))[fit]
    assert recorded_counts(fit) == pytest.approx(recorded, rel=0.1)


@pytest.mark.filterwarnings("ignore::gpuclust.WeakAgreementWarning")
@pytest.mark.parametrize(("columns", "metric"), [(3, "euclidean"), (24, "cosine")])
def test_a_default_fit_brings_back_little_and_not_its_rows(monkeypatch, columns, metric):
    # Samples and pieces are far fewer than the rows only in much larger inputs than these.
    monkeypatch.setattr(gather, "SIZE_UNIT", 1)
    monkeypatch.setattr(borders, "SHARED_ROWS", 0)
    monkeypatch.setattr(borders, "FEWEST_ROWS", 2)
    sample = Points.sample
    monkeypatch.setattr(Points, "sample", lambda points, size: sample(points, min(size, 100)))
    small, large = (
        host_cost("AutoCluster", blobs(rows, columns)[0], metric=metric) for rows in (600, 2600)
    )
    assert (large.bytes_down - small.bytes_down) / 2000 <= MODEL_BYTES + TRAIT_BYTES


@pytest.mark.parametrize("columns", [3, 20])
def test_work_is_tiled_to_the_free_memory_and_the_launch_limits(emulator, monkeypatch, columns):
    X, _ = blobs(700, columns)
    emulator.set_free_bytes(500_000)
    emulator.tensor_verdicts[0] = False
    monkeypatch.setattr(tree, "LAUNCH_DISTANCES", 30_000)
    monkeypatch.setattr(tiles, "LAUNCH_PRODUCTS", 1_000_000)
    monkeypatch.setattr(graph, "LAUNCH_ENTRIES", 1)
    labels = gpuclust.RNNLDH(12, device="cuda").fit_predict(X)
    assert_array_equal(labels, gpuclust.RNNLDH(12, device="cpu").fit_predict(X))
    assert sum(count for name, count in emulator.launches.items() if name.startswith("search_")) > 6
    assert emulator.launches["mutual_ranks"] == 3
