"""A bounded number of small cells of points, whose graph the host can cluster."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from gpuclust.auto.cuts import CellGraph, totals_and_means
from gpuclust.auto.sparse_graphs import add_up_rows, within_groups
from gpuclust.backends import Array
from gpuclust.neighbors.graph import NeighborGraph
from gpuclust.steps.labels import NOISE
from gpuclust.steps.repeats import RADIUS_NEIGHBORS, density_radii

# Up to this many points, each is a cell. Beyond, this many cells keep the host's work fixed.
MOST_CELLS = 12_000

# Links are counted from this many points' rows.
LINK_SAMPLE = 60_000

# Enough links for each point to outweigh chance, and few enough to stay within a small group.
LINKED_NEIGHBORS = 20

# An edge that only one end lists counts as if the other had it in this column.
UNLISTED_COLUMN = 400

# Borders settle by this many votes of each point's neighbours.
SETTLING_ROUNDS = 2

# Cells grow by this many rounds between two looks at whether they still do.
GROWTH_ROUNDS = 4


class Cells(NamedTuple):
    seeds: Array
    """The position of each cell's first point. They are a sample chosen by content."""

    owners: np.ndarray
    """The label of each seed. A cell holds points of that label only."""

    of_point: Array
    """int32: each point's cell, or NOISE."""


def gather_cells(graph: NeighborGraph, labels: Array, among: Array) -> Cells:
    """Grow a cell around each seed, from the points that the mask `among` marks."""
    xp, seeds = graph.xp, graph.points.sample(MOST_CELLS)
    cells = xp.full(len(graph), NOISE, np.int32)
    xp.put(cells, seeds, xp.arange(len(seeds)))
    if len(seeds) < len(graph):
        outside, before = len(graph) - len(seeds), None
        while outside not in (0, before):
            for _ in range(GROWTH_ROUNDS):
                cells = graph.primitives.first_labels(graph.indices, cells)
            outside, before = xp.sum(cells == NOISE), outside
    owners = xp.take(labels, seeds)
    belongs = among & (xp.take(owners, xp.maximum(cells, 0)) == labels)
    return Cells(seeds, xp.to_host(owners), xp.where(belongs, cells, NOISE))


def settle(graph: NeighborGraph, labels: Array) -> Array:
    """Let each point take the commonest label of its mutual neighbours, so hubs sway few."""
    voters = linked_neighbors(graph)
    for _ in range(SETTLING_ROUNDS):
        labels = graph.primitives.neighbor_modes(graph.indices, graph.mutual, voters, labels)
    return labels


def linked_neighbors(graph: NeighborGraph) -> int:
    return min(LINKED_NEIGHBORS, max(1, len(graph) // 4), graph.width)


def cell_graph(graph: NeighborGraph, cells: Cells) -> CellGraph:
    """On the host."""
    xp, count = graph.xp, len(cells.owners)
    rows = graph.points.sample(LINK_SAMPLE)
    own = xp.to_host(xp.take(cells.of_point, rows)) + 1
    radii = xp.to_host(xp.take(density_radii(graph, graph.local_k(RADIUS_NEIGHBORS)), rows))
    sizes, means = totals_and_means(own, np.ones(len(own)), np.log(radii), count + 1)
    sizes, means = sizes[1:], means[1:]
    usual = totals_and_means(cells.owners + 1, sizes, means, 0)[1][cells.owners + 1]
    # Densities are exponentials of these, and must not overflow.
    sparsities = np.clip(graph.dimension * (means - usual), -100, 100)
    links = within_groups(group_links(graph, cells.of_point, count), cells.owners)
    return CellGraph(links, cells.owners, sizes, sparsities)


def group_links(graph: NeighborGraph, groups: Array, count: int) -> sparse.csr_array:
    """On the host: the symmetric matrix of links between `count` groups.

    An edge is strong when each end is early in the other's list. That weakens the hubs which,
    in many dimensions, everyone lists. Noise is left out.
    """
    xp, k = graph.xp, linked_neighbors(graph)
    rows = graph.points.sample(LINK_SAMPLE)
    others = xp.contiguous(xp.take(graph.indices, rows)[:, :k]).reshape(-1)
    own, second = xp.all_to_host([xp.take(groups, rows), xp.take(groups, others)])
    back_columns = xp.to_host(xp.take(graph.mutual, rows))[:, :k]
    columns = 2.0 + np.append(np.arange(graph.width), UNLISTED_COLUMN)
    strengths = (1 / np.sqrt(np.outer(columns[:k], columns)))[np.arange(k), back_columns].ravel()

    links = add_up_rows(k * np.arange(len(own) + 1), own, second, strengths, count)
    return links + links.T
