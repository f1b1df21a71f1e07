"""The line-of-sight sweep, and counts over its bit matrix. See docs/path-length.md.

The sweep from a source gives each cell an interval [low, high] that covers the sums of Manhattan
distances along the admissible paths to it. A cell that is not reached has low > high.
"""

from typing import TypeAlias

import numpy as np

from gpuclust.backends.cpu.grid_cells import first_slot, next_slot
from gpuclust.backends.cpu.jit import compiled, helper, inlined
from gpuclust.backends.cpu.lanes import bit_count, lowest_bit
from gpuclust.backends.grid_protocol import EMPTY, WORD_BITS

# The low end of an empty interval: above any sum, yet safe to add a distance to.
UNREACHED = 1 << 62

Origin: TypeAlias = np.ndarray | tuple[int, ...]
"""The source's coordinates. Given a tuple, Numba unrolls the loops over the axes."""


@inlined
def _bit(cell: int) -> np.uint64:
    return np.uint64(1) << np.uint64(cell % WORD_BITS)


@inlined
def _layer_of(cells: np.ndarray, origin: Origin, cell: int) -> int:
    layer = 0
    for axis in range(len(origin)):
        layer = max(layer, abs(cells[cell, axis] - origin[axis]))
    return layer


@helper
def _sort_by_layer(
    cells: np.ndarray, origin: Origin, members: np.ndarray, places: np.ndarray, order: np.ndarray
) -> None:
    """Counting sort. A connected component has no more layers than members."""
    for layer in range(len(members) + 1):
        places[layer] = 0
    for cell in members:
        places[_layer_of(cells, origin, cell) + 1] += 1
    for layer in range(len(members)):
        places[layer + 1] += places[layer]
    for cell in members:
        layer = _layer_of(cells, origin, cell)
        order[places[layer]] = cell
        places[layer] += 1


@inlined
def _step_back(offset: int, least: int) -> int:
    """The move on one axis towards the source, if the axis is at least `least` away from it."""
    return int(offset <= -least) - int(offset >= least)


@inlined
def _listed_predecessor(
    cells: np.ndarray, neighbors: np.ndarray, origin: Origin, cell: int, least: int
) -> int:
    """Like `_hashed_predecessor`, from each cell's neighbours in all 3^D directions."""
    direction = 0
    for axis in range(len(origin)):
        direction = 3 * direction + 1 + _step_back(cells[cell, axis] - origin[axis], least)
    return neighbors[cell, np.uint64(direction)]


@inlined
def _hashed_predecessor(
    cells: np.ndarray,
    table: np.ndarray,
    multipliers: np.ndarray,
    origin: Origin,
    cell: int,
    least: int,
) -> int:
    """The cell one step nearer to the source on the axes at least `least` away, or EMPTY."""
    key = np.uint64(0)
    for axis in range(len(origin)):
        step = _step_back(cells[cell, axis] - origin[axis], least)
        key += np.uint64(cells[cell, axis] + step) * multipliers[axis]
    slot = first_slot(table, key)
    while table[slot] != EMPTY:
        differences = 0
        for axis in range(len(origin)):
            step = _step_back(cells[cell, axis] - origin[axis], least)
            differences |= cells[table[slot], axis] ^ (cells[cell, axis] + step)
        if differences == 0:
            break
        slot = next_slot(table, slot)
    return table[slot]


@inlined
def _offset_below(cells: np.ndarray, origin: Origin, cell: int, bound: int) -> int:
    """The greatest distance from the source, on any one axis, that is under `bound`."""
    greatest = 0
    for axis in range(len(origin)):
        offset = abs(cells[cell, axis] - origin[axis])
        greatest = max(greatest, offset if offset < bound else 0)
    return greatest


@inlined
def _window(cells: np.ndarray, origin: Origin, cell: int, layer: int) -> tuple[int, int, int]:
    """The cell's Manhattan distance, and the least and greatest sums that it admits."""
    manhattan = 0
    slanted_axes = 0
    for axis in range(len(origin)):
        offset = abs(cells[cell, axis] - origin[axis])
        manhattan += offset
        slanted_axes += int(offset > 0) & int(offset < layer)
    twice_ideal = (layer + 1) * manhattan
    tolerance = layer * max(1, slanted_axes)
    return manhattan, (twice_ideal - tolerance + 1) >> 1, (twice_ideal + tolerance) >> 1


@compiled
def sweep(
    cells: np.ndarray,
    table: np.ndarray,
    multipliers: np.ndarray,
    neighbors: np.ndarray,
    source: int,
    origin: Origin,
    members: np.ndarray,
    scratch: np.ndarray,
    intervals: np.ndarray,
    reached: np.ndarray,
) -> None:
    """Set the bits of `reached` for the `members` of its component that `source` reaches.

    `neighbors` may be empty, and the hash table then serves.
    """
    order = scratch[1]
    _sort_by_layer(cells, origin, members, scratch[0], order)
    intervals[source, 0] = 0
    intervals[source, 1] = 0
    reached[source // WORD_BITS] |= _bit(source)
    last_layer_reached = 0
    for place in range(1, len(members)):
        cell = np.uint32(order[place])  # Numba checks signed indices for wrapping around.
        layer = _layer_of(cells, origin, cell)
        if layer > last_layer_reached + 1:
            return
        manhattan, window_low, window_high = _window(cells, origin, cell, layer)
        low = UNREACHED
        high = -UNREACHED
        least = layer
        while least > 0:
            if len(neighbors):
                before = _listed_predecessor(cells, neighbors, origin, cell, least)
            else:
                before = _hashed_predecessor(cells, table, multipliers, origin, cell, least)
            if before != EMPTY:
                clipped_low = max(intervals[before, 0] + manhattan, window_low)
                clipped_high = min(intervals[before, 1] + manhattan, window_high)
                if clipped_low <= clipped_high:
                    low = min(low, clipped_low)
                    high = max(high, clipped_high)
            least = _offset_below(cells, origin, cell, least)
        intervals[cell, 0] = low
        intervals[cell, 1] = high
        if low <= high:
            reached[cell // WORD_BITS] |= _bit(cell)
            last_layer_reached = layer


@compiled
def keep_mutual(bits: np.ndarray, start: int, stop: int) -> None:
    """Clear the bits of rows [start, stop) whose mirror image is clear.

    Threads may share the matrix: a bit that another clears has a clear mirror already.
    """
    for word in range(bits.shape[1]):
        for row in range(start, stop):
            pending = bits[row, word]
            while pending:
                cell = word * WORD_BITS + lowest_bit(pending)
                pending ^= _bit(cell)
                if not bits[cell, row // WORD_BITS] & _bit(row):
                    bits[row, word] ^= _bit(cell)


@compiled
def count_shared(bits: np.ndarray, rows: np.ndarray, mask: np.ndarray, counts: np.ndarray) -> None:
    for place in range(len(rows)):
        count = 0
        for word in range(len(mask)):
            count += bit_count(bits[rows[place], word] & mask[word])
        counts[place] = count
