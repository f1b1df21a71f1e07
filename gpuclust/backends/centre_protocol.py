"""The primitives of k-means: passes over all the values of some points.

Each call uses one CPU thread. The distance is the deciding one of `search_protocol.py`.
"""

from typing import NamedTuple, Protocol

import numpy as np

from gpuclust.backends.arrays import Array
from gpuclust.backends.coordinates import Coordinates

# Odd constants with well-mixed bits, from the golden ratio and from √2. kernels/centres.cu repeats
# them.
COLUMN_STEP = np.uint64(0x9E3779B97F4A7C15)
MIXER = np.uint64(0x6A09E667F3BCC909)


class Survey(NamedTuple):
    """An entry for each point."""

    keys: Array
    """int64, not negative: a hash of the columns and bits of the coordinates that are not zero."""

    largest: Array
    """float64: the greatest magnitude of a coordinate."""

    finest: Array
    """float64: the value of the lowest set bit of any coordinate, or infinity if all are zero."""


class TwoNearest(NamedTuple):
    """An entry for each point."""

    labels: Array
    """int32: the nearest centre, and the first of several."""

    first: Array
    """The squared distance to it."""

    second: Array
    """The least squared distance to another centre, or infinity if there is none."""


class CentrePrimitives(Protocol):
    def survey(self, points: Coordinates) -> Survey: ...

    def two_nearest(self, points: Coordinates, centres: Array) -> TwoNearest:
        """Measure each point against all the float64 `centres`."""

    def add_digits(
        self,
        points: Coordinates,
        labels: Array,
        weights: Array,
        scale: float,
        base: float,
        sums: Array,
    ) -> None:
        """Add each point's digits, times its int64 weight, to int64 `sums[label, place, column]`.

        A coordinate times `scale` lies within ±1. Its digits are those after the point in `base`,
        with its sign. Both numbers are powers of two.
        """
