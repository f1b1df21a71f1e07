"""Communities of a small weighted graph, by the Louvain method (Blondel et al. 2008).

It runs on the host, on one thread, and visits vertices in their given order.
"""

import numpy as np
from scipy import sparse

from gpuclust.auto.sparse_graphs import contract, edges_of
from gpuclust.backends.cpu.jit import compiled

# Rounding could make a vertex go back and forth for ever between two equally good communities.
LEAST_GAIN = 1e-9


def find_communities(links: sparse.csr_array, resolution: float) -> np.ndarray:
    """Label the vertices of a symmetric graph. A lower `resolution` gives larger communities."""
    groups = _improve(links, np.arange(links.shape[0]), resolution)
    if groups.max() + 1 == len(groups):
        return groups
    merged = find_communities(contract(links, groups), resolution)
    return _improve(links, merged[groups], resolution)


def _improve(links: sparse.csr_array, groups: np.ndarray, resolution: float) -> np.ndarray:
    degrees = links.sum(axis=1)
    groups = move_vertices(links, groups, degrees, resolution / degrees.sum())
    return np.unique(groups, return_inverse=True)[1]


def move_vertices(
    links: sparse.csr_array, groups: np.ndarray, degrees: np.ndarray, crowding: float
) -> np.ndarray:
    """Improve `groups` vertex by vertex. A pair in one costs `crowding` times its two degrees."""
    volumes, moved = np.bincount(groups, degrees), groups.astype(np.uint32)
    scratch = (
        np.zeros(len(volumes)),
        np.empty(len(groups) + 1, np.uint32),
        np.ones(len(groups), bool),
    )
    _move_vertices(*edges_of(links), degrees, crowding, moved, volumes, *scratch)
    return moved.astype(np.int64)


@compiled
def _move_vertices(
    starts: np.ndarray,
    others: np.ndarray,
    weights: np.ndarray,
    degrees: np.ndarray,
    crowding: float,
    groups: np.ndarray,
    volumes: np.ndarray,
    pulls: np.ndarray,
    near: np.ndarray,
    waiting: np.ndarray,
) -> None:
    """Move each vertex to the group that raises modularity most, until none is waiting."""
    moved = True
    while moved:
        moved = False
        for vertex in range(len(groups)):
            if not waiting[vertex]:
                continue
            edges = range(starts[vertex], starts[vertex + 1])
            count = 0
            for edge in edges:
                if others[edge] != vertex:
                    group = near[count] = groups[others[edge]]
                    count += pulls[group] == 0
                    pulls[group] += weights[edge]

            home = best = groups[vertex]
            volumes[home] -= degrees[vertex]
            price = crowding * degrees[vertex]
            best_gain = pulls[home] - price * volumes[home] + LEAST_GAIN * degrees[vertex]
            for group in near[:count]:
                gain = pulls[group] - price * volumes[group]
                pulls[group] = 0
                if gain > best_gain:
                    best, best_gain = group, gain
            pulls[home] = 0
            volumes[best] += degrees[vertex]
            groups[vertex] = best

            if best != home:
                moved = True
                for edge in edges:
                    waiting[others[edge]] |= groups[others[edge]] != best
            waiting[vertex] = False
