"""Lengths on the Earth: reading `--eps 200m`, and where each cluster lies."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpuclust.cli.errors import UserError

# The Earth's mean radius. Distances on this sphere are within 0.6% of the true ones.
_RADIUS_METRES = 6_371_008.8
_METRES = {"m": 1.0, "km": 1000.0, "ft": 0.3048, "mi": 1609.344}
USUAL_UNIT = "km"

_LENGTH = re.compile(
    rf"\s*(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*({'|'.join(_METRES)})?\s*", re.IGNORECASE
)


class Length(NamedTuple):
    value: float
    unit: str
    """Empty for a plain number."""

    @classmethod
    def parse(cls, text: str) -> "Length":
        if (match := _LENGTH.fullmatch(text)) is None:
            raise UserError(
                f"--eps takes a number, or on a map a length in {', '.join(_METRES)} such as 200m "
                f"or 1.5km, not {text!r}."
            )
        return cls(float(match[1] + (match[2] or "")), (match[3] or "").lower())

    def for_estimator(self) -> float:
        """A length on a map becomes radians."""
        return self.value * _METRES[self.unit] / _RADIUS_METRES if self.unit else self.value

    def __str__(self) -> str:
        return f"{self.value:g} {self.unit}".strip()


@dataclass
class Place:
    latitude: float
    longitude: float
    """Those of the centre, in degrees."""
    radius: float
    """From the centre to the farthest row, in `unit`."""
    unit: str


def places_of(radians: np.ndarray, labels: np.ndarray, unit: str) -> list[Place]:
    """Centres are means on the sphere, so a cluster may span the date line or a pole."""
    latitude, longitude = radians[labels >= 0].T
    labels = labels[labels >= 0]
    across = np.cos(latitude)
    vectors = np.array([across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)])
    x, y, z = sums = np.array([np.bincount(labels, axis) for axis in vectors])
    own = sums[:, labels]
    angles = np.arctan2(
        np.linalg.norm(np.cross(vectors, own, axis=0), axis=0), np.sum(vectors * own, axis=0)
    )
    radii = np.zeros(len(x))
    np.maximum.at(radii, labels, angles * _RADIUS_METRES / _METRES[unit])
    centres = np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
    figures = np.vstack([centres, radii]).T.tolist()
    return [Place(north, east, radius, unit) for north, east, radius in figures]
