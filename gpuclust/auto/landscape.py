"""Where each piece lies in the landscape of density, and how far the pieces have come."""

from typing import NamedTuple

import numpy as np

from gpuclust.auto import layout as at
from gpuclust.auto.contraction import adjacency
from gpuclust.auto.layout import Adjacency, PieceGraph
from gpuclust.auto.scalars import log, squash
from gpuclust.backends.cpu.jit import compiled, helper

# The pieces' mean radii are smoothed this many times in all, for each scale.
SMOOTHINGS = (1, 4)
SCALES = len(SMOOTHINGS)

# A piece climbs only across a border with this share of its widest one's links.
CLIMBING_SHARE = 0.25

PROGRESS_FEATURES = 8


class Landscape(NamedTuple):
    lists: Adjacency

    heights: np.ndarray
    """Each piece's mean R24, and then that smoothed 1, 2, ... times."""

    peaks: np.ndarray
    """(SCALES, pieces): the densest piece that each can climb to."""

    basins: np.ndarray
    """Beside `peaks`: the points that climb to each piece."""

    progress: np.ndarray
    """What the typical point's piece is like. Many clear clusters make one more likelier."""


def survey(graph: PieceGraph, sharpness: float) -> Landscape:
    count = len(graph.pieces)
    landscape = Landscape(
        adjacency(graph),
        np.empty((SMOOTHINGS[-1] + 1, count)),
        np.empty((SCALES, count), np.int32),
        np.zeros((SCALES, count)),
        np.zeros(PROGRESS_FEATURES),
    )
    _survey(graph.pieces, sharpness, landscape)
    return landscape


@helper
def _climb(
    pieces: np.ndarray, lists: Adjacency, heights: np.ndarray, peaks: np.ndarray, basins: np.ndarray
) -> None:
    for piece in range(len(pieces)):
        peaks[piece], steepest, least = piece, 0.0, CLIMBING_SHARE * pieces[piece, at.FIRST]
        for place in range(lists.starts[piece], lists.starts[piece + 1]):
            if lists.links[place] > least:
                slope = (heights[piece] - heights[lists.others[place]]) * lists.links[place]
                if slope > steepest:
                    peaks[piece], steepest = lists.others[place], slope
    for piece in range(len(pieces)):
        peak = piece
        while peaks[peak] != peak:
            peaks[peak] = peaks[peaks[peak]]
            peak = peaks[peak]
        peaks[piece] = peak
        basins[peak] += pieces[piece, at.SIZE]


@helper
def _measure_progress(pieces: np.ndarray, sharpness: float, out: np.ndarray) -> None:
    points = bordered = _TINY
    for index in range(len(pieces)):
        piece = pieces[index]
        size = piece[at.SIZE]
        points += size
        out[0] += size * log(size)
        out[1] += size * log(piece[at.CUT] / piece[at.VOLUME] + 1e-3)
        out[2] = max(out[2], size)
        if piece[at.CUT] > 0:
            bordered += size
            rise = piece[at.OUTER_RADII] / piece[at.CUT] - piece[at.SUM_R12] / size
            out[4] += size * squash(2 * sharpness * rise)
            out[5] += size * piece[at.FIRST] / piece[at.CUT]
            if piece[at.WAIST_SIZE] > 0:
                out[6] += size * log(piece[at.FIRST] / piece[at.WAIST_LINKS])
                out[7] += size * squash(piece[at.WAIST_SCORE])
    out[0], out[1] = log(points) - out[0] / points, out[1] / points
    out[2], out[3] = log(out[2] / points), bordered / points
    for index in range(4, PROGRESS_FEATURES):
        out[index] /= bordered


_TINY = 1e-9


@compiled
def _survey(pieces: np.ndarray, sharpness: float, landscape: Landscape) -> None:
    lists, heights = landscape.lists, landscape.heights
    for piece in range(len(pieces)):
        heights[0, piece] = pieces[piece, at.SUM_R24] / pieces[piece, at.SIZE]
    for step in range(SMOOTHINGS[-1]):
        for piece in range(len(pieces)):
            own, cut, pull = heights[step, piece], pieces[piece, at.CUT], 0.0
            for place in range(lists.starts[piece], lists.starts[piece + 1]):
                pull += lists.links[place] * (heights[step, np.uint32(lists.others[place])] - own)
            openness = min(0.7, 2 * cut / pieces[piece, at.VOLUME])
            heights[step + 1, piece] = own + openness * pull / (cut + _TINY)
    for scale in range(SCALES):
        smoothed = heights[SMOOTHINGS[scale]]
        _climb(pieces, lists, smoothed, landscape.peaks[scale], landscape.basins[scale])
    _measure_progress(pieces, sharpness, landscape.progress)
