"""A bounded number of small cells of points, whose graph the host can cluster."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from gpuclust.backends import Array
from gpuclust.density.labels import NOISE
from gpuclust.neighbors.neighborhoods import Neighborhoods

# Up to this many points, each is a cell. Beyond, this many cells keep the host's work fixed.
MOST_CELLS = 12_000

# Links are counted from this many points' rows.
LINK_SAMPLE = 60_000

# Enough links for each point to outweigh chance, and few enough to stay within a small group.
LINKED_NEIGHBORS = 20

# An edge that only one end lists counts as if the other had it in this column.
UNLISTED_COLUMN = 400

# Borders settle by this many votes of this many neighbours.
SETTLING_ROUNDS = 2
VOTERS = 10

# Cells grow by this many rounds between two looks at whether they still do.
GROWTH_ROUNDS = 4


class Cells(NamedTuple):
    seeds: Array
    """The position of each cell's first point. They are a sample chosen by content."""

    owners: np.ndarray
    """The label of each seed. A cell holds points of that label only."""

    of_point: Array
    """int32: each point's cell, or NOISE."""


def gather_cells(hoods: Neighborhoods, labels: Array, among: Array) -> Cells:
    """Grow a cell around each seed, from the points that the mask `among` marks."""
    xp, seeds = hoods.xp, hoods.points.sample(MOST_CELLS)
    cells = xp.full(len(hoods), NOISE, np.int32)
    xp.put(cells, seeds, xp.arange(len(seeds)))
    if len(seeds) < len(hoods):
        outside, before = len(hoods) - len(seeds), None
        while outside not in (0, before):
            for _ in range(GROWTH_ROUNDS):
                cells = hoods.primitives.first_labels(hoods.graph.indices, cells)
            outside, before = xp.sum(cells == NOISE), outside
        cells = settle(hoods, cells)
    owners = xp.take(labels, seeds)
    belongs = among & (xp.take(owners, xp.maximum(cells, 0)) == labels)
    return Cells(seeds, xp.to_host(owners), xp.where(belongs, cells, NOISE))


def settle(hoods: Neighborhoods, labels: Array) -> Array:
    """Let each point take the commonest label around it."""
    voters = min(VOTERS, linked_neighbors(hoods))
    for _ in range(SETTLING_ROUNDS):
        labels = hoods.primitives.neighbor_modes(hoods.graph.indices, voters, labels)
    return labels


def linked_neighbors(hoods: Neighborhoods) -> int:
    return min(LINKED_NEIGHBORS, max(1, len(hoods) // 4), hoods.graph.width)


def group_links(
    hoods: Neighborhoods, groups: Array, count: int
) -> tuple[sparse.csr_array, np.ndarray]:
    """On the host: the symmetric matrix of links between `count` groups, and the rows behind each.

    An edge is strong when each end is early in the other's list. That weakens the hubs which,
    in many dimensions, everyone lists. Noise is left out.
    """
    xp, graph, k = hoods.xp, hoods.graph, linked_neighbors(hoods)
    rows = hoods.points.sample(LINK_SAMPLE)
    others = xp.contiguous(xp.take(graph.indices, rows)[:, :k]).reshape(-1)
    own, second = xp.all_to_host([xp.take(groups, rows), xp.take(groups, others)])
    back_columns = xp.to_host(xp.take(graph.mutual, rows))[:, :k]
    back_columns = np.where(back_columns < graph.width, back_columns, UNLISTED_COLUMN)
    strengths = 1 / np.sqrt((2.0 + np.arange(k)) * (2.0 + back_columns)).ravel()

    first = own.repeat(k)
    kept = (first != NOISE) & (second != NOISE)
    links = sparse.csr_array((strengths[kept], (first[kept], second[kept])), shape=(count, count))
    return links + links.T, np.bincount(own + 1, minlength=count + 1)[1:]
