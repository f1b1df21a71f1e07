"""Giving flags, counts and categories a say only as far as they agree with other columns.

As a column of its own, a flag cuts every cluster in two, however small its step: enough rows always
show the gap. So among measurements it gets none, and instead moves its rows along the measurements,
whose own spread closes any gap that they do not bear out.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import chdtri
from threadpoolctl import threadpool_limits

from gpuclust.tables import discrete
from gpuclust.tables.encoding import Encoding, spans_of
from gpuclust.tables.statistics import chunks
from gpuclust.wording import excerpt, listed

# Correlations in so many rows are right to about 0.015. Hundreds of columns get fewer rows.
_MOST_ROWS, _FEWEST_ROWS, _MOST_VALUES = 5000, 500, 2**21
_ODDS = 1000
# Two columns that share less of their variance than this have nothing to tell each other.
_LEAST_SHARED = 0.01
# What a column has of its own keeps this weight, so that rows do not fall on a coarse lattice.
_OWN_WEIGHT = 0.3
# Groups that hold this much variance, beside the widest spread that is left, are the main ones.
_MAIN_RATIO = 2 / 3
# In order of a measurement that gives a column away, its level changes this rarely, beside chance.
_FEW_CHANGES = 0.05
_RANK_TOLERANCE = 1e-8


class Blend(NamedTuple):
    """Rows x become x[kept] * weights + x @ inward @ outward."""

    kept: np.ndarray
    weights: np.ndarray
    inward: np.ndarray
    outward: np.ndarray

    def apply(self, values: np.ndarray) -> np.ndarray:
        """Sparse products add in a fixed order, so a row's result owes nothing to the others."""
        inward, outward = sparse.csr_array(self.inward.T), sparse.csr_array(self.outward.T)
        result = np.empty((len(values), len(self.kept)), values.dtype)
        for rows in chunks(*values.shape):
            part = values[rows].astype(np.float64)
            result[rows] = part[:, self.kept] * self.weights + (outward @ (inward @ part.T)).T
        return result


class Verdict(NamedTuple):
    blend: Blend | None
    """None if no column agrees and none is a measurement, so that all stay as they are."""
    agreeing: list[range]
    is_categorical: bool = False
    derived: Sequence[range] = ()
    """They agree so well that they tell nothing new."""

    def notes(self, encodings: Sequence[Encoding], spans: Sequence[range]) -> list[str]:
        names = dict(zip(spans_of(encodings), (one["column"] for one in encodings), strict=True))
        role = "Flags, counts and categories weigh as far as they agree with the measurements"
        if self.is_categorical:
            role = "Most columns are categories, which weigh by what they have in common"
        idle = sorted(set(spans) - {*self.agreeing, *self.derived}, key=min)
        parts = {
            role: self.agreeing,
            "These follow from the measurements, and so add nothing": self.derived,
            "These agree with nothing, and so have no say": idle,
        }
        return [
            f"{words}: {listed([excerpt(names[span]) for span in some])}."
            for words, some in parts.items()
            if some and self.blend is not None
        ]


