"""Run large jobs on a local Dask cluster of one-thread workers.

    python -m benchmarks.distributed grid       # 200,000,000 × 3 rows, 1 GB for each worker
    python -m benchmarks.distributed knn        # 4,000,000 × 3, beside one process of two threads
    python -m benchmarks.distributed shards     # AutoCluster on 400,000 × 384, with eight workers

The exit status is 1 if an answer is wrong, or if a worker broke its memory limit.
"""

import argparse
import os
import resource
import statistics
import sys
import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import psutil
from dask.utils import parse_bytes
from distributed import Client, wait

import gpuclust
from benchmarks import report
from benchmarks.workloads import CENTRE_RANGE, CLUSTERS, blobs, topics
from gpuclust import progress
from gpuclust.backends.memory import format_bytes
from gpuclust.distributed.local import loopback_cluster

COLUMNS = 3
DEFAULT_ROWS = {"grid": 200_000_000, "knn": 4_000_000, "shards": 400_000}
DEFAULT_WORKERS = {"grid": 2, "knn": 2, "shards": 8}
EMBEDDING_COLUMNS = 384
CHUNKS_PER_WORKER = 4

# Enough rows to load or compile every loop on every worker.
WARM_UP_ROWS = 20_000
WARM_UP_STRIDE = 100

# The grid drops 2% of the rows as noise, and two of the twenty clusters may touch.
LEAST_SCORE = 0.85


def main(arguments: list[str] | None = None) -> int:
    options = _parse(arguments)
    print(report.hardware("cpu"))
    run = {"grid": _run_grid, "knn": _run_knn, "shards": _run_shards}[options.job]
    return 0 if run(options) else 1


def _parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("job", choices=DEFAULT_ROWS)
    parser.add_argument("--rows", type=int)
    parser.add_argument("--chunk-rows", type=int, default=2_000_000)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--memory", default="1GB", help="grid: each worker's limit")
    parser.add_argument("--folder", type=Path, help="grid, shards: where the rows lie meanwhile")
    parser.add_argument("-k", type=int, default=16, help="knn: neighbours")
    parser.add_argument("--repeats", type=int, default=3, help="knn: runs of each")
    options = parser.parse_args(arguments)
    options.rows = options.rows or DEFAULT_ROWS[options.job]
    options.workers = options.workers or DEFAULT_WORKERS[options.job]
    return options


