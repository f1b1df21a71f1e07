"""Timing one contender on one job, and checking its answer."""

import resource
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
import psutil
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from benchmarks.contenders import PEERS, US, run_gpuclust
from benchmarks.workloads import Job
from gpuclust import progress
from gpuclust.backends import select_backend
from gpuclust.backends.cuda import discovery
from gpuclust.neighbors.approximate import is_approximate

# Enough rows to compile every loop that the real run will need.
WARM_UP_ROWS = 5000

CHECKED_ROWS = 64

# A run longer than this varies little, and is not repeated.
LONG_SECONDS = 20


@dataclass(frozen=True)
class Measurement:
    seconds: list[float]
    host_bytes: int
    """The peak of the whole process, with the interpreter and the input."""
    gpu_bytes: int
    """What the process's memory pools hold after the runs; 0 with no real GPU."""
    stages: dict[str, float]
    """Seconds in the last run."""
    kernels: dict[str, float]
    """Seconds in each of our kernels, in one more run that waits for every launch."""
    score: float
    """For knn the share of exact rows, or its recall; for a tree its length; otherwise the ARI."""

    @property
    def median(self) -> float:
        return float(np.median(self.seconds))


def measure(job: Job, contender: str, device: str, repeats: int) -> Measurement:
    """Time a job with warm caches, and with the input already on `device`."""
    backend = select_backend(device)
    wait = discovery.open_device().wait if device == "cuda" else lambda: None
    run = partial(run_gpuclust, device=device) if contender == US else PEERS[contender].run
    X, truth = job.data(job.rows, job.columns)
    placed = backend.export(backend.move(X))
    run(job.task, placed[:WARM_UP_ROWS], job.k)
    if contender == US and is_approximate("auto", job.rows, job.columns):  # Unlike so few rows.
        run("approximate knn", placed[:WARM_UP_ROWS], job.k)

    seconds: list[float] = []
    while len(seconds) < repeats and max(seconds, default=0) < LONG_SECONDS:
        answer = None  # So that the last answer does not add to the peak.
        stages: Counter[str] = Counter()
        with progress.listening(_stopwatch(stages, wait)):
            wait()
            start = time.perf_counter()
            answer = run(job.task, placed, job.k)
            wait()
            seconds.append(time.perf_counter() - start)
    peaks = _host_peak(job), _gpu_memory_in_use()
    score = _score(job, X, truth, select_backend("cpu").move(answer))
    kernels = {}
    if contender == US and device == "cuda":
        del answer
        kernels = _kernel_times(partial(run, job.task, placed, job.k))
    return Measurement(seconds, *peaks, dict(stages), kernels, score)


def _kernel_times(work: Callable[[], Any]) -> dict[str, float]:
    gpu = discovery.open_device()
    launch, totals = gpu.launch, defaultdict[str, float](float)

    def timed_launch(file: Any, name: str, *arguments: Any) -> None:
        gpu.wait()
        start = time.perf_counter()
        launch(file, name, *arguments)
        gpu.wait()
        totals[name.partition("<")[0]] += time.perf_counter() - start

    with mock.patch.object(gpu, "launch", timed_launch):
        work()
    return dict(totals)


def _stopwatch(totals: Any, wait: Callable[[], None]) -> progress.Listener:
    """Adds up the time in each stage, less that of the stages inside it."""
    open_stages: list[str] = []

    @contextmanager
    def time_stage(name: str, total: int | None) -> Iterator[progress.Advance]:
        start = time.perf_counter()
        open_stages.append(name)
        yield lambda steps: None
        wait()
        elapsed = time.perf_counter() - start
        totals[open_stages.pop()] += elapsed
        if open_stages:
            totals[open_stages[-1]] -= elapsed

    return time_stage


def _host_peak(job: Job) -> int:
    who = resource.RUSAGE_CHILDREN if job.task == "command" else resource.RUSAGE_SELF
    return resource.getrusage(who).ru_maxrss * (1 if psutil.MACOS else 1024)


def _gpu_memory_in_use() -> int:
    if "gpuclust.backends.cuda.cupy_device" not in sys.modules:
        return 0
    free, total = sys.modules["cupy"].cuda.runtime.memGetInfo()
    return int(total - free)


def _score(job: Job, X: np.ndarray, truth: np.ndarray, answer: np.ndarray) -> float:
    if job.task.endswith("knn"):
        rows = np.linspace(0, len(X) - 1, CHECKED_ROWS).astype(int)
        wide = X.astype(np.float64)
        with ThreadPoolExecutor() as pool:
            recalls = np.array(
                [*pool.map(lambda row: _recall(wide, row, answer[row], job.k), rows)]
            )
        return float(np.mean(recalls == 1 if job.task == "knn" else recalls))
    if job.task == "tree":
        links = coo_array((np.ones(len(answer)), tuple(answer.T)), (len(X), len(X)))
        spans = len(answer) == len(X) - 1 and connected_components(links)[0] == 1
        lengths = np.linalg.norm(X[answer[:, 0]].astype(np.float64) - X[answer[:, 1]], axis=1)
        return float(lengths.sum()) if spans else np.nan
    from gpuclust.metrics import noise_aware_ari

    return noise_aware_ari(truth, answer)


def _recall(X: np.ndarray, row: int, listed: np.ndarray, k: int) -> float:
    """The share of the true k nearest that are listed. Rows that tie for k-th place count alike."""
    distances = cdist(X[row, None], X)[0]
    distances[row] = np.inf
    kth, found = np.partition(distances, k - 1)[k - 1], distances[np.unique(listed)]
    tied = min(np.sum(found == kth), k - np.sum(distances < kth))
    return float(np.sum(found < kth) + tied) / k
