"""Sample weights as integers whose sums and ties are those that the user meant.

Five rows of 0.6 weigh 3, and weights of 1 and 2 tie in the same ways as 0.1 and 0.2. Neither holds
if each weight is merely rounded to binary places.
"""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from gpuclust.backends import Array, Arrays, Backend
from gpuclust.inputs import RowWeights, checked_weights, weight_unit

# A few roundings of float64, as from scaling the weights or from dividing them by their total.
ROUNDING = 2.0**-46

# The lightest weight has at most this many steps. Finer ones would be found in any two numbers.
MOST_STEPS = 1 << 20


def summable_weights(backend: Backend, sample_weight: Any, n_rows: int) -> RowWeights | None:
    """Check `sample_weight`, and count it in multiples of a common step if it has one.

    Otherwise weights are rounded up, so that rows which together reach a size never fall short.
    """
    if sample_weight is None:
        return None
    xp, weights = backend.xp, checked_weights(backend, sample_weight, n_rows)
    heaviest = xp.max(weights)
    unit = weight_unit(heaviest, n_rows)
    is_whole = not xp.any(xp.floor(weights) != weights)
    if not is_whole and (step := _common_step(xp, weights, heaviest, unit)):
        per_step = weight_unit(heaviest / step, n_rows)
        if per_step >= 1 and math.isfinite(per_step / step):
            steps = xp.floor(weights / step + 0.5)
            return RowWeights((steps * per_step).astype(np.int64), per_step / step)
    rounded_up = 0 - xp.floor(0 - weights * unit).astype(np.int64)
    return RowWeights(xp.maximum(rounded_up, (weights > 0).astype(np.int64)), unit)


def least_weight(rows: int, unit: float) -> int:
    """The least integer weight that is at least so many rows."""
    return math.ceil(min(rows * unit * (1 - ROUNDING), 2.0**62))


def most_weight(rows: float, unit: float) -> float:
    """The greatest weight that is at most so many rows."""
    return rows * unit * (1 + ROUNDING)


def _common_step(xp: Arrays, weights: Array, heaviest: float, unit: float) -> float | None:
    """The largest number of which all weights are multiples, if it is no finer than 1 / `unit`."""
    lightest, steps = xp.min(xp.where(weights > 0, weights, heaviest)), 1
    while steps <= MOST_STEPS and (step := lightest / steps) * unit >= 1:
        multiples = weights / step
        is_off = abs(multiples - xp.floor(multiples + 0.5)) > ROUNDING * multiples
        if not xp.any(is_off):
            return float(step)
        first_off = xp.min(xp.where(is_off, multiples, math.inf))
        steps *= max(2, Fraction(first_off).limit_denominator(MOST_STEPS).denominator)
    return None
