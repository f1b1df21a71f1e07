"""Queries against one block: a matrix product in 16-bit integers filters, and the deciding
distance decides.

Let a and b be a query and a point, measured from the block's centre in units of its radius, so
that |b| <= 1. The point is within a squared limit L exactly when

    a·b - |b|²/2 >= (|a|² - L)/2.

Only a·b is estimated: from a / |a| and b, each times STEPS and rounded. Rounding moves either by
at most e = sqrt(columns) / (2 STEPS), so the estimate is off by at most |a| (2e + e²). That is
small beside the block, however far the data lie from the origin. The integer sums are exact, and
by Cauchy-Schwarz they cannot overflow.

A pair that passes enters its query's pool under an upper bound from the same estimate. Most are
pushed out again by nearer ones, and only those that stay get the deciding distance.
"""

import math
from typing import NamedTuple

import numpy as np

from gpuclust.backends.cpu import lanes
from gpuclust.backends.cpu.candidates import (
    LARGEST_KEY,
    TINY_SQUARE,
    enough_for,
    full_size,
    keep_within,
    new_pools,
    next_thinning,
    thin,
)
from gpuclust.backends.cpu.jit import helper, inlined
from gpuclust.backends.cpu.widening import Stored, prefetch_point, widen

# Six queries by sixteen points keep twelve of AVX2's sixteen registers accumulating.
PANEL = 16
STRIP = 6

# Exact sums that run side by side, to hide the latency of each one's additions.
EXACT_WIDTH = 8

# The integer that stands for a length of 1.
STEPS = 32_000

# Far above the rounding of the test's few float32 operations, and of any float64 sum.
TEST_MARGIN = 2.0**-20

# A key in a pool is at most this many times the deciding distance, and never less than it. A pair
# whose estimate is too rough for that is measured at once.
KEY_SLACK = 1 + 2.0**-7

# A query this many radii from a block could overflow float32, so it passes unfiltered.
FARTHEST_FILTERED = 1e15


class Blocks(NamedTuple):
    points: Stored  # By position.
    ranks: np.ndarray
    groups: np.ndarray
    block_groups: np.ndarray
    floors: np.ndarray
    bounds: np.ndarray  # Block b holds positions bounds[b] to bounds[b + 1].
    centres: np.ndarray
    radii: np.ndarray
    first_panel: np.ndarray
    panels: np.ndarray  # (panel, pair of columns, PANEL): b, as two int16 to an int32.
    offsets: np.ndarray  # -|b|²/2


class Batch(NamedTuple):
    k: int
    # For each query:
    queries: np.ndarray
    avoid: np.ndarray
    limits: np.ndarray
    homes: np.ndarray
    keys: np.ndarray
    positions: np.ndarray
    sizes: np.ndarray
    thin_at: np.ndarray
    # For each query that is active in the current block:
    active: np.ndarray
    distances: np.ndarray  # From the block's centre.
    directions: np.ndarray  # a / |a|, in int16.
    direction_pairs: np.ndarray  # The same memory, as int32.
    factors: np.ndarray  # From an integer product to a·b.
    thresholds: np.ndarray
    # For the current strip and panel:
    estimates: np.ndarray
    # For the pairs that are being measured:
    widened: np.ndarray


def new_batch(queries: np.ndarray, k: int, avoid: np.ndarray, limits: np.ndarray) -> Batch:
    count, columns = queries.shape
    keys, positions = new_pools(count, k)
    directions = np.zeros((count + STRIP, columns + columns % 2), np.int16)
    return Batch(
        k=k,
        queries=queries,
        avoid=avoid,
        limits=np.minimum(limits, LARGEST_KEY),
        homes=np.empty(count, np.int64),
        keys=keys,
        positions=positions,
        sizes=np.zeros(count, np.int64),
        thin_at=np.full(count, k),
        active=np.empty(count, np.int64),
        distances=np.empty(count),
        directions=directions,
        direction_pairs=directions.view(np.int32),
        factors=np.zeros(count + STRIP, np.float32),
        thresholds=np.zeros(count + STRIP, np.float32),
        estimates=np.empty(STRIP * PANEL, np.float32),
        widened=np.zeros((EXACT_WIDTH, columns)),
    )


