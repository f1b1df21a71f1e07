"""Measuring the gathered pieces and their borders, from a bounded number of rows of each."""

import numpy as np

from gpuclust.auto import layout as at
from gpuclust.auto.contraction import contracted
from gpuclust.auto.gather import Gathered
from gpuclust.auto.layout import PieceGraph
from gpuclust.auto.scalars import log, logs
from gpuclust.auto.traits import Traits
from gpuclust.backends import Array
from gpuclust.backends.cpu.jit import compiled, inlined
from gpuclust.backends.cpu.point_features import back_step
from gpuclust.backends.point_layout import BACK_STEPS, LISTED, R1, R3, R6, R12, R24, SHIFT, WEIGHT
from gpuclust.neighbors.arithmetic import scrambled
from gpuclust.neighbors.graph import NeighborGraph

# The pieces share this many rows that list another piece, but each may have FEWEST_ROWS. They have
# half as many rows from their insides.
SHARED_ROWS = 40_000
FEWEST_ROWS = 16


def measure_pieces(graph: NeighborGraph, traits: Traits, gathered: Gathered) -> PieceGraph:
    xp, count = graph.xp, len(gathered.sizes)
    rows, stands_for, crossings = _sampled_rows(graph, gathered)
    pieces = np.zeros((count, at.PIECE_COLUMNS))
    pieces[:, at.PEAK6 : at.CORE + 1] = np.inf
    ends = np.empty((crossings, 2), np.int32)
    borders = np.empty((crossings, at.BORDER_COLUMNS), np.float32)
    table = [xp.to_host(xp.take(part, rows)) for part in (graph.indices, graph.distances)]
    points = [xp.to_host(part) for part in (rows, gathered.of_point, traits.table)]
    slots = np.full(count, -1, np.int32)
    made = _add_rows(*table, *points, traits.strengths, stands_for, slots, pieces, ends, borders)

    pieces[:, : at.VOLUME] *= (gathered.sizes / pieces[:, at.SIZE])[:, None]
    pieces[:, at.SIZE] = gathered.sizes
    nearest = pieces[:, at.SUM_R1] / gathered.sizes
    longest = logs(np.maximum(gathered.longest.astype(np.float64) / traits.usual_radius, 1e-30))
    pieces[:, at.LONGEST] = np.maximum(longest, nearest)
    directed = PieceGraph(pieces, ends[:made], borders[:made], np.full(made, np.nan, np.float32))
    return contracted(directed, pieces, np.arange(count, dtype=np.int32))


def _sampled_rows(graph: NeighborGraph, gathered: Gathered) -> tuple[Array, np.ndarray, int]:
    """Rows by piece and rank, how many each stands for, and their entries in other pieces."""
    xp, ranks, count = graph.xp, graph.points.ranks, len(gathered.sizes)
    alike = graph.primitives.count_alike(graph.indices, graph.width, gathered.of_point)
    strata = 2 * gathered.of_point + (alike < graph.width)
    sizes = xp.to_host(xp.bincount(strata, 2 * count))
    quotas = max(FEWEST_ROWS, SHARED_ROWS // count) * np.tile([0.5, 1], count)
    is_kept = scrambled(ranks, 0) < xp.take(xp.to_device(quotas / np.maximum(sizes, 1)), strata)
    xp.put(is_kept, gathered.firsts, True)

    rows = xp.flatnonzero(is_kept)
    keys = xp.sort(xp.take(strata, rows).astype(np.int64) << 32 | xp.take(ranks, rows))
    rows, own = xp.take(graph.points.by_rank, keys & 2**32 - 1), xp.to_host(keys) >> 32
    stands_for = sizes[own] / np.bincount(own)[own]
    return rows, stands_for, len(own) * graph.width - xp.sum(xp.take(alike, rows))


@inlined
def _add_point(piece: np.ndarray, own: np.ndarray, weight: float) -> None:
    piece[at.SIZE] += weight
    for radius in range(R1, R24 + 1):
        piece[at.SUM_R1 + radius] += weight * own[radius]
    piece[at.R12_SQUARES] += weight * own[R12] * own[R12]
    piece[at.SUM_LISTED] += weight * own[LISTED]
    piece[at.SUM_WEIGHT] += weight * own[WEIGHT]


@inlined
def _add_entry(
    border: np.ndarray, own: np.ndarray, other: np.ndarray, distance: float, link: float
) -> None:
    length = log(distance) + (own[SHIFT] + other[SHIFT]) / 2
    wide = (own[R24] + other[R24]) / 2
    border[at.RADII_A] += link * own[R12]
    border[at.RADII_B] += link * other[R12]
    border[at.LINKS] += link
    border[at.LENGTHS] += link * length
    border[at.WIDE_RADII] += link * wide
    border[at.WIDE_SQUARES] += link * wide * wide
    border[at.SHORTEST] = min(border[at.SHORTEST], length)
    for scale in range(4):
        reach = max(length, own[R3 + scale], other[R3 + scale])
        border[at.REACH3 + scale] = min(border[at.REACH3 + scale], reach)


@compiled
def _add_rows(
    indices: np.ndarray,
    distances: np.ndarray,
    rows: np.ndarray,
    piece_of: np.ndarray,
    traits: np.ndarray,
    strengths: np.ndarray,
    stands_for: np.ndarray,
    slots: np.ndarray,
    pieces: np.ndarray,
    ends: np.ndarray,
    borders: np.ndarray,
) -> int:
    """Makes a border for each ordered pair of pieces, and counts them."""
    made, width = 0, indices.shape[1]
    for place in range(len(rows)):
        own, name, weight = traits[rows[place]], piece_of[rows[place]], stands_for[place]
        piece, volume = pieces[name], 0.0
        _add_point(piece, own, weight)
        for scale in range(3):
            total, near = own[R6 + scale], min(width, 6 << scale)
            for column in range(near):
                total += traits[np.uint32(indices[place, column]), R6 + scale]
            smoothed = max(total / (near + 1), own[R6 + scale])
            piece[at.PEAK6 + scale] = min(piece[at.PEAK6 + scale], smoothed)

        for column in range(width):
            other, distance = np.uint32(indices[place, column]), distances[place, column]
            step, beyond = back_step(traits, other, distance), np.uint32(piece_of[other])
            link = weight * strengths[column, step]
            volume += link
            if beyond == name:
                volume += link
                continue
            pieces[beyond, at.VOLUME] += link
            if slots[beyond] < 0 or ends[slots[beyond], 0] != name:
                slots[beyond], ends[made, 0], ends[made, 1] = made, name, beyond
                for index in range(at.BORDER_COLUMNS):
                    borders[made, index] = 0 if index < at.SHORTEST else np.inf
                made += 1
            border = borders[slots[beyond]]
            border[at.OUT_A] += weight
            border[at.NEAR3] += weight * (column < 3)
            border[at.NEAR12] += weight * (column < 12)
            border[at.MUTUAL] += weight * (step < BACK_STEPS - 1)
            _add_entry(border, own, traits[other], distance, link)
        piece[at.VOLUME] += volume
    return made
