"""Union-find that threads share. A root hooks to a lower one, so parents only ever fall."""

import numpy as np

from gpuclust.backends.cpu.atomics import compare_and_swap
from gpuclust.backends.cpu.jit import compiled, inlined
from gpuclust.backends.cpu.prefetch import prefetch_row, row_ahead


@inlined
def find(parents: np.ndarray, vertex: np.uint32) -> np.uint32:
    parent = np.uint32(parents[vertex])
    while True:
        grandparent = np.uint32(parents[parent])
        if grandparent == parent:
            return parent
        parents[vertex] = grandparent  # Any ancestor is a valid parent, so a race is harmless.
        vertex = parent
        parent = grandparent


@inlined
def _unite(parents: np.ndarray, first: np.uint32, second: np.uint32) -> np.uint32:
    """Join two sets, and return the root that they had at that moment."""
    while True:
        first = find(parents, first)
        second = find(parents, second)
        low = min(first, second)
        high = max(first, second)
        if low == high or compare_and_swap(parents, high, np.int32(high), np.int32(low)):
            return low


@compiled
def unite_edges(
    first: np.ndarray, second: np.ndarray, parents: np.ndarray, start: int, stop: int
) -> None:
    for edge in range(start, stop):
        _unite(parents, np.uint32(first[edge]), np.uint32(second[edge]))


@compiled
def unite_mutual(
    indices: np.ndarray,
    mutual: np.ndarray,
    k: int,
    members: np.ndarray,
    parents: np.ndarray,
    start: int,
    stop: int,
) -> None:
    for point in range(start, stop):
        prefetch_row(indices, row_ahead(point, stop), 0, k)
        prefetch_row(mutual, row_ahead(point, stop), 0, k)
        if not members[point]:
            continue
        root = np.uint32(point)
        for column in range(k):
            other = np.uint32(indices[point, column])
            # One branch, seldom taken once the point has joined its region.
            if (
                (other < point)
                & (mutual[point, column] < k)
                & members[other]
                & (parents[other] != root)
            ):
                root = _unite(parents, root, other)


@compiled
def flatten(parents: np.ndarray) -> None:
    """Point each vertex at its root. A parent is lower than its child, so it is already done."""
    for vertex in range(len(parents)):
        parents[vertex] = parents[parents[vertex]]
