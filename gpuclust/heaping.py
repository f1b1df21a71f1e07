"""People write most values in whole steps, and a few more finely."""

import numpy as np

MOST_FINER = 0.05
"""The share of a column's values that may lie between its steps."""


def usual_values(values: np.ndarray) -> np.ndarray:
    """In order, without the rarest levels. Those that are equally rare go or stay together."""
    ordered = np.sort(values)
    counts = np.unique(ordered, return_counts=True)[1]
    repeats = np.repeat(counts, counts)
    return ordered[repeats >= np.quantile(repeats, MOST_FINER, method="lower")]
