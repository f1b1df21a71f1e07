"""The CPU's threads: any number gives the same result, calls may overlap, and Ctrl-C is heard."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpuclust
from gpuclust.backends import select_backend
from gpuclust.backends.cpu import backend as cpu_backend


def test_overlapping_calls_with_any_number_of_threads_agree(monkeypatch):
    monkeypatch.setattr(cpu_backend, "CHUNK_BYTES", 20_000)  # Many chunks, so that threads meet.
    random = np.random.default_rng(0)
    X = np.round(random.normal(size=(6000, 2)) + 6 * random.integers(0, 3, (6000, 1)), 1)

    def fit(n_jobs):
        models = (gpuclust.MSTDC(), gpuclust.MSTDC("global"), gpuclust.RNNLDH(20))
        return [model.set_params(device="cpu", n_jobs=n_jobs).fit_predict(X) for model in models]

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(fit, [2, 3, 8, -1]))
    assert_array_equal(results, [fit(1)] * 4)


def test_ctrl_c_abandons_the_chunks_that_have_not_started():
    started = []

    def work(start, stop):
        started.append(start)
        if start == 40:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        threading.Event().wait(0.01)

    with pytest.raises(KeyboardInterrupt):
        select_backend("cpu", 2).map_chunks(work, 5000, item_bytes=1, most=1)
    assert len(started) < 2500


def test_a_long_chain_is_one_component():
    links = np.arange(1_000_000, dtype=np.int32)[::-1].copy()
    assert not select_backend("cpu").graph.components(len(links) + 1, links, links + 1).any()
