"""Communities of a small weighted graph, by the Louvain method (Blondel et al. 2008).

It runs on the host, on one thread, and visits vertices in their given order.
"""

import numpy as np
from scipy import sparse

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


def contract(links: sparse.csr_array, groups: np.ndarray) -> sparse.csr_array:
    """The graph with a vertex for each group. Links within a group become its loop."""
    membership = sparse.csr_array((np.ones(len(groups)), groups, np.arange(len(groups) + 1)))
    return membership.T.tocsr() @ (links @ membership)


def _improve(links: sparse.csr_array, groups: np.ndarray, resolution: float) -> np.ndarray:
    degrees = links.sum(axis=1)
    groups = move_vertices(links, groups, degrees, resolution / degrees.sum())
    return np.unique(groups, return_inverse=True)[1]


def move_vertices(
    links: sparse.csr_array, groups: np.ndarray, degrees: np.ndarray, crowding: float
) -> np.ndarray:
    """Improve `groups` vertex by vertex. A pair in one costs `crowding` times its two degrees."""
    groups = groups.astype(np.int64)
    volumes = np.bincount(groups, degrees)
    edges = (links.indptr.astype(np.int64), links.indices.astype(np.int32), links.data)
    scratch = (np.zeros(len(volumes)), np.ones(len(groups), np.bool_))
    _move_vertices(*edges, degrees, crowding, groups, volumes, *scratch)
    return groups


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
            for edge in edges:
                if others[edge] != vertex:
                    pulls[groups[others[edge]]] += weights[edge]

            home = best = groups[vertex]
            volumes[home] -= degrees[vertex]
            price = crowding * degrees[vertex]
            best_gain = pulls[home] - price * volumes[home] + LEAST_GAIN * degrees[vertex]
            for edge in edges:
                group = groups[others[edge]]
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
