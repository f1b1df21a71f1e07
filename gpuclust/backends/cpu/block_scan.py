"""Queries against one block: a float32 matrix product filters, the deciding distance decides.

Both sides are measured from the block's centre and scaled to its radius. So the filter's error
(see `filter_margin`) is small beside the block, however far the data lie from the origin.
"""

from typing import NamedTuple

import numpy as np

from gpuclust.backends.cpu import lanes
from gpuclust.backends.cpu.candidates import LARGEST_KEY, new_pools, next_thinning, thin
from gpuclust.backends.cpu.jit import helper, inlined

# Six queries by sixteen points keep twelve of AVX2's sixteen registers accumulating.
PANEL = 16
STRIP = 6

# Exact sums that run side by side, to hide the latency of each one's additions.
EXACT_WIDTH = 4

# More than a float64 sum of squares can lose to underflow.
TINY_SQUARE = 1e-300

# More than a float32 filter can lose to underflow.
TINY_PRODUCT = 1e-30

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
    scales: np.ndarray  # Powers of two that bring the radii below 1.
    first_panel: np.ndarray
    panels: np.ndarray  # (panel, column, PANEL) centred and scaled points.
    offsets: np.ndarray  # Minus half their squared lengths, less the margin.
    margin: float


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
    centred: np.ndarray
    thresholds: np.ndarray
    # For each pair that passed the current panel's filter: (active query, position).
    pairs: np.ndarray
    exact: np.ndarray


def new_batch(queries: np.ndarray, k: int, avoid: np.ndarray, limits: np.ndarray) -> Batch:
    count, columns = queries.shape
    keys, positions = new_pools(count, k)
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
        centred=np.zeros((count + STRIP, columns), np.float32),
        thresholds=np.empty(count + STRIP, np.float32),
        pairs=np.empty((count * PANEL + EXACT_WIDTH, 2), np.int64),
        exact=np.empty(count * PANEL + EXACT_WIDTH),
    )


@helper
def scan_block(blocks: Blocks, block: int, batch: Batch, count: int) -> None:
    """Offer a block's points to the first `count` active queries."""
    scale = blocks.scales[block]
    centre = blocks.centres[block]
    for item in range(count):
        query = batch.queries[batch.active[item]]
        centred = batch.centred[item]
        factor = scale if batch.distances[item] * scale < FARTHEST_FILTERED else 0.0
        for column in range(len(query)):
            centred[column] = (query[column] - centre[column]) * factor
        batch.thresholds[item] = _threshold(batch, item, scale, blocks.margin)
    for item in range(count, count + STRIP):
        batch.thresholds[item] = np.inf

    panel = blocks.first_panel[block]
    for first in range(blocks.bounds[block], blocks.bounds[block + 1], PANEL):
        present = (1 << min(PANEL, blocks.bounds[block + 1] - first)) - 1
        pairs = 0
        for strip in range(0, count, STRIP):
            masks = _filter(
                blocks.panels, blocks.offsets, panel, batch.centred, batch.thresholds, strip
            )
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
            _admit_pairs(blocks, batch, pairs, scale)
        panel += 1


@inlined
def _threshold(batch: Batch, item: int, scale: float, margin: float) -> float:
    """A point b may be within the limit only if a·b - |b|²/2 reaches this."""
    distance = batch.distances[item] * scale
    if distance >= FARTHEST_FILTERED:
        return -np.inf
    limit = (batch.limits[batch.active[item]] + TINY_SQUARE) * scale * scale
    return 0.5 * ((1 - margin) * distance * distance - (1 + margin) * limit) - TINY_PRODUCT


@inlined
def _filter(
    panels: np.ndarray,
    offsets: np.ndarray,
    panel: int,
    centred: np.ndarray,
    thresholds: np.ndarray,
    strip: int,
) -> tuple[int, int, int, int, int, int]:
    """For each of six queries, a mask of the panel's points that pass."""
    columns = centred.shape[1]
    first = second = third = fourth = fifth = sixth = lanes.load(offsets, panel * PANEL, PANEL)
    rows = centred[strip:]
    for column in range(columns):
        values = lanes.load(panels, (panel * columns + column) * PANEL, PANEL)
        first = lanes.multiply_add(rows[0, column], values, first)
        second = lanes.multiply_add(rows[1, column], values, second)
        third = lanes.multiply_add(rows[2, column], values, third)
        fourth = lanes.multiply_add(rows[3, column], values, fourth)
        fifth = lanes.multiply_add(rows[4, column], values, fifth)
        sixth = lanes.multiply_add(rows[5, column], values, sixth)
    return (
        lanes.mask_at_most(thresholds[strip], first),
        lanes.mask_at_most(thresholds[strip + 1], second),
        lanes.mask_at_most(thresholds[strip + 2], third),
        lanes.mask_at_most(thresholds[strip + 3], fourth),
        lanes.mask_at_most(thresholds[strip + 4], fifth),
        lanes.mask_at_most(thresholds[strip + 5], sixth),
    )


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
def _admit_pairs(blocks: Blocks, batch: Batch, pairs: int, scale: float) -> None:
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
            batch.thresholds[item] = _threshold(batch, item, scale, blocks.margin)
        batch.sizes[row] = size
