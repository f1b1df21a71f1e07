"""What can be counted of a GPU's work without one.

python -m tests.kernels.costs            # the searches, and whole calls at several sizes
python -m tests.kernels.costs --record   # the default fits, into the file that tests hold them to
"""

import json
import sys
import warnings
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np

import gpuclust
from benchmarks.workloads import blobs, topics
from gpuclust.backends import Coordinates
from gpuclust.backends.cuda import discovery
from gpuclust.backends.cuda.backend import CudaBackend
from gpuclust.neighbors.approximate import index_points, partitioned
from gpuclust.neighbors.space import Space
from gpuclust.neighbors.store import LocalStore
from tests import stand_ins
from tests.emulator import EmulatedDevice
from tests.emulator.arrays import contents

# The places, among each search kernel's arguments, of the arrays that it streams.
STREAMED = {"search_tree": {"leaves": 0, "boxes": 2}, "search_tiles": {"points": 8, "queries": 18}}

RECORD = Path(__file__).with_name("costs.json")

# A default fit's rows and options, for each kind of search.
FITS = {
    "3 columns": (blobs(1000, 3)[0], {}),
    "24 columns": (blobs(600, 24)[0], {}),
    "cells": (topics(600, 24, count=5)[0], {"metric": "cosine", "neighbors": "approximate"}),
}


class SearchCost(NamedTuple):
    distances: float
    """Points measured or filtered for each query."""
    coalescing: float
    """For the worst of the streamed arrays: memory sectors touched over the least possible."""


class CellCost(NamedTuple):
    waste: float
    """The pairs that tensor cores multiply, over those in the probed cells."""
    launches: int
    kernels: set[str]


class HostCost(NamedTuple):
    launches: int
    transfers: int
    bytes_up: int
    bytes_down: int
    waits: int
    passes: float
    """Entries gathered, scattered, scanned or sorted by array operations, for each row."""


def search_cost(X, k, queries=128):
    """That of the tree, or in many dimensions of the pruned search."""
    device = EmulatedDevice(checked=False)
    device.tensor_verdicts[0] = False
    space = Space.build(
        CudaBackend(device), device.xp.to_device(X.astype(float)), device.xp.arange(len(X))
    )
    # Only the search itself runs in the slow, counting mode.
    counter = EmulatedDevice(measure_traffic=True)
    is_tree = hasattr(space.index, "leaves")
    start = len(X) // 256 * 128
    positions = np.linspace(0, len(X) - 1, queries) if is_tree else start + np.arange(queries)
    with mock.patch.object(device, "_run", counter._run):
        space.table(device.xp.to_device(positions.astype(np.int32)), k)

    name = "search_tree" if is_tree else "search_tiles"
    launches = [launch.arguments for launch in counter.traffic if launch.kernel.startswith(name)]
    places = list(STREAMED[name].values())
    values = sum(arguments[places[0]].bytes_read for arguments in launches) / X.shape[1]
    # A tree reads float64 for one query; a tile reads float32 for 64 at once.
    distances = values / 8 if is_tree else values / 4 * 64
    coalescing = max(arguments[place].coalescing for arguments in launches for place in places)
    return SearchCost(distances / queries, coalescing)


def cell_cost(X, k):
    """That of the approximate search of all rows, once they have their cells."""
    device, multiplied = EmulatedDevice(checked=False), []
    backend, xp = CudaBackend(device), device.xp
    store = LocalStore.of(backend, Coordinates.of(xp, xp.to_device(X)), xp.arange(len(X)))
    space, run = index_points(partitioned(store, "approximate")), device._run

    def counted_run(file, name, blocks, threads, arguments):
        if name == "filter_cells":  # A band of 32 queries meets whole groups of 8 points.
            sizes, (first, last) = contents(arguments[12]), arguments[13:15]
            multiplied.append(32 * 8 * np.ceil(((sizes >> last) - (sizes >> first)) / 8).sum())
        run(file, name, blocks, threads, arguments)

    device.launches.clear()
    with mock.patch.object(device, "_run", counted_run):
        space.table(xp.arange(len(X)), k)
    probes = contents(space.cells.nearest)
    needed = np.bincount(probes[:, 0], minlength=probes.max() + 1)[probes].sum()
    kernels = {name.partition("<")[0] for name in device.launches}
    return CellCost(float(sum(multiplied) / needed), device.launches.total(), kernels)


def host_cost(task, X, **options):
    """The cost of a call whose input is already on the device."""
    device = EmulatedDevice(checked=False)
    placed = device.xp.to_device(X)
    with mock.patch.object(discovery, "_outcome", device):
        TASKS[task](placed, **options)
    up, down = device.uploads, device.downloads
    return HostCost(
        launches=device.launches.total(),
        transfers=up.count - 1 + down.count,
        bytes_up=up.bytes - X.nbytes,
        bytes_down=down.bytes,
        waits=device.waits,
        passes=device.scanned.total() / len(X),
    )


TASKS = {
    "knn": lambda X: gpuclust.knn(X, 16),
    "minimum_spanning_tree": lambda X: gpuclust.minimum_spanning_tree(X),
    "MSTDC": lambda X: gpuclust.MSTDC().fit(X),
    "AutoCluster": lambda X, **options: gpuclust.AutoCluster(**options).fit(X),
}


def recorded_counts(fit):
    X, options = FITS[fit]
    cost = host_cost("AutoCluster", X, **options)
    return {"launches": cost.launches, "waits": cost.waits, "passes": round(cost.passes)}


def fit_over_foreign_allocator(fit):
    """It needs CuPy, over a GPU or the stand-ins. Returns the allocator, with its counts."""
    import cupy

    from tests.stand_ins.foreign import ForeignAllocator

    (X, options), allocator = FITS[fit], ForeignAllocator()
    with cupy.cuda.using_allocator(allocator):
        gpuclust.AutoCluster(device="cuda", **options).fit(X)
    return allocator


def record():
    warnings.simplefilter("ignore", gpuclust.WeakAgreementWarning)
    driver = stand_ins.install()
    counts = {fit: recorded_counts(fit) for fit in FITS}
    RECORD.write_text(json.dumps(counts, indent=2) + "\n", encoding="utf-8")
    for fit in FITS:
        allocations = fit_over_foreign_allocator(fit).allocations
        print(f"{fit}: {counts[fit]}, and {allocations} allocations from a foreign allocator")
    print(f"CuPy compiled {len(driver.cupy_kernels)} kernels of its own", *driver.cupy_kernels)


def survey():
    for columns, k, sizes in ((3, 30, (10_000, 100_000, 1_000_000)), (128, 16, (10_000, 100_000))):
        for rows in sizes:
            print(
                f"{rows:,} × {columns}, k={k}:", search_cost(blobs(rows, columns)[0], k), flush=True
            )
    for rows in (3_000, 30_000):
        print(f"Cells, {rows:,} × 64, k=24:", cell_cost(topics(rows, 64)[0], 24)[:2], flush=True)
    for task in TASKS:
        for rows in (2_000, 20_000, 200_000):
            print(f"{task}, {rows:,} × 3:", host_cost(task, blobs(rows, 3)[0]), flush=True)


if __name__ == "__main__":
    record() if "--record" in sys.argv else survey()
