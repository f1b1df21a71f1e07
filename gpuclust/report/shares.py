"""What part of the whole each cluster is, when rows have weights or are a sample."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gpuclust.plot.palette import NOISE
from gpuclust.wording import counted


def row_weights(
    labels: np.ndarray, weights: Any, sizes: Mapping[int, int] | None
) -> np.ndarray | None:
    """A sample may favour small clusters, so each row also stands for those that were not drawn."""
    if weights is not None:
        weights = np.asarray(weights, np.float64)
        if weights.shape != labels.shape:
            raise ValueError(
                f"weights must have an entry for each of {counted(len(labels), 'row')}."
            )
        weights = np.where(labels >= NOISE, weights, 0)
        if not (np.all(weights >= 0) and 0 < weights.sum() < np.inf):
            raise ValueError("weights must be finite, not negative, and not all zero.")
    if sizes is None:
        return weights
    present, places, counts = np.unique(labels, return_inverse=True, return_counts=True)
    stands_for = np.array([sizes.get(label, 0) for label in present.tolist()]) / counts
    return np.where(labels >= NOISE, stands_for[places], 0) * (1 if weights is None else weights)


def totals_of(labels: np.ndarray, weights: np.ndarray | None) -> dict[int, float]:
    present, places = np.unique(labels, return_inverse=True)
    return dict(zip(present.tolist(), np.bincount(places, weights).tolist(), strict=True))


def shares_of(totals: Mapping[int, float]) -> dict[int, float]:
    """Among the rows that took part."""
    taking_part = {label: total for label, total in totals.items() if label >= NOISE}
    whole = sum(taking_part.values()) or 1
    return {label: total / whole for label, total in taking_part.items()}