def _run_grid(options: argparse.Namespace) -> bool:
    """Fit the rows of float64 .npy files, then compute every label."""
    with (
        tempfile.TemporaryDirectory(dir=options.folder) as folder,
        loopback_cluster(options.workers, 1, options.memory) as cluster,
        Client(cluster) as client,
    ):
        processes = client.run(os.getpid)
        X = _saved_blobs(client, Path(folder), options.rows, options.chunk_rows)
        model = gpuclust.PathLengthClustering(device="cpu")
        model.fit(X[:WARM_UP_ROWS].rechunk(WARM_UP_ROWS // 8))
        busy = _worker_seconds(client)
        with _stopwatch() as stages:
            fit_seconds, _ = _timed(lambda: model.fit(X))
        label_seconds, noise = _timed((model.labels_ == -1).sum().compute)
        busy = _worker_seconds(client) - busy
        own_peak = _peak_bytes()
        _, truth = _blob_chunk(0, X.chunks[0][0])
        score = gpuclust.metrics.noise_aware_ari(truth, model.labels_.blocks[0].compute())
        peak = max(client.run(_peak_bytes).values())
        all_survived = client.run(os.getpid) == processes

    print(
        f"{options.rows:,} × {COLUMNS} float64 ({format_bytes(X.nbytes)}) in {X.npartitions} files"
    )
    print(f"Fit: {fit_seconds:.1f} s ({_spelled(stages)}). All labels: {label_seconds:.1f} s")
    print(f"CPU time of the workers for both: {busy / options.rows * 1e9:.0f} ns a row")
    print(f"{model.n_clusters_} clusters, {noise / options.rows:.1%} noise, ARI {score:.3f}")
    print(f"Peak memory: worker {format_bytes(peak)} of {options.memory}, ", end="")
    print(f"client and scheduler {format_bytes(own_peak)}. No worker restarted: {all_survived}")
    return all_survived and peak <= parse_bytes(options.memory) and score >= LEAST_SCORE


def _run_knn(options: argparse.Namespace) -> bool:
    """The input starts in the memory of those who search it, and the table ends there."""
    X, _ = blobs(options.rows, COLUMNS)

    def search(rows: Any) -> Any:
        return gpuclust.knn(rows, options.k, device="cpu", n_jobs=options.workers)

    with loopback_cluster(options.workers, 1) as cluster, Client(cluster):
        with warnings.catch_warnings(action="ignore"):  # Dask dislikes arrays inside a graph.
            chunks = da.from_array(X, (min(options.chunk_rows, options.rows // 8), -1)).persist()
        wait(chunks)
        search(X[:WARM_UP_ROWS]), search(chunks[:WARM_UP_ROWS])
        single_seconds, spread_seconds = [], []
        for _ in range(options.repeats):
            single = spread = None  # So that the last tables take no memory.
            seconds, single = _timed(lambda: search(X))
            single_seconds.append(seconds)
            with _stopwatch() as stages:
                seconds, spread = _timed(lambda: search(chunks))
            spread_seconds.append(seconds)
        fetch_seconds, fetched = _timed(lambda: da.compute(*spread))

    is_same = all(map(np.array_equal, single, fetched))
    alone, together = statistics.median(single_seconds), statistics.median(spread_seconds)
    print(
        f"knn of {options.rows:,} × {COLUMNS} float32, k={options.k}; medians of {options.repeats}"
    )
    print(f"One process, {options.workers} threads: {alone:.2f} s")
    print(f"{options.workers} workers: {together:.2f} s ({_spelled(stages)} in the last run)")
    print(f"Ratio: {together / alone:.2f}. Identical tables: {is_same}")
    print(f"Fetching both tables to the client would add {fetch_seconds:.2f} s")
    return is_same


def _run_shards(options: argparse.Namespace) -> bool:
    """Fit embeddings from .npy files, and see how much memory that takes on each worker."""
    model = gpuclust.AutoCluster(metric="cosine", neighbors="approximate", device="cpu")
    with (
        tempfile.TemporaryDirectory(dir=options.folder) as folder,
        loopback_cluster(options.workers, 1, 0) as cluster,
        Client(cluster) as client,
        warnings.catch_warnings(action="ignore", category=gpuclust.WeakAgreementWarning),
    ):
        X, _ = topics(options.rows, EMBEDDING_COLUMNS)
        parts = np.array_split(X, CHUNKS_PER_WORKER * options.workers)
        for number, part in enumerate(parts):
            np.save(Path(folder, f"{number}.npy"), part)
        saved = _saved(Path(folder), tuple(map(len, parts)), X[:0])
        model.fit(saved[::WARM_UP_STRIDE])
        idle, busy = client.run(_peak_bytes), _worker_seconds(client)
        with _stopwatch() as stages:
            seconds, _ = _timed(lambda: model.fit(saved))
        busy = _worker_seconds(client) - busy
        peaks = client.run(_peak_bytes)
        labels = model.labels_.compute()
        start = time.process_time()
        single_seconds, single = _timed(lambda: model.fit_predict(X))
        single_busy = time.process_time() - start

    is_same = np.array_equal(labels, single)
    rises = sorted(peaks[worker] - idle[worker] for worker in peaks)
    print(f"AutoCluster on {len(X):,} × {X.shape[1]} float32 ({format_bytes(X.nbytes)})")
    print(f"{len(peaks)} workers: {seconds:.1f} s ({_spelled(stages)}); CPU time {busy:.1f} s")
    print(f"One process: {single_seconds:.1f} s; CPU time {single_busy:.1f} s")
    print(f"Peak memory of a worker: {format_bytes(max(peaks.values()))}")
    print(f"Rise of each worker's peak during the fit: {', '.join(map(format_bytes, rises))}")
    print(f"Identical labels: {is_same}")
    return is_same


def _blob_chunk(seed: int, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Twenty unit Gaussians, whose centres are the same in every chunk."""
    centres = np.random.default_rng(0).uniform(-CENTRE_RANGE, CENTRE_RANGE, (CLUSTERS, COLUMNS))
    random = np.random.default_rng([1, seed])
    labels = random.integers(0, CLUSTERS, rows)
    return centres[labels] + random.standard_normal((rows, COLUMNS)), labels


def _saved_blobs(client: Client, folder: Path, rows: int, chunk_rows: int) -> da.Array:
    lengths = da.core.normalize_chunks(chunk_rows, (rows,))[0]

    def save(seed: int, length: int) -> None:
        np.save(folder / f"{seed}.npy", _blob_chunk(seed, length)[0])

    client.gather(client.map(save, range(len(lengths)), lengths))
    return _saved(folder, lengths, np.empty((0, COLUMNS)))


def _saved(folder: Path, lengths: tuple[int, ...], no_rows: np.ndarray) -> da.Array:
    def load(block_id: tuple[int, int]) -> np.ndarray:
        return np.load(folder / f"{block_id[0]}.npy")

    return da.map_blocks(load, chunks=(lengths, no_rows.shape[1:]), meta=no_rows.copy())


def _timed(action: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = action()
    return time.perf_counter() - start, result


@contextmanager
def _stopwatch() -> Iterator[list[tuple[str, float]]]:
    stages = []

    @contextmanager
    def time_stage(name: str, total: int | None) -> Iterator[progress.Advance]:
        start = time.perf_counter()
        yield lambda steps: None
        stages.append((name, time.perf_counter() - start))

    with progress.listening(time_stage):
        yield stages


def _spelled(stages: list[tuple[str, float]]) -> str:
    return ", ".join(
        f"{name.lower()} {sum(seconds for other, seconds in stages if other == name):.1f} s"
        + f" in {count} passes" * (count > 1)
        for name, count in Counter(name for name, _ in stages).items()
    )


def _worker_seconds(client: Client) -> float:
    return sum(client.run(time.process_time).values())


def _peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if psutil.MACOS else 1024)


if __name__ == "__main__":
    sys.exit(main())
