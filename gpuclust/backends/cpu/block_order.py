"""Dividing points of many dimensions into blocks that small balls can hold.

A cut across one axis at the median would slice through clusters and leave blocks that mix them.
Cutting between two means tends to fall in a gap.
"""

import math

import numpy as np

from gpuclust.backends.coordinates import Coordinates
from gpuclust.backends.cpu import lanes
from gpuclust.backends.cpu.jit import compiled, helper, inlined, read_only
from gpuclust.backends.cpu.prefetch import row_ahead
from gpuclust.backends.cpu.widening import Stored, prefetch_point, widen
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
        bounds = np.union1d(bounds, _split_runs(backend, Stored.of(points), order, bounds, large))
    return order, bounds


def _split_runs(
    backend: Backend, points: Stored, order: np.ndarray, bounds: np.ndarray, runs: np.ndarray
) -> list[int]:
    def split(number: int, _: int) -> int:
        start, stop = bounds[runs[number] : runs[number] + 2]
        return int(start + _split(points, order[start:stop]))

    return backend.map_chunks(split, len(runs), item_bytes=1, most=1)


def _split(points: Stored, run: np.ndarray) -> int:
    """Reorder `run` into two sides, and return the size of the first."""
    sampled = run[:: len(run) // SPLIT_SAMPLE].copy()
    sample = np.empty((len(sampled), points.columns))
    means, sums = np.empty((2, 2, points.columns))
    _two_means(points, sampled, sample, means, sums)
    leaning = np.empty(len(run))
    _lean(points, run, means, sample[0], leaning)
    size = int(np.count_nonzero(leaning < 0))
    if min(size, len(run) - size) * MOST_UNEVEN_CUT < len(run):
        size = len(run) // 2
    run[:] = run[np.argpartition(leaning, size)]
    return size


@compiled
def _two_means(
    points: Stored, sampled: np.ndarray, sample: np.ndarray, means: np.ndarray, sums: np.ndarray
) -> None:
    """They start at the first sampled point, and at the one farthest from it."""
    farthest = 0
    longest = 0.0
    for item in range(len(sampled)):
        widen(points, sampled[item], sample[item])
        squared = rough_squared(sample[item], sample[0])
        if squared > longest:
            farthest = item
            longest = squared
    for column in range(points.columns):
        means[0, column] = sample[0, column]
        means[1, column] = sample[farthest, column]

    for _ in range(MEAN_UPDATES):
        sums[:] = 0.0
        seconds = 0
        for row in sample:
            side = int(_leaning(row, means) > 0)
            seconds += side
            for column in range(points.columns):
                sums[side, column] += row[column]
        if seconds == 0 or seconds == len(sample):
            return
        for column in range(points.columns):
            means[0, column] = sums[0, column] / (len(sample) - seconds)
            means[1, column] = sums[1, column] / seconds


@compiled
def _lean(
    points: Stored, run: np.ndarray, means: np.ndarray, wide: np.ndarray, leaning: np.ndarray
) -> None:
    for item in range(len(run)):
        prefetch_point(points, run[row_ahead(item, len(run))])
        widen(points, run[item], wide)
        leaning[item] = _leaning(wide, means)


@inlined
def _leaning(row: np.ndarray, means: np.ndarray) -> float:
    """Negative for a row that is nearer to the first mean."""
    return rough_squared(row, means[0]) - rough_squared(row, means[1])


def rough_lengths(rows: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """The distance of each float64 row from one centre, summed in any order."""
    lengths = np.empty(len(rows))
    _rough_lengths(read_only(rows), read_only(centre), lengths)
    return lengths


@compiled
def _rough_lengths(rows: np.ndarray, centre: np.ndarray, lengths: np.ndarray) -> None:
    for row in range(len(rows)):
        lengths[row] = math.sqrt(rough_squared(rows[row], centre))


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
