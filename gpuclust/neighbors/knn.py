"""Nearest neighbours of rows, named by row number."""

import numpy as np
from numpy.typing import DTypeLike

from gpuclust.backends import Array, Backend
from gpuclust.backends.memory import require_memory
from gpuclust.neighbors.coordinates import safe_scale, scaled
from gpuclust.neighbors.distinct import first_copies
from gpuclust.neighbors.space import Space

# Equal rows tie, so no search can prune them. Up to this many beyond k cost little.
HARMLESS_COPIES = 64


def nearest_rows(
    backend: Backend, rows: Array, queries: Array | None, k: int, dtype: DTypeLike
) -> tuple[Array, Array]:
    """Distances, as `dtype`, and int64 row numbers. With no `queries`, each row's k others."""
    xp = backend.xp
    count = len(rows if queries is None else queries)
    needed = count * k * (8 + np.dtype(dtype).itemsize)
    require_memory(
        backend,
        needed,
        f"A table of {count:,} × {k:,} neighbours",
        "Lower k, or pass queries in parts.",
    )
    distances, indices = xp.empty((count, k), dtype), xp.empty((count, k), np.int64)

    scale = safe_scale(xp, rows) if queries is None else safe_scale(xp, rows, queries)
    rows = scaled(rows, scale)
    # Ties go to the first rows, so later copies of a much repeated row are nobody's neighbours.
    kept = first_copies(xp, rows, k + HARMLESS_COPIES)
    if kept is None:
        space = Space.build(backend, rows, xp.arange(len(rows)))
    else:
        space = Space.build(backend, xp.take(rows, kept), kept)
    row_numbers = space.index.ranks.astype(np.int64)

    def store(targets: Array, squared: Array, found: Array) -> None:
        xp.put(distances, targets, scaled(xp.sqrt(squared), 1 / scale).astype(dtype, copy=False))
        xp.put(indices, targets, xp.take(row_numbers, found))

    def search_others(others: Array, targets: Array) -> None:
        order = backend.search.spatial_order(others)
        ordered = xp.take(targets, order)
        space.search_others(others, order, k, lambda part, *result: store(ordered[part], *result))

    if queries is not None:
        search_others(scaled(queries, scale), xp.arange(count))
        return distances, indices
    space.search_own(
        xp.arange(len(space)),
        k,
        lambda part, *result: store(row_numbers[part], *result),
        stage="Finding neighbours",
    )
    if kept is not None:
        surplus = xp.flatnonzero(xp.bincount(kept, count) == 0)
        search_others(xp.take(rows, surplus), surplus)
    return distances, indices
