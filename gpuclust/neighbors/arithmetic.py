"""Arithmetic on arrays of size n that gives the same bits on any device and in any row order."""

import math

import numpy as np

from gpuclust.backends import Array, Arrays

# A power's exponent is rounded to this many binary places.
EXPONENT_BITS = 8

BITS_OF_ROOT_HALF = 0x3FE6A09E667F3BCD
_LOG_2 = 0.6931471805599453


def ordered_sum(xp: Arrays, values: Array) -> float:
    """Sum float64 values, none of them negative, pairwise in sorted order."""
    values = xp.sort(values)
    while len(values) > 1:
        half = len(values) // 2
        values[:half] += values[len(values) - half :]
        values = values[: len(values) - half]
    return float(xp.item(values, 0)) if len(values) else 0.0


def mean_and_deviation(xp: Arrays, values: Array) -> tuple[float, float]:
    """The mean and the sample standard deviation of float64 values that are not negative."""
    mean = ordered_sum(xp, values) / len(values)
    offsets = values - mean
    return mean, math.sqrt(ordered_sum(xp, offsets * offsets) / max(1, len(values) - 1))


def lower_median(xp: Arrays, values: Array) -> float:
    return xp.item(xp.sort(values), (len(values) - 1) // 2)


def power(xp: Arrays, base: Array, exponent: float) -> Array:
    """`base ** exponent` for an exponent in [0, 1], by square roots, which round alike anywhere."""
    bits = round(exponent * 2**EXPONENT_BITS)
    result = xp.full(len(base), 1.0, np.float64)
    for place in range(EXPONENT_BITS, -1, -1):
        if bits >> place & 1:
            result = result * base
        base = xp.sqrt(base)
    return result


def logarithm(values: Array) -> Array:
    """Natural logarithms of positive float64 values, to 1e-7. A library's vary by processor."""
    bits = values.view(np.int64)
    exponent = (bits - BITS_OF_ROOT_HALF) >> 52
    return logarithm_of_parts((bits - (exponent << 52)).view(np.float64), exponent)


def logarithm_of_parts(mantissa: Array, exponent: Array) -> Array:
    """The mantissa lies within a factor of the root of 2 from 1."""
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    square = ratio * ratio
    return exponent * _LOG_2 + ratio * (2.0 + square * (2 / 3 + square * (2 / 5 + square * 2 / 7)))


def scrambled(ranks: Array, seed: int) -> Array:
    """float64 in [0, 1), as if random: a hash of 32 bits whose products fit an int64."""
    bits = (ranks.astype(np.int64) + (seed + 1) * 0x9E3779B9) & 0xFFFFFFFF
    for factor in (0x45D9F3B, 0x2C1B3C6D, 0x297A2D39):
        bits = (bits ^ bits >> 16) * factor & 0xFFFFFFFF
    return (bits ^ bits >> 16).astype(np.float64) * 2.0**-32


def inverse_permutation(xp: Arrays, order: Array) -> Array:
    inverse = xp.empty(len(order), np.int32)
    xp.put(inverse, order, xp.arange(len(order)))
    return inverse


def evenly(xp: Arrays, values: Array, size: int) -> Array:
    """Up to `size` of the values, evenly spaced."""
    size = min(size, len(values))
    return xp.take(values, xp.arange(size, np.int64) * len(values) // size)


def row_entries(xp: Arrays, table: Array, rows: Array, columns: Array) -> Array:
    """`table[rows, columns]` for a C-contiguous table."""
    return xp.take(table.reshape(-1), rows.astype(np.int64) * table.shape[1] + columns)


def renumber_roots(xp: Arrays, roots: Array) -> tuple[Array, int]:
    """Number components from 0, given the root of each vertex. Also returns how many there are."""
    numbers = (xp.cumsum(roots == xp.arange(len(roots))) - 1).astype(np.int32)
    return xp.take(numbers, roots), xp.item(numbers, len(roots) - 1) + 1
