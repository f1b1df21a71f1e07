"""What the networks are told of a border between two pieces. The smaller piece comes first."""

import numpy as np

from gpuclust.auto import layout as at
from gpuclust.auto.landscape import PROGRESS_FEATURES, SCALES, SMOOTHINGS, Landscape
from gpuclust.auto.layout import Adjacency, PieceGraph
from gpuclust.auto.profiles import PROFILE_FEATURES, Members, describe_shapes
from gpuclust.auto.scalars import log, squash
from gpuclust.auto.shapes import Sample, Shapes
from gpuclust.backends.cpu.jit import compiled, helper, inlined

_SIDE_RATIOS, _SIDE_CONTRASTS, _SIDE_OTHERS = 12 + SCALES, 16 + 3 * SCALES, 4
SIDE_FEATURES = _SIDE_RATIOS + _SIDE_CONTRASTS + _SIDE_OTHERS
_RATIOS, _CONTRASTS = 6, 5
_SHARED_FEATURES = _RATIOS + _CONTRASTS + SCALES + 1
_PROFILE = 2 * SIDE_FEATURES + _SHARED_FEATURES
BORDER_FEATURES = _PROFILE + PROFILE_FEATURES + PROGRESS_FEATURES

# Beyond these the training saw too few, and more makes no difference.
MOST_POINTS = 100_000.0
MOST_LINKS = 5_000.0


@helper
def _transform(out: np.ndarray, ratios: int, contrasts: int, sharpness: float) -> None:
    for index in range(ratios):
        out[index] = log(out[index])
    for index in range(ratios, ratios + contrasts):
        out[index] = squash(1.5 * sharpness * out[index])


@helper
def _describe_side(
    graph: PieceGraph, land: Landscape, index: int, side: int, sharpness: float, out: np.ndarray
) -> None:
    name, border = graph.ends[index, side], graph.borders[index]
    piece, links = graph.pieces[name], np.float64(border[at.LINKS])
    size, cut, has_joins = piece[at.SIZE], piece[at.CUT], piece[at.WAIST_SIZE] > 0
    radius, mean = (border[at.RADII_A] + border[at.RADII_B]) / (2 * links), piece[at.SUM_R12] / size

    out[0] = min(size, MOST_POINTS)
    out[1] = links / piece[at.VOLUME] + 1e-5
    out[2] = links / cut
    out[3] = piece[at.CUT_SQUARES] / (cut * cut)
    out[4] = (border[at.OUT_A + side] + 0.5) / (border[at.OUT_B - side] + 0.5)
    out[5] = piece[at.VOLUME] / size
    out[6] = (piece[at.WAIST_SIZE] + 0.5) / size
    out[7] = piece[at.SECOND if links >= piece[at.FIRST] else at.FIRST] / links + 0.02
    out[8] = links / piece[at.WAIST_LINKS] if has_joins else 1.0
    out[9] = links / piece[at.WIDEST] if has_joins else 1.0
    out[10] = min(piece[at.WIDEST], MOST_LINKS) + 0.1
    out[11] = min(border[at.OUT_A + side], 20 * MOST_LINKS) + 0.5

    rises = out[_SIDE_RATIOS:]
    rises[0] = mean - piece[at.SUM_R1] / size
    rises[1] = mean - piece[at.SUM_R3] / size
    rises[2] = (piece[at.SUM_R24] - piece[at.SUM_R6]) / size
    rises[3] = np.sqrt(max(piece[at.R12_SQUARES] / size - mean * mean, 0.0))
    rises[4] = border[at.RADII_A + side] / links - mean
    rises[5] = radius - piece[at.PEAK12]
    rises[6] = border[at.REACH6] - piece[at.PEAK6]
    rises[7] = border[at.REACH12] - piece[at.PEAK12]
    rises[8] = border[at.REACH24] - piece[at.PEAK24]
    rises[9] = border[at.SHORTEST] - piece[at.SUM_R1] / size
    rises[10] = border[at.SHORTEST] - piece[at.LONGEST]
    rises[11] = border[at.REACH3] - piece[at.SUM_R3] / size
    rises[12] = radius - piece[at.WAIST_RADIUS] if has_joins else 0.0
    rises[13] = radius - piece[at.INNER_RADIUS] / piece[at.INNER_WEIGHT] if has_joins else 0.0
    rises[14] = radius - piece[at.CORE] if has_joins else 0.0
    rises[15] = piece[at.OUTER_RADII] / cut - mean
    for scale in range(SCALES):
        peak, heights = land.peaks[scale, name], land.heights[SMOOTHINGS[scale]]
        out[12 + scale] = land.basins[scale, peak] / size
        rises[16 + 3 * scale] = 1.5 * (border[at.WIDE_RADII] / links - land.heights[0, peak])
        rises[17 + 3 * scale] = 3 * (heights[name] - land.heights[0, name])
        rises[18 + 3 * scale] = 2 * (heights[name] - heights[peak])
    _transform(out, np.int64(_SIDE_RATIOS), np.int64(_SIDE_CONTRASTS), sharpness)

    others = out[_SIDE_RATIOS + _SIDE_CONTRASTS :]
    others[0] = piece[at.SUM_LISTED] / size
    others[1] = piece[at.SUM_WEIGHT] / size
    others[2] = squash(piece[at.WAIST_SCORE])
    others[3] = log(links) - piece[at.INNER_LINKS] / piece[at.INNER_WEIGHT] if has_joins else 0.0


