"""Nearest neighbours of rows, named by row number."""

import numpy as np
from numpy.typing import DTypeLike

from gpuclust.backends import Array, Backend, Coordinates
from gpuclust.backends.memory import require_memory
from gpuclust.neighbors.approximate import is_approximate, partitioned, with_probes
from gpuclust.neighbors.coordinates import extent, rescaled, safe_scale, scaled
from gpuclust.neighbors.distinct import distinct_points, first_copies
from gpuclust.neighbors.space import Space
from gpuclust.neighbors.store import LocalStore

# Equal rows tie, so no search can prune them. Up to this many beyond k cost little.
HARMLESS_COPIES = 64


def require_k_fits(k: int, rows: int, has_queries: bool) -> None:
    if not has_queries and k >= rows:
        raise ValueError(
            f"k={k} must be less than the number of rows, n={rows}: a row is not its own neighbour."
        )
    if k > rows:
        raise ValueError(f"k={k} must be at most the number of rows, n={rows}.")


class NeighborTable:
    """Distances and int64 row numbers, found in a space whose ranks are row numbers.

    All coordinates have been multiplied by `scale`, which the distances undo.
    """

    def __init__(
        self, backend: Backend, count: int, k: int, dtype: DTypeLike, scale: float = 1.0
    ) -> None:
        require_memory(
            backend,
            count * k * (8 + np.dtype(dtype).itemsize),
            f"A table of {count:,} × {k:,} neighbours",
            "Lower k, or pass queries in parts.",
        )
        self.distances = backend.xp.empty((count, k), dtype)
        self.indices = backend.xp.empty((count, k), np.int64)
        self._k = k
        self._scale = scale

    def search_own(self, space: Space) -> None:
        """Fill the rows of the space's own points."""
        targets, positions = space.ranks, space.backend.xp.arange(len(space))
        space.search_own(
            positions,
            self._k,
            lambda part, *result: self._store(space, targets[part], *result),
            stage="Finding neighbours",
        )

    def search_others(
        self,
        space: Space,
        queries: Coordinates,
        targets: Array | None = None,
    ) -> None:
        """Fill the rows at `targets`, by default all."""
        order = space.backend.search.spatial_order(queries)
        ordered = order if targets is None else space.backend.xp.take(targets, order)

        def receive(part: slice, squared: Array, found: Array) -> None:
            self._store(space, ordered[part], squared, found)

        space.search_others(queries, order, self._k, receive)

    def _store(self, space: Space, targets: Array, squared: Array, found: Array) -> None:
        xp = space.backend.xp
        distances = scaled(xp.sqrt(squared), 1 / self._scale)
        xp.put(self.distances, targets, distances.astype(self.distances.dtype, copy=False))
        xp.put(self.indices, targets, xp.take(space.ranks, found).astype(np.int64))


def findable_rows(backend: Backend, rows: Coordinates, k: int) -> tuple[Coordinates, Array]:
    """The rows that can be among anyone's k nearest, and their int32 numbers.

    Ties go to the first rows, so later copies of a much repeated row are nobody's neighbours.
    """
    xp = backend.xp
    kept = first_copies(backend, rows, k + HARMLESS_COPIES)
    return (rows, xp.arange(len(rows))) if kept is None else (rows.take(xp, kept), kept)


def nearest_rows(
    backend: Backend,
    rows: Coordinates,
    queries: Coordinates | None,
    k: int,
    dtype: DTypeLike,
    neighbors: str = "exact",
) -> tuple[Array, Array]:
    """Distances, as `dtype`, and int64 row numbers. With no `queries`, each row's k others."""
    xp = backend.xp
    scale = safe_scale(extent(backend, rows), 0 if queries is None else extent(backend, queries))
    table = NeighborTable(backend, len(rows if queries is None else queries), k, dtype, scale)
    rows = rescaled(backend, rows, scale)
    points, numbers = findable_rows(backend, rows, k)
    if is_approximate(neighbors, *points.shape):
        by_content = xp.argsort(distinct_points(backend, points).ranks)
        store = partitioned(LocalStore.of(backend, points, numbers, by_content), neighbors)
        space = with_probes(store.indexed(), by_content)
    else:
        space = Space.build(backend, points, numbers)
    if queries is not None:
        table.search_others(space, rescaled(backend, queries, scale))
    else:
        table.search_own(space)
        if len(space) < len(rows):
            surplus = xp.flatnonzero(xp.bincount(space.ranks, len(rows)) == 0)
            table.search_others(space, rows.take(xp, surplus), surplus)
    return table.distances, table.indices
