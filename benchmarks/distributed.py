"""Run the grid on more rows than a local Dask cluster of one-thread workers can hold.

    python -m benchmarks.distributed       # 200,000,000 × 3 rows, 1 GB for each worker

The exit status is 1 if an answer is wrong, or if a worker broke its memory limit.
"""

import argparse
import os
import resource
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import psutil
from dask.utils import parse_bytes
from distributed import Client

import gpuclust
from benchmarks import report
from benchmarks.workloads import CENTRE_RANGE, CLUSTERS
from gpuclust import progress
from gpuclust.backends.memory import format_bytes
from gpuclust.distributed.local import loopback_cluster

COLUMNS = 3

# Enough rows to load or compile every loop on every worker.
WARM_UP_ROWS = 20_000

# The grid drops 2% of the rows as noise, and two of the twenty clusters may touch.
LEAST_SCORE = 0.85


def main(arguments: list[str] | None = None) -> int:
    options = _parse(arguments)
    print(report.hardware("cpu"))
    return 0 if _run_grid(options) else 1


def _parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--rows", type=int, default=200_000_000)
    parser.add_argument("--chunk-rows", type=int, default=2_000_000)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--memory", default="1GB", help="each worker's limit")
    parser.add_argument("--folder", type=Path, help="where the rows lie meanwhile")
    return parser.parse_args(arguments)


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
