"""The adjusted Rand index between every two of several labellings, on the host."""

import numpy as np
from scipy import sparse


def pairwise_ari(labelings: list[np.ndarray]) -> np.ndarray:
    """A square matrix, with negative values raised to 0. Each noise point is its own cluster."""
    count = len(labelings[0])
    memberships = [_membership(labels) for labels in labelings]
    owners = np.repeat(np.arange(len(labelings)), [part.shape[1] for part in memberships])
    owned = _membership(owners, len(labelings))

    clusters = sparse.hstack(memberships, format="csr")
    overlaps = clusters.T.tocsr() @ clusters
    overlaps.data = overlaps.data * (overlaps.data - 1) // 2
    together = (owned.T @ overlaps @ owned).toarray().astype(np.float64)

    pairs = together.diagonal()
    by_chance = np.outer(pairs, pairs) / max(1, count * (count - 1) / 2)
    at_best = np.add.outer(pairs, pairs) / 2
    scores = np.ones_like(together)
    np.divide(together - by_chance, at_best - by_chance, out=scores, where=at_best > by_chance)
    return np.clip(scores, 0, 1)


def _membership(labels: np.ndarray, columns: int | None = None) -> sparse.csr_array:
    rows = np.flatnonzero(labels >= 0)
    shape = (len(labels), columns or max(labels.max(), 0) + 1)
    return sparse.csr_array((np.ones(len(rows), np.int64), (rows, labels[rows])), shape=shape)
