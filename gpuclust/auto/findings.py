"""The three kinds of border that the default method looks for, each tested against chance.

Each is looked for within the clusters that the last has left: gaps around small groups, dips in
density, and necks in the graph.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpuclust import progress
from gpuclust.auto.background import find_background
from gpuclust.auto.cells import Cells, gather_cells
from gpuclust.auto.communities import Level, community_levels, split_cells, split_points
from gpuclust.auto.dips import all_peaks, find_dips
from gpuclust.auto.gaps import Groups, strays_between
from gpuclust.auto.neck_evidence import NeckTest
from gpuclust.auto.necks import keep_necks
from gpuclust.backends import Array
from gpuclust.neighbors.graph import NeighborGraph
from gpuclust.steps.agreement import pairwise_ari
from gpuclust.steps.labels import NOISE, renumbered

GAPS, DIPS, NECKS = "gaps", "dips", "communities"

# A high power lets only near-identical proposals support each other.
SUPPORT_POWER = 4

# Necks must rival the borders already found. If those part a share of the points from the largest
# cluster, up to a half, this many times that share of the resolutions must show a neck.
RIVALRY = 1.1


class Proposal(NamedTuple):
    """What one kind of border gives at one scale, as the labels of the cells' seeds."""

    method: str
    k: int
    resolution: float | None
    seed_labels: np.ndarray
    n_clusters: int


class Split(NamedTuple):
    """A way to split the clusters at one level. Each array has an entry for each cell."""

    level: Level
    parts: np.ndarray
    evidence: np.ndarray


@dataclass
class Findings:
    """The clusters that gaps and dips part, and the ways in which necks may split them."""

    graph: NeighborGraph

    labels: Array
    """Numbered from 0 to `n_clusters`. Only the strays between small groups are noise."""
    n_clusters: int

    kinds: list[str]
    """The kinds of border that part them."""

    cells: Cells
    levels: list[Level]

    caution: float
    """What the test for necks multiplies its error by."""

    def tested(self, leniency: float = 1.0) -> list[Split]:
        """Each level's communities, joined until a neck parts every two.

        Waists are taken to be `leniency` times as wide as they are.
        """
        test = NeckTest.of(self.graph.dimension, self._parted(), self.caution, leniency)

        def split_at(level: Level) -> Split:
            return self._split(level, *keep_necks(level.communities, test))

        with ThreadPoolExecutor(self.graph.points.backend.threads) as pool:
            return list(pool.map(split_at, self.levels))

    def untested(self) -> list[Split]:
        evidence = np.ones(len(self.cells.owners))
        return [self._split(one, one.communities.labels, evidence) for one in self.levels]

    def proposal(self, parts: np.ndarray, resolution: float | None = None) -> Proposal:
        split = split_cells(self.cells, self.n_clusters, parts)
        count = max(self.n_clusters, int(split.max()) + 1)
        return Proposal(NECKS, self.graph.width, resolution, split, count)

    def proposals(self, splits: list[Split]) -> list[Proposal]:
        return [self.proposal(one.parts, one.level.resolution) for one in splits]

    def labels_of(self, proposal: Proposal) -> Array:
        return split_points(self.graph, self.cells, self.labels, proposal.seed_labels)

    def best(self, splits: list[Split]) -> Proposal | None:
        """Each cluster split at its own best level. None if that splits no cluster."""
        if not splits:
            return None
        owners = self.cells.owners
        needed = RIVALRY * min(0.5, self._parted())
        parts = np.full(len(owners), NOISE)
        for owner in np.unique(owners[np.any([one.parts != owners for one in splits], axis=0)]):
            members = np.flatnonzero(owners == owner)
            if (index := _best_level(splits, members, owner, needed)) is not None:
                parts[members] = splits[index].parts[members] * len(splits) + index
        return self.proposal(parts) if (parts != NOISE).any() else None

    def _parted(self) -> float:
        """The share of the points outside the largest cluster."""
        return float(1 - np.bincount(self.cells.owners + 1).max() / len(self.cells.owners))

    def _split(self, level: Level, parts: np.ndarray, evidence: np.ndarray) -> Split:
        return Split(level, split_cells(self.cells, self.n_clusters, parts), evidence)


def _best_level(splits: list[Split], members: np.ndarray, owner: int, needed: float) -> int | None:
    """The split of one cluster that most others resemble. Each counts by extent and evidence.

    None unless over the share `needed` of the levels that cut the cluster keep a cut.
    """
    parts = [one.parts[members] for one in splits]
    extents = np.array([np.mean(labels != owner) for labels in parts])
    cutting = sum(one.level.cuts_cluster(owner) for one in splits)
    if np.count_nonzero(extents) <= needed * cutting:
        return None
    weights = extents * np.array([one.evidence[members].mean() + 1e-3 for one in splits])
    likeness = pairwise_ari(parts) ** SUPPORT_POWER
    return int((weights * (likeness * weights).sum(axis=1)).argmax())


def find_borders(
    graph: NeighborGraph, groups: Groups, caution: float = 1.0
) -> tuple[Findings, list[Proposal]]:
    """Also returns what the gaps and each scale of the dips give on their own."""
    xp = graph.xp
    is_grouped = groups.labels != NOISE
    among = ~is_grouped & ~strays_between(graph, groups.labels)

    with progress.stage("Looking for dips in density"):
        scales = find_dips(graph, among, caution) if xp.any(among) else {}
        undivided = xp.full(len(graph), 0, np.int32)
        peaks = all_peaks(graph, list(scales.values())) if scales else undivided
        labels, count = renumbered(xp, xp.where(among, peaks + len(graph), groups.labels))

    with progress.stage("Looking for necks in the graph"):
        # A background has few edges to the clusters, and would pass for one.
        background = find_background(graph, labels, is_grouped).beyond_doubt()
        cells = gather_cells(graph, labels, among & ~background)
        levels = community_levels(graph, cells) if len(graph) > 1 else []

    n_groups = xp.sum(groups.labels == graph.points.ranks)
    steps = [(GAPS, graph.width, undivided, int(xp.any(among)))] if n_groups or not scales else []
    steps += [(DIPS, k, found.labels, len(found.summits)) for k, found in scales.items()]
    seeds_among, seed_groups = (xp.take(values, cells.seeds) for values in (among, groups.labels))
    proposals = []
    for method, k, found, n_found in steps:
        at_seeds = xp.where(seeds_among, xp.take(found, cells.seeds) + len(graph), seed_groups)
        own = xp.to_host(at_seeds)
        own = np.unique(np.append(own, NOISE), return_inverse=True)[1][:-1] - 1
        proposals.append(Proposal(method, k, None, own, n_groups + n_found))

    kinds = ["gaps"] if n_groups else []
    if any(len(found.summits) > 1 for found in scales.values()):
        kinds.append("dips in density")
    return Findings(graph, labels, count, kinds, cells, levels, caution), proposals
