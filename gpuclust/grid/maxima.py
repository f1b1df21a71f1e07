"""MAXPATHL and MAXGLOB: climb to the peaks of the population, over adjacent cells."""

import math
from typing import NamedTuple

import numpy as np

from gpuclust.backends.cpu.jit import compiled, inlined
from gpuclust.grid.graph import CellGraph
from gpuclust.grid.nearest import dissolve

# A peak stands if it is this many standard deviations of Poisson noise above its saddle.
SIGNIFICANCE = 3.0


class Standard(NamedTuple):
    """What a peak must meet to stand apart from a higher one."""

    significance: float

    least_ratio: float
    """The saddle counts as this many times its height."""

    thin_ratio: float
    """Where both are thin, the peak must also exceed this many times the saddle."""


def maxpathl(graph: CellGraph) -> np.ndarray:
    """For each cell, the peak of its group. Groups never cross a gap."""
    return climb(graph, Standard(SIGNIFICANCE, 1.0, 1.0), np.zeros((len(graph), 2), bool))


def maxglob(graph: CellGraph, peaks: np.ndarray) -> np.ndarray:
    """The groups of `maxpathl`, with those whose peak could be noise joined to their nearest."""
    survives = graph.populations[peaks] > SIGNIFICANCE**2 * graph.observation_weight
    return dissolve(graph.cells, peaks, survives | (peaks == graph.populations.argmax()))


def climb(graph: CellGraph, standard: Standard, is_thin: np.ndarray) -> np.ndarray:
    """For each cell, the peak of its group. `is_thin` has columns (as a peak, as a saddle)."""
    counts = graph.populations / graph.observation_weight
    order = np.argsort(-counts, kind="stable")
    ranks = np.empty(len(graph), np.int64)
    ranks[order] = np.arange(len(graph))
    parents = np.arange(len(graph))
    edges = (graph.adjacency.indptr, graph.adjacency.indices)
    _link_uphill(graph.cells, counts, ranks, *edges, parents)
    _merge_basins(counts, order, ranks, *edges, standard, is_thin, parents)
    return parents


@compiled
def _link_uphill(
    cells: np.ndarray,
    counts: np.ndarray,
    ranks: np.ndarray,
    offsets: np.ndarray,
    adjacent: np.ndarray,
    parents: np.ndarray,
) -> None:
    """Link each cell to the earlier-ranked neighbour of greatest slope (ties: earlier rank)."""
    for cell in range(len(cells)):
        steepest = -1.0
        for edge in range(offsets[cell], offsets[cell + 1]):
            other = adjacent[edge]
            rise = counts[other] - counts[cell]
            if ranks[other] > ranks[cell] or rise < steepest:
                continue
            squared_length = 0
            for axis in range(cells.shape[1]):
                squared_length += cells[other, axis] != cells[cell, axis]
            slope = rise / math.sqrt(squared_length)
            if slope > steepest or (slope == steepest and ranks[other] < ranks[parents[cell]]):
                steepest = slope
                parents[cell] = other


@inlined
def _peak_of(parents: np.ndarray, cell: int) -> int:
    while parents[cell] != cell:
        parents[cell] = parents[parents[cell]]
        cell = parents[cell]
    return cell


@inlined
def _stands(peak: float, saddle: float, is_thin: bool, standard: Standard) -> bool:
    if is_thin and peak <= standard.thin_ratio * saddle:
        return False
    return peak - standard.least_ratio * saddle > standard.significance * math.sqrt(peak + saddle)


@compiled
def _merge_basins(
    counts: np.ndarray,
    order: np.ndarray,
    ranks: np.ndarray,
    offsets: np.ndarray,
    adjacent: np.ndarray,
    standard: Standard,
    is_thin: np.ndarray,
    parents: np.ndarray,
) -> None:
    """From the top down, merge where the lower of two touching peaks does not stand."""
    for cell in order:
        own = _peak_of(parents, cell)
        for edge in range(offsets[cell], offsets[cell + 1]):
            if ranks[adjacent[edge]] > ranks[cell]:
                continue
            other = _peak_of(parents, adjacent[edge])
            if other == own:
                continue
            lower = own if ranks[own] > ranks[other] else other
            both_thin = is_thin[lower, 0] & is_thin[cell, 1]
            if not _stands(counts[lower], counts[cell], both_thin, standard):
                own = own + other - lower
                parents[lower] = own
    for cell in order:
        parents[cell] = parents[parents[cell]]
