"""Time what a user waits for on small jobs, beside what any tool must. Prints Markdown."""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np

import gpuclust
from benchmarks.workloads import blobs

REPEATS = 5


def seconds(work: Callable[[], object], repeats: int = REPEATS) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return float(np.median(times))


def python(*words: object, **settings: str) -> Callable[[], object]:
    command, environment = [sys.executable, *map(str, words)], os.environ | settings
    return lambda: subprocess.run(command, env=environment, check=True, capture_output=True)


def main() -> None:
    import hdbscan

    warnings.simplefilter("ignore", gpuclust.WeakAgreementWarning)
    print("| Job | Seconds | Peer | Its seconds | Ratio |\n|---|---|---|---|---|")

    def compare(job: str, ours: Callable, peer: str, theirs: Callable) -> None:
        own, other = seconds(ours), seconds(theirs)
        print(f"| {job} | {own:.3g} | {peer} | {other:.3g} | {own / other:.2f} |", flush=True)

    for rows, columns in ((500, 2), (5000, 2), (5000, 10)):
        X = blobs(rows, columns)[0]
        fits = [
            lambda X=X, one=one: one().fit(X) for one in (gpuclust.AutoCluster, hdbscan.HDBSCAN)
        ]
        compare(f"`AutoCluster`, {rows:,} × {columns}", fits[0], "hdbscan", fits[1])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.savetxt(
            folder / "a.csv", blobs(1000, 4)[0], delimiter=",", header="a,b,c,d", comments=""
        )
        fit = python("-m", "gpuclust", "fit", folder / "a.csv", "-o", folder / "b.csv")
        imports = python("-c", "import pandas, sklearn.cluster")
        compare("`gpuclust fit`, 1,000 × 4", fit, "importing pandas and sklearn.cluster", imports)
        demo = python("-m", "gpuclust", "demo", "--plot", folder / "a.png", NUMBA_CACHE_DIR=name)
        for run in ("first", "second"):
            print(f"| `gpuclust demo`, {run} run | {seconds(demo, 1):.3g} | | | |", flush=True)


if __name__ == "__main__":
    main()
