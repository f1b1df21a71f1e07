"""Marker genes: those that a cluster's cells express more than the other cells do."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

MOST_MARKERS = 10
MOST_MARKED_CLUSTERS = 500
"""Sums for so many clusters and 30,000 genes take 360 MB."""

# A gene that fewer of the cells express does not mark the cluster.
_LEAST_SHARE = 0.25
# Means half a standard deviation apart are the usual mark of a visible difference.
_LEAST_EFFECT = 0.5
_ODDS = 1000


@dataclass(frozen=True)
class Marker:
    """A gene's mean expression, and the share of cells with any: in a cluster, and elsewhere."""

    gene: str
    mean: float
    mean_elsewhere: float
    share: float
    share_elsewhere: float


class GeneSums(NamedTuple):
    """There is a group for each cluster, and a last one for all other cells."""

    genes: list[str]
    sizes: np.ndarray
    sums: np.ndarray
    """By group and gene: of the values, of their squares, and of the values above zero as 1."""

    @classmethod
    def joined(cls, parts: Sequence["GeneSums"]) -> "GeneSums":
        """Of the genes that all have."""
        if len(parts) == 1:
            return parts[0]
        places = [{gene: at for at, gene in enumerate(part.genes)} for part in parts]
        genes = [gene for gene in places[0] if all(gene in one for one in places)]
        sums = (p.sums[..., [at[g] for g in genes]] for p, at in zip(parts, places, strict=True))
        return cls(genes, np.sum([part.sizes for part in parts], axis=0), sum(sums, np.zeros(1)))

    def markers(self, hidden: Collection[str] = ()) -> list[list[Marker]]:
        """For each cluster, by falling Cohen's d. Each also beats chance by Welch's test."""
        totals, is_shown = self.sums.sum(axis=1), ~np.isin(self.genes, list(hidden))
        return [self._of(group, totals, is_shown) for group in range(len(self.sizes) - 1)]

    def _of(self, group: int, totals: np.ndarray, is_shown: np.ndarray) -> list[Marker]:
        sizes = np.array([[self.sizes[group]], [self.sizes.sum() - self.sizes[group]]])
        if sizes.min() < 2 or not self.genes:
            return []
        own = self.sums[:, group]
        means, squares, shares = np.stack([own, totals - own], axis=1) / sizes
        variances = np.maximum(squares - means**2, 0) * sizes / (sizes - 1)
        gaps = means[0] - means[1]
        # A gene that is the same in every cell differs by rounding alone.
        effects = gaps / np.sqrt(variances.mean(axis=0) + 1e-12 * squares.max(axis=0) + 1e-300)
        is_sure = gaps**2 > 2 * np.log(_ODDS * len(self.genes)) * (variances / sizes).sum(axis=0)
        is_marker = is_shown & is_sure & (effects >= _LEAST_EFFECT) & (shares[0] >= _LEAST_SHARE)
        found = np.flatnonzero(is_marker)
        best = found[np.argsort(-effects[found], kind="stable")[:MOST_MARKERS]]
        return [Marker(self.genes[g], *means[:, g].tolist(), *shares[:, g].tolist()) for g in best]
