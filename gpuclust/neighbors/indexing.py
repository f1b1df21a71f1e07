"""From dense rows to points with an index: rank the rows, index them, and mend their rounding."""

from dataclasses import replace
from typing import Any

import numpy as np

from gpuclust import progress
from gpuclust.backends import Array, Backend
from gpuclust.inputs import RowWeights
from gpuclust.neighbors.approximate import index_points, partitioned
from gpuclust.neighbors.coordinates import extent, load_coordinates, rescaled, safe_scale
from gpuclust.neighbors.distinct import distinct_points
from gpuclust.neighbors.index_source import IndexSource
from gpuclust.neighbors.points import Points, weighted_rows
from gpuclust.neighbors.rounding import mend_rounding
from gpuclust.neighbors.space import Searchable
from gpuclust.neighbors.store import CoordinateStore, LocalStore


def exact_points(
    backend: Backend, matrix: Any, metric: str = "euclidean", weights: RowWeights | None = None
) -> Points:
    """The distinct rows as they are, with an exact index."""
    points, store = rank_rows(backend, matrix, metric, weights)
    return with_index(points, IndexSource(store.indexed()))


def mended_points(
    backend: Backend,
    matrix: Any,
    metric: str = "euclidean",
    weights: RowWeights | None = None,
    *,
    spread: bool,
    neighbors: str,
) -> Points:
    """The distinct rows, with near copies merged and, if `spread`, rounded columns spread."""
    points, store = rank_rows(backend, matrix, metric, weights)
    points, space = build_index(points, store, spread, neighbors)
    return with_index(points, IndexSource(space))


def rank_rows(
    backend: Backend, matrix: Any, metric: str, weights: RowWeights | None
) -> tuple[Points, LocalStore]:
    """The distinct points in rank order, with no source yet, and their coordinates."""
    xp = backend.xp
    with progress.stage("Finding distinct rows"):
        coordinates = load_coordinates(backend, matrix, metric)
        rows = weighted_rows(xp, len(matrix), weights)
        if len(rows) < len(matrix):
            coordinates = coordinates.take(xp, rows)
        scale = safe_scale(extent(backend, coordinates))
        coordinates = rescaled(backend, coordinates, scale)
        distinct = distinct_points(backend, coordinates)

    points = Points.from_ranks(backend, len(matrix), weights, rows, distinct)
    points = replace(points, metric=metric, scale=scale)
    if len(points) == len(rows):
        return points, LocalStore.of(backend, coordinates, distinct.ranks)
    return points, LocalStore.of(backend, coordinates.take(xp, distinct.first_rows), points.ranks)


def build_index(
    points: Points, store: CoordinateStore, spread: bool, neighbors: str
) -> tuple[Points, Searchable]:
    """Index the coordinates, and do so again if that shows rounding which must be mended."""
    store = partitioned(store, neighbors)
    space = index_points(store)
    mended = mend_rounding(points, store, space, spread)
    if mended is None:
        return points, space
    # The points keep their cells. An index holds its own copy of them, so that is made anew.
    (points, store), neighbors = mended, space.neighbors
    del space
    return points, index_points(partitioned(store, neighbors))


def with_index(points: Points, source: IndexSource) -> Points:
    """Move points from rank order to the positions that they have in their index."""
    points = points.reordered(source.space.ranks)
    points.source = source
    return points


def subset(points: Points, positions: Array) -> Points:
    """Some points with coordinates, each as one row, in the order given. Their ranks ascend."""
    xp, count = points.backend.xp, len(positions)
    numbers, weights = xp.arange(count), xp.full(count, 1, np.int64)
    chosen = Points(
        points.backend, numbers, weights, 1.0, numbers, numbers, points.metric, points.scale
    )
    return with_index(chosen, IndexSource(points.space.among(positions, numbers)))
