"""What Dask costs and saves as workers are added, beside one process. Needs glibc.

    python -m benchmarks.scaling                                  # 2,000,000 × 3
    python -m benchmarks.scaling --rows 50000 --columns 384       # embeddings

CPU time is that of the client, the scheduler and all the one-thread workers. Memory is how far the
fullest worker's peak rises. The rows start in files, and results end in the workers or the client.
The exit status is 1 if an answer differs from that of the one process.
"""

import argparse
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import numpy as np
from distributed import Client, wait
from threadpoolctl import threadpool_limits

import gpuclust
from benchmarks.usage import Cost, Meter
from benchmarks.workloads import blobs, topics
from gpuclust.backends.search_protocol import MOST_TREE_COLUMNS
from gpuclust.distributed.local import loopback_cluster

CHUNKS = 16
WARM_UP_ROWS = 3000

# `predict` uses a model of one row in so many.
MODEL_STRIDE = 20

Job = Callable[[Any], Any]
"""From rows to an array of the same kind."""


def jobs(X: np.ndarray, n_jobs: int | None = 1) -> dict[str, Job]:
    one = {"device": "cpu", "n_jobs": n_jobs}
    model = gpuclust.HDBSCAN(15, **one).fit(X[::MODEL_STRIDE])
    # Nearly all rows of the model, and so all but the fringes of the whole, are then cores.
    eps = float(np.median(gpuclust.knn(X[::MODEL_STRIDE], 2, **one)[0][:, -1]))
    return {
        "knn": lambda rows: gpuclust.knn(rows, 16, **one)[1],
        "predict": model.predict,
        "DBSCAN": gpuclust.DBSCAN(eps, min_samples=10, **one).fit_predict,
        "HDBSCAN": gpuclust.HDBSCAN(15, **one).fit_predict,
        "KMeans": gpuclust.KMeans(64, **one).fit_predict,
        "AutoCluster": gpuclust.AutoCluster(**one).fit_predict,
    }


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--columns", type=int, default=3)
    parser.add_argument("--workers", type=int, nargs="+", default=[2, 4, 8])
    parser.add_argument("--jobs", nargs="+")
    options = parser.parse_args(arguments)
    make = blobs if options.columns <= MOST_TREE_COLUMNS else topics
    X = make(options.rows, options.columns)[0]
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        chosen = {name: job for name, job in jobs(X).items() if name in (options.jobs or [name])}
        saved, costs, answers = _saved(X, Path(folder)), {}, {}
        for name, job in chosen.items():
            job(X[:WARM_UP_ROWS])
            alone = Meter.here()
            answers[name] = job(X)
            costs[name] = [alone.read()]
        is_same = True
        for count in options.workers:
            for name, (cost, answer) in _spread(count, chosen, saved):
                costs[name].append(cost)
                is_same &= np.array_equal(answer, answers[name])

    print(f"{len(X):,} × {X.shape[1]} {X.dtype}. CPU time over that of one process; peak in MB")
    headings = "".join(f" {count} workers |" for count in options.workers)
    print(f"| Job | One process |{headings}", "|---" * (len(options.workers) + 2) + "|", sep="\n")
    for name, (alone, *spread) in costs.items():
        cells = [f"{one.seconds / alone.seconds:.2f}; {one.peak / 1e6:,.0f}" for one in spread]
        print(f"| {name} | {alone.seconds:.1f} s; {alone.peak / 1e6:,.0f} | {' | '.join(cells)} |")
    print(f"Identical answers: {is_same}")
    return 0 if is_same else 1


def _spread(count: int, chosen: dict[str, Job], rows: da.Array) -> Iterator[tuple[str, Any]]:
    """Yields each job's name, with its cost and its answer."""
    # Dask's profiler and its clock take CPU time whether or not there is work.
    quiet = {"distributed.worker.profile.enabled": False, "distributed.admin.tick.interval": "1s"}
    with (
        dask.config.set(quiet),
        loopback_cluster(count, 1, 0) as cluster,
        Client(cluster) as client,
    ):
        for name, job in chosen.items():
            job(rows[:: max(1, len(rows) // WARM_UP_ROWS)]).compute()
            workers, own = Meter(client.run), time.process_time()
            wait(result := job(rows).persist())
            own, (seconds, peak) = time.process_time() - own, workers.read()
            yield name, (Cost(seconds + own, peak), result.compute())
            del result


def _saved(X: np.ndarray, folder: Path) -> da.Array:
    da.to_npy_stack(folder, da.from_array(X, (-(-len(X) // CHUNKS), -1)))
    return da.from_npy_stack(folder, mmap_mode=None)


if __name__ == "__main__":
    sys.exit(main())
