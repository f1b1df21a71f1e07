"""Latitude and longitude: finding them in a table, and where each cluster lies."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpuclust.tables.column import Column, Kind
from gpuclust.tables.errors import TableError
from gpuclust.tables.names import LATITUDES, LONGITUDES, degree_columns, words_of
from gpuclust.wording import listed

# The Earth's mean radius. Distances on this sphere are within 0.6% of the true ones.
RADIUS_METRES = 6_371_008.8
METRES = {"m": 1.0, "km": 1000.0, "ft": 0.3048, "mi": 1609.344}
USUAL_UNIT = "km"

_ROLES = ("latitude", "longitude")
_WORDS = (LATITUDES, LONGITUDES)
MOST_DEGREES = (90, 360)
# Unit vectors are summed as integers, which no order of the rows can change. A step is 1.5 mm.
_STEPS = 2**32


@dataclass(frozen=True)
class Place:
    latitude: float
    longitude: float
    """Those of the centre, in degrees."""
    radius: float
    """From the centre to the farthest row, in `unit`."""
    unit: str


def find_coordinates(names: Sequence[str], given: Sequence[str | None]) -> list[str]:
    """Latitude, then longitude. A swap would mostly go unnoticed, so no order is assumed."""
    found = []
    for role, words, name in zip(_ROLES, _WORDS, given, strict=True):
        matches = _named(names, words) if name is None else [name]
        if len(matches) != 1:
            raise TableError(
                f"The column names do not show which one is the {role}. Pass `latitude` and "
                f"`longitude` with two of: {listed(names)}."
            )
        found += matches
    return found


def as_coordinates(columns: Sequence[Column]) -> list[Column] | None:
    """Latitude, then longitude, if the columns are just these by their names and their values.

    One column of points holds both.
    """
    if len(columns) == 1 and columns[0].is_place:
        pair, degrees = list(columns), list(columns[0].numbers.T)
    else:
        axes = degree_columns(column.name for column in columns if column.kind == Kind.NUMBERS)
        if len(columns) != 2 or sorted(axes.values()) != [0, 1]:
            return None
        pair = sorted(columns, key=lambda column: axes[column.name])
        degrees = [column.numbers for column in pair]
    limits = zip(degrees, MOST_DEGREES, strict=True)
    return None if any(np.any(np.abs(values) > most) for values, most in limits) else pair


def as_radians(degrees: np.ndarray, names: Sequence[str]) -> np.ndarray:
    for values, name, role, most in zip(degrees.T, names, _ROLES, MOST_DEGREES, strict=True):
        if len(outside := np.flatnonzero(np.abs(values) > most)):
            raise TableError(
                f"column {name!r} holds {values[outside[0]]:g}, which is no {role} in degrees. "
                "Check `latitude` and `longitude`.",
                int(outside[0]),
            )
    return np.radians(degrees, dtype=np.float64)


def place_of(radians: np.ndarray, unit: str) -> Place:
    """The centre is a mean on the sphere, so a cluster may span the date line or a pole."""
    latitude, longitude = np.ascontiguousarray(radians.T)
    across = np.cos(latitude)
    vectors = np.array([across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)])
    x, y, z = total = np.rint(vectors * _STEPS).astype(np.int64).sum(axis=1).astype(np.float64)
    sines = np.linalg.norm(np.cross(vectors.T, total), axis=1)
    angle = np.arctan2(sines, np.sum(vectors.T * total, axis=1)).max()
    north, east = np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]).tolist()
    return Place(north, east, float(angle * RADIUS_METRES / METRES[unit]), unit)


def _named(names: Sequence[str], words: set[str]) -> list[str]:
    exact = [name for name in names if "".join(words_of(name)) in words]
    loose = [name for name in names if words & set(words_of(name))]
    plain = degree_columns(names)
    return exact or [name for name in loose if name in plain] or loose
