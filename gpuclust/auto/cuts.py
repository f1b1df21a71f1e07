"""The cuts that the test for necks compares: borders between communities, and their waists.

A waist is the cut through a community's middle. Modularity has improved the borders, so it improves
the waists too. A cut's width is its links, and its sparsity the mean over those.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from gpuclust.auto.modularity import move_vertices
from gpuclust.auto.sparse_graphs import add_up_rows, within_groups

# A random walk needs about as many steps to cross a flat community as that has cells, and with
# momentum the square root of that. The smallest get this many.
FEWEST_STEPS = 10

# At this resolution, modularity keeps two halves about equal.
BALANCE = 2.0


class CellGraph(NamedTuple):
    links: sparse.csr_array
    """Symmetric, and only within clusters."""
    owners: np.ndarray
    sizes: np.ndarray

    sparsities: np.ndarray
    """The mean logarithm of the volume that a cell's points take up, less its cluster's."""


class Borders(NamedTuple):
    ends: np.ndarray
    """The two communities of each."""
    widths: np.ndarray
    sparsities: np.ndarray


class Communities(NamedTuple):
    labels: np.ndarray
    """Of the cells. They are numbered from 0, with no gaps."""
    owners: np.ndarray
    """The cluster that each lies in, counted from 1."""
    sizes: np.ndarray
    waists: np.ndarray

    waist_sparsities: np.ndarray
    """A waist has few points, so this is the mean of its own and its whole community's."""

    borders: Borders


def measure_cuts(graph: CellGraph, labels: np.ndarray) -> Communities:
    first_cells = np.unique(labels, return_index=True)[1]
    count, links = len(first_cells), graph.links
    halves = _halves(links, labels)
    cut = np.flatnonzero(halves.repeat(np.diff(links.indptr)) < halves[links.indices])
    starts, far_ends = np.searchsorted(cut, links.indptr), links.indices[cut]
    along = (graph.sparsities.repeat(np.diff(starts)) + graph.sparsities[far_ends]) / 2

    # A waist is a community's border with itself.
    across, weights = labels[far_ends], links.data[cut]
    between = add_up_rows(starts, labels, across, weights, count).tocoo()
    widths, pairs = between.data, np.column_stack([between.row, between.col])
    cut_sparsities = add_up_rows(starts, labels, across, weights * along, count).data / widths
    is_waist = pairs[:, 0] == pairs[:, 1]

    sizes, sparsities = totals_and_means(labels, graph.sizes, graph.sparsities, count)
    waists, in_waists = np.zeros(count), sparsities.copy()
    waists[pairs[is_waist, 0]] = widths[is_waist]
    in_waists[pairs[is_waist, 0]] = cut_sparsities[is_waist]
    borders = Borders(pairs[~is_waist], widths[~is_waist], cut_sparsities[~is_waist])
    owners = graph.owners[first_cells] + 1
    return Communities(labels, owners, sizes, waists, (in_waists + sparsities) / 2, borders)


def totals_and_means(
    groups: np.ndarray, weights: np.ndarray, values: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    totals = np.bincount(groups, weights, count)
    return totals, np.bincount(groups, weights * values, count) / np.maximum(totals, 1e-9)


def _halves(links: sparse.csr_array, labels: np.ndarray) -> np.ndarray:
    """The cells of community c get 2c or 2c + 1."""
    inner = within_groups(links, labels)
    degrees = inner.sum(axis=1)
    counts, volumes = np.bincount(labels), np.maximum(np.bincount(labels, degrees), 1e-9)
    places = np.empty(len(labels), np.int64)
    places[np.lexsort((_long_axes(inner, labels, degrees), labels))] = np.arange(len(labels))
    halves = 2 * labels + (places >= (np.cumsum(counts) - counts // 2)[labels])

    # Scaled thus, the degrees give each community the modularity of a graph of its own.
    return move_vertices(inner, halves, degrees / np.sqrt(volumes)[labels], BALANCE)


def _long_axes(inner: sparse.csr_array, labels: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """Each cell's place along its community, as the slowest mode of a random walk gives it."""
    counts = np.bincount(labels)

    def hops(sources: np.ndarray) -> np.ndarray:
        found = dijkstra(inner, indices=sources, unweighted=True, min_only=True)
        return np.where(np.isfinite(found), found, 0)

    # The cell farthest from any other is at one end, which gives a first guess.
    firsts = np.unique(labels, return_index=True)[1]
    axes = before = hops(np.lexsort((hops(firsts), labels))[np.cumsum(counts) - 1])
    walk = sparse.diags_array(0.75 / np.maximum(degrees, 1e-9)) @ inner
    for step in range(FEWEST_STEPS + math.isqrt(counts.max()) // 2):
        ahead = axes + step / (step + 3) * (axes - before)
        axes, before = walk @ ahead + 0.25 * ahead, axes
        # The mean does not decay, and would leave the rest no precision.
        means = (np.bincount(labels, axes) / counts)[labels]
        axes, before = axes - means, before - means
    return axes
