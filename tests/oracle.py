"""Slow, literal definitions that both backends are held against."""

import numpy as np
from scipy.cluster.hierarchy import DisjointSet


def squared_distances(first, second):
    """The deciding distance: float64, in column order, unfused."""
    first, second = np.asarray(first, np.float64), np.asarray(second, np.float64)
    total = np.zeros((len(first), len(second)))
    for column in range(first.shape[1]):
        difference = first[:, column, None] - second[:, column]
        total += difference * difference
    return total


def knn(rows, k, queries=None):
    """Squared distances and row numbers, by distance and then by row."""
    squared = squared_distances(rows if queries is None else queries, rows)
    if queries is None:
        np.fill_diagonal(squared, np.inf)
    indices = np.argsort(squared, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(squared, indices, axis=1), indices


def spanning_tree(rows):
    """Kruskal's algorithm over all pairs, in the order (length, lower row, higher row)."""
    squared = squared_distances(rows, rows)
    low, high = np.triu_indices(len(rows), 1)
    pieces = DisjointSet(range(len(rows)))
    edges = []
    for pair in np.argsort(squared[low, high], kind="stable"):
        if pieces.merge(low[pair], high[pair]):
            edges.append((low[pair], high[pair]))
            if pieces.n_subsets == 1:
                break
    edges = np.array(edges, np.int64).reshape(-1, 2)
    return edges, np.sqrt(squared[edges[:, 0], edges[:, 1]])


def components(count, edges):
    """The lowest vertex that each reaches."""
    pieces = DisjointSet(range(count))
    for first, second in edges:
        pieces.merge(int(first), int(second))
    return np.array([min(pieces.subset(vertex)) for vertex in range(count)])


def natural_neighbors(points):
    """The eigenvalue, and the reverse counts at it."""
    _, indices = knn(points, len(points) - 1)
    counts = np.zeros(len(points), int)
    unlisted = len(points)
    for k in range(1, len(points)):
        np.add.at(counts, indices[:, k - 1], 1)
        previous, unlisted = unlisted, np.count_nonzero(counts == 0)
        if unlisted in (0, previous):
            break
    return k, counts