@inlined
def _shared_neighbors(
    pieces: np.ndarray, lists: Adjacency, one: int, other: int, marks: np.ndarray
) -> tuple[float, float]:
    """The links by way of a third piece, and the product of the two pieces' lists."""
    for place in range(lists.starts[one], lists.starts[one + 1]):
        marks[lists.others[place]] = lists.links[place]
    through = product = 0.0
    for place in range(lists.starts[other], lists.starts[other + 1]):
        both = marks[lists.others[place]] * lists.links[place]
        if both > 0:
            through += both / pieces[lists.others[place], at.VOLUME]
            product += both
    for place in range(lists.starts[one], lists.starts[one + 1]):
        marks[lists.others[place]] = 0
    return through, product


@compiled
def describe_borders(
    graph: PieceGraph,
    land: Landscape,
    sample: Sample,
    shapes: Shapes,
    members: Members,
    chosen: np.ndarray,
    sharpness: float,
    marks: np.ndarray,
    features: np.ndarray,
) -> None:
    """`marks` has a zero for each piece, and `features` a row of zeros for each chosen border."""
    pieces, volume = graph.pieces, 0.0
    for piece in range(len(pieces)):
        volume += pieces[piece, at.VOLUME]
    for row in range(len(chosen)):
        index, out = chosen[row], features[row]
        ends, border = graph.ends[index], graph.borders[index]
        flip = np.int64(pieces[ends[0], at.SIZE] > pieces[ends[1], at.SIZE])
        one, other, links = ends[flip], ends[1 - flip], np.float64(border[at.LINKS])
        small, large = pieces[one], pieces[other]
        _describe_side(graph, land, index, flip, sharpness, out)
        _describe_side(graph, land, index, 1 - flip, sharpness, out[SIDE_FEATURES:])

        through, product = _shared_neighbors(pieces, land.lists, one, other, marks)
        radius = (border[at.RADII_A] + border[at.RADII_B]) / (2 * links)
        wide, entries = border[at.WIDE_RADII] / links, border[at.OUT_A] + border[at.OUT_B]
        shared = out[2 * SIDE_FEATURES :]
        shared[0] = min(links, MOST_LINKS)
        shared[1] = (border[at.NEAR3] + 0.3) / (entries + 2.4)
        shared[2] = (border[at.NEAR12] + 0.3) / (entries + 0.6)
        shared[3] = (border[at.MUTUAL] + 0.3) / (entries + 0.6)
        shared[4] = through / links + 0.003
        shared[5] = links * volume / (small[at.VOLUME] * large[at.VOLUME]) + 1e-3
        shared[6] = border[at.LENGTHS] / links - radius
        shared[7] = wide - radius
        shared[8] = small[at.SUM_R12] / small[at.SIZE] - large[at.SUM_R12] / large[at.SIZE]
        shared[9] = radius / 2
        shared[10] = np.sqrt(max(border[at.WIDE_SQUARES] / links - wide * wide, 0.0))
        _transform(shared, np.int64(_RATIOS), np.int64(_CONTRASTS), sharpness)
        shared[11] = product / np.sqrt(small[at.CUT_SQUARES] * large[at.CUT_SQUARES])
        for scale in range(SCALES):
            shared[12 + scale] = land.peaks[scale, one] == land.peaks[scale, other]

        slots = shapes.slots[one], shapes.slots[other]
        describe_shapes(sample, shapes, members, slots[0], slots[1], sharpness, out[_PROFILE:])
        for column in range(PROGRESS_FEATURES):
            out[_PROFILE + PROFILE_FEATURES + column] = land.progress[column]
