"""How far rounding may have moved distances that the user computed."""

import numpy as np
from numpy.typing import DTypeLike

# Float32 arithmetic keeps distances within this share of their scale.
SHARE_OF_SCALE = 1e-4

# Two computations of one distance agree within this share of it, also in float32.
SHARE_OF_VALUE = 1e-6

# About this many distances show their scale.
SAMPLED_ENTRIES = 10_000


def last_bits(dtype: DTypeLike) -> float:
    """The error of a distance that is 1 minus a similarity, however small it is."""
    return 16 * float(np.finfo(dtype).eps) if np.dtype(dtype).kind == "f" else 0.0


def typical_distance(distances: np.ndarray) -> float:
    """The median of a sample of those that are positive and finite, or 0."""
    count = min(distances.size, SAMPLED_ENTRIES)
    sample = distances.flat[np.linspace(0, distances.size - 1, count).astype(np.int64)]
    usable = sample[(sample > 0) & np.isfinite(sample)]
    return float(np.median(usable)) if len(usable) else 0.0


def nearly_zero(distances: np.ndarray) -> float:
    """Within this of zero, on either side, an entry may be what rounding has made of zero."""
    return max(last_bits(distances.dtype), SHARE_OF_SCALE * typical_distance(distances))


def are_equal(first: np.ndarray, second: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """Entry by entry, for distances that were computed in `dtype`."""
    least = last_bits(dtype) * min(1, typical_distance(first))
    return np.isclose(first, second, SHARE_OF_VALUE, least)
