"""A Borůvka round. An edge's key does not fit one atomic, so finding the exits takes two passes."""

import numpy as np

from gpuclust.backends.cpu.atomics import atomic_min
from gpuclust.backends.cpu.jit import compiled, inlined
from gpuclust.backends.cpu.prefetch import prefetch_row, row_ahead
from gpuclust.backends.cpu.union_find import find
from gpuclust.backends.graph_protocol import LOW_WORD, NO_EDGE, NO_PIECE, EdgeCosts, Pieces


@inlined
def _edge_key(costs: EdgeCosts, point: int, column: int, other: np.uint32) -> int:
    distance = costs.distances[point, column]
    stretched = distance * max(costs.stretches[point], costs.stretches[other])
    cost = max(costs.radii[point], costs.radii[other], stretched)
    return int(
        np.int64(np.float32(cost).view(np.int32)) << 32 | np.float32(distance).view(np.int32)
    )


@inlined
def _prefetch_edges(indices: np.ndarray, costs: EdgeCosts, point: int, columns: int) -> None:
    if columns:
        prefetch_row(indices, point, np.int64(0), columns)
        prefetch_row(costs.distances, point, np.int64(0), columns)


@compiled
def lower_keys(
    indices: np.ndarray,
    k: int,
    costs: EdgeCosts,
    pieces: np.ndarray,
    keys: np.ndarray,
    contending: np.ndarray,
    bordering: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Also notes, for each row, how many of its columns the second pass must read."""
    for point in range(start, stop):
        ahead = row_ahead(point, stop)
        _prefetch_edges(indices, costs, ahead, k if bordering[ahead] else 0)
        contending[point] = 0
        if not bordering[point]:
            continue
        piece = pieces[point]
        least = NO_EDGE
        least_column = 0
        contended = 0
        for column in range(k):
            other = np.uint32(indices[point, column])
            other_piece = pieces[other]
            if (other_piece == piece) | (other_piece == NO_PIECE):
                continue
            key = _edge_key(costs, point, column, other)
            least_column = column if key <= least else least_column
            least = min(least, key)
            if key <= keys[np.uint32(other_piece)]:
                atomic_min(keys, other_piece, key)
                contended = column + 1
        bordering[point] = least != NO_EDGE
        if least <= keys[piece] and least != NO_EDGE:
            atomic_min(keys, piece, least)
            contended = max(contended, least_column + 1)
        contending[point] = contended


@compiled
def lower_pairs(
    indices: np.ndarray,
    costs: EdgeCosts,
    pieces: np.ndarray,
    keys: np.ndarray,
    contending: np.ndarray,
    pairs: np.ndarray,
    start: int,
    stop: int,
) -> None:
    for point in range(start, stop):
        ahead = row_ahead(point, stop)
        _prefetch_edges(indices, costs, ahead, np.int64(contending[ahead]))
        piece = pieces[point]
        for column in range(np.int64(contending[point])):
            other = np.uint32(indices[point, column])
            other_piece = pieces[other]
            if (other_piece == piece) | (other_piece == NO_PIECE):
                continue
            key = _edge_key(costs, point, column, other)
            for end in (piece, other_piece):
                if key == keys[np.uint32(end)]:
                    low = min(costs.ranks[point], costs.ranks[other])
                    high = max(costs.ranks[point], costs.ranks[other])
                    atomic_min(pairs, end, np.int64(low) << 32 | high)


@compiled
def take_exits(
    keys: np.ndarray,
    pairs: np.ndarray,
    by_rank: np.ndarray,
    k: int,
    tolerance: float,
    pieces: Pieces,
) -> int:
    """The names serve as the parents of a union-find."""
    joins = 0
    for piece in range(len(keys)):
        if keys[piece] == NO_EDGE:
            continue
        cost = np.float64(np.int32(keys[piece] >> 32).view(np.float32))
        if pieces.sizes[piece] >= k and cost > tolerance * np.float64(pieces.peaks[piece]):
            continue
        first = find(pieces.names, np.uint32(by_rank[pairs[piece] >> 32]))
        second = find(pieces.names, np.uint32(by_rank[pairs[piece] & LOW_WORD]))
        if first != second:
            gone = max(first, second)
            pieces.names[gone] = min(first, second)
            pieces.keys[gone] = keys[piece]
            pieces.pairs[gone] = pairs[piece]
            joins += 1
    return joins


@compiled
def rename_pieces(keys: np.ndarray, pieces: Pieces) -> None:
    """A parent is lower than its child, so it has been renamed already."""
    names = pieces.names
    for point in range(len(names)):
        if names[point] == NO_PIECE:
            continue
        name = np.uint32(names[np.uint32(names[point])])
        names[point] = name
        if name != point and keys[point] != NO_EDGE:  # It named a piece until this round.
            pieces.sizes[name] += pieces.sizes[point]
            pieces.peaks[name] = min(pieces.peaks[name], pieces.peaks[point])
