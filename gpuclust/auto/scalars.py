"""Functions of one number, for loops and for arrays, that give the same bits on any processor."""

from typing import Any

import numpy as np

from gpuclust.backends.cpu.jit import helper, inlined
from gpuclust.backends.point_layout import CONTRAST_LIMIT
from gpuclust.neighbors.arithmetic import BITS_OF_ROOT_HALF, logarithm, logarithm_of_parts

# Odds beyond e to this power are as good as certain.
_SURE = 16.0

_logarithm_of_parts = inlined(logarithm_of_parts)


def squashed(values: Any) -> Any:
    return values / (1.0 + abs(values) / CONTRAST_LIMIT)


squash = inlined(squashed)


@helper
def log(value: float) -> float:
    bits = np.float64(value).view(np.int64)
    exponent = (bits - BITS_OF_ROOT_HALF) >> 52
    return _logarithm_of_parts(np.int64(bits - (exponent << 52)).view(np.float64), exponent)


def logs(values: Any) -> np.ndarray:
    return np.asarray(logarithm(np.asarray(values, np.float64)))


def chances(xp: Any, log_odds: Any) -> Any:
    """float64 probabilities. The exponential is a short series, squared six times."""
    step = xp.minimum(xp.maximum(log_odds.astype(np.float64), -_SURE), _SURE) / 64
    odds = 1 + step * (1 + step * (1 / 2 + step * (1 / 6 + step / 24)))
    for _ in range(6):
        odds = odds * odds
    return odds / (1 + odds)
