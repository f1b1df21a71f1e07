"""What `gpuclust info` runs on a GPU: small checks against the CPU, and a few timed jobs."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import gpuclust
from gpuclust.backends.cuda.device import Device

CHECK_ROWS = 600

# Large enough to fill a GPU, and done within seconds on a small one.
TIMED_NARROW = (1_000_000, 3)
TIMED_WIDE = (100_000, 384)


def checks() -> dict[str, Callable[[str], np.ndarray]]:
    """A run through each family of kernels, on rounded data, where ties expose rounding."""
    wide = np.round(_blobs(CHECK_ROWS, 40), 1)
    narrow = wide[:, :2]
    repeats = 1 + np.arange(CHECK_ROWS) % 3

    def grid(device: str) -> gpuclust.PathLengthClustering:
        return gpuclust.PathLengthClustering(device=device).fit(narrow)

    return {
        "distances": lambda device: gpuclust.pairwise_distances(wide[:70], device=device),
        "tree search": lambda device: gpuclust.knn(narrow, 10, device=device)[1],
        "tensor search": lambda device: gpuclust.knn(wide, 10, device=device)[1],
        "approximate search": lambda device: gpuclust.knn(
            wide, 10, neighbors="approximate", device=device
        )[1],
        "pruned search": lambda device: gpuclust.minimum_spanning_tree(wide, device=device)[0],
        "AutoCluster": lambda device: gpuclust.AutoCluster(device=device).fit_predict(narrow),
        "RNNLDH": lambda device: gpuclust.RNNLDH(12, device=device).fit_predict(
            narrow, sample_weight=repeats
        ),
        "MSTDC": lambda device: gpuclust.MSTDC(device=device).fit_predict(narrow),
        "KMeans": lambda device: gpuclust.KMeans(3, device=device).fit(wide).cluster_centers_,
        "grid cells": lambda device: grid(device).labels_,
        "line of sight": lambda device: grid(device).visibility(),
    }


def timings(gpu: Device) -> Iterator[tuple[str, float]]:
    """Each job's seconds on its second run, with the input already on the GPU."""
    jobs: list[tuple[str, tuple[int, int], Callable[[Any], Any]]] = [
        ("knn, k=30", TIMED_NARROW, partial(gpuclust.knn, k=30, device="cuda")),
        ("knn, k=30", TIMED_WIDE, partial(gpuclust.knn, k=30, device="cuda")),
        ("AutoCluster", TIMED_NARROW, gpuclust.AutoCluster(device="cuda").fit),
        ("PathLengthClustering", TIMED_NARROW, gpuclust.PathLengthClustering(device="cuda").fit),
    ]
    for name, (rows, columns), job in jobs:
        placed = gpu.xp.to_device(_blobs(rows, columns))
        for _ in range(2):
            start = time.perf_counter()
            job(placed)
            gpu.wait()
        yield f"{name}, {rows:,} × {columns}", time.perf_counter() - start


def _blobs(rows: int, columns: int) -> np.ndarray:
    random = np.random.default_rng(0)
    centres = 8 * np.eye(3, columns, dtype=np.float32)
    return centres[random.integers(3, size=rows)] + random.standard_normal((rows, columns), "f4")
