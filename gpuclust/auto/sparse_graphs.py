"""Passes over a small weighted graph on the host. They leave other threads free to run."""

import numpy as np
from scipy import sparse

from gpuclust.backends.cpu.jit import compiled


def within_groups(links: sparse.csr_array, groups: np.ndarray) -> sparse.csr_array:
    """The graph without the links between groups."""
    kept = _room_for(links.nnz, links.shape[0])
    _keep_inner(*edges_of(links), groups.astype(np.int64), *kept)
    return _graph(*kept)


def contract(links: sparse.csr_array, groups: np.ndarray) -> sparse.csr_array:
    """The graph with a vertex for each group. Links within a group become its loop."""
    return add_up_rows(
        links.indptr, groups, groups[links.indices], links.data, int(groups.max()) + 1
    )


def add_up_rows(
    starts: np.ndarray, groups: np.ndarray, others: np.ndarray, weights: np.ndarray, count: int
) -> sparse.csr_array:
    """The links between `count` groups, from rows that each belong to one and list others.

    Row i lists `others[starts[i]:starts[i + 1]]`. Negative groups are left out.
    """
    merged = _room_for(len(others), count)
    rows = (starts.astype(np.int64), others.astype(np.int32, copy=False), weights)
    members, slots = np.argsort(groups, kind="stable"), np.full(count, -1, np.int64)
    _add_up(*rows, groups.astype(np.int64), members, slots, *merged)
    np.maximum.accumulate(merged[0], out=merged[0])
    return _graph(*merged)


def edges_of(links: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """In the types that the loops are compiled for. Unsigned indices need no test of sign."""
    others = links.indices.astype(np.int32, copy=False).view(np.uint32)
    return links.indptr.astype(np.uint64), others, links.data


def _room_for(entries: int, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return np.zeros(count + 1, np.int32), np.empty(entries, np.int32), np.empty(entries)


def _graph(starts: np.ndarray, others: np.ndarray, weights: np.ndarray) -> sparse.csr_array:
    count, end = len(starts) - 1, starts[-1]
    return sparse.csr_array((weights[:end], others[:end], starts), shape=(count, count))


@compiled
def _keep_inner(
    starts: np.ndarray,
    others: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray,
    new_starts: np.ndarray,
    new_others: np.ndarray,
    new_weights: np.ndarray,
) -> None:
    end = 0
    for vertex in range(len(groups)):
        for edge in range(starts[vertex], starts[vertex + 1]):
            new_others[end], new_weights[end] = others[edge], weights[edge]
            end += groups[others[edge]] == groups[vertex]
        new_starts[vertex + 1] = end


@compiled
def _add_up(
    starts: np.ndarray,
    others: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray,
    members: np.ndarray,
    slots: np.ndarray,
    new_starts: np.ndarray,
    new_others: np.ndarray,
    new_weights: np.ndarray,
) -> None:
    """`slots` has each group's last entry as a neighbour. A group with no rows ends at 0."""
    end = first = 0
    group = -1
    for row in members:
        if groups[row] < 0:
            continue
        if groups[row] != group:
            group, first = groups[row], end
        for edge in range(starts[row], starts[row + 1]):
            other = others[edge]
            if other < 0:
                continue
            if slots[other] < first:
                slots[other], new_others[end], new_weights[end] = end, other, 0
                end += 1
            new_weights[slots[other]] += weights[edge]
        new_starts[group + 1] = end
