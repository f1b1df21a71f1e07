"""Which rows are named as the most unusual."""

import numpy as np

MOST_NAMED = 5


def most_outlying(scores: np.ndarray) -> np.ndarray:
    """The places of the few highest outlier scores, among rows that are likelier noise than not."""
    likely = np.flatnonzero(scores > 0.5)
    return likely[np.argsort(-scores[likely], kind="stable")[:MOST_NAMED]]
