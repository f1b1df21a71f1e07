"""MAXPATHL's groups, held to a stricter standard for a grid that nobody chose by eye.

MAXPATHL alone reports every island, however slight, and splits shapes where the grid itself makes
the counts uneven. The climb here runs over the dropped cells too, so that dropping cuts no shape.
"""

import math

import numpy as np

from gpuclust.backends.cpu.jit import compiled
from gpuclust.ensemble import NOISE
from gpuclust.grid.graph import CellGraph
from gpuclust.grid.maxima import SIGNIFICANCE, Standard, climb

# A group that holds this share of the population counts towards k, however low its peak.
NOTABLE_SHARE = 0.01

# With enough rows any ripple is significant, so a peak must also be this much above its saddle.
LEAST_PEAK_RATIO = 1.15

# A shape thinner than a cell gives counts that vary this much: from the diagonal of an oblong
# cell to half of its short side.
THIN_PEAK_RATIO = 5.0

# The shape is that thin where the cells around hold less than this share of a cell's own count.
THIN_PEAK_FILL = 0.6
THIN_SADDLE_FILL = 0.9

# In a table of a few dozen rows, an island needs only this many rows plus this share of them all.
SMALL_TABLE_ROWS = 2
SMALL_TABLE_SHARE = 0.1


def confirmed_groups(graph: CellGraph, kept: np.ndarray) -> np.ndarray:
    """Label the `kept` cells of the graph, with NOISE for islands that chance could explain."""
    counts = graph.populations / graph.observation_weight
    around = block_counts(graph)
    fill = around / counts * _share_of_block(graph)
    standard = Standard(_significance(graph), LEAST_PEAK_RATIO, THIN_PEAK_RATIO)
    peaks = climb(graph, standard, fill[:, None] < [THIN_PEAK_FILL, THIN_SADDLE_FILL])
    stands = _stands(peaks, counts, around)[peaks] & kept
    if 2 * counts[stands].sum() < counts[kept].sum():
        # Most rows are scattered: they have no clusters that this grid can show.
        return np.zeros(np.count_nonzero(kept), np.int32)
    return np.where(stands, peaks, NOISE)[kept]


def block_counts(graph: CellGraph) -> np.ndarray:
    """The observations in each cell and in those adjacent to it."""
    counts = graph.populations / graph.observation_weight
    sums = counts.copy()
    _add_adjacent(counts, graph.adjacency.indptr, graph.adjacency.indices, sums)
    return sums


def notable_count(labels: np.ndarray, populations: np.ndarray) -> int:
    """The number of groups that hold NOTABLE_SHARE of the population; at least 1."""
    is_member = labels != NOISE
    held = np.bincount(labels[is_member], populations[is_member])
    return max(1, int(np.sum(held >= NOTABLE_SHARE * populations.sum())))


def _share_of_block(graph: CellGraph) -> np.ndarray:
    """One over the number of places, within the grid, in the block of 3 × 3 × ... around a cell."""
    share = np.ones(len(graph))
    for axis, bins in zip(graph.cells.T, graph.bins, strict=True):
        share /= 1.0 + (axis > 0) + (axis < bins - 1)
    return share


def _significance(graph: CellGraph) -> float:
    """On one axis no path avoids a dip, so allow for the deepest that so many cells show."""
    if np.count_nonzero(graph.bins > 1) > 1:
        return SIGNIFICANCE
    return max(SIGNIFICANCE, 2 * math.sqrt(math.log(len(graph))))


def _stands(peaks: np.ndarray, counts: np.ndarray, around: np.ndarray) -> np.ndarray:
    """Whether the group under each peak is a cluster: it is tall, or it is notable and compact."""
    total = counts.sum()
    held = np.bincount(peaks, counts, len(counts))
    densest_block = np.zeros(len(counts))
    np.maximum.at(densest_block, peaks, around)
    is_compact = densest_block > min(SIGNIFICANCE**2, SMALL_TABLE_ROWS + SMALL_TABLE_SHARE * total)
    return (counts > SIGNIFICANCE**2) | (is_compact & (held >= NOTABLE_SHARE * total))


@compiled
def _add_adjacent(
    counts: np.ndarray, offsets: np.ndarray, adjacent: np.ndarray, sums: np.ndarray
) -> None:
    """SciPy's product would first copy the whole graph to float64."""
    for cell in range(len(counts)):
        for edge in range(offsets[cell], offsets[cell + 1]):
            sums[cell] += counts[adjacent[edge]]