@helper
def scan_block(blocks: Blocks, block: int, batch: Batch, count: int) -> None:
    """Offer a block's points to the first `count` active queries."""
    radius = blocks.radii[block]
    centre = blocks.centres[block]
    for item in range(count):
        query = batch.queries[batch.active[item]]
        direction = batch.directions[item]
        steps = STEPS / batch.distances[item]
        for column in range(len(query)):
            direction[column] = np.int32(np.rint((query[column] - centre[column]) * steps))
        batch.factors[item] = min(batch.distances[item] / radius, FARTHEST_FILTERED) / STEPS**2
        batch.thresholds[item] = _threshold(batch, item, radius)
    for item in range(count, count + STRIP):
        batch.thresholds[item] = np.inf

    panel = blocks.first_panel[block]
    for first in range(blocks.bounds[block], blocks.bounds[block + 1], PANEL):
        present = (1 << min(PANEL, blocks.bounds[block + 1] - first)) - 1
        for strip in range(0, count, STRIP):
            masks = _filter(blocks, panel, batch, strip)
            if (masks[0] | masks[1] | masks[2] | masks[3] | masks[4] | masks[5]) == 0:
                continue
            for item in range(strip, min(strip + STRIP, count)):
                passed = masks[item - strip] & present
                if passed:
                    _admit(blocks, batch, item, first, passed, radius)
        panel += 1


@inlined
def _threshold(batch: Batch, item: int, radius: float) -> float:
    """A point may be within the limit only if the estimate of a·b - |b|²/2 reaches this."""
    length = batch.distances[item] / radius
    if length >= FARTHEST_FILTERED:
        return -np.inf
    limit = (batch.limits[batch.active[item]] + 2 * TINY_SQUARE) / radius / radius
    return 0.5 * (length * length - limit) - _doubt(batch, length) - TEST_MARGIN * limit


@inlined
def _doubt(batch: Batch, length: float) -> float:
    """The most by which an estimate is off, where |a| is `length`."""
    rounding = math.sqrt(batch.queries.shape[1]) / (2 * STEPS)
    return length * rounding * (2 + rounding) + TEST_MARGIN * (length * length + 1)


@inlined
def _filter(
    blocks: Blocks, panel: int, batch: Batch, strip: int
) -> tuple[int, int, int, int, int, int]:
    """For each of six queries, a mask of the panel's points that pass."""
    rows = batch.direction_pairs[strip:]
    width = rows.shape[1]
    values = lanes.load(blocks.panels, panel * width * PANEL, PANEL)
    first = second = third = fourth = fifth = sixth = lanes.pair_products(np.int32(0), values)
    for pair in range(width):
        values = lanes.load(blocks.panels, (panel * width + pair) * PANEL, PANEL)
        first = lanes.add_integers(first, lanes.pair_products(rows[0, pair], values))
        second = lanes.add_integers(second, lanes.pair_products(rows[1, pair], values))
        third = lanes.add_integers(third, lanes.pair_products(rows[2, pair], values))
        fourth = lanes.add_integers(fourth, lanes.pair_products(rows[3, pair], values))
        fifth = lanes.add_integers(fifth, lanes.pair_products(rows[4, pair], values))
        sixth = lanes.add_integers(sixth, lanes.pair_products(rows[5, pair], values))
    offsets = lanes.load(blocks.offsets, panel * PANEL, PANEL)
    return (
        _passing(batch, first, offsets, strip, np.int64(0)),
        _passing(batch, second, offsets, strip, np.int64(1)),
        _passing(batch, third, offsets, strip, np.int64(2)),
        _passing(batch, fourth, offsets, strip, np.int64(3)),
        _passing(batch, fifth, offsets, strip, np.int64(4)),
        _passing(batch, sixth, offsets, strip, np.int64(5)),
    )


@inlined
def _passing(
    batch: Batch, products: lanes.Lanes, offsets: lanes.Lanes, strip: int, row: int
) -> int:
    estimates = lanes.multiply_add(batch.factors[strip + row], lanes.to_float32(products), offsets)
    lanes.store(batch.estimates, row * PANEL, estimates)
    return lanes.mask_at_most(batch.thresholds[strip + row], estimates)


