"""Queries against one block: a matrix product in 16-bit integers filters, and the deciding
distance decides.

Let a and b be a query and a point, measured from the block's centre in units of its radius, so
that |b| <= 1. The point is within a squared limit L exactly when

    a·b - |b|²/2 >= (|a|² - L)/2.

Only a·b is estimated: from a / |a| and b, each times STEPS and rounded. Rounding moves either by
at most e = sqrt(columns) / (2 STEPS), so the estimate is off by at most |a| (2e + e²). That is
small beside the block, however far the data lie from the origin. The integer sums are exact, and
by Cauchy-Schwarz they cannot overflow.
"""

import math
from typing import NamedTuple

import numpy as np

from gpuclust.backends.cpu import lanes
from gpuclust.backends.cpu.candidates import (
    LARGEST_KEY,
    TINY_SQUARE,
    new_pools,
    next_thinning,
    thin,
)
from gpuclust.backends.cpu.jit import helper, inlined

# Six queries by sixteen points keep twelve of AVX2's sixteen registers accumulating.
PANEL = 16
STRIP = 6

# Exact sums that run side by side, to hide the latency of each one's additions.
EXACT_WIDTH = 4

# The integer that stands for a length of 1.
STEPS = 32_000

# Far above the rounding of the test's few float32 operations, and of any float64 sum.
TEST_MARGIN = 2.0**-20

# A query this many radii from a block could overflow float32, so it passes unfiltered.
FARTHEST_FILTERED = 1e15


class Blocks(NamedTuple):
    points: np.ndarray
    order: np.ndarray
    ranks: np.ndarray
    groups: np.ndarray
    block_groups: np.ndarray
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
    # For each pair that passed the current panel's filter: (active query, position).
    pairs: np.ndarray
    exact: np.ndarray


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
        pairs=np.empty((count * PANEL + EXACT_WIDTH, 2), np.int64),
        exact=np.empty(count * PANEL + EXACT_WIDTH),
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
        pairs = 0
        for strip in range(0, count, STRIP):
            masks = _filter(blocks, panel, batch, strip)
            if (masks[0] | masks[1] | masks[2] | masks[3] | masks[4] | masks[5]) == 0:
                continue
            for item in range(strip, min(strip + STRIP, count)):
                passed = masks[item - strip] & present
                while passed:
                    position = first + lanes.lowest_bit(passed)
                    passed &= passed - 1
                    batch.pairs[pairs, 0] = item
                    batch.pairs[pairs, 1] = position
                    pairs += blocks.groups[position] != batch.avoid[batch.active[item]]
        if pairs:
            _measure_pairs(blocks, batch, pairs)
            _admit_pairs(blocks, batch, pairs, radius)
        panel += 1


@inlined
def _threshold(batch: Batch, item: int, radius: float) -> float:
    """A point may be within the limit only if the estimate of a·b - |b|²/2 reaches this."""
    length = batch.distances[item] / radius
    if length >= FARTHEST_FILTERED:
        return -np.inf
    limit = (batch.limits[batch.active[item]] + 2 * TINY_SQUARE) / radius / radius
    rounding = math.sqrt(batch.queries.shape[1]) / (2 * STEPS)
    doubt = length * rounding * (2 + rounding) + TEST_MARGIN * (length * length + 1 + limit)
    return 0.5 * (length * length - limit) - doubt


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
    factors = batch.factors[strip:]
    thresholds = batch.thresholds[strip:]
    return (
        _passing(first, offsets, factors[0], thresholds[0]),
        _passing(second, offsets, factors[1], thresholds[1]),
        _passing(third, offsets, factors[2], thresholds[2]),
        _passing(fourth, offsets, factors[3], thresholds[3]),
        _passing(fifth, offsets, factors[4], thresholds[4]),
        _passing(sixth, offsets, factors[5], thresholds[5]),
    )


@inlined
def _passing(products: lanes.Lanes, offsets: lanes.Lanes, factor: float, threshold: float) -> int:
    estimates = lanes.multiply_add(factor, lanes.to_float32(products), offsets)
    return lanes.mask_at_most(threshold, estimates)


@inlined
def _rows_of(blocks: Blocks, batch: Batch, pair: int) -> tuple[np.ndarray, np.ndarray]:
    query = batch.queries[batch.active[batch.pairs[pair, 0]]]
    return query, blocks.points[blocks.order[batch.pairs[pair, 1]]]


@inlined
def _squared_step(rows: tuple[np.ndarray, np.ndarray], column: int) -> float:
    difference = rows[0][column] - rows[1][column]
    return difference * difference


@helper
def _measure_pairs(blocks: Blocks, batch: Batch, pairs: int) -> None:
    for pair in range(0, pairs, EXACT_WIDTH):
        first_rows = _rows_of(blocks, batch, pair)
        second_rows = _rows_of(blocks, batch, min(pair + 1, pairs - 1))
        third_rows = _rows_of(blocks, batch, min(pair + 2, pairs - 1))
        fourth_rows = _rows_of(blocks, batch, min(pair + 3, pairs - 1))
        first = second = third = fourth = 0.0
        for column in range(batch.queries.shape[1]):
            first += _squared_step(first_rows, column)
            second += _squared_step(second_rows, column)
            third += _squared_step(third_rows, column)
            fourth += _squared_step(fourth_rows, column)
        batch.exact[pair] = first
        batch.exact[pair + 1] = second
        batch.exact[pair + 2] = third
        batch.exact[pair + 3] = fourth


@helper
def _admit_pairs(blocks: Blocks, batch: Batch, pairs: int, radius: float) -> None:
    for pair in range(pairs):
        item = batch.pairs[pair, 0]
        row = batch.active[item]
        size = batch.sizes[row]
        batch.keys[row, size] = batch.exact[pair]
        batch.positions[row, size] = batch.pairs[pair, 1]
        size += batch.exact[pair] <= batch.limits[row]
        if size >= batch.thin_at[row]:
            size, limit = thin(batch.keys[row], batch.positions[row], size, batch.k, blocks.ranks)
            batch.limits[row] = limit
            batch.thin_at[row] = next_thinning(size, batch.k)
            batch.thresholds[item] = _threshold(batch, item, radius)
        batch.sizes[row] = size
