"""Whether communities are parted by a neck: a border much narrower than they are. On the host.

In many dimensions density barely dips between clusters, but few edges cross from one to the other.
Modularity also cuts a featureless cloud, but then each part's border is about as wide as its
*waist*, the cut through its own middle. A border with several sides counts as the root of their
summed squares, which keeps that true in any number of dimensions.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from gpuclust.density.modularity import contract
from gpuclust.density.waists import find_waists

# Without structure a waist is this share of a border of many sides, and up to twice that of one.
CHANCE_SHARE = 0.46

# No border is taken to be narrower than this, which is about one close pair's link.
NARROWEST_BORDER = 0.3

# A long shape has many places for a chance neck: one for each time that it holds this many points
# for each unit of its waist. The evidence must exceed MARGIN times their logarithm.
POINTS_FOR_PLACE = 11
MARGIN = 2.5

# Evidence counts up to this much. The far side of a border lends this share of its own.
SURE = 2.5
LENT_SHARE = 0.45

# If all communities of a cluster pass, one amid them needs this much less evidence.
COMPANY = 4.5


class Borders(NamedTuple):
    """The links between communities, each from both sides, sorted by `first`."""

    first: np.ndarray
    second: np.ndarray
    widths: np.ndarray

    def joined(self, names: np.ndarray) -> "Borders":
        first, second = names[self.first].astype(np.int64), names[self.second]
        crosses = first != second
        pairs, inverse = np.unique((first * len(names) + second)[crosses], return_inverse=True)
        return Borders(*np.divmod(pairs, len(names)), np.bincount(inverse, self.widths[crosses]))


class Communities(NamedTuple):
    """A partition of the cells, with what the test needs of each community."""

    labels: np.ndarray
    """Of the cells."""
    owners: np.ndarray
    """The cluster that each lies in, counted from 1."""
    sizes: np.ndarray
    waists: np.ndarray
    borders: Borders


def measure(
    links: sparse.csr_array, sizes: np.ndarray, owners: np.ndarray, labels: np.ndarray
) -> Communities:
    """`sizes`, `owners` and `labels` are those of the cells that `links` joins."""
    first_cells = np.unique(labels, return_index=True)[1]
    between = contract(links, labels).tocoo()
    borders = Borders(between.row, between.col, between.data).joined(np.arange(len(first_cells)))
    waists = find_waists(links, labels)
    return Communities(labels, owners[first_cells] + 1, np.bincount(labels, sizes), waists, borders)


def keep_necks(communities: Communities, caution: float) -> tuple[np.ndarray, float]:
    """Join communities until a neck parts every two. `caution` multiplies the margin.

    Returns the labels of the cells, with -1 for an unlinked community that is no evidence of a
    split, and the mean of the evidence.
    """
    labels, owners, sizes, waists, borders = communities
    count, waists = len(sizes), waists.copy()
    wholes = np.maximum(np.bincount(owners, sizes)[owners], 1)
    evidence, sides = _evidence(waists, borders, wholes, caution)

    # The share of the cluster that passes, less what one lucky community would give.
    shares = sizes / wholes
    passing = np.maximum(np.bincount(owners, shares * ((evidence > 0) - shares)), 0)[owners]
    while True:
        targets, widths = _widest(borders, count)
        sureness = np.clip(evidence, 0, SURE)
        standings = evidence + COMPANY * passing * (1 - 1 / sides)
        is_weak = standings + LENT_SHARE * sureness[targets] < 0
        movers = _weakest_around(np.where(is_weak & (widths > 0), standings, np.inf), targets)
        if len(movers) == 0:
            return np.where(is_weak[labels], -1, labels), float(sureness[labels].mean())

        np.maximum.at(waists, targets[movers], np.maximum(waists, widths)[movers])
        names = np.arange(count)
        names[movers] = targets[movers]
        labels, borders = names[labels], borders.joined(names)
        evidence, sides = _evidence(waists, borders, wholes, caution)


def _evidence(
    waists: np.ndarray, borders: Borders, wholes: np.ndarray, caution: float
) -> tuple[np.ndarray, np.ndarray]:
    """By how much each community's neck beats chance, and how many sides its border has."""
    total, squares = (
        np.bincount(borders.first, borders.widths**exponent, len(waists)) for exponent in (1, 2)
    )
    sides = np.divide(total**2, squares, out=np.ones(len(waists)), where=squares > 0)
    by_chance = CHANCE_SHARE * (1 + 1 / sides) * (np.sqrt(squares) + NARROWEST_BORDER)

    # Widths are counts, so the error of their ratio's logarithm falls with their square root.
    counts = np.maximum(waists, 1)
    narrowing = np.log(np.maximum(waists, 1e-9) / by_chance) * np.sqrt(counts) / 2
    # A border of many sides cannot slide to where chance has left it narrow.
    margin = caution * MARGIN * np.log1p(wholes / counts / POINTS_FOR_PLACE) / sides**0.25
    return narrowing - margin, sides


def _widest(borders: Borders, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each community's widest border: its other side, and its width. With none, itself and 0."""
    targets, widths = np.arange(count), np.zeros(count)
    np.maximum.at(widths, borders.first, borders.widths)
    ties = np.flatnonzero(borders.widths == widths[borders.first])
    widest = ties[np.unique(borders.first[ties], return_index=True)[1]]
    targets[borders.first[widest]] = borders.second[widest]
    return targets, widths


def _weakest_around(standings: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Those of finite standing that are weaker than their target, and than all that target them."""
    places = np.argsort(np.argsort(standings, kind="stable"))
    first_comers = np.full(len(places), len(places))
    np.minimum.at(first_comers, targets, places)
    return np.flatnonzero(
        np.isfinite(standings) & (places < places[targets]) & (places < first_comers)
    )