@inlined
def _admit(blocks: Blocks, batch: Batch, item: int, first: int, passed: int, radius: float) -> None:
    """Add to a query's pool the points of a panel that the mask `passed` marks."""
    row = batch.active[item]
    keys, positions, size = batch.keys[row], batch.positions[row], batch.sizes[row]
    length = batch.distances[item] / radius
    error = 2 * _doubt(batch, length) * radius * radius + 2 * TINY_SQUARE
    is_rough = length >= FARTHEST_FILTERED
    start = size
    while passed:
        lane = lanes.lowest_bit(passed)
        passed &= passed - 1
        estimate = batch.estimates[item % STRIP * PANEL + lane]
        squared = (length * length - 2 * estimate) * radius * radius
        keys[size] = max(squared + error, blocks.floors[first + lane])
        positions[size] = first + lane
        counts = blocks.groups[first + lane] != batch.avoid[row]
        is_rough |= counts & (squared + error > KEY_SLACK * (squared - error))
        size += counts
    if is_rough:
        _measure(blocks, batch, row, start, size)
    batch.sizes[row] = size
    if size >= batch.thin_at[row]:
        _thin_pool(blocks, batch, row)
        batch.thresholds[item] = _threshold(batch, item, radius)


@helper
def _thin_pool(blocks: Blocks, batch: Batch, row: int) -> None:
    keys, positions, size = batch.keys[row], batch.positions[row], batch.sizes[row]
    limit = min(batch.limits[row], enough_for(keys, size, batch.k))
    size = keep_within(keys, positions, size, limit * KEY_SLACK)
    if size >= full_size(batch.k) - 1:  # Too many are about as near.
        _measure(blocks, batch, row, np.int64(0), size)
        size, exact_limit = thin(keys, positions, size, batch.k, blocks.ranks)
        limit = min(limit, exact_limit)
    batch.sizes[row] = size
    batch.limits[row] = limit
    batch.thin_at[row] = max(batch.k, next_thinning(size, batch.k))


@helper
def settle_pool(blocks: Blocks, batch: Batch, row: int) -> int:
    """Give a pool its deciding distances, drop what is beyond its limit, and return its size."""
    if batch.sizes[row] > batch.k:
        _thin_pool(blocks, batch, row)
    keys, positions, size = batch.keys[row], batch.positions[row], batch.sizes[row]
    _measure(blocks, batch, row, np.int64(0), size)
    return keep_within(keys, positions, size, batch.limits[row])


@helper
def _measure(blocks: Blocks, batch: Batch, row: int, start: int, stop: int) -> None:
    """Give part of a pool its deciding distances. It may also write a few keys past `stop`."""
    query, keys, positions = batch.queries[row], batch.keys[row], batch.positions[row]
    rows, whole = batch.widened, len(query) // 4 * 4
    for slot in range(start, stop):
        prefetch_point(blocks.points, positions[slot])
    for slot in range(start, stop, EXACT_WIDTH):
        for lane in range(min(EXACT_WIDTH, stop - slot)):
            widen(blocks.points, positions[slot + lane], rows[lane])
        low = high = lanes.multiply(lanes.load(query, 0, 4), 0.0)
        for column in range(0, whole, 4):
            values = lanes.load(query, column, 4)
            low = _add_squares(low, values, rows, column)
            high = _add_squares(high, values, rows, column + 4 * len(query))
        lanes.store(keys, slot, low)
        lanes.store(keys, slot + 4, high)
        for lane in range(EXACT_WIDTH):
            for column in range(whole, len(query)):
                difference = query[column] - rows[lane, column]
                keys[slot + lane] += difference * difference
    for slot in range(start, stop):
        keys[slot] = max(keys[slot], blocks.floors[positions[slot]])


@inlined
def _add_squares(
    totals: lanes.Lanes, values: lanes.Lanes, rows: np.ndarray, offset: int
) -> lanes.Lanes:
    """Four more columns of the sums of four rows."""
    first = lanes.subtract(values, lanes.load(rows, offset, 4))
    second = lanes.subtract(values, lanes.load(rows, offset + rows.shape[1], 4))
    third = lanes.subtract(values, lanes.load(rows, offset + 2 * rows.shape[1], 4))
    fourth = lanes.subtract(values, lanes.load(rows, offset + 3 * rows.shape[1], 4))
    first, second = lanes.multiply(first, first), lanes.multiply(second, second)
    third, fourth = lanes.multiply(third, third), lanes.multiply(fourth, fourth)
    return lanes.add_in_order(totals, first, second, third, fourth)
