"""Workers die, and differ in their devices; the result stays the same."""

from functools import partial

import dask
import dask.array as da
import numpy as np
import psutil
import pytest
from numpy.testing import assert_array_equal

import gpuclust
from gpuclust.backends.cuda import discovery
from gpuclust.distributed import limits
from tests.distributed import helpers
from tests.distributed.helpers import (
    AWKWARD,
    QUICK_GRID,
    assert_same_fit,
    chunked,
    killing,
    tied_blobs,
)

X = tied_blobs()
MANY = np.concatenate([tied_blobs(2000, 3), np.random.default_rng(0).normal(30, 1, (38_000, 3))])
LENGTHS = (2000,) * 20


@pytest.fixture
def workers(client):
    """The workers' addresses. Their devices are put back afterwards."""
    yield list(client.nthreads())
    client.run(helpers.restore_devices)


def holder_of(client, cluster, prefix):
    """The process id of the worker that holds a result, which is the worst one to lose."""
    address = next(
        held[0] for key, held in client.who_has().items() if key[0].startswith(prefix) and held
    )
    return next(nanny.pid for nanny in cluster.workers.values() if nanny.worker_address == address)


def test_the_grid_survives_a_killed_worker(client, cluster):
    with killing(lambda: cluster.workers[0].pid, "Counting cells", after_steps=3):
        spread = QUICK_GRID().fit(chunked(MANY, LENGTHS))
    assert_same_fit(spread, QUICK_GRID().fit(MANY), LENGTHS)


def test_a_fit_survives_the_loss_of_a_shard(client, cluster, monkeypatch):
    monkeypatch.setattr(limits, "MOST_SHARE_BYTES", 12 << 20)  # Three rounds.
    with killing(lambda: holder_of(client, cluster, "as_shard"), "Finding neighbours", 1):
        spread = gpuclust.RNNLDH(30).fit(chunked(MANY, LENGTHS))
    assert_same_fit(spread, gpuclust.RNNLDH(30).fit(MANY), LENGTHS)


def test_knn_survives_a_killed_worker(client, cluster):
    with killing(lambda: cluster.workers[1].pid, "Finding neighbours", after_steps=1):
        spread = dask.compute(*gpuclust.knn(chunked(MANY, LENGTHS), 30))
    np.testing.assert_equal(spread, gpuclust.knn(MANY, 30))


def test_a_gpu_worker_and_a_cpu_worker_share_a_job(client, workers, make_emulator):
    client.run(helpers.emulate_gpu, workers=workers[:1])
    client.run(helpers.remove_gpu, workers=workers[1:])
    launches = 0
    for model in (gpuclust.RNNLDH(12), gpuclust.PathLengthClustering(20)):
        single = type(model)(**model.get_params()).fit(X)
        assert_same_fit(model.fit(chunked(X)), single, AWKWARD)
        assert_array_equal(model.predict(chunked(X)).compute(), single.labels_)
        before, launches = launches, client.run(helpers.launches, workers=workers[:1])[workers[0]]
        assert launches > before
    np.testing.assert_equal(dask.compute(*gpuclust.knn(chunked(X), 7)), gpuclust.knn(X, 7))


def test_a_gpu_worker_and_a_cpu_worker_share_the_cells(client, workers, make_emulator):
    client.run(helpers.emulate_gpu, workers=workers[:1])
    client.run(helpers.remove_gpu, workers=workers[1:])
    rows = (10 * tied_blobs(400, 13)).astype(np.int8)
    model = partial(gpuclust.RNNLDH, 9, metric="cosine", neighbors="approximate", assign_noise=True)
    assert_same_fit(model().fit(chunked(rows, (150, 250))), model().fit(rows), (150, 250))
    assert client.run(helpers.launches, workers=workers[:1])[workers[0]] > 0


@pytest.mark.parametrize("model", [gpuclust.RNNLDH(12), gpuclust.PathLengthClustering(20)])
def test_only_the_workers_need_gpus(client, workers, make_emulator, monkeypatch, model):
    monkeypatch.setattr(discovery, "_outcome", discovery.GpuUnavailableError("None here."))
    client.run(helpers.emulate_gpu)
    weights = np.arange(len(X)) % 3
    spread = type(model)(**model.get_params() | {"device": "cuda"})
    spread.fit(chunked(X), sample_weight=weights)
    assert_same_fit(spread, model.fit(X, sample_weight=weights), AWKWARD)
    assert spread.device_ == "cuda"


def test_a_workers_broken_gpu_is_reported_here(client, workers):
    client.run(helpers.break_gpu, workers=workers[:1])
    with pytest.raises(discovery.GpuUnavailableError):
        gpuclust.PathLengthClustering(20, device="cuda").fit(chunked(X))
    with pytest.warns(RuntimeWarning, match="Using the CPU. The driver is broken"):
        assert gpuclust.knn(chunked(X), 3)[1].shape == (len(X), 3)


def test_chunks_on_a_gpu(cuda_device):
    xp = discovery.open_device().xp
    rows = chunked(X).map_blocks(xp.to_device, meta=X[:0])
    with dask.config.set(scheduler="synchronous"):
        for model in (gpuclust.RNNLDH(12), gpuclust.PathLengthClustering(20)):
            expected = model.fit_predict(X)
            assert_array_equal(model.set_params(device=cuda_device).fit_predict(rows), expected)


@pytest.mark.gpu
def test_knn_of_cupy_chunks_stays_on_the_gpu():
    import cupy

    indices = gpuclust.knn(da.from_array(cupy.asarray(X), 500), 5)[1].compute()
    assert_array_equal(indices.get(), gpuclust.knn(X, 5)[1])


def test_a_warning_on_a_worker_reaches_the_caller(client):
    def weaken():
        gpuclust.estimators.auto.WEAK_AGREEMENT += 1

    def restore():
        gpuclust.estimators.auto.WEAK_AGREEMENT -= 1

    client.run(lambda: gpuclust.AutoCluster and weaken())
    try:
        with pytest.warns(gpuclust.WeakAgreementWarning):
            gpuclust.AutoCluster().fit(chunked(X))
    finally:
        client.run(restore)


def test_a_local_cluster_listens_on_loopback_only(client, cluster):
    processes = [psutil.Process(), *(psutil.Process(one.pid) for one in cluster.workers.values())]
    sockets = [one for process in processes for one in process.net_connections()]
    assert {one.laddr.ip for one in sockets if one.status == "LISTEN"} == {"127.0.0.1"}
