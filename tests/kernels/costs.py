"""What the emulator can count of a GPU's work. `python -m tests.kernels.costs` prints it."""

from typing import NamedTuple
from unittest import mock

import numpy as np

import gpuclust
from benchmarks.workloads import blobs
from gpuclust.backends.cuda import discovery
from gpuclust.backends.cuda.backend import CudaBackend
from gpuclust.neighbors.space import Space
from tests.emulator import EmulatedDevice

# The places, among each search kernel's arguments, of the arrays that it streams.
STREAMED = {"search_tree": {"leaves": 0, "boxes": 2}, "search_tiles": {"points": 8, "queries": 18}}


class SearchCost(NamedTuple):
    distances: float
    """Points measured or filtered for each query."""
    coalescing: float
    """For the worst of the streamed arrays: memory sectors touched over the least possible."""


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

if __name__ == "__main__":
    for columns, k, sizes in ((3, 30, (10_000, 100_000, 1_000_000)), (128, 16, (10_000, 100_000))):
        for rows in sizes:
            print(
                f"{rows:,} × {columns}, k={k}:", search_cost(blobs(rows, columns)[0], k), flush=True
            )
    for task in TASKS:
        for rows in (2_000, 20_000, 200_000):
            print(f"{task}, {rows:,} × 3:", host_cost(task, blobs(rows, 3)[0]), flush=True)
