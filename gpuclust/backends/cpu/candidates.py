"""A query's candidates: an unsorted pool that is thinned now and then, and sorted once.

Keeping a sorted list costs a mispredicted branch or two for every candidate. Counting the keys
below a value is a few vector steps, and serves both to thin the pool and to sort it.
"""

import numpy as np

from gpuclust.backends.cpu import lanes
from gpuclust.backends.cpu.jit import helper, inlined
from gpuclust.backends.search_protocol import NOT_FOUND

# Stands for "no limit". It is finite, so that infinite padding never passes it.
LARGEST_KEY = float(np.finfo(np.float64).max)

# More than a float64 sum of squares can lose to underflow.
TINY_SQUARE = 1e-300

# Far above the rounding of a float64 distance in a million dimensions.
BALL_MARGIN = 1e-9

COUNT_LANES = 16

# The most that a search adds between two looks at whether the pool is full.
LARGEST_BATCH = 32

# Sorting by counting is quadratic. Beyond this size, Shell sort is quicker.
LARGEST_COUNTING_SORT = 384

# A threshold is found in about three steps unless keys tie, and then only sorting helps.
THRESHOLD_STEPS = 12


@inlined
def full_size(k: int) -> int:
    """The size that a pool never reaches without being thinned."""
    return 2 * k + 4


@inlined
def next_thinning(size: int, k: int) -> int:
    """When to thin again: sooner tightens the limit, later saves passes over the pool."""
    return min(size + k // 2 + 1, full_size(k))


def new_pools(count: int, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Keys and positions for `count` pools."""
    shape = (count, full_size.py_func(k) + LARGEST_BATCH + COUNT_LANES)
    return np.empty(shape), np.empty(shape, np.int32)


@inlined
def _pad(keys: np.ndarray, size: int) -> None:
    for slot in range(COUNT_LANES):
        keys[size + slot] = np.inf


@inlined
def _count_below(keys: np.ndarray, size: int, value: float) -> int:
    count = 0
    start = 0
    while start < size:
        count += lanes.bit_count(lanes.mask_below(lanes.load(keys, start, COUNT_LANES), value))
        start += COUNT_LANES
    return count


@helper
def _shell_sort(keys: np.ndarray, positions: np.ndarray, size: int, ranks: np.ndarray) -> None:
    gap = size
    while gap > 1:
        gap = (gap * 4 // 9) | 1
        for item in range(gap, size):
            key = keys[item]
            position = positions[item]
            slot = item
            while slot >= gap and (
                keys[slot - gap] > key
                or (keys[slot - gap] == key and ranks[positions[slot - gap]] > ranks[position])
            ):
                keys[slot] = keys[slot - gap]
                positions[slot] = positions[slot - gap]
                slot -= gap
            keys[slot] = key
            positions[slot] = position


@inlined
def enough_for(keys: np.ndarray, size: int, k: int) -> float:
    """A value that a little over k of at least k keys do not exceed."""
    _pad(keys, size)
    enough = k + k // 8 + 1
    low = 0.0
    high = 0.0
    for slot in range(size):
        high = max(high, keys[slot])
    below_low = 0
    below_high = size
    for _ in range(THRESHOLD_STEPS):
        if below_high <= enough:
            break
        share = (0.5 * (k + enough) - below_low) / (below_high - below_low)
        middle = low + (high - low) * share
        below = _count_below(keys, size, middle)
        if below < k:
            low = middle
            below_low = below
        else:
            high = middle
            below_high = below
    return high


@inlined
def keep_within(keys: np.ndarray, positions: np.ndarray, size: int, limit: float) -> int:
    kept = 0
    for slot in range(size):
        key = keys[slot]
        keys[kept] = key
        positions[kept] = positions[slot]
        kept += key <= limit
    return kept


@helper
def thin(
    keys: np.ndarray, positions: np.ndarray, size: int, k: int, ranks: np.ndarray
) -> tuple[int, float]:
    """Drop all but a little over k of at least k candidates; return the size and a new limit."""
    limit = enough_for(keys, size, k)
    kept = keep_within(keys, positions, size, limit)
    if kept >= full_size(k) - 1:
        _shell_sort(keys, positions, kept, ranks)
        return k, keys[k - 1]
    return kept, limit


@helper
def write_nearest(
    keys: np.ndarray,
    positions: np.ndarray,
    size: int,
    ranks: np.ndarray,
    squared: np.ndarray,
    found: np.ndarray,
) -> None:
    """Write the best of a pool to one row of the result, ordered by distance and then rank."""
    k = len(found)
    for place in range(k):
        squared[place] = np.inf
        found[place] = NOT_FOUND
    if size > LARGEST_COUNTING_SORT:
        _shell_sort(keys, positions, size, ranks)
        for place in range(min(k, size)):
            squared[place] = keys[place]
            found[place] = positions[place]
        return

    _pad(keys, size)
    for slot in range(size):
        key = keys[slot]
        position = positions[slot]
        place = _count_below(keys, size, key)
        # Equal keys ask for the same place. The higher rank moves on to the next.
        while place < k and found[place] != NOT_FOUND:
            if ranks[found[place]] > ranks[position]:
                position, found[place] = found[place], position
            place += 1
        if place < k:
            squared[place] = key
            found[place] = position
