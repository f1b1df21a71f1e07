"""What a sample tells of each column: its far outliers, its useful width and its rounding."""

from dataclasses import dataclass

import numpy as np

from gpuclust.grid.binning import MOST_BINS, Grid
from gpuclust.grid.rows import RowSource
from gpuclust.grid.survey import Survey, limits_within

# At each end of a column, this share of the sample (at least one row) may be outliers.
TAIL_SHARE = 0.01

# Among fewer distinct rows than this, none is an outlier and equal gaps do not prove rounding.
FEW_ROWS = 8

# An outlier lies beyond an empty gap this many times as wide as the span of the rest.
OUTLIER_GAP = 10

# Towards a column's useful width, an empty gap counts for at most this share of that width.
WIDEST_GAP_SHARE = 0.25

# Gaussian tails stay within this many times the width of the central 98%; heavier ones do not.
TAIL_ALLOWANCE = 2

# A column is rounded if this share of its gaps are whole steps, to within the tolerance. The rest
# leaves room for imputed values, and the tolerance for float32.
ROUNDED_SHARE = 0.8
STEP_TOLERANCE = 0.02


@dataclass(frozen=True)
class Axes:
    """The columns, from which a grid of any resolution follows."""

    limits: np.ndarray

    widths: np.ndarray
    """The span without long tails and wide gaps; 0 for a column that is nearly constant."""

    steps: np.ndarray
    """What the column is rounded to, or 0."""

    fences: np.ndarray | None

    def grid(self, resolution: int) -> Grid:
        """`resolution` bins on each axis, and more where its span is many useful widths."""
        low, high = self.limits.T
        spans = high - low
        widths = np.maximum(self.widths, spans / MOST_BINS)
        stretch = np.divide(spans, widths, out=np.zeros_like(spans), where=self.widths > 0)
        # Whole doublings keep the grid from following every accident of the sample.
        stretched = np.ldexp(float(resolution), np.frexp(stretch)[1] - 1)
        # Three bins set the rare values of a nearly constant column apart.
        bins = np.where(stretch > 0, np.minimum(stretched, MOST_BINS), 3)
        bins[spans == 0] = 1
        limits = self.limits.copy()
        for axis in np.flatnonzero(self.steps):
            limits[axis], bins[axis] = _whole_steps(
                low[axis], high[axis], bins[axis], self.steps[axis]
            )
        return Grid(limits, bins.astype(np.int32), self.fences)


def _whole_steps(
    low: float, high: float, bins: float, step: float
) -> tuple[tuple[float, float], float]:
    """Give every bin as many of a rounded column's values, or the counts would show stripes."""
    levels = np.ceil((high - low) / step + 0.5)
    levels_per_bin = max(1, np.round(levels / bins), np.ceil(levels / MOST_BINS))
    bins = np.ceil(levels / levels_per_bin)
    start = low - step / 2
    return (start, max(high, start + bins * levels_per_bin * step)), bins


def default_limits(rows: RowSource, survey: Survey) -> np.ndarray:
    """Each column's least and greatest value, leaving out far outliers."""
    with np.errstate(over="ignore"):
        fences = np.array([_fences(column, survey.sample_weights) for column in survey.sample.T])
    if np.all((fences[:, 0] <= survey.limits[:, 0]) & (survey.limits[:, 1] <= fences[:, 1])):
        return survey.limits
    return limits_within(rows, fences)


def _fences(column: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Grow the column's core outwards over every gap that is not too wide."""
    order = np.argsort(column, kind="stable")
    values = column[order]
    first, last = _core(weights[order])
    if values[first] == values[last]:
        return -np.inf, np.inf
    while True:
        reach = OUTLIER_GAP * (values[last] - values[first])
        lower, upper = values[first] - reach, values[last] + reach
        grown = int(values.searchsorted(lower)), int(values.searchsorted(upper, "right")) - 1
        if grown == (first, last):
            return lower, upper
        first, last = grown


def _core(weights: np.ndarray) -> tuple[int, int]:
    """The first and last of the sorted rows that are in neither tail, by number or by weight."""
    count = len(weights)
    if count < FEW_ROWS:
        return 0, count - 1
    most_rows = max(1, int(TAIL_SHARE * count))
    most_weight = max(TAIL_SHARE * weights.sum(), np.median(weights))
    head = np.sum(np.cumsum(weights[:most_rows]) <= most_weight)
    tail = np.sum(np.cumsum(weights[::-1][:most_rows]) <= most_weight)
    return int(head), count - 1 - int(tail)


def describe_axes(survey: Survey, limits: np.ndarray, fences: np.ndarray | None) -> Axes:
    """Describe the columns within `limits`."""
    widths, steps = np.zeros((2, len(limits)))
    for axis, (column, (low, high)) in enumerate(zip(survey.sample.T, limits, strict=True)):
        values = np.sort(column[(low <= column) & (column <= high)])
        widths[axis] = min(high - low, TAIL_ALLOWANCE * _useful_width(values))
        steps[axis] = _rounding_step(values)
    if len(survey.sample) < FEW_ROWS:
        steps[steps > 1] = 0  # A few repeated points, rather than rounded measurements.
    return Axes(limits, widths, steps, fences)


def _useful_width(values: np.ndarray) -> float:
    """The span of sorted values without their tails, and with wide gaps narrowed."""
    first, last = _core(np.ones(len(values)))
    gaps = np.sort(np.diff(values[first : last + 1]))[::-1]
    if np.count_nonzero(gaps) < FEW_ROWS:
        return float(gaps.sum())
    # The solution of: width = sum of min(gap, WIDEST_GAP_SHARE × width).
    return min(
        float(gaps[narrowed:].sum()) / (1 - narrowed * WIDEST_GAP_SHARE)
        for narrowed in range(round(1 / WIDEST_GAP_SHARE))
    )


def _rounding_step(values: np.ndarray) -> float:
    """The step of which nearly all gaps between the sorted values are multiples, or 0."""
    gaps = np.diff(np.unique(values))
    if len(gaps) == 0:
        return 0.0
    smallest_usual = np.quantile(gaps, 0.25, method="lower")
    multiples = np.minimum(gaps, MOST_BINS * smallest_usual) / smallest_usual
    nearest = np.round(multiples)
    is_whole = (nearest > 0) & (nearest < MOST_BINS) & (abs(multiples - nearest) <= STEP_TOLERANCE)
    if is_whole.mean() < ROUNDED_SHARE:
        return 0.0
    return float(gaps[is_whole].sum() / nearest[is_whole].sum())