def rows_wanted(width: int) -> int:
    return int(np.clip(_MOST_VALUES // width, _FEWEST_ROWS, _MOST_ROWS))


def learn_blend(rows: np.ndarray, spans: Sequence[range]) -> Verdict:
    """`rows` are a sample with no gaps, and `spans` the places of the discrete columns."""
    rows = rows.astype(np.float64)
    rows = np.where(np.ptp(rows, axis=0) > 0, rows - rows.mean(axis=0), 0)
    measured = sorted(set(range(rows.shape[1])) - set(_places(spans)))
    singles = [range(place, place + 1) for place in measured if rows[:, place].any()]
    with threadpool_limits(1):
        bases = {span: _basis(rows[:, span]) for span in [*spans, *singles]}
        agreeing = _agreeing(bases, spans, list(bases))
        if discrete.are_most(len(agreeing), len(singles)):
            return Verdict(_on_shared_factors(rows, bases, agreeing, singles), agreeing, True)
        if not singles:
            return Verdict(None, list(spans))
        agreeing = _agreeing(bases, spans, singles)
        witnesses = np.hstack([bases[span] for span in singles])
        whole = _basis(witnesses)
        derived = [span for span in agreeing if _is_derived(rows[:, span], witnesses, whole)]
        movers = [span for span in agreeing if span not in derived]
        return Verdict(_along_measurements(rows, _places(movers), measured), movers, False, derived)


def _is_derived(columns: np.ndarray, singles: np.ndarray, whole: np.ndarray) -> bool:
    """Whether its levels are bands of one measurement or of a sum of them, as age groups are."""
    levels = np.unique(columns, axis=0, return_inverse=True)[1].ravel()
    shares = np.bincount(levels) / len(levels)
    most = len(shares) - 1 + _FEW_CHANGES * len(levels) * (1 - shares @ shares)
    best_single = singles[:, np.linalg.norm(columns.T @ singles, axis=0).argmax()]
    best_sum = whole @ np.linalg.svd(columns.T @ whole, full_matrices=False)[2][0]
    orders = (np.argsort(_rounded(one), kind="stable") for one in (best_single, best_sum))
    return any(np.count_nonzero(np.diff(levels[order])) <= most for order in orders)


def _along_measurements(rows: np.ndarray, movers: list[int], measured: list[int]) -> Blend:
    """Each row moves by what the discrete columns predict, which doubles its levels' distance.

    It moves less if they explain little beside the rest. They are then a trait within some larger
    groups, as sex is within species, and would cut each of those.
    """
    effects = np.linalg.lstsq(rows[:, movers], rows[:, measured], _RANK_TOLERANCE)[0]
    predicted = rows[:, movers] @ effects
    explained = np.sum(predicted**2)
    needed = _MAIN_RATIO * np.linalg.norm(rows[:, measured] - predicted, 2) ** 2
    if explained < needed:
        effects *= (explained / needed) ** 2
    inward = np.zeros((rows.shape[1], len(movers)))
    inward[movers, range(len(movers))] = 1
    return Blend(np.array(measured), np.ones(len(measured)), inward, _rounded(effects))


def _on_shared_factors(
    rows: np.ndarray, bases: dict[range, np.ndarray], agreeing: list[range], singles: list[range]
) -> Blend:
    """Each column becomes mostly what the factors that it shares with the others predict."""
    kept = sorted(_places([*agreeing, *singles]))
    scales = np.zeros(rows.shape[1])
    for span in [*agreeing, *singles]:
        scales[span] = 1 / np.linalg.norm(rows[:, span]) * np.sqrt(len(rows))
    together = np.hstack([bases[span] for span in [*agreeing, *singles]])
    factors, sizes, _ = np.linalg.svd(together, full_matrices=False)
    # Unrelated columns reach this size by chance: the edge of Marchenko and Pastur's law.
    n_factors = max(1, int(np.sum(sizes > 1 + np.sqrt(together.shape[1] / len(rows)))))
    factors, scaled = factors[:, :n_factors], rows[:, kept] * scales[kept]
    inward = np.zeros((rows.shape[1], n_factors))
    inward[kept] = np.linalg.lstsq(scaled, factors, _RANK_TOLERANCE)[0] * scales[kept, None]
    outward = (1 - _OWN_WEIGHT) * factors.T @ scaled
    return Blend(np.array(kept), *map(_rounded, (_OWN_WEIGHT * scales[kept], inward, outward)))


def _agreeing(
    bases: dict[range, np.ndarray], spans: Sequence[range], others: Sequence[range]
) -> list[range]:
    """Those that go with any one of the others, beyond chance, by Pearson's test."""
    witnesses = np.hstack([bases[other] for other in others])
    widths = np.array([bases[other].shape[1] for other in others])
    owners = np.repeat(np.arange(len(others)), widths)
    places = {other: place for place, other in enumerate(others)}

    @cache
    def limits(width: int) -> np.ndarray:
        by_chance = chdtri(np.maximum(width * widths, 1), 1 / _ODDS / len(others)) / len(witnesses)
        return np.maximum(by_chance, _LEAST_SHARED)

    def agrees(span: range) -> bool:
        shared = np.bincount(owners, np.sum((bases[span].T @ witnesses) ** 2, axis=0), len(others))
        if span in places:
            shared[places[span]] = 0
        return bool(np.any(shared > limits(bases[span].shape[1])))

    return list(filter(agrees, spans))


def _basis(columns: np.ndarray) -> np.ndarray:
    """Orthonormal columns with the same span."""
    vectors, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return vectors[:, sizes > _RANK_TOLERANCE * sizes[0]]


def _places(spans: Sequence[range]) -> list[int]:
    return [place for span in spans for place in span]


def _rounded(values: np.ndarray) -> np.ndarray:
    """To 16 bits, far above the last ones, in which one machine's LAPACK differs from another's."""
    fractions, powers = np.frexp(values)
    return np.ldexp(np.rint(np.ldexp(fractions, 16)), powers - 16)
