"""Loading `Coordinates` as float64.

The format is tested for each row, and is not part of the type, so that one compiled search serves
every dtype.
"""

from typing import NamedTuple, Self

import numpy as np

from gpuclust.backends.coordinates import DIRECTION_BITS, STORED_DTYPES, Coordinates
from gpuclust.backends.cpu.jit import compiled, helper, inlined, read_only
from gpuclust.backends.cpu.lanes import value_at
from gpuclust.backends.cpu.prefetch import prefetch, row_ahead

INT8, UINT8, FLOAT16, FLOAT32, FLOAT64 = range(len(STORED_DTYPES))

DIRECTION_STEPS = 2.0**DIRECTION_BITS

# The processor's own prefetcher follows a row from here on.
PREFETCHED_BYTES = 256
LINE_BYTES = 64

# Numba has no float16, and not every processor can convert it.
HALVES = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)


class Stored(NamedTuple):
    """`Coordinates`, as the loops take them."""

    value_bytes: np.ndarray
    format: int
    columns: int
    rows: np.ndarray
    lengths: np.ndarray  # Empty if there are none.

    @classmethod
    def of(cls, points: Coordinates) -> Self:
        lengths = np.empty(0) if points.lengths is None else points.lengths
        return cls(
            read_only(points.values.view(np.uint8)),
            points.format,
            points.columns,
            read_only(points.rows),
            read_only(lengths),
        )


def widened(points: Coordinates, columns: range | None = None) -> np.ndarray:
    columns = columns or range(points.columns)
    wide = np.empty((len(points), len(columns)))
    _widen_all(Stored.of(points), columns.start, wide)
    return wide


@compiled
def _widen_all(points: Stored, first_column: int, wide: np.ndarray) -> None:
    for point in range(len(wide)):
        prefetch_point(points, row_ahead(point, len(wide)))
        _widen_from(points, point, first_column, wide[point])


@inlined
def prefetch_point(points: Stored, point: int) -> None:
    row_bytes = points.value_bytes.shape[1]
    first = np.int64(points.rows[point]) * row_bytes
    for offset in range(0, min(row_bytes, PREFETCHED_BYTES) + LINE_BYTES - 1, LINE_BYTES):
        prefetch(points.value_bytes, first + offset)


@helper
def widen(points: Stored, point: int, wide: np.ndarray) -> None:
    """Write one point's coordinates to `wide`."""
    _widen_from(points, point, np.int64(0), wide)


@inlined
def _widen_from(points: Stored, point: int, first_column: int, wide: np.ndarray) -> None:
    row = points.value_bytes[np.uint32(points.rows[point])]
    if points.format == FLOAT32:
        for column in range(len(wide)):
            wide[column] = value_at(row, first_column + column, np.float32)
    elif points.format == FLOAT64:
        for column in range(len(wide)):
            wide[column] = value_at(row, first_column + column, np.float64)
    elif points.format == INT8:
        for column in range(len(wide)):
            wide[column] = value_at(row, first_column + column, np.int8)
    elif points.format == UINT8:
        for column in range(len(wide)):
            wide[column] = value_at(row, first_column + column, np.uint8)
    else:
        for column in range(len(wide)):
            wide[column] = HALVES[value_at(row, first_column + column, np.uint16)]
    if len(points.lengths):
        length = points.lengths[point]
        for column in range(len(wide)):
            steps = np.floor(wide[column] / length * DIRECTION_STEPS + 0.5)
            wide[column] = steps / DIRECTION_STEPS
