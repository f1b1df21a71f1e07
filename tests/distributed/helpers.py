"""Data and checks that the tests share, and functions that they run on their workers."""

import os
import signal
from contextlib import contextmanager
from functools import partial

import dask.array as da
import numpy as np
from numpy.testing import assert_array_equal
from sklearn.datasets import make_blobs

import gpuclust
from gpuclust import progress
from gpuclust.backends import selection
from gpuclust.backends.cpu.search import CpuSearch
from gpuclust.backends.cuda import discovery
from tests.emulator import EmulatedDevice

ESTIMATORS = [gpuclust.AutoCluster, gpuclust.RNNLDH, gpuclust.MSTDC, gpuclust.PathLengthClustering]

# Given bins spare the passes that look for a resolution.
QUICK_GRID = partial(gpuclust.PathLengthClustering, 20)

# Empty chunks at both ends and inside, and chunks far shorter than any k.
AWKWARD = (0, 700, 1, 0, 3, 496, 300, 0)


def tied_blobs(n_rows=1500, n_columns=2):
    """Rounded, so that distances tie. A tenth of the rows are equal, and spread all over."""
    centres = 10 * np.eye(3, n_columns)
    X = make_blobs(n_rows, centers=centres, random_state=0)[0].round(1)
    X[::10] = X[0]
    return X


def chunked(X, lengths=AWKWARD):
    return da.from_array(X, (lengths, *X.shape[1:]))


def assert_same_fit(spread, single, lengths):
    assert isinstance(spread.labels_, da.Array)
    assert spread.labels_.chunks == (tuple(lengths),)
    labels = spread.labels_.compute()
    assert labels.dtype == spread.labels_.dtype == np.int32
    assert_array_equal(labels, single.labels_)
    assert single.n_clusters_ > 1
    for name in vars(single).keys() - {"labels_", "device_"}:
        if name.endswith("_"):
            np.testing.assert_equal(getattr(spread, name), getattr(single, name), name)


@contextmanager
def killing(pid, stage, after_steps):
    """Kill a worker of the tests' own cluster in the middle of a stage."""
    steps_left = []

    @contextmanager
    def listen(name, total):
        done = 0

        def advance(steps):
            nonlocal done
            done += steps
            if name == stage and done >= after_steps and not steps_left:
                steps_left.append(total - done)
                os.kill(pid(), signal.SIGKILL)

        yield advance

    with progress.listening(listen):
        yield
    assert steps_left[0] > 0


builds = []
_plain_build = CpuSearch.build_index
_smallest_gpu_input = selection.SMALLEST_GPU_INPUT


def record_builds():
    def build(search, coordinates, *others):
        builds.append((search._backend.threads, len(coordinates)))
        return _plain_build(search, coordinates, *others)

    builds.clear()
    CpuSearch.build_index = build


def recorded_builds():
    return builds


def emulate_gpu():
    discovery._outcome = EmulatedDevice(checked=False)
    selection.SMALLEST_GPU_INPUT = 0


def break_gpu():
    discovery._outcome = discovery.GpuUnavailableError("The driver is broken.", gpu_present=True)
    selection.SMALLEST_GPU_INPUT = 0


def remove_gpu():
    discovery._outcome = discovery.GpuUnavailableError("No GPU can be used.")


def launches():
    return sum(discovery._outcome.launches.values())


def restore_devices():
    discovery._outcome = None
    selection.SMALLEST_GPU_INPUT = _smallest_gpu_input
