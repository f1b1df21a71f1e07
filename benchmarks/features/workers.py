"""Dask with a one-thread worker for each core, beside one process with all of them."""

from collections.abc import Iterator
from functools import partial

import dask.array as da
import joblib
from distributed import Client, wait

import gpuclust
from benchmarks.features.data import mixture
from benchmarks.features.race import Race
from benchmarks.scaling import CHUNKS, WARM_UP_ROWS, Job, jobs
from gpuclust.distributed.local import loopback_cluster


def spread(rows: int) -> Iterator[Race]:
    X = mixture(rows, 3)
    chosen = jobs(X, None) | {"PathLengthClustering": gpuclust.PathLengthClustering().fit_predict}
    with loopback_cluster(joblib.cpu_count(), 1, 0) as cluster, Client(cluster):
        chunks = da.from_array(X, (max(WARM_UP_ROWS, -(-rows // CHUNKS)), -1)).persist()
        for name, job in chosen.items():
            job(chunks[:WARM_UP_ROWS]).compute()  # These workers have loaded no loop yet.
            ours = partial(_finished, job, chunks)
            yield Race(f"`{name}` on Dask", ours, {"our one process": partial(job, X)}, False)


def _finished(job: Job, chunks: da.Array) -> None:
    wait(job(chunks).persist())
