"""Dividing points of many dimensions into blocks that small balls can hold.

A cut across one axis at the median would slice through clusters and leave blocks that mix them.
Cutting between two means tends to fall in a gap.
"""

import numpy as np

from gpuclust.backends.cpu import lanes
from gpuclust.backends.cpu.jit import compiled, helper, read_only
from gpuclust.backends.protocol import Backend

# Large enough to repay centring each query on the block, small enough to stay in cache.
LARGEST_BLOCK = 512

SPLIT_SAMPLE = 48
MEAN_UPDATES = 2

# A cut that parts less than one point in this many gives way to the median, to bound the depth.
MOST_UNEVEN_CUT = 32

ROUGH_LANES = 8


def block_order(
    backend: Backend, points: np.ndarray, cells: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return an order of the points, and the positions at which its blocks start and end.

    With `cells`, the order is by cell, and no block spans two.
    """
    cells = np.zeros(len(points), np.int32) if cells is None else cells
    order = np.argsort(cells, kind="stable").astype(np.int32)
    bounds = np.union1d(0, np.cumsum(np.bincount(cells)))
    while len(large := np.flatnonzero(np.diff(bounds) > LARGEST_BLOCK)):
        bounds = np.union1d(bounds, _split_runs(backend, points, order, bounds, large))
    return order, bounds


def _split_runs(
    backend: Backend, points: np.ndarray, order: np.ndarray, bounds: np.ndarray, runs: np.ndarray
) -> list[int]:
    def split(number: int, _: int) -> int:
        start, stop = bounds[runs[number] : runs[number] + 2]
        return int(start + _split(points, order[start:stop]))

    return backend.map_chunks(split, len(runs), item_bytes=1, most=1)


def _split(points: np.ndarray, run: np.ndarray) -> int:
    """Reorder `run` into two sides, and return the size of the first."""
    sample = run[:: len(run) // SPLIT_SAMPLE].copy()
    means = np.empty((2, points.shape[1]))
    means[0] = points[sample[0]]
    means[1] = points[sample[rough_distances(points, sample, means[:1]).argmax()]]
    for _ in range(MEAN_UPDATES):
        sides = rough_distances(points, sample, means).argmin(axis=1)
        for side in np.unique(sides):
            means[side] = points[sample[sides == side]].mean(axis=0, dtype=np.float64)

    distances = rough_distances(points, run, means)
    leaning = distances[:, 0] - distances[:, 1]
    size = int(np.count_nonzero(leaning < 0))
    if min(size, len(run) - size) * MOST_UNEVEN_CUT < len(run):
        size = len(run) // 2
    run[:] = run[np.argpartition(leaning, size)]
    return size


def rough_distances(points: np.ndarray, rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Squared distances from some points to each centre, summed in any order."""
    squared = np.empty((len(rows), len(centres)))
    _rough_distances(read_only(points), rows, read_only(centres), squared)
    return squared


@compiled
def _rough_distances(
    points: np.ndarray, rows: np.ndarray, centres: np.ndarray, squared: np.ndarray
) -> None:
    for item in range(len(rows)):
        for centre in range(len(centres)):
            squared[item, centre] = rough_squared(points[rows[item]], centres[centre])


@helper
def rough_squared(first: np.ndarray, second: np.ndarray) -> float:
    """A squared distance summed in any order, for rows of at least ROUGH_LANES columns."""
    difference = lanes.subtract(
        lanes.widened(lanes.load(first, 0, ROUGH_LANES)), lanes.load(second, 0, ROUGH_LANES)
    )
    totals = lanes.multiply(difference, difference)
    start = ROUGH_LANES
    while start + ROUGH_LANES <= len(first):
        values = lanes.widened(lanes.load(first, start, ROUGH_LANES))
        difference = lanes.subtract(values, lanes.load(second, start, ROUGH_LANES))
        totals = lanes.multiply_add(difference, difference, totals)
        start += ROUGH_LANES
    total = lanes.total(totals)
    for column in range(start, len(first)):
        total += (first[column] - second[column]) ** 2
    return total
