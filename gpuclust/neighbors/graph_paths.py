"""Filling the short rows of a precomputed graph, on the host.

Copies fill each other's lists, so once they are one point its list is short. The points that list
it, and the paths through those, supply the rest.
"""

import numpy as np
from scipy import sparse

from gpuclust.backends.cpu.jit import compiled, inlined

# Points that no path joins are taken to be this many times as far apart as the longest edge.
UNREACHABLE = 1000.0


def nearest_along_edges(edges: sparse.csr_array, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Each point's first `width` edges or, if it has too few, the ends of its shortest paths."""
    count = edges.shape[0]
    indices, distances = np.empty((count, width), np.int32), np.empty((count, width))
    is_full = np.diff(edges.indptr) >= width
    places = edges.indptr[:-1][is_full, None] + np.arange(width)
    indices[is_full], distances[is_full] = edges.indices[places], edges.data[places]
    if not is_full.all():
        graph = (edges.indptr.astype(np.int64), edges.indices.astype(np.int64), edges.data)
        far = UNREACHABLE * edges.data.max(initial=0) or 1.0
        # Each point that a search reaches adds at most `width` of its edges to the heap.
        room = 1 + min(width * (width + 1), edges.nnz)
        scratch = (np.full(count, -1), np.empty(room), np.empty(room, np.int64))
        _follow_paths(*graph, np.flatnonzero(~is_full), far, scratch, indices, distances)
    return indices, distances


@compiled
def _follow_paths(
    starts: np.ndarray,
    others: np.ndarray,
    lengths: np.ndarray,
    sources: np.ndarray,
    far: float,
    scratch: tuple,
    indices: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Dijkstra's search from each source, until its row is full."""
    count, width = indices.shape
    reached_from, keys, points = scratch
    for source in sources:
        size = _push(keys, points, 0, 0.0, source)
        column = -1
        spare = source
        while column < width:
            if size == 0:
                spare = (spare + 1) % count
                size = _push(keys, points, 0, far, spare)
            distance, point = keys[0], points[0]
            size = _pop(keys, points, size)
            if reached_from[point] == source:
                continue
            reached_from[point] = source
            if column >= 0:
                indices[source, column] = point
                distances[source, column] = distance
            column += 1
            for edge in range(starts[point], min(starts[point + 1], starts[point] + width)):
                size = _push(keys, points, size, min(far, distance + lengths[edge]), others[edge])


@inlined
def _push(keys: np.ndarray, points: np.ndarray, size: int, key: float, point: int) -> int:
    """Add to a binary heap, ordered by key and then by point. Returns its new size."""
    slot = size
    while slot > 0:
        parent = (slot - 1) // 2
        if (keys[parent], points[parent]) <= (key, point):
            break
        keys[slot], points[slot] = keys[parent], points[parent]
        slot = parent
    keys[slot], points[slot] = key, point
    return size + 1


@inlined
def _pop(keys: np.ndarray, points: np.ndarray, size: int) -> int:
    """Drop the heap's first entry. Returns its new size."""
    size -= 1
    slot = 0
    while 2 * slot + 1 < size:
        child = 2 * slot + 1
        if child + 1 < size and (keys[child + 1], points[child + 1]) < (keys[child], points[child]):
            child += 1
        if (keys[size], points[size]) <= (keys[child], points[child]):
            break
        keys[slot], points[slot] = keys[child], points[child]
        slot = child
    keys[slot], points[slot] = keys[size], points[size]
    return size
