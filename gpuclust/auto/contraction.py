"""Joining pieces, and adding up the borders that then lie between the same two."""

import numpy as np

from gpuclust.auto import layout as at
from gpuclust.auto.layout import Adjacency, PieceGraph
from gpuclust.auto.scalars import log
from gpuclust.backends.cpu.jit import compiled, helper

# A piece's mean radius counts as a peak once this many standard errors are added.
CORE_ERRORS = 2.0


def contracted(graph: PieceGraph, pieces: np.ndarray, numbers: np.ndarray) -> PieceGraph:
    """The graph of `pieces`, of which each old piece is now the one in its int32 `numbers`."""
    made = PieceGraph(pieces, *map(np.empty_like, graph[1:]))
    scratch = np.zeros(len(pieces) + 2, np.int64), np.empty(len(graph.ends), np.int32)
    count = _contract(graph, numbers, *scratch, np.full(len(pieces), -1, np.int32), made)
    return PieceGraph(pieces, made.ends[:count], made.borders[:count], made.scores[:count])


def grouped(graph: PieceGraph, labels: np.ndarray) -> PieceGraph:
    """The graph of whole groups of pieces. It says nothing of the joins that made them."""
    pieces = np.zeros((labels.max() + 1, at.PIECE_COLUMNS))
    pieces[:, at.PEAK6 : at.CORE + 1] = np.inf
    _add_pieces(graph.pieces, labels, pieces)
    return contracted(graph, pieces, labels)


def adjacency(graph: PieceGraph) -> Adjacency:
    starts, entries = np.zeros(len(graph.pieces) + 2, np.int64), 2 * len(graph.ends)
    lists = Adjacency(starts, np.empty(entries, np.int32), np.empty(entries, np.float32))
    _list_borders(graph, lists)
    return lists


@helper
def _add_piece(host: np.ndarray, mover: np.ndarray) -> None:
    for column in range(at.PEAK6):
        host[column] += mover[column]
    for column in range(at.PEAK6, at.CORE + 1):
        host[column] = min(host[column], mover[column])


@compiled
def _add_pieces(parts: np.ndarray, labels: np.ndarray, wholes: np.ndarray) -> None:
    for part in range(len(parts)):
        _add_piece(wholes[labels[part]], parts[part])


@helper
def join_pieces(
    host: np.ndarray, mover: np.ndarray, border: np.ndarray, score: float, sharpness: float
) -> None:
    least, links = min(host[at.SIZE], mover[at.SIZE]), border[at.LINKS]
    radius = (border[at.RADII_A] + border[at.RADII_B]) / (2 * links)
    if least >= max(host[at.WAIST_SIZE], mover[at.WAIST_SIZE]):
        host[at.WAIST_SIZE], host[at.WAIST_LINKS] = least, links
        host[at.WAIST_RADIUS], host[at.WAIST_SCORE] = radius, score
    elif mover[at.WAIST_SIZE] > host[at.WAIST_SIZE]:
        for column in range(at.WAIST_SIZE, at.WAIST_SCORE + 1):
            host[column] = mover[column]
    if 4 * mover[at.SIZE] >= host[at.SIZE]:
        host[at.LONGEST] = max(host[at.LONGEST], mover[at.LONGEST], border[at.SHORTEST])
    host[at.WIDEST] = max(host[at.WIDEST], mover[at.WIDEST], links)
    host[at.INNER_WEIGHT] += mover[at.INNER_WEIGHT] + least * least
    host[at.INNER_LINKS] += mover[at.INNER_LINKS] + least * least * log(links)
    host[at.INNER_RADIUS] += mover[at.INNER_RADIUS] + least * least * radius
    _add_piece(host, mover)
    size = host[at.SIZE]
    core = host[at.SUM_R12] / size + CORE_ERRORS / (sharpness * np.sqrt(size))
    host[at.CORE] = min(host[at.CORE], core)


@helper
def _accumulate(counts: np.ndarray) -> None:
    for index in range(1, len(counts)):
        counts[index] += counts[index - 1]


@compiled
def _contract(
    graph: PieceGraph,
    numbers: np.ndarray,
    starts: np.ndarray,
    order: np.ndarray,
    slots: np.ndarray,
    made: PieceGraph,
) -> int:
    for old in range(len(graph.ends)):
        first, second = numbers[graph.ends[old, 0]], numbers[graph.ends[old, 1]]
        starts[min(first, second) + 2] += first != second
    _accumulate(starts)
    for old in range(len(graph.ends)):
        first, second = numbers[graph.ends[old, 0]], numbers[graph.ends[old, 1]]
        if first != second:
            order[starts[min(first, second) + 1]] = old
            starts[min(first, second) + 1] += 1

    count = np.int64(0)
    for lower in range(len(slots)):
        earlier = count
        for place in range(starts[lower], starts[lower + 1]):
            old = order[place]
            flip = np.int64(numbers[graph.ends[old, 0]] != lower)
            higher, part = numbers[graph.ends[old, 1 - flip]], graph.borders[old]
            if slots[higher] < earlier:
                slots[higher], made.ends[count, 0], made.ends[count, 1] = count, lower, higher
                made.scores[count] = graph.scores[old]
                for column in range(at.BORDER_COLUMNS):
                    made.borders[count, column] = 0 if column < at.SHORTEST else np.inf
                count += 1
            whole = made.borders[slots[higher]]
            for column in range(at.LINKS):
                whole[column] += part[column ^ flip]
            for column in range(at.LINKS, at.SHORTEST):
                whole[column] += part[column]
            for column in range(at.SHORTEST, at.BORDER_COLUMNS):
                whole[column] = min(whole[column], part[column])
    _total_borders(made, count)
    return int(count)


@helper
def _total_borders(graph: PieceGraph, count: int) -> None:
    for piece in range(len(graph.pieces)):
        for column in range(at.CUT, at.PIECE_COLUMNS):
            graph.pieces[piece, column] = 0
    for border in range(count):
        links = graph.borders[border, at.LINKS]
        for side in range(2):
            totals = graph.pieces[graph.ends[border, side]]
            totals[at.CUT] += links
            totals[at.CUT_SQUARES] += links * links
            totals[at.SECOND] = max(totals[at.SECOND], min(totals[at.FIRST], links))
            totals[at.FIRST] = max(totals[at.FIRST], links)
            totals[at.OUTER_RADII] += graph.borders[border, at.RADII_B - side]


@compiled
def _list_borders(graph: PieceGraph, lists: Adjacency) -> None:
    for border in range(len(graph.ends)):
        for side in range(2):
            lists.starts[graph.ends[border, side] + 2] += 1
    _accumulate(lists.starts)
    for border in range(len(graph.ends)):
        for side in range(2):
            place = lists.starts[graph.ends[border, side] + 1]
            lists.others[place] = graph.ends[border, 1 - side]
            lists.links[place] = graph.borders[border, at.LINKS]
            lists.starts[graph.ends[border, side] + 1] += 1
