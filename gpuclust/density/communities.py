"""Groups that few edges of the neighbour graph leave.

In many dimensions density barely dips between groups, but neighbours still tend to share one.
The device gathers the points into small cells, and the host clusters the graph of the cells.
"""

import numpy as np
from scipy import sparse

from gpuclust.backends import Array
from gpuclust.density.labels import NOISE, renumbered
from gpuclust.density.modularity import find_communities
from gpuclust.neighbors.points import Points

# Enough links for each point to outweigh chance, and few enough to stay within a small group.
LINKED_NEIGHBORS = 20

# Up to this many points, each is a cell. Beyond, this many cells keep the host's work fixed.
MOST_CELLS = 12_000

# The links between cells are counted from this many points' rows.
LINK_SAMPLE = 60_000

# Cells grow from their seeds by the votes of this many neighbours, and borders settle likewise.
VOTERS = 10
CELL_ROUNDS = 2
BORDER_ROUNDS = 2

# Cells that have not covered the points after this many rounds get more seeds.
GROWTH_ROUNDS = 8


class Communities:
    """The method for any resolution, with the graph of cells built once."""

    def __init__(self, points: Points) -> None:
        self.points = points
        self.k = linked_neighbors(points)
        self._voters = min(VOTERS, self.k)
        self._cells = self._find_cells()
        self._links = group_links(points, self._cells, self.k)

    def cluster(self, resolution: float) -> Array:
        """Label the points by their cells' communities."""
        xp = self.points.backend.xp
        communities = find_communities(self._links, resolution).astype(np.int32)
        return xp.take(xp.to_device(communities), self._cells)

    def settle(self, labels: Array, rounds: int = BORDER_ROUNDS) -> Array:
        """Let each point take the commonest label around it."""
        indices = self.points.graph(self.k).indices
        for _ in range(rounds):
            labels = self.points.backend.graph.neighbor_modes(indices, self._voters, labels)
        return labels

    def _find_cells(self) -> Array:
        """Number the cells from 0, in the order of their seeds' ranks."""
        points, xp = self.points, self.points.backend.xp
        if len(points) <= MOST_CELLS:
            return points.ranks
        cells = xp.full(len(points), NOISE, np.int32)
        while xp.any(cells == NOISE):
            free = xp.flatnonzero(xp.take(cells, points.by_rank) == NOISE)
            seeds = free[:: -(-len(free) // MOST_CELLS)].astype(np.int32)
            xp.put(cells, xp.take(points.by_rank, seeds), seeds)
            for _ in range(GROWTH_ROUNDS):
                cells = xp.where(cells == NOISE, self.settle(cells, 1), cells)
                if not xp.any(cells == NOISE):
                    break
        return renumbered(points, self.settle(cells, CELL_ROUNDS))


def linked_neighbors(points: Points) -> int:
    return min(LINKED_NEIGHBORS, len(points) // 4, points.most_neighbors)


def first_points(points: Points, groups: Array) -> Array:
    """The position of the lowest rank in each group. Groups are numbered from 0, with no gaps."""
    xp = points.backend.xp
    lowest_ranks = xp.full(xp.max(groups) + 2, len(points), np.int32)
    xp.minimum_at(lowest_ranks, groups + 1, points.ranks)
    return xp.take(points.by_rank, lowest_ranks[1:])


def group_links(points: Points, groups: Array, k: int) -> sparse.csr_array:
    """How strongly groups of points are linked, as a symmetric host matrix. Noise is left out.

    An edge is strong when each end is early in the other's list. That weakens the hubs which,
    in many dimensions, everyone lists.
    """
    xp = points.backend.xp
    graph = points.graph(k)
    sampled = xp.full(len(points), False, np.bool_)
    xp.put(sampled, points.sample(LINK_SAMPLE), True)
    xp.put(sampled, first_points(points, groups), True)
    rows = xp.take(points.by_rank, xp.flatnonzero(xp.take(sampled, points.by_rank)))
    others = xp.contiguous(xp.take(graph.indices, rows)[:, :k]).reshape(-1)

    def at_ends(values: Array) -> tuple[np.ndarray, np.ndarray]:
        return xp.to_host(xp.take(values, rows)).repeat(k), xp.to_host(xp.take(values, others))

    back_columns = xp.to_host(xp.take(graph.mutual, rows))[:, :k]
    strengths = 1 / np.sqrt((2.0 + np.arange(k)) * (2.0 + back_columns)).ravel()
    strengths *= np.minimum(*at_ends(points.weights)) / points.median_weight
    first, second = at_ends(groups)
    kept = (first != NOISE) & (second != NOISE)
    count = xp.max(groups) + 1
    links = sparse.csr_array((strengths[kept], (first[kept], second[kept])), shape=(count, count))
    return links + links.T
