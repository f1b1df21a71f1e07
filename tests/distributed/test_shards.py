"""Each worker holds a shard of the points, and the model is that of one process."""

import threading
from contextlib import nullcontext
from functools import partial

import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from sklearn.base import clone

import gpuclust
from benchmarks.workloads import topics
from gpuclust import progress
from gpuclust.backends.cpu.blocks import BlockIndex
from gpuclust.backends.cpu.tree import TreeIndex
from gpuclust.distributed import shard
from gpuclust.distributed.job import Job
from gpuclust.distributed.store import rank_chunks
from gpuclust.neighbors import approximate
from gpuclust.neighbors.indexing import rank_rows
from tests.distributed.helpers import AWKWARD, assert_same_fit, chunked, tied_blobs

pytestmark = pytest.mark.filterwarnings("ignore::gpuclust.WeakAgreementWarning")

TEXTS = (topics(1500, 16, count=5)[0] * 100).astype(np.int8)
TEXTS[::10] = TEXTS[1]


@pytest.fixture(scope="module")
def threads():
    """Workers in this process start at once, and the tests can see what they index."""
    options = {"processes": False, "protocol": "tcp://", "host": "127.0.0.1"}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=3, threads_per_worker=1, dashboard_address=None, **options) as made:
        yield made


@pytest.fixture
def three_workers(threads):
    with Client(threads) as client:
        yield client


def by_rank(space, k, limits=None):
    order = np.argsort(space.ranks)
    limits = None if limits is None else limits[space.ranks]
    squared, found = space.table(np.arange(len(space), dtype=np.int32), k, limits)
    return squared[order], np.where(found < 0, -1, space.ranks[found])[order]


def test_every_search_finds_what_it_does_in_one_process(three_workers, monkeypatch):
    monkeypatch.setattr(approximate, "MOST_SCANNED", 100)
    _, store = rank_chunks(Job.open(chunked(TEXTS), "cpu", None), "euclidean")
    _, local = rank_rows(store.backend, TEXTS, "euclidean", None)
    sharded, single = (
        approximate.index_points(approximate.partitioned(points, "approximate"))
        for points in (store, local)
    )
    assert sharded.recall == single.recall < 0.95
    # With 120, the cells of some points hold too few.
    for k, limits in [(120, None), (5, np.resize([0.0, 900, 2000], len(single)))]:
        np.testing.assert_equal(by_rank(sharded, k, limits), by_rank(single, k, limits))
    grouped = [space.regrouped(space.ranks // 500) for space in (sharded, single)]
    np.testing.assert_equal(by_rank(grouped[0], 2), by_rank(grouped[1], 2))


def test_no_worker_indexes_more_than_its_share(three_workers, monkeypatch):
    model = partial(gpuclust.AutoCluster, metric="cosine", neighbors="approximate")
    single, held, build = model().fit(TEXTS), [], BlockIndex.build

    def watched(backend, points, *others):
        held.append(len(points.values))
        return build(backend, points, *others)

    monkeypatch.setattr(BlockIndex, "build", watched)
    spread = model().fit(chunked(TEXTS))
    assert max(held) == -(-len(np.unique(TEXTS, axis=0)) // 3)
    assert_same_fit(spread, single, AWKWARD)
    assert spread._locator.rows.dtype == np.int8
    assert_array_equal(spread.predict(TEXTS), single.labels_)


@pytest.mark.parametrize(
    "model",
    [gpuclust.HDBSCAN(20, store_centers="both"), gpuclust.DBSCAN(0.3, assign_noise=True)],
    ids=["HDBSCAN", "DBSCAN"],
)
def test_the_classic_methods_search_the_shards(three_workers, monkeypatch, model):
    rows, weights = tied_blobs(n_columns=3), np.minimum(np.arange(1500) % 50, 2)
    single, held, build = clone(model).fit(rows, sample_weight=weights), [], TreeIndex.build

    def watched(backend, points, *others):
        if threading.current_thread() is not threading.main_thread():
            held.append(len(points))
        return build(backend, points, *others)

    monkeypatch.setattr(TreeIndex, "build", watched)
    assert_same_fit(model.fit(chunked(rows), sample_weight=weights), single, AWKWARD)
    assert 0 < max(held) < 0.35 * len(rows)


def test_only_the_halo_travels(three_workers, monkeypatch):
    rows, halos = np.random.default_rng(0).random((9000, 2)), []
    monkeypatch.setattr(shard.Halo, "__init__", recording(halos, shard.Halo.__init__))
    spread = gpuclust.knn(chunked(rows, (3000,) * 3), 5)[1].compute()
    assert_array_equal(spread, gpuclust.knn(rows, 5)[1])
    assert 0 < max(halos) < 3000 * 0.1


def recording(sizes, construct):
    return lambda self, rows, *parts: sizes.append(len(rows)) or construct(self, rows, *parts)


def near_copies():
    rows = np.repeat(tied_blobs(500, 16), 3, axis=0)
    return rows + np.random.default_rng(0).normal(0, 1e-12, rows.shape)


def rounded():
    rows = tied_blobs(n_columns=16) / 10
    rows[:, :2] = (10 * rows[:, :2]).round()
    return rows


@pytest.mark.parametrize("make", [near_copies, rounded])
def test_mended_points_keep_their_cells(client, monkeypatch, make):
    model = partial(gpuclust.AutoCluster, neighbors="approximate", assign_noise=True)
    rows, weights = make(), np.minimum(np.arange(1500) % 50, 2)
    monkeypatch.setattr(approximate, "MOST_SPARE_CELLS", 4)
    stages = []
    with progress.listening(lambda name, _: stages.append(name) or nullcontext(lambda steps: None)):
        single = model().fit(rows, sample_weight=weights)
    assert (stages.count("Placing cells"), stages.count("Measuring recall")) == (1, 2)
    assert_same_fit(model().fit(chunked(rows), sample_weight=weights), single, AWKWARD)
