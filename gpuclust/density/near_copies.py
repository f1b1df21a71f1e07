"""Rows that differ only by rounding error, such as one text embedded in two batches.

Each would otherwise be the others' only neighbour, and a clump of them a cluster.
"""

from dataclasses import replace

import numpy as np

from gpuclust.backends import Array
from gpuclust.inputs import RowWeights
from gpuclust.neighbors.coordinate_points import CoordinatePoints
from gpuclust.neighbors.points import NO_POINT, Points

# Copies are this many times closer than the last of WIDTH neighbours: both their own, and that of
# the median point. No density varies so abruptly.
COPY_RATIO = 1e4
WIDTH = 64

# Copies do harm only if common, so a small sample decides whether to look for them all.
PROBES = 200
FEWEST_COPIES = 10

# With fewer clumps than this, the clumps are the clusters.
FEWEST_CLUMPS = 2 * WIDTH


def merge_near_copies(points: Points) -> Points:
    """Make one point of each clump of near copies, at the place of its lowest rank."""
    if not isinstance(points, CoordinatePoints) or len(points) <= FEWEST_CLUMPS:
        return points
    backend, xp = points.backend, points.backend.xp
    squared = xp.to_host(points.space.table(xp.sort(points.sample(PROBES)), WIDTH)[0])
    typical = np.median(squared[:, -1])
    if np.sum(squared[:, 0] * COPY_RATIO**2 < np.minimum(squared[:, -1], typical)) < FEWEST_COPIES:
        return points

    clumps = _clumps(points, float(np.sqrt(typical)) / points.scale)
    lowest_ranks = xp.full(len(points), len(points), np.int32)
    xp.minimum_at(lowest_ranks, clumps, points.ranks)
    if xp.sum(lowest_ranks < len(points)) < FEWEST_CLUMPS:
        return points
    originals = xp.take(points.by_rank, xp.take(lowest_ranks, clumps))
    weights = RowWeights(points.weights, points.weight_unit)
    merged = CoordinatePoints.from_rows(backend, points.space.at(originals), row_weights=weights)

    positions = xp.concatenate([xp.full(1, NO_POINT, np.int32), merged.point_of_row])
    return replace(
        merged,
        point_of_row=xp.take(positions, points.point_of_row + 1),
        first_rows=xp.take(points.first_rows, xp.take(originals, merged.first_rows)),
        scale=points.scale * merged.scale,
        metric=points.metric,
    )


def _clumps(points: Points, typical_radius: float) -> Array:
    xp = points.backend.xp
    graph = points.graph(WIDTH)
    radii = xp.minimum(graph.radii(WIDTH).astype(np.float64), typical_radius / graph.unit)
    limits = (radii / COPY_RATIO).astype(np.float32)
    entries = xp.flatnonzero((graph.distances < limits[:, None]).reshape(-1))
    first = (entries // graph.width).astype(np.int32)
    return points.backend.graph.components(
        len(points), first, xp.take(graph.indices.reshape(-1), entries)
    )
