"""MAXPATHL and MAXGLOB: climb to the peaks of the population, over adjacent cells."""

import math

import numpy as np

from gpuclust.backends.cpu.jit import compiled, inlined
from gpuclust.grid.graph import CellGraph
from gpuclust.grid.nearest import dissolve

# A peak stands if it is this many standard deviations of Poisson noise above its saddle.
SIGNIFICANCE = 3.0


def maxpathl(graph: CellGraph) -> np.ndarray:
    """For each cell, the peak of its group. Groups never cross a gap."""
    no_allowance = np.ones(len(graph))
    return climb(graph, SIGNIFICANCE, no_allowance, no_allowance)


def maxglob(graph: CellGraph, peaks: np.ndarray) -> np.ndarray:
    """The groups of `maxpathl`, with those whose peak could be noise joined to their nearest."""
    survives = graph.populations[peaks] > SIGNIFICANCE**2 * graph.observation_weight
    return dissolve(graph.cells, peaks, survives | (peaks == graph.populations.argmax()))


def climb(
    graph: CellGraph, significance: float, peak_ratios: np.ndarray, saddle_ratios: np.ndarray
) -> np.ndarray:
    """For each cell, the peak of its group.

    A peak also falls if its height over the saddle's is at most both of these cells' ratios.
    """
    counts = graph.populations / graph.observation_weight
    order = np.argsort(-counts, kind="stable")
    ranks = np.empty(len(graph), np.int64)
    ranks[order] = np.arange(len(graph))
    parents = np.arange(len(graph))
    edges = (graph.adjacency.indptr, graph.adjacency.indices)
    _link_uphill(graph.cells, counts, ranks, *edges, parents)
    _merge_basins(counts, order, ranks, *edges, significance, peak_ratios, saddle_ratios, parents)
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


@compiled
def _merge_basins(
    counts: np.ndarray,
    order: np.ndarray,
    ranks: np.ndarray,
    offsets: np.ndarray,
    adjacent: np.ndarray,
    significance: float,
    peak_ratios: np.ndarray,
    saddle_ratios: np.ndarray,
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
            noise = significance * math.sqrt(counts[lower] + counts[cell])
            ratio = min(peak_ratios[lower], saddle_ratios[cell])
            if counts[lower] - counts[cell] <= noise or counts[lower] <= ratio * counts[cell]:
                own = own + other - lower
                parents[lower] = own
    for cell in order:
        parents[cell] = parents[parents[cell]]
