"""Speed and memory of path-length clustering, against its three targets.

python -m benchmarks.grid_speed [--device cuda] [--only fit memory sight]
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from benchmarks import workloads
from benchmarks.measure import WARM_UP_ROWS
from benchmarks.report import hardware
from gpuclust import PathLengthClustering
from gpuclust.datasets import make_path_length_case

HISTOGRAM_BINS = 75
MOST_HISTOGRAM_RATIO = 1.5
MOST_EXTRA_GIGABYTES = 1.0
MOST_SIGHT_SECONDS = 15.0

WRITTEN_ROWS = 1_000_000

DATA: dict[str, Callable[[int], np.ndarray]] = {
    "data3d_1": lambda rows: make_path_length_case("data3d_1", rows)[0],
    "20 blobs": lambda rows: workloads.blobs(rows, 3)[0],
    "uniform": lambda rows: workloads.uniform(rows, 3)[0],
}


class Row(NamedTuple):
    job: str
    result: str
    is_met: bool


def median_seconds(action: Callable[[], object], repeats: int) -> float:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds))


def time_fits(options: argparse.Namespace) -> Iterator[Row]:
    model = PathLengthClustering(device=options.device)
    for name, make in DATA.items():
        X = make(options.rows)
        model.fit(X[:WARM_UP_ROWS])
        ours = median_seconds(partial(model.fit, X), options.repeats)
        theirs = median_seconds(partial(np.histogramdd, X, HISTOGRAM_BINS), options.repeats)
        yield Row(
            f"Fit of {len(X):,} × 3, {name} ({len(model.cells_):,} cells)",
            f"{ours:.2f} s, {ours / theirs:.2f} times `numpy.histogramdd`",
            ours / theirs <= MOST_HISTOGRAM_RATIO,
        )


def measure_memory(options: argparse.Namespace) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.bin"
        with path.open("wb") as file:
            for start in range(0, options.mapped_rows, WRITTEN_ROWS):
                count = min(WRITTEN_ROWS, options.mapped_rows - start)
                X, _ = make_path_length_case("data3d_1", count, random_state=start)
                X.astype(np.float32).tofile(file)
        # A fresh process, whose peak owes nothing to the other measurements.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            seconds, extra, cells = pool.submit(_fit_mapped, path, options.device).result()
    yield Row(
        f"Fit of {options.mapped_rows:,} × 3 from a memory map ({cells:,} cells)",
        f"{seconds:.1f} s, {extra / 1e9:.2f} GB beyond the input and the labels",
        extra / 1e9 <= MOST_EXTRA_GIGABYTES,
    )


def _fit_mapped(path: Path, device: str) -> tuple[float, int, int]:
    """The seconds, the peak of the process less the input and labels, and the cells."""
    X = np.memmap(path, np.float32, "r").reshape(-1, 3)
    model = PathLengthClustering(device=device).fit(X[:WARM_UP_ROWS])
    seconds = median_seconds(partial(model.fit, X), 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if psutil.MACOS else 1024)
    return seconds, peak - X.nbytes - model.labels_.nbytes, len(model.cells_)


def time_sight(options: argparse.Namespace) -> Iterator[Row]:
    """A filled box is the worst case, since no sweep ends early."""
    for n_axes in (2, 3):
        side = int(np.ceil(options.cells ** (1 / n_axes)))
        X = np.indices([side] * n_axes).reshape(n_axes, -1).T[: options.cells]
        model = PathLengthClustering(side, range=(0, side), techniques="los_maxvis")
        model.set_params(device=options.device).fit(X[:side])
        seconds = median_seconds(partial(model.fit, X), 1)
        job = f"Line of sight among {len(model.cells_):,} cells, {n_axes} columns"
        yield Row(job, f"{seconds:.1f} s", seconds <= MOST_SIGHT_SECONDS)


# A child process starts from its parent's peak on Linux, so memory is measured first.
PARTS = {"memory": measure_memory, "fit": time_fits, "sight": time_sight}


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--only", nargs="+", choices=list(PARTS), default=list(PARTS))
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--mapped-rows", type=int, default=100_000_000)
    parser.add_argument("--cells", type=int, default=20_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args(arguments)
    print(hardware(options.device), end="\n\n| Job | Result | Target |\n|---|---|---|\n")
    is_met = True
    for name, measure in PARTS.items():
        for row in measure(options) if name in options.only else ():
            print(f"| {row.job} | {row.result} | {'met' if row.is_met else 'missed'} |", flush=True)
            is_met &= row.is_met
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
