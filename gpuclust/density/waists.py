"""A community's waist: the links that cross its middle. On the host.

It is compared with borders that modularity has improved, so it is improved in the same way.
"""

import math

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from gpuclust.density.modularity import move_vertices

# A random walk needs about as many steps to cross a flat community as that has cells, and with
# momentum the square root of that. The smallest get this many.
FEWEST_STEPS = 10

# At this resolution, modularity keeps two halves about equal.
BALANCE = 2.0


def find_waists(links: sparse.csr_array, labels: np.ndarray) -> np.ndarray:
    """For each community of a symmetric graph. They are numbered from 0, with no gaps."""
    inner = within_groups(links, labels)
    degrees = inner.sum(axis=1)
    counts, volumes = np.bincount(labels), np.maximum(np.bincount(labels, degrees), 1e-9)
    places = np.empty(len(labels), np.int64)
    places[np.lexsort((_long_axes(inner, labels, degrees), labels))] = np.arange(len(labels))
    halves = 2 * labels + (places >= (np.cumsum(counts) - counts // 2)[labels])

    # Scaled thus, the degrees give each community the modularity of a graph of its own.
    halves = move_vertices(inner, halves, degrees / np.sqrt(volumes)[labels], BALANCE)
    uncut = within_groups(inner, halves).sum(axis=1)
    return np.bincount(labels, degrees - uncut) / 2


def within_groups(links: sparse.csr_array, groups: np.ndarray) -> sparse.csr_array:
    """The graph without the links between groups."""
    inner = links.copy()
    inner.data *= groups.repeat(np.diff(links.indptr)) == groups[links.indices]
    inner.eliminate_zeros()
    return inner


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
