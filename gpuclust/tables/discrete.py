"""Which columns take so few values that the gaps between those would pass for borders."""

from collections.abc import Sequence

import numpy as np

from gpuclust.heaping import MOST_FINER, usual_values
from gpuclust.tables import names, units
from gpuclust.tables.column import Column, Kind
from gpuclust.tables.encoding import Encoding, spans_of
from gpuclust.tables.statistics import Shape

FEWEST_ROWS = 30
"""With fewer, no agreement between columns can be told from chance."""

# Flags, ratings and counts up to about ten have steps of over this many standard deviations.
_COARSE_STEP = 1 / 3
_ROWS_A_LEVEL = 5
# The rarest values at either end say nothing of the others' steps.
_ENDS = (0.02, 0.98)
_MOST_LEVELS = 100
# A table is mostly categories if it has so many, and so many times its measurements.
_FEWEST_CATEGORIES, _MAJORITY = 4, 2


def discrete_spans(
    values: np.ndarray, columns: Sequence[Column], encodings: Sequence[Encoding]
) -> list[range]:
    """Where those columns lie in the matrix. Coordinates and pixels stay a part of their shapes."""
    if len(values) < FEWEST_ROWS:
        return []
    found = [
        span
        for column, encoding, span in zip(columns, encodings, spans_of(encodings), strict=True)
        if encoding["kind"] in ("category", "truth", "rank")
        or (encoding["kind"] == "number" and is_count(column))
    ]
    if not found:
        return []
    blocks = units.find_blocks(columns, encodings, [Shape.of(column) for column in values.T])
    shaped = {at for block in blocks if _are_pixels(values, block.places) for at in block.places}
    found = [span for span in found if span[0] not in shaped]
    n_dates = sum(encoding["kind"] == "date" for encoding in encodings)
    has_measurements = values.shape[1] > sum(map(len, found)) + n_dates
    return found if has_measurements or are_most(len(found), 0) else []


def _are_pixels(values: np.ndarray, places: Sequence[int]) -> bool:
    """Of columns in one unit: very many, or several that are all whole numbers."""
    if len(places) >= units.SHORTEST_UNNAMED:
        return True
    return len(places) >= units.SHORTEST_VECTOR and not np.any(values[:, places] % 1 > 0)


def is_count(column: Column) -> bool:
    """Whether its numbers are a flag, a rating or a small count: a few levels in even steps."""
    if column.kind != Kind.NUMBERS or names.is_axis(column.name):
        return False
    values = column.numbers[np.isfinite(column.numbers)]
    most = _MOST_LEVELS + int(MOST_FINER * len(values))
    if len(values) == 0 or len(np.unique(values[: 2 * most])) > most:
        return False
    values = np.sort(values).astype(np.float64)
    return _has_few_steps(values) or _has_few_steps(usual_values(values))


def _has_few_steps(values: np.ndarray) -> bool:
    levels = np.unique(values)
    if not 2 <= len(levels) <= min(_MOST_LEVELS, len(values) / _ROWS_A_LEVEL):
        return False
    low, high = np.quantile(values, _ENDS, method="nearest")
    step, steps = np.diff(levels).min(), np.diff(levels[(low <= levels) & (levels <= high)])
    spread = Shape.of(values.clip(low, high), with_strays=True).spread
    return bool(step >= _COARSE_STEP * spread and np.all(steps < 1.5 * step))


def are_most(n_discrete: int, n_measurements: int) -> bool:
    return n_discrete >= max(_FEWEST_CATEGORIES, _MAJORITY * n_measurements)
