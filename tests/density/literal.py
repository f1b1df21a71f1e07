"""The two methods written out point by point, for distinct rows of equal weight."""

import math
from itertools import pairwise

import numpy as np

from tests import oracle


def _table(points, k):
    squared, indices = oracle.knn(points, k)
    return (
        np.sqrt(squared).astype(np.float32),
        indices,
        np.bincount(indices.ravel(), minlength=len(points)),
    )


def _nearest_surviving(points, pieces, surviving):
    members = np.flatnonzero(surviving)
    return pieces[members[oracle.knn(points[members], 1, points)[1][:, 0]]]


def rnn_ldh(points, k):
    """Labels, cores and parents. `points` are in lexicographic order."""
    everyone = range(len(points))
    distances, indices, counts = _table(points, k)
    cores = counts >= k

    def mutual(point, other):
        return point in indices[other] and other in indices[point]

    edges = [(p, q) for p in everyone for q in indices[p] if cores[p] and cores[q] and mutual(p, q)]
    roots = oracle.components(len(points), edges)
    regions = np.where(cores & (np.bincount(roots)[roots] > k / 2), roots, -1)
    extended = regions.copy()
    for point in everyone:
        if regions[point] < 0 and mutual(point, indices[point, 0]):
            extended[point] = regions[indices[point, 0]]

    merit = [(counts[point], -distances[point, -1], -point) for point in everyone]
    parents, hops = np.arange(len(points)), np.zeros(len(points))
    for point in everyone:
        for column in reversed(range(k)):
            if merit[indices[point, column]] > merit[point]:
                parents[point], hops[point] = indices[point, column], distances[point, column]

    spread = np.std(distances[:, 0].astype(float), ddof=1)
    labels = extended.copy()
    for point in everyone:
        end, longest = point, 0
        while extended[end] < 0 and parents[end] != end:
            end, longest = parents[end], max(longest, hops[end])
        if extended[end] >= 0 and longest <= spread + hops[extended == extended[end]].max():
            labels[point] = extended[end]
    return labels, cores, parents


def mst_dc_global(points, n_std):
    """Labels, λ and the threshold."""
    eigenvalue, counts = oracle.natural_neighbors(points)
    cores = np.flatnonzero(counts >= eigenvalue)
    edges, lengths = oracle.spanning_tree(points[cores])
    threshold = lengths.mean() + n_std * lengths.std(ddof=1)
    pieces = oracle.components(len(points), cores[edges[lengths <= threshold]])
    sizes = np.bincount(pieces[cores], minlength=len(points))
    ascending = sorted(sizes[sizes >= eigenvalue])
    factors = [1 - math.exp(-larger / size**2) for size, larger in pairwise(ascending)]
    smallest = eigenvalue
    if factors and max(factors) > 0.1:
        smallest = (
            max(
                size
                for size, factor in zip(ascending, factors, strict=False)
                if factor == max(factors)
            )
            + 1
        )
    return (
        _nearest_surviving(points, pieces, sizes[pieces] >= min(smallest, sizes.max())),
        eigenvalue,
        threshold,
    )


def mst_dc_adaptive(points, k):
    distances, indices, counts = _table(points, k)
    radii = distances[:, -1]
    dimension = np.clip(
        1 / np.log(radii[:, None] / distances[:, :-1].astype(float)).mean(), 1, points.shape[1]
    )
    cores = counts >= 0.75 * k
    stretch = np.float32(4 ** (1 / dimension))
    edges = sorted(
        (max(radii[p], radii[q], stretch * distance), distance, min(p, q), max(p, q))
        for p in np.flatnonzero(cores)
        for q, distance in zip(indices[p], distances[p], strict=True)
        if cores[q]
    )
    taken = set()
    while True:
        pieces = oracle.components(len(points), taken)
        exits = {}
        for cost, _, low, high in edges:
            if pieces[low] != pieces[high]:
                exits.setdefault(pieces[low], (cost, low, high))
                exits.setdefault(pieces[high], (cost, low, high))
        requests = {
            (low, high)
            for piece, (cost, low, high) in exits.items()
            if np.sum(pieces == piece) < k
            or cost <= math.exp(1.2 / dimension) * radii[pieces == piece].min()
        }
        if not requests:
            break
        taken |= requests
    sizes = np.bincount(pieces[cores], minlength=len(points))
    return _nearest_surviving(points, pieces, sizes[pieces] >= min(k, sizes.max())), taken
