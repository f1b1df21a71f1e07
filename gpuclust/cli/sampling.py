"""Looking at some of the rows, the same ones on every run."""

from functools import lru_cache

import numpy as np

# Medians and spreads of this many rows are within a few per cent of those of all.
SAMPLE_ROWS = 2000


def sampled(rows: np.ndarray) -> np.ndarray:
    """A random sample, in order. An even stride could fall in step with a pattern in the rows."""
    return rows if len(rows) <= SAMPLE_ROWS else rows[_choice(len(rows))]


@lru_cache(maxsize=1)  # Every column of a table asks for the same.
def _choice(n_rows: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).choice(n_rows, SAMPLE_ROWS, replace=False))
