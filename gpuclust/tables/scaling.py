"""Giving columns in different units an equal say in the distance."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpuclust.tables import units
from gpuclust.tables.column import Column
from gpuclust.tables.encoding import Encoding, feature_names, spans_of
from gpuclust.tables.statistics import Shape, chunks
from gpuclust.wording import excerpt, rounded

# A column with a quarter of another's spread has a sixteenth of its say in squared distances.
_SWAMPING_RATIO = 4
# The skew of an exponential distribution. Beyond it, a few large values make most of the spread.
_LONG_TAIL = 2
# An amount may have some refunds or debts.
_MOST_NEGATIVE = 0.1


class Scaling(NamedTuple):
    """A column becomes (x - centre) / spread, where x is first log(1 + x / knee) if it has one."""

    knees: np.ndarray
    """0 for none."""
    centres: np.ndarray
    spreads: np.ndarray

    @classmethod
    def none(cls, width: int) -> "Scaling":
        return cls(np.zeros(width), np.zeros(width), np.ones(width))

    @property
    def changes_values(self) -> bool:
        return bool(self.knees.any() or self.centres.any() or np.any(self.spreads != 1))

    def apply(self, values: np.ndarray) -> np.ndarray:
        if not self.changes_values:
            return values
        result = np.empty(values.shape, values.dtype)
        logged = np.flatnonzero(self.knees)
        for rows in chunks(*values.shape):
            part = values[rows].astype(np.float64)
            part[:, logged] = logarithms(part[:, logged], self.knees[logged])
            # The difference of halves cannot overflow.
            result[rows] = (part / 2 - self.centres / 2) / self.spreads * 2
        return result

    def undo(self, matrix: np.ndarray) -> np.ndarray:
        values = matrix * self.spreads + self.centres
        logged = np.flatnonzero(self.knees)
        values[:, logged] = amounts(values[:, logged], self.knees[logged])
        return values


def standardise_all(values: np.ndarray, encodings: Sequence[Encoding]) -> Scaling:
    """A mean of 0 and, unless it is constant, a spread of 1 for each column but the categories'."""
    scaling = Scaling.none(values.shape[1])
    for encoding, span in zip(encodings, spans_of(encodings), strict=True):
        for place in span if encoding["kind"] != "category" else ():
            shape = Shape.of(values[:, place], with_strays=True)
            scaling.centres[place], scaling.spreads[place] = shape.mean, shape.spread or 1
    return scaling


def scale_if_needed(
    values: np.ndarray,
    columns: Sequence[Column],
    encodings: Sequence[Encoding],
    apart: Sequence[range],
) -> tuple[Scaling, str | None]:
    """Also gives the evidence that it was needed, which continues "Scaled, since ...".

    The columns `apart` are to be blended, so they stay as they are and are no evidence.
    """
    shapes = [Shape.of(column) for column in values.T]
    blocks = units.find_blocks(columns, encodings, shapes, set(apart))
    blocks = [block for block in blocks if _spread(block, shapes) > 0]
    scaling = Scaling.none(values.shape[1])
    for block in blocks:
        if len(block.places) == 1 and block.unit not in units.STEPPED:
            (place,) = block.places
            scaling.knees[place] = _knee(values[:, place], shapes[place])
    has_categories = not apart and any(encoding["kind"] == "category" for encoding in encodings)
    n_long = int(np.count_nonzero(scaling.knees))
    evidence = _evidence(blocks, shapes, encodings, n_long, has_categories)
    if evidence is None:
        return Scaling.none(values.shape[1]), None
    for place in np.flatnonzero(scaling.knees).tolist():
        shapes[place] = Shape.of(logarithms(values[:, place], scaling.knees[place]))
    for block in blocks:
        scaling.centres[block.places] = [shapes[place].mean for place in block.places]
        scaling.spreads[block.places] = _spread(block, shapes)
    return scaling, evidence


def _evidence(
    blocks: list[units.Block],
    shapes: list[Shape],
    encodings: Sequence[Encoding],
    n_long: int,
    has_categories: bool,
) -> str | None:
    stated = {block.unit for block in blocks}
    if not blocks or stated == {"truth"}:
        return None
    if has_categories or (len(stated) > 1 and stated.intersection(units.STEPPED)):
        return "the columns are of different kinds"
    if len(stated - {""}) > 1:
        return f"they are in different units ({', '.join(sorted(stated - {''}))})"
    ordered = sorted(blocks, key=lambda block: _spread(block, shapes))
    ratio = _spread(ordered[-1], shapes) / _spread(ordered[0], shapes)
    if "" in stated and ratio > _SWAMPING_RATIO:
        names = feature_names(encodings)
        wide, narrow = (excerpt(names[ordered[end].places[0]]) for end in (-1, 0))
        return f"{wide} spreads {rounded(float(f'{ratio:.2g}'))} times as widely as {narrow}"
    return "most are amounts with long tails" if 2 * n_long > len(blocks) else None


def _spread(block: units.Block, shapes: Sequence[Shape]) -> float:
    """An embedding counts as one column in all, and each of some coordinates as one."""
    total = math.hypot(*(shapes[place].spread for place in block.places))
    return total if block.is_embedding else total / math.sqrt(len(block.places))


def _knee(values: np.ndarray, shape: Shape) -> float:
    """For a long-tailed amount, the median of its positive values; else 0.

    Smaller values stay almost linear. A plain logarithm would stretch them into a new tail, and
    log(1 + x) would depend on the unit.
    """
    positive = values[values > 0]
    if shape.skew <= _LONG_TAIL or np.sum(values < 0) >= _MOST_NEGATIVE * len(positive):
        return 0.0
    median = float(np.median(positive))
    return median if positive.max() / _SWAMPING_RATIO > median else 0.0


def amounts(values: np.ndarray, knees: np.ndarray | float) -> np.ndarray:
    return np.copysign(np.expm1(np.abs(values)) * knees, values)


def logarithms(values: np.ndarray, knees: np.ndarray | float) -> np.ndarray:
    return np.copysign(np.log1p(np.abs(values, dtype=np.float64) / knees), values)
