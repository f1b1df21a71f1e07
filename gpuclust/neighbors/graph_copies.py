"""Which rows of a precomputed graph are one point. Its edges come nearest first.

Stored zeros join the candidates. But rounded or partial distances have zeros that are not
transitive, so a set of candidates stays apart if its other distances show that its rows differ.
"""

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from gpuclust.neighbors.tolerances import are_equal, nearly_zero


def find_copies(edges: sparse.csr_array, dtype: DTypeLike, only_equal: bool) -> np.ndarray:
    """Each row's point, numbered by first row. The distances were computed in `dtype`.

    With `only_equal`, copies must list the same points at the same distances, so that what lies
    within a radius is unchanged. Otherwise their lists may differ, as an approximate search's do.
    """
    everyone = np.arange(edges.shape[0])
    if edges.data.all():
        return everyone
    entries = edges.tocoo()
    zeros = np.compress(entries.data == 0, entries.coords, axis=1)
    links = sparse.csr_array((np.ones(zeros.shape[1]), tuple(zeros)), edges.shape)
    sets = connected_components(links, directed=False)[1]
    firsts = np.unique(sets, return_index=True)[1][sets]

    is_inner = sets[entries.row] == sets[entries.col]
    least = 0 if only_equal else nearly_zero(entries.data)
    is_mixed = np.isin(sets, sets[entries.row[is_inner & (entries.data > least)]])
    if only_equal:
        outer = sparse.csr_array((entries.data, entries.coords), edges.shape)
        outer.eliminate_zeros()
        unlike = np.append(_unlike_rows(outer, firsts, dtype), _incomplete_rows(links, outer, sets))
        is_mixed |= np.isin(sets, sets[unlike])
    return np.unique(np.where(is_mixed, everyone, firsts), return_inverse=True)[1]


def _unlike_rows(edges: sparse.csr_array, firsts: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """The rows whose lists differ from those of their `firsts`, for which any copy may stand."""
    later = np.flatnonzero(firsts != np.arange(len(firsts)))
    lengths = np.diff(edges.indptr)
    is_as_long = lengths[later] == lengths[firsts[later]]
    compared = later[is_as_long]
    own, first = (edges[rows].tocoo() for rows in (compared, firsts[compared]))
    own_order, first_order = (np.lexsort((firsts[one.col], one.row)) for one in (own, first))
    is_same = firsts[own.col[own_order]] == firsts[first.col[first_order]]
    is_same &= are_equal(own.data[own_order], first.data[first_order], dtype)
    return np.append(later[~is_as_long], compared[own.row[own_order[~is_same]]])


def _incomplete_rows(
    links: sparse.csr_array, outer: sparse.csr_array, sets: np.ndarray
) -> np.ndarray:
    """The rows that leave out some of their set, though they had room.

    Where copies fill each other's lists, they list nothing else, and not all list each other back.
    """
    is_crowded = np.isin(sets, sets[(links != links.T).nonzero()[0]]) & (np.diff(outer.indptr) == 0)
    return np.flatnonzero((np.diff(links.indptr) + 1 < np.bincount(sets)[sets]) & ~is_crowded)


def merge_copies(edges: sparse.csr_array, points: np.ndarray) -> sparse.csr_array:
    """The edges among the points, given each row's point."""
    count = int(points.max()) + 1
    if count == len(points):
        return edges
    # Copies have the same list, so the first speaks for them all.
    entries = edges[np.unique(points, return_index=True)[1]].tocoo()
    first, second = entries.row.astype(np.int64), points[entries.col].astype(np.int64)
    pairs = np.concatenate([first * count + second, second * count + first])
    pairs, places = np.unique(pairs, return_index=True)
    first, second, lengths = *np.divmod(pairs, count), np.tile(entries.data, 2)[places]
    order = np.lexsort((lengths, first))
    order = order[first[order] != second[order]]
    starts = np.searchsorted(first[order], np.arange(count + 1))
    return sparse.csr_array((lengths[order], second[order], starts), shape=(count, count))
