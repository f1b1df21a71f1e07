"""The three kinds of border that the default method looks for, each tested against chance.

Each is looked for within the clusters that the last has left: gaps around small groups, dips in
density, and necks in the graph.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpuclust import progress
from gpuclust.backends import Array
from gpuclust.density.agreement import pairwise_ari
from gpuclust.density.background import find_background
from gpuclust.density.cells import Cells, gather_cells
from gpuclust.density.communities import Level, community_levels, split_cells, split_points
from gpuclust.density.dips import all_peaks, find_dips
from gpuclust.density.gaps import Groups, strays_between
from gpuclust.density.labels import NOISE, renumbered
from gpuclust.density.necks import keep_necks
from gpuclust.neighbors.neighborhoods import Neighborhoods

GAPS, DIPS, NECKS = "gaps", "dips", "communities"

# A high power lets only near-identical proposals support each other.
SUPPORT_POWER = 4

# Chance necks are rarer in more dimensions, so beyond two their margin falls with this power.
DIMENSION_POWER = 0.8

# Along a line no path avoids a chance gap. The margin's factors at these intrinsic dimensions:
LINE_CAUTION = {1.0: 1.75, 1.25: 1.0}

# Necks must rival the borders already found. Their *rivalry* is the share of the points that those
# part from the largest cluster, up to a half. A larger share of the resolutions must show a neck,
# and the margin rises by this times it.
RIVALRY_CAUTION = 0.25


class Proposal(NamedTuple):
    """What one kind of border gives at one scale, as the labels of the cells' seeds."""

    method: str
    k: int
    resolution: float | None
    seed_labels: np.ndarray
    n_clusters: int

    evidence: float = 1.0
    """For communities, the mean evidence for their necks."""


@dataclass
class Findings:
    """The clusters that gaps and dips part, and the ways in which necks may split them."""

    hoods: Neighborhoods

    labels: Array
    """Numbered from 0 to `n_clusters`. Only the strays between small groups are noise."""
    n_clusters: int

    kinds: list[str]
    """The kinds of border that part them."""

    cells: Cells
    levels: list[Level]

    caution: float
    """What the test for necks multiplies its margin by."""

    @property
    def rivalry(self) -> float:
        owners = self.cells.owners
        return min(0.5, 1 - int(np.bincount(owners + 1).max()) / len(owners))

    def tested(self, leniency: float = 1.0) -> list[Proposal]:
        """Each level's communities, joined until a neck parts every two.

        Waists are taken to be `leniency` times as wide as they are.
        """
        dimension = self.hoods.dimension
        on_line = float(np.interp(dimension, [*LINE_CAUTION], [*LINE_CAUTION.values()]))
        caution = self.caution * on_line * min(1, 2 / dimension) ** DIMENSION_POWER
        caution *= 1 + RIVALRY_CAUTION * self.rivalry
        proposals = []
        for level in self.levels:
            communities = level.communities._replace(waists=level.communities.waists * leniency)
            proposals.append(self.proposal(level, *keep_necks(communities, caution)))
        return proposals

    def proposal(self, level: Level, parts: np.ndarray, evidence: float = 1.0) -> Proposal:
        split = split_cells(self.cells, self.n_clusters, parts)
        count = max(self.n_clusters, int(split.max()) + 1)
        return Proposal(NECKS, self.hoods.graph.width, level.resolution, split, count, evidence)

    def labels_of(self, proposal: Proposal) -> Array:
        return split_points(self.hoods, self.cells, self.labels, proposal.seed_labels)

    def best(self, proposals: list[Proposal]) -> Proposal | None:
        """The split that most others resemble. Each counts by its extent and its evidence."""
        extents = np.array([np.mean(one.seed_labels != self.cells.owners) for one in proposals])
        if np.count_nonzero(extents) <= self.rivalry * len(proposals):
            return None
        weights = extents * np.array([one.evidence + 1e-3 for one in proposals])
        likeness = pairwise_ari([one.seed_labels for one in proposals]) ** SUPPORT_POWER
        return proposals[int((weights * (likeness * weights).sum(axis=1)).argmax())]


def find_borders(
    hoods: Neighborhoods, groups: Groups, caution: float = 1.0
) -> tuple[Findings, list[Proposal]]:
    """Also returns what the gaps and each scale of the dips give on their own."""
    xp = hoods.xp
    is_grouped = groups.labels != NOISE
    among = ~is_grouped & ~strays_between(hoods, groups.labels)

    def beside_groups(labels: Array) -> tuple[Array, int]:
        return renumbered(xp, xp.where(among, labels + len(hoods), groups.labels))

    with progress.stage("Looking for dips in density"):
        scales = find_dips(hoods, among, caution) if xp.any(among) else {}
        undivided = xp.full(len(hoods), 0, np.int32)
        peaks = all_peaks(hoods, list(scales.values())) if scales else undivided
        labels, count = beside_groups(peaks)

    with progress.stage("Looking for necks in the graph"):
        # A background has few edges to the clusters, and would pass for one.
        background = find_background(hoods, labels, is_grouped).beyond_doubt()
        cells = gather_cells(hoods, labels, among & ~background)
        levels = list(community_levels(hoods, cells)) if len(hoods) > 1 else []

    has_groups = xp.any(is_grouped)
    steps = [(GAPS, hoods.graph.width, undivided)] if has_groups or not scales else []
    steps += [(DIPS, k, found.labels) for k, found in scales.items()]
    proposals = []
    for method, k, found in steps:
        own, own_count = beside_groups(found)
        proposals.append(
            Proposal(method, k, None, xp.to_host(xp.take(own, cells.seeds)), own_count)
        )

    kinds = ["gaps"] if has_groups else []
    if any(len(found.summits) > 1 for found in scales.values()):
        kinds.append("dips in density")
    return Findings(hoods, labels, count, kinds, cells, levels, caution), proposals
