"""The order of a balanced kd-tree: each aligned run of 2^i leaves is one of its nodes."""

import numpy as np

from gpuclust.backends.cpu.jit import compiled, helper, inlined
from gpuclust.backends.protocol import Backend

LEAF_SIZE = 32

# A run this short stays in the second-level cache, so all its levels are split in one go.
CACHED_RUN = 4096

# The widest axis is judged on this many points of a run.
AXIS_SAMPLE = 24


def tree_order(backend: Backend, points: np.ndarray) -> np.ndarray:
    """Halve the points again and again, across their widest axis."""
    count = len(points)
    order = np.arange(count, dtype=np.int32)
    keys = np.empty(count)

    def split_runs(width: int, final_width: int) -> None:
        def split(first: int, last: int) -> None:
            run = slice(first * width, last * width)
            _split_levels(points, order[run], keys[run], width, final_width)

        backend.map_chunks(split, -(-count // width), item_bytes=width * 64)

    width = max(CACHED_RUN, 1 << (count - 1).bit_length())
    while width > CACHED_RUN:
        split_runs(width, width // 2)
        width //= 2
    split_runs(CACHED_RUN, LEAF_SIZE)
    return order


@compiled
def _split_levels(
    points: np.ndarray, order: np.ndarray, keys: np.ndarray, width: int, final_width: int
) -> None:
    for first in range(0, len(order), width):
        last = min(first + width, len(order))
        half = width // 2
        while half >= final_width:
            for start in range(first, last - half, 2 * half):
                stop = min(start + 2 * half, last)
                axis = _widest_axis(points, order, start, stop)
                for slot in range(start, stop):
                    keys[slot] = points[np.uint32(order[slot]), axis]
                _select(keys, order, start, stop, start + half)
            half //= 2


@inlined
def _widest_axis(points: np.ndarray, order: np.ndarray, start: int, stop: int) -> int:
    step = max(1, (stop - start) // AXIS_SAMPLE)
    widest = 0
    widest_span = -1.0
    for axis in range(points.shape[1]):
        low = np.inf
        high = -np.inf
        for slot in range(start, stop, step):
            value = points[np.uint32(order[slot]), axis]
            low = value if value < low else low
            high = value if value > high else high
        if high - low > widest_span:
            widest = axis
            widest_span = high - low
    return widest


@helper
def _select(keys: np.ndarray, order: np.ndarray, start: int, stop: int, cut: int) -> None:
    """Quickselect: leave no key before `cut` larger than one after it."""
    state = np.uint64(stop)
    while start < cut < stop:
        # Scattered probes keep sorted or periodic input from forcing bad pivots.
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        length = np.uint64(stop - start)
        first = keys[start + _probe(state, np.uint64(16), length)]
        second = keys[start + _probe(state, np.uint64(32), length)]
        third = keys[start + _probe(state, np.uint64(48), length)]
        pivot = max(min(first, second), min(max(first, second), third))
        boundary = _partition(keys, order, start, stop, pivot)
        if boundary == start:  # The pivot is the least key, so set its equals aside.
            boundary = _partition(keys, order, start, stop, np.nextafter(pivot, np.inf))
            start = min(boundary, cut)
        elif boundary <= cut:
            start = boundary
        else:
            stop = boundary


@inlined
def _probe(state: np.uint64, shift: np.uint64, length: np.uint64) -> np.int64:
    return np.int64((((state >> shift) & np.uint64(0xFFFF)) * length) >> np.uint64(16))


@inlined
def _partition(keys: np.ndarray, order: np.ndarray, start: int, stop: int, pivot: float) -> int:
    """Move keys below `pivot` to the front, with no branch. Returns where the rest begin."""
    # Unsigned indices spare Numba its test for negative ones.
    boundary = np.uint64(start)
    for slot in range(np.uint64(start), np.uint64(stop)):
        key = keys[slot]
        point = order[slot]
        keys[slot] = keys[boundary]
        order[slot] = order[boundary]
        keys[boundary] = key
        order[boundary] = point
        boundary += np.uint64(key < pivot)
    return int(np.int64(boundary))
