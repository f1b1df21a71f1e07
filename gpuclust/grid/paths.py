"""Shortest paths through adjacent cells."""

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import dijkstra

# Added to each edge, to prefer the fewest steps among paths of one length. It is far above the
# rounding of a sum of edges and far below the differences between sums of small square roots.
STEP_PENALTY = 1e-9


def edge_lengths(cells: np.ndarray, adjacency: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
    """NN1 with the Euclidean length of each edge, in cells."""
    degrees = np.diff(adjacency.indptr)
    squares = np.zeros(adjacency.nnz)
    for axis in cells.T:
        squares += np.repeat(axis, degrees) != axis[adjacency.indices]
    entries = (np.sqrt(squares), adjacency.indices.copy(), adjacency.indptr.copy())
    return scipy.sparse.csr_array(entries, shape=adjacency.shape)


def path_lengths(lengths: scipy.sparse.csr_array, sources: np.ndarray) -> np.ndarray:
    """L2: the length of the shortest path from each source to each cell, or infinity."""
    return dijkstra(lengths, indices=sources)


def step_counts(lengths: scipy.sparse.csr_array, sources: np.ndarray) -> np.ndarray:
    """PC: the fewest steps on a shortest path from each source to each cell, or -1."""
    penalized = lengths.copy()
    penalized.data += STEP_PENALTY
    distances, before = dijkstra(penalized, indices=sources, return_predecessors=True)
    steps = (before >= 0).astype(np.int32)
    ancestors = np.where(before >= 0, before, sources[:, None].astype(np.int32))
    # Each round doubles the stretch of path that a cell has counted.
    while (farther := np.take_along_axis(steps, ancestors, axis=1)).any():
        steps += farther
        ancestors = np.take_along_axis(ancestors, ancestors, axis=1)
    steps[np.isinf(distances)] = -1
    return steps
