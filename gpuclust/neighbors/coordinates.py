"""From a user's matrix to coordinates whose Euclidean order is that of the metric."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from gpuclust.backends import Array, Backend, Coordinates
from gpuclust.backends.coordinates import DIRECTION_BITS, stored_dtype
from gpuclust.backends.cuda.discovery import is_on_gpu
from gpuclust.backends.memory import require_memory
from gpuclust.inputs import require_finite

METRICS = ("euclidean", "cosine", "haversine")

# Points are numbered in 32 bits, and searches pad them to whole tiles.
MOST_ROWS = 2**31 - 2**10

# Squares of coordinates up to the first cannot overflow a sum. Data that lie wholly below the
# second are scaled up, so that the squares of their differences do not underflow.
LARGEST_COORDINATE = 2.0**480
SMALLEST_EXTENT = 2.0**-100

# π in float32 lies a little above π.
ANGLE_TOLERANCE = 1e-6


def require_searchable(rows: int, name: str = "X") -> None:
    if rows > MOST_ROWS:
        raise ValueError(
            f"{name} has {rows:,} rows, and a neighbour search takes at most {MOST_ROWS:,}. "
            "PathLengthClustering has no such limit."
        )


def load_coordinates(
    backend: Backend,
    matrix: Any,
    metric: str = "euclidean",
    name: str = "X",
    first_row: int = 0,
    is_indexed: bool = True,
) -> Coordinates:
    """Check `matrix` and bring it to the backend. Cosine and haversine give unit vectors.

    Errors number the rows from `first_row`. If they are to be indexed, that must fit too.
    """
    rows, columns = matrix.shape
    require_searchable(rows, name)
    kept = stored_dtype(matrix.dtype)
    is_in_place = kept == matrix.dtype and is_on_gpu(matrix) == (backend.name == "cuda")
    index_bytes = backend.search.index_bytes(columns) if is_indexed else 0
    require_memory(
        backend,
        rows * columns * (kept.itemsize * (not is_in_place) + index_bytes),
        f"Searching {rows:,} × {columns:,} values",
        "Use fewer rows or columns.",
    )
    xp = backend.xp
    values = xp.contiguous(backend.move(matrix).astype(kept, copy=False))

    def check(start: int, stop: int) -> None:
        require_finite(xp, values[start:stop], name, first_row + start)

    backend.map_chunks(check, rows, item_bytes=2 * columns)
    if metric == "haversine":
        angles = xp.to_host(values) if is_on_gpu(matrix) else matrix
        values = xp.to_device(_on_sphere(angles, name, first_row))
    coordinates = Coordinates.of(xp, values)
    if metric == "cosine":
        coordinates = rescaled(backend, coordinates, safe_scale(extent(backend, coordinates)))
        return as_directions(backend, coordinates, name, first_row)
    return coordinates


def extent(backend: Backend, coordinates: Coordinates) -> float:
    """The largest magnitude of a coordinate. For unit vectors, 1."""
    if coordinates.lengths is not None:
        return 1.0

    def of_part(start: int, stop: int) -> float:
        wide = backend.search.widened(coordinates[start:stop])
        return float(max(backend.xp.max(wide), -backend.xp.min(wide)))

    parts = backend.map_chunks(of_part, len(coordinates), item_bytes=16 * coordinates.columns)
    return max(parts, default=0.0)


def safe_scale(*extents: float) -> float:
    """A power of two, usually 1, that keeps squared distances within the range of float64."""
    largest = max(extents)
    if largest > LARGEST_COORDINATE:
        return math.ldexp(LARGEST_COORDINATE, -math.frexp(largest)[1])
    if 0 < largest < SMALLEST_EXTENT:
        return math.ldexp(1.0, min(-math.frexp(largest)[1], 1023))
    return 1.0


def scaled(values: Array, scale: float) -> Array:
    return values if scale == 1 else values.astype(np.float64, copy=False) * scale


def rescaled(backend: Backend, coordinates: Coordinates, scale: float) -> Coordinates:
    """Any scale but 1 takes a float64 copy."""
    if scale == 1:
        return coordinates
    return Coordinates.of(backend.xp, backend.search.widened(coordinates) * scale)


def within_range(backend: Backend, coordinates: Coordinates, scale: float) -> Coordinates:
    """New rows at a fitted scale, pulled in where their squares would overflow."""
    xp, largest = backend.xp, LARGEST_COORDINATE / scale
    is_narrow = coordinates.values.dtype != np.float64 and scale == 1
    if not is_narrow and extent(backend, coordinates) > largest:
        wide = backend.search.widened(coordinates)
        coordinates = Coordinates.of(xp, xp.maximum(xp.minimum(wide, largest), -largest))
    return rescaled(backend, coordinates, scale)


def in_metric_units(lengths: Any, metric: str) -> Any:
    """Turn host distances between coordinates into the metric's: cosine distance, or radians."""
    if metric == "cosine":
        return lengths * lengths / 2
    if metric == "haversine":
        return 2 * np.arcsin(np.minimum(lengths / 2, 1)) + np.maximum(lengths - 2, 0)
    return lengths


def from_metric_units(distances: Any, metric: str) -> Any:
    """The inverse of `in_metric_units`. Both go on rising beyond half a turn."""
    if metric == "cosine":
        return np.sqrt(2 * distances)
    if metric == "haversine":
        return 2 * np.sin(np.minimum(distances, np.pi) / 2) + np.maximum(distances - np.pi, 0)
    return distances


def as_directions(
    backend: Backend, coordinates: Coordinates, name: str, first_row: int
) -> Coordinates:
    """The unit vectors of all the rows of a matrix, which is at a safe scale."""
    xp = backend.xp
    origin = xp.full((1, coordinates.columns), 0.0, np.float64)
    lengths = xp.empty(len(coordinates), np.float64)

    def measure(start: int, stop: int) -> None:
        rows = backend.search.widened(coordinates[start:stop])
        lengths[start:stop] = xp.sqrt(backend.search.squared_distances(origin, rows)[0])

    backend.map_chunks(measure, len(coordinates), item_bytes=32 * coordinates.columns)
    if len(empty := xp.flatnonzero(lengths == 0)):
        raise ValueError(
            f"{name} has zero length at row {first_row + xp.item(empty, 0)} (counting from 0), so "
            "its cosine distance is undefined. Remove such rows."
        )
    return replace(coordinates, lengths=lengths)


def _on_sphere(angles: np.ndarray, name: str, first_row: int) -> np.ndarray:
    """Runs on the host, because sines round differently from device to device."""
    if angles.shape[1] != 2:
        raise ValueError(
            f"metric='haversine' needs two columns, latitude and longitude, but {name} has "
            f"{angles.shape[1]}."
        )
    latitude, longitude = np.ascontiguousarray(angles.T, dtype=np.float64)
    beyond = np.maximum(abs(latitude) - np.pi / 2, abs(longitude) - 2 * np.pi) > ANGLE_TOLERANCE
    if beyond.any():
        row = int(beyond.argmax())
        raise ValueError(
            f"metric='haversine' needs latitude and longitude in radians, in that order, but row "
            f"{first_row + row} is ({latitude[row]:g}, {longitude[row]:g}). "
            f"For degrees, pass np.radians({name})."
        )
    across = np.cos(latitude)
    directions = np.column_stack(
        [across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)]
    )
    return np.floor(directions * 2.0**DIRECTION_BITS + 0.5) * 2.0**-DIRECTION_BITS
