"""From a user's matrix to coordinates whose Euclidean order is that of the metric."""

import math
from typing import Any

import numpy as np

from gpuclust.backends import Array, Arrays, Backend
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

# Unit vectors are rounded to this many binary places (0.1 mm on the Earth). Rows that differ
# only by rounding, such as multiples of one another or longitudes at a pole, become equal.
DIRECTION_BITS = 36

# π in float32 lies a little above π.
ANGLE_TOLERANCE = 1e-6


def require_searchable(rows: int, name: str = "X") -> None:
    if rows > MOST_ROWS:
        raise ValueError(
            f"{name} has {rows:,} rows, and a neighbour search takes at most {MOST_ROWS:,}. "
            "PathLengthClustering has no such limit."
        )


def load_coordinates(
    backend: Backend, matrix: Any, metric: str = "euclidean", name: str = "X", first_row: int = 0
) -> Array:
    """Check `matrix` and bring it to the backend. Cosine and haversine give unit vectors.

    Errors number the rows from `first_row`.
    """
    rows, columns = matrix.shape
    require_searchable(rows, name)
    kept = backend.coordinate_dtype(matrix.dtype)
    copies = (
        0
        if kept == matrix.dtype and is_on_gpu(matrix) == (backend.name == "cuda")
        else kept.itemsize
    )
    require_memory(
        backend,
        rows * columns * (copies + 8 * (metric == "cosine") + backend.search.index_bytes(columns)),
        f"Searching {rows:,} × {columns:,} values",
        "Use fewer rows or columns.",
    )
    coordinates = backend.as_coordinates(matrix)

    def check(start: int, stop: int) -> None:
        require_finite(backend.xp, coordinates[start:stop], name, first_row + start)

    backend.map_chunks(check, rows, item_bytes=2 * columns)
    if metric == "cosine":
        return _directions(backend, coordinates, name, first_row)
    if metric == "haversine":
        angles = backend.xp.to_host(coordinates) if is_on_gpu(matrix) else matrix
        return _snap(backend.xp, backend.xp.to_device(_on_sphere(angles, name, first_row)))
    return coordinates


def safe_scale(xp: Arrays, *coordinates: Array) -> float:
    """A power of two, usually 1, that keeps squared distances within the range of float64."""
    extent = max(max(xp.max(part), -xp.min(part)) for part in coordinates)
    if extent > LARGEST_COORDINATE:
        return math.ldexp(LARGEST_COORDINATE, -math.frexp(extent)[1])
    if 0 < extent < SMALLEST_EXTENT:
        return math.ldexp(1.0, min(-math.frexp(extent)[1], 1023))
    return 1.0


def scaled(coordinates: Array, scale: float) -> Array:
    return coordinates if scale == 1 else coordinates.astype(np.float64, copy=False) * scale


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


def _directions(backend: Backend, coordinates: Array, name: str, first_row: int) -> Array:
    xp = backend.xp
    origin = xp.full((1, coordinates.shape[1]), 0.0, np.float64)
    scale = safe_scale(xp, coordinates)
    directions = xp.empty(coordinates.shape, np.float64)

    def normalise(start: int, stop: int) -> None:
        rows = scaled(backend.as_float64(coordinates[start:stop]), scale)
        lengths = xp.sqrt(backend.search.squared_distances(origin, rows)[0])
        if xp.any(lengths == 0):
            row = first_row + start + xp.item(xp.flatnonzero(lengths == 0), 0)
            raise ValueError(
                f"{name} has zero length at row {row} (counting from 0), so its cosine distance "
                "is undefined. Remove such rows."
            )
        directions[start:stop] = _snap(xp, rows / lengths[:, None])

    backend.map_chunks(normalise, len(coordinates), item_bytes=32 * coordinates.shape[1])
    return directions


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
    return np.column_stack(
        [across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)]
    )


def _snap(xp: Arrays, directions: Array) -> Array:
    return xp.floor(directions * 2.0**DIRECTION_BITS + 0.5) * 2.0**-DIRECTION_BITS
