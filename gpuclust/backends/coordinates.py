"""Points as a view of the user's own values, which searches widen to float64 as they load them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from gpuclust.backends.arrays import Array, Arrays

# A dtype's place here is its *format*. kernels/coordinates.cuh repeats the order.
STORED_DTYPES = tuple(map(np.dtype, (np.int8, np.uint8, np.float16, np.float32, np.float64)))

# Unit vectors are rounded to this many binary places (0.1 mm on the Earth). Rows that differ
# only by rounding, such as multiples of one another or longitudes at a pole, become equal.
# kernels/coordinates.cuh repeats it.
DIRECTION_BITS = 36


@cache
def stored_dtype(dtype: np.dtype) -> np.dtype:
    """The narrowest that holds every value of `dtype`, or else float64."""
    return next((kept for kept in STORED_DTYPES if np.can_cast(dtype, kept)), STORED_DTYPES[-1])


@dataclass(frozen=True)
class Coordinates:
    """Point i is the row `rows[i]` of `values`, so choosing some points copies no values."""

    values: Array
    """In C order, and of one of STORED_DTYPES."""

    rows: Array
    """int32."""

    lengths: Array | None = None
    """float64, for each point. If given, a coordinate is the value over the length, rounded half
    up to DIRECTION_BITS places."""

    @classmethod
    def of(cls, xp: Arrays, points: Self | Array) -> Self:
        """A matrix stands for all its rows."""
        return points if isinstance(points, cls) else cls(points, xp.arange(len(points)))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, points: slice) -> "Coordinates":
        return self._chosen(lambda array: array[points])

    def __sizeof__(self) -> int:
        """Dask goes by this."""
        return self.value_bytes * len(self.values) + 12 * len(self)

    @property
    def columns(self) -> int:
        return int(self.values.shape[1])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.columns

    @property
    def value_bytes(self) -> int:
        """Of one row."""
        return int(self.columns * self.values.dtype.itemsize)

    @property
    def format(self) -> int:
        return STORED_DTYPES.index(self.values.dtype)

    @property
    def float_dtype(self) -> np.dtype:
        """float32 if that holds every coordinate, and otherwise float64."""
        is_single = self.lengths is None and self.values.dtype != np.float64
        return np.dtype(np.float32 if is_single else np.float64)

    def take(self, xp: Arrays, points: Array) -> "Coordinates":
        return self._chosen(lambda array: xp.take(array, points))

    def copied(self, xp: Arrays) -> "Coordinates":
        """The same points, with values of their own and no others."""
        return Coordinates(xp.take(self.values, self.rows), xp.arange(len(self)), self.lengths)

    def moved(self, move: Callable[[Array], Array]) -> "Coordinates":
        """To another device."""
        lengths = None if self.lengths is None else move(self.lengths)
        return Coordinates(move(self.values), move(self.rows), lengths)

    def _chosen(self, choose: Callable[[Array], Array]) -> "Coordinates":
        lengths = None if self.lengths is None else choose(self.lengths)
        return Coordinates(self.values, choose(self.rows), lengths)
