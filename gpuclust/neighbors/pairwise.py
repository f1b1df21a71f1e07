"""All distances between two sets of rows, in tiles."""

import math

import numpy as np
from numpy.typing import DTypeLike

from gpuclust.backends import Array, Backend, Coordinates
from gpuclust.backends.memory import require_memory
from gpuclust.neighbors.coordinates import extent, rescaled, safe_scale, scaled

# A tile's squared distances and their roots.
ENTRY_BYTES = 20

# A tile takes this many rows of the second set: few enough that a CPU's cache-sized chunk holds
# some hundred rows of the first, which repays rearranging them.
TILE_WIDTH = 2048


def all_distances(
    backend: Backend, first: Coordinates, second: Coordinates, dtype: DTypeLike
) -> Array:
    xp = backend.xp
    shape = (len(first), len(second))
    require_memory(
        backend,
        math.prod(shape) * np.dtype(dtype).itemsize,
        f"A matrix of {shape[0]:,} × {shape[1]:,} distances",
        "Pass X in parts, or use knn.",
    )
    distances = xp.empty(shape, dtype)
    scale = safe_scale(extent(backend, first), extent(backend, second))
    first, second = rescaled(backend, first, scale), rescaled(backend, second, scale)

    def fill(start: int, stop: int) -> None:
        rows = backend.search.widened(first[start:stop])
        for left in range(0, len(second), TILE_WIDTH):
            across = slice(left, left + TILE_WIDTH)
            squared = backend.search.squared_distances(rows, backend.search.widened(second[across]))
            distances[start:stop, across] = scaled(xp.sqrt(squared), 1 / scale).astype(
                dtype, copy=False
            )

    row_bytes = ENTRY_BYTES * min(TILE_WIDTH, len(second)) + 8 * first.columns
    backend.map_chunks(fill, len(first), item_bytes=row_bytes)
    return distances
