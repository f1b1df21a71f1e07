"""Dividing points of many dimensions into blocks that small balls can hold.

A cut across one axis at the median would slice through clusters and leave blocks that mix them.
Cutting between two means tends to fall in a gap.
"""

import numpy as np

from gpuclust.backends.arrays import Arrays
from gpuclust.backends.coordinates import Coordinates
from gpuclust.backends.cpu import lanes
from gpuclust.backends.cpu.jit import compiled, helper, read_only
from gpuclust.backends.cpu.widening import Stored, widen, widened
from gpuclust.backends.protocol import Backend

# Large enough to repay centring each query on the block, small enough to stay in cache.
LARGEST_BLOCK = 512

SPLIT_SAMPLE = 48
MEAN_UPDATES = 2

# A cut that parts less than one point in this many gives way to the median, to bound the depth.
MOST_UNEVEN_CUT = 32

ROUGH_LANES = 8


def block_order(
    backend: Backend, points: Coordinates, cells: np.ndarray | None = None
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
    backend: Backend, points: Coordinates, order: np.ndarray, bounds: np.ndarray, runs: np.ndarray
) -> list[int]:
    def split(number: int, _: int) -> int:
        start, stop = bounds[runs[number] : runs[number] + 2]
        return int(start + _split(backend.xp, points, order[start:stop]))

    return backend.map_chunks(split, len(runs), item_bytes=1, most=1)


def _split(xp: Arrays, points: Coordinates, run: np.ndarray) -> int:
    """Reorder `run` into two sides, and return the size of the first."""
    sample = Coordinates.of(xp, widened(points.take(xp, run[:: len(run) // SPLIT_SAMPLE])))
    means = sample.values[[0, rough_distances(sample, sample.values[:1]).argmax()]]
    for _ in range(MEAN_UPDATES):
        sides = rough_distances(sample, means).argmin(axis=1)
        for side in np.unique(sides):
            means[side] = sample.values[sides == side].mean(axis=0)

    distances = rough_distances(points.take(xp, run), means)
    leaning = distances[:, 0] - distances[:, 1]
    size = int(np.count_nonzero(leaning < 0))
    if min(size, len(run) - size) * MOST_UNEVEN_CUT < len(run):
        size = len(run) // 2
    run[:] = run[np.argpartition(leaning, size)]
    return size


def rough_distances(points: Coordinates, centres: np.ndarray) -> np.ndarray:
    """Squared distances from each point to each centre, summed in any order."""
    squared = np.empty((len(points), len(centres)))
    _rough_distances(Stored.of(points), read_only(centres), np.empty(points.columns), squared)
    return squared


@compiled
def _rough_distances(
    points: Stored, centres: np.ndarray, wide: np.ndarray, squared: np.ndarray
) -> None:
    for point in range(len(squared)):
        widen(points, point, wide)
        for centre in range(len(centres)):
            squared[point, centre] = rough_squared(wide, centres[centre])


def rough_lengths(rows: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """The distance of each float64 row from one centre, summed in any order."""
    return np.sqrt(rough_distances(Coordinates.of(Arrays(np), rows), centre[None])[:, 0])


@helper
def rough_squared(first: np.ndarray, second: np.ndarray) -> float:
    """A squared distance summed in any order, for rows of at least ROUGH_LANES columns."""
    difference = lanes.subtract(
        lanes.load(first, 0, ROUGH_LANES), lanes.load(second, 0, ROUGH_LANES)
    )
    totals = lanes.multiply(difference, difference)
    start = ROUGH_LANES
    while start + ROUGH_LANES <= len(first):
        values = lanes.load(first, start, ROUGH_LANES)
        difference = lanes.subtract(values, lanes.load(second, start, ROUGH_LANES))
        totals = lanes.multiply_add(difference, difference, totals)
        start += ROUGH_LANES
    total = lanes.total(totals)
    for column in range(start, len(first)):
        total += (first[column] - second[column]) ** 2
    return total
