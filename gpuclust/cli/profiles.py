"""What is typical of each cluster, and what sets it apart from the other rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gpuclust.cli.sampling import sampled

_MOST_TRAITS = 3
# In standard deviations of all rows. Half of one is the usual mark of a visible difference.
_LEAST_DIFFERENCE = 0.5
# A column with ten times the spread has a hundred times the say in squared distances.
_SWAMPING_RATIO = 10
_MOST_SWAMPING = 3


@dataclass(frozen=True)
class Trait:
    """A column in which a cluster differs from the other rows."""

    column: str
    median: float
    median_elsewhere: float


@dataclass(frozen=True)
class Profile:
    typical: int
    """The member nearest to the cluster's median."""

    traits: list[Trait]


def profile_clusters(
    values: np.ndarray, matrix: np.ndarray, labels: np.ndarray, names: Sequence[str]
) -> Iterator[Profile]:
    """Describe clusters 0, 1 and so on. `matrix` was clustered; `values` has the file's units."""
    everyone = sampled(np.arange(len(labels)))
    background = values[everyone].astype(np.float64)
    spreads = _spreads(background)
    order = np.argsort(labels, kind="stable")
    bounds = np.searchsorted(labels[order], np.arange(labels.max() + 2))
    for label in range(len(bounds) - 1):
        members = sampled(order[bounds[label] : bounds[label + 1]])
        points = matrix[members].astype(np.float64)
        typical = members[np.abs(points - np.median(points, axis=0)).sum(axis=1).argmin()]
        others = background[labels[everyone] != label]
        if label == 0:  # The largest cluster may leave few others in the sample.
            others = values[sampled(np.flatnonzero(labels != 0))].astype(np.float64)
        inside = values[members].astype(np.float64)
        yield Profile(int(typical), _traits(inside, others, spreads, names))


def swamping_columns(matrix: np.ndarray, names: Sequence[str]) -> tuple[list[str], float]:
    """The few columns that spread far wider than the rest, and by what factor; else none."""
    spreads = _spreads(sampled(matrix).astype(np.float64))
    widest = np.argsort(-spreads)[: np.count_nonzero(spreads)]
    for count in range(1, min(_MOST_SWAMPING + 1, len(widest))):
        ratio = spreads[widest[count - 1]] / spreads[widest[count]]
        if ratio >= _SWAMPING_RATIO:
            return [names[column] for column in widest[:count]], float(ratio)
    return [], 1.0


def _spreads(values: np.ndarray) -> np.ndarray:
    """Standard deviations, which are exactly 0 for a constant column and cannot overflow."""
    shifted = values - values[0]
    largest = np.abs(shifted).max(axis=0)
    return (shifted / np.where(largest > 0, largest, 1)).std(axis=0) * largest


def _traits(
    inside: np.ndarray, others: np.ndarray, spreads: np.ndarray, names: Sequence[str]
) -> list[Trait]:
    if len(others) == 0:
        return []
    differences = np.abs(inside.mean(axis=0) - others.mean(axis=0))
    differences /= np.where(spreads > 0, spreads, np.inf)
    traits = [
        Trait(
            names[column], float(np.median(inside[:, column])), float(np.median(others[:, column]))
        )
        for column in np.argsort(-differences, kind="stable")[:_MOST_TRAITS]
        if differences[column] >= _LEAST_DIFFERENCE
    ]
    return [trait for trait in traits if trait.median != trait.median_elsewhere]
