"""The definitions, written slowly and literally."""

import itertools
import math

import numpy as np

from gpuclust.grid.graph import CellGraph


def make_graph(backend, cells, populations=None):
    """A graph of cells given in any order, which it sorts into serial order."""
    cells = np.asarray(cells, np.int32)
    order = np.lexsort(cells.T)
    populations = np.ones(len(cells)) if populations is None else np.asarray(populations, float)
    return CellGraph(backend, cells[order], populations[order], cells.max(axis=0) + 1)


def box(*sides):
    return np.indices(sides).reshape(len(sides), -1).T


def random_cells(seed, sides, share):
    cells = box(*sides)
    return cells[np.random.default_rng(seed).random(len(cells)) < share]


def adjacency(cells):
    return np.abs(cells[:, None] - cells).max(axis=2) == 1


def unobstructed_length(first, second):
    """L2T."""
    offsets = [*sorted((abs(a - b) for a, b in zip(first, second, strict=True)), reverse=True), 0]
    return sum((a - b) * math.sqrt(m) for m, (a, b) in enumerate(itertools.pairwise(offsets), 1))


def line_of_sight(cells):
    """Predecessors are found here by the lengths of geodesics, not by the sweep's shortcut."""
    points = cells.tolist()
    neighbors = [np.flatnonzero(row) for row in adjacency(cells)]
    reaches = np.zeros((len(cells), len(cells)), bool)
    for source, origin in enumerate(points):
        lengths = [unobstructed_length(origin, point) for point in points]
        intervals = {source: (0, 0)}
        for cell in np.argsort(lengths)[1:]:
            offsets = [abs(a - b) for a, b in zip(origin, points[cell], strict=True)]
            steps, manhattan = max(offsets), sum(offsets)
            tolerance = steps * max(1, sum(0 < offset < steps for offset in offsets))
            sums = [
                total + manhattan
                for before in neighbors[cell]
                if before in intervals
                and math.isclose(
                    lengths[before] + math.dist(points[before], points[cell]), lengths[cell]
                )
                for total in range(intervals[before][0], intervals[before][1] + 1)
                if abs(2 * (total + manhattan) - (steps + 1) * manhattan) <= tolerance
            ]
            if sums:
                intervals[cell] = min(sums), max(sums)
        reaches[source, list(intervals)] = True
    return reaches & reaches.T


def maxpathl(cells, weights):
    """Each cell's peak."""
    order = sorted(range(len(cells)), key=lambda cell: (-weights[cell], cell))
    rank = {cell: place for place, cell in enumerate(order)}
    touches = adjacency(cells)
    earlier = {c: [n for n in np.flatnonzero(touches[c]) if rank[n] < rank[c]] for c in order}
    peaks = np.arange(len(cells))
    for cell in order:
        slopes = [
            ((weights[n] - weights[cell]) / math.dist(cells[n], cells[cell]), -rank[n], n)
            for n in earlier[cell]
        ]
        if slopes:
            peaks[cell] = peaks[max(slopes)[2]]
    for cell in order:
        for neighbor in earlier[cell]:
            high, low = sorted((peaks[cell], peaks[neighbor]), key=rank.get)
            if weights[low] - weights[cell] <= 3 * math.sqrt(weights[low] + weights[cell]):
                peaks[peaks == low] = high
    return peaks


def maxglob(cells, weights):
    peaks = maxpathl(cells, weights)
    survivors = np.flatnonzero((weights[peaks] > 9) | (peaks == weights.argmax()))
    squares = np.square(cells[peaks][:, None] - cells[survivors]).sum(axis=2)
    return peaks[survivors[squares.argmin(axis=1)]]


def groups_of(labels):
    """A labelling as a set of sets, whatever its numbering."""
    labels = np.asarray(labels)
    return {frozenset(np.flatnonzero(labels == label).tolist()) for label in np.unique(labels)}
