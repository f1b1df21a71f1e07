"""A Borůvka round of the exact spanning tree. Squared lengths are ordered like their bits."""

import numpy as np

from gpuclust.backends.cpu.atomics import atomic_min
from gpuclust.backends.cpu.jit import compiled, inlined
from gpuclust.backends.cpu.union_find import find
from gpuclust.backends.graph_protocol import NO_COLUMN, Edges, Exits


@compiled
def shortest_exits(
    indices: np.ndarray,
    squared_bits: np.ndarray,
    names: np.ndarray,
    columns: np.ndarray,
    shortest_bits: np.ndarray,
    start: int,
    stop: int,
) -> None:
    for point in range(start, stop):
        columns[point] = NO_COLUMN
        name = names[point]
        for column in range(indices.shape[1]):
            if names[np.uint32(indices[point, column])] != name:
                columns[point] = column
                if squared_bits[point, column] < shortest_bits[name]:
                    atomic_min(shortest_bits, name, squared_bits[point, column])
                break


@inlined
def _pair(indices: np.ndarray, exits: Exits, ranks: np.ndarray, point: int) -> int:
    own, other = ranks[point], ranks[indices[point, exits.columns[point]]]
    return int(np.int64(min(own, other)) << 32 | max(own, other))


@compiled
def take_first_exits(
    indices: np.ndarray,
    squared: np.ndarray,
    names: np.ndarray,
    exits: Exits,
    ranks: np.ndarray,
    leavers: np.ndarray,
    tree: Edges,
) -> int:
    """`leavers` starts as -1, and takes the point by which each piece leaves."""
    for point in range(len(names)):
        name, column = names[point], exits.columns[point]
        if column == NO_COLUMN or squared[point, column] != exits.shortest[name]:
            continue
        rival = leavers[name]
        if rival < 0 or _pair(indices, exits, ranks, point) < _pair(indices, exits, ranks, rival):
            leavers[name] = point

    joins = 0
    for point in leavers:
        if point < 0:
            continue
        other = indices[point, exits.columns[point]]
        first, second = find(names, np.uint32(point)), find(names, np.uint32(other))
        if first != second:
            gone = max(first, second)
            names[gone] = min(first, second)
            tree.first[gone] = point
            tree.second[gone] = other
            tree.squared[gone] = squared[point, exits.columns[point]]
            joins += 1
    return joins
