"""From the chosen columns to the matrix that is clustered, and from its labels back to rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpuclust.cli.columns import ColumnChoice
from gpuclust.cli.errors import UserError
from gpuclust.cli.scaling import standardised
from gpuclust.cli.tables import Column, Table
from gpuclust.cli.tables.base import chunk_rows
from gpuclust.cli.wording import counted, listed

# A total is at least this many times any one of its terms.
_LEAST_TOTAL_RATIO = 4
# A sum of rounded cells differs a little from the rounded sum.
_TOTAL_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Features:
    """The rows that take part."""

    values: np.ndarray
    """In the file's units."""

    matrix: np.ndarray
    """What the estimator gets: `values`, standardised or in radians where that was asked for."""

    names: list[str]
    """One for each dimension."""

    included: np.ndarray
    """Whether each row of the file takes part."""

    weights: np.ndarray | None = None
    has_total_row: bool = False

    def labels_of_rows(self, labels: np.ndarray) -> np.ma.MaskedArray:
        """A label for each row of the file. Rows that took no part are masked, and hold -1."""
        everyone = np.full(len(self.included), -1, np.int32)
        everyone[self.included] = labels
        return np.ma.MaskedArray(everyone, ~self.included)


def build_features(table: Table, choice: ColumnChoice, metric: str | None, scale: bool) -> Features:
    values = table.stack(choice.used)
    names = dimension_names(choice.used)
    included = _complete_rows(table, values, names)
    if choice.weights is not None:
        included &= _weighted_rows(table, choice.weights)
    has_total_row = bool(included[-1]) and _ends_in_totals(values)
    included[-1] &= not has_total_row
    if not included.any():
        gaps = [column.name for column in choice.used if np.isnan(column.numbers).any()]
        raise UserError(
            f"Every row has an empty cell. Leave out some of these with --exclude: {listed(gaps)}."
        )
    if metric == "haversine":
        _require_degrees(table, values, names)
    values = values if included.all() else values[included]
    matrix = as_clustered(values, metric)
    matrix = standardised(matrix) if scale else matrix
    if metric == "cosine" and not (has_direction := matrix.any(axis=1)).all():
        place = table.place(int(np.flatnonzero(included)[has_direction.argmin()]))
        raise UserError(f"Only zeros are in {place}, so it has no direction for --metric cosine.")
    weights = None if choice.weights is None else choice.weights.numbers[included]
    return Features(values, matrix, names, included, weights, has_total_row)


def dimension_names(columns: Sequence[Column]) -> list[str]:
    return [
        column.name if column.numbers.ndim == 1 else f"{column.name}[{index}]"
        for column in columns
        for index in range(column.width)
    ]


def as_clustered(values: np.ndarray, metric: str | None) -> np.ndarray:
    return np.radians(values, dtype=np.float64) if metric == "haversine" else values


def _complete_rows(table: Table, values: np.ndarray, names: list[str]) -> np.ndarray:
    """An empty cell only takes its row out, but an infinite one is a mistake."""
    complete = np.empty(len(values), bool)
    size = chunk_rows(values.shape[1])
    for start in range(0, len(values), size):
        rows = values[start : start + size]
        complete[start : start + size] = np.isfinite(rows).all(axis=1)
        if not complete[start : start + size].all() and np.isinf(rows).any():
            row, column = np.argwhere(np.isinf(rows))[0]
            raise UserError(
                f"In {table.place(start + int(row))}, column {names[column]!r} is infinite. "
                "Mend or empty the cell, or leave the column out with --exclude."
            )
    return complete


def _weighted_rows(table: Table, weights: Column) -> np.ndarray:
    if weights.numbers.ndim != 1:
        raise UserError(
            f"--weights: {weights.name!r} holds {counted(weights.width, 'number')} a row."
        )
    wrong = np.flatnonzero((weights.numbers < 0) | np.isinf(weights.numbers))
    if len(wrong):
        place = table.place(int(wrong[0]))
        raise UserError(f"In {place}, the weight {weights.name!r} is negative or infinite.")
    return ~np.isnan(weights.numbers)


def _ends_in_totals(values: np.ndarray) -> bool:
    """Whether the last row is the sum of those above it, in at least half of the columns."""
    if len(values) <= _LEAST_TOTAL_RATIO:
        return False
    above = values[:-1]
    with np.errstate(over="ignore", invalid="ignore"):
        sums = above.sum(axis=0, dtype=np.float64, where=~np.isnan(above))
        is_total = np.abs(values[-1] - sums) < _TOTAL_TOLERANCE * np.abs(sums)
    if 2 * np.count_nonzero(is_total) < len(is_total):
        return False
    # Values that cancel, or that are mostly zero, can match their sum by chance.
    largest = np.nanmax(np.abs(above[:, is_total].astype(np.float64)), axis=0)
    return bool(np.any(np.abs(sums[is_total]) > _LEAST_TOTAL_RATIO * largest))


def _require_degrees(table: Table, values: np.ndarray, names: list[str]) -> None:
    if values.shape[1] != 2:
        raise UserError("--metric haversine needs single numbers as latitude and longitude.")
    for column, (role, limit) in enumerate((("latitude", 90), ("longitude", 360))):
        outside = np.flatnonzero(np.abs(values[:, column]) > limit)
        if len(outside):
            raise UserError(
                f"In {table.place(int(outside[0]))}, column {names[column]!r} holds "
                f"{values[outside[0], column]:g}, which is no {role} in degrees. Check --latitude "
                "and --longitude."
            )
