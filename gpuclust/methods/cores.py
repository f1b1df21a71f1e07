"""Core distances: how far a point must reach to gather `min_samples` rows, its own included."""

import math

import numpy as np

from gpuclust.backends import Array, Arrays
from gpuclust.backends.search_protocol import NOT_FOUND
from gpuclust.neighbors.arithmetic import row_entries
from gpuclust.neighbors.points import Points

# The neighbours within a point's core distance that are kept, as a start for joining the points.
LISTED_NEIGHBORS = 8


def core_distances(points: Points, needed: int, limit: float = math.inf) -> tuple[Array, Array]:
    """Squared core distances, and int32 (n, LISTED_NEIGHBORS) positions that lie within them.

    `needed` is `min_samples` in fixed point. A core distance beyond the squared `limit` is
    infinite. A point lists itself in spare places.
    """
    xp, count = points.backend.xp, len(points)
    cores = xp.where(points.weights >= needed, 0.0, np.inf)
    listed = xp.empty((count, LISTED_NEIGHBORS), np.int32)
    listed[:] = xp.arange(count)[:, None]
    if xp.sum(points.weights) < needed:
        return cores, listed

    # Rows that weigh less than 1 may need more neighbours than the first search finds.
    k = min(max(1, math.ceil(needed / points.weight_unit) - 1), count - 1)
    waiting = xp.flatnonzero(points.weights < needed).astype(np.int32)
    while len(waiting):
        waiting = _settle(points, waiting, k, needed, limit, cores, listed)
        k = min(2 * k, count - 1)
    return cores, listed


def _settle(
    points: Points,
    searchers: Array,
    k: int,
    needed: int,
    limit: float,
    cores: Array,
    listed: Array,
) -> Array:
    """Fill in `cores` and `listed` from k neighbours. Returns the searchers that need more."""
    xp, width = points.backend.xp, min(k, LISTED_NEIGHBORS)
    needs_more = xp.empty(len(searchers), np.bool_)

    def receive(rows: slice, squared: Array, found: Array) -> None:
        own = searchers[rows]
        weights = xp.where(found == NOT_FOUND, 0, xp.take(points.weights, xp.maximum(found, 0)))
        columns = columns_reaching(xp, weights, needed - xp.take(points.weights, own))
        reached = row_entries(xp, squared, xp.arange(len(own)), xp.minimum(columns, k - 1))
        xp.put(cores, own, xp.where(columns < k, reached, np.inf))
        is_within = (xp.arange(width)[None, :] <= columns[:, None]) & (found[:, :width] >= 0)
        xp.put(listed[:, :width], own, xp.where(is_within, found[:, :width], own[:, None]))
        needs_more[rows] = (columns == k) & (found[:, -1] != NOT_FOUND)

    limits = None if math.isinf(limit) else xp.full(len(searchers), limit, np.float64)
    points.space.search_own(searchers, k, receive, limits, "Finding core distances")
    return xp.take(searchers, xp.flatnonzero(needs_more))


def columns_reaching(xp: Arrays, weights: Array, wanted: Array) -> Array:
    """The column at which each row of int64 weights adds up to its positive `wanted`, or the width.

    One running total serves all rows.
    """
    count, width = weights.shape
    weights = xp.minimum(weights, wanted[:, None])
    running = xp.cumsum(weights.reshape(-1))
    places = xp.searchsorted(running, running[::width] - weights[:, 0] + wanted)
    return xp.minimum(places - xp.arange(count, np.int64) * width, width)
