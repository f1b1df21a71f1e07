"""The default method from end to end. docs/autocluster.md explains each step."""

from typing import NamedTuple

import numpy as np

from gpuclust.auto.background import Background, find_background
from gpuclust.auto.gaps import Groups, find_groups
from gpuclust.auto.results import Result, Results
from gpuclust.backends import Array
from gpuclust.neighbors.graph import USUAL_WIDTH, NeighborGraph
from gpuclust.neighbors.indexing import subset
from gpuclust.steps.labels import NOISE, cluster_sizes, fill_noise, number_by_size

# Clusters of small groups overrule the groups, so their borders must beat this times the margin.
CENTRES_CAUTION = 1.5


class DefaultClustering:
    """The chosen result and its alternatives, as labels of the points of `graph`."""

    def __init__(self, graph: NeighborGraph) -> None:
        self.graph = graph
        groups = find_groups(graph)
        self.results = Results(graph, groups)
        self.automatic = self.results.automatic
        self._is_small_group = groups.labels != NOISE

        # Small groups, and piles of equal rows, are clusters unless they form clusters themselves.
        self._centres = _cluster_centres(graph, groups) if groups.hold_most else None
        if self._centres is not None:
            self.automatic = self._centres.for_points(self._centres.results.automatic)
            self._is_small_group = None
        elif _are_piles(graph, self.automatic):
            self.automatic = _piles(graph)
            self._is_small_group = self.automatic.labels != NOISE

    def background(self) -> Background:
        return find_background(self.graph, self.automatic.labels, self._is_small_group)

    def with_count(self, wanted: int, min_cluster_size: int | None) -> Result:
        if self.automatic.n_clusters == wanted and min_cluster_size is None:
            return self.automatic
        if self._centres is not None and wanted < len(self._centres.results.graph):
            return self._centres.for_points(self._centres.results.with_count(wanted, None))
        return self.results.with_count(wanted, min_cluster_size)

    def alternatives(self) -> list[Result]:
        """Other results than the automatic one, the most important first."""
        if self._centres is None:
            return self.results.alternatives()
        others = map(self._centres.for_points, self._centres.results.alternatives())
        return [self.results.automatic, *others]


class _Centres(NamedTuple):
    """A clustering of one point from each small group."""

    results: Results

    nearest: Array
    """For each of all the points, the position of the nearest of those."""

    def for_points(self, result: Result) -> Result:
        return result._replace(
            labels=self.results.graph.xp.take(result.labels, self.nearest),
            description=f"{result.description}, among groups of near copies",
        )


def _cluster_centres(graph: NeighborGraph, groups: Groups) -> _Centres | None:
    """Small groups may be near copies within real clusters. None unless such clusters show."""
    xp, points = graph.xp, graph.points
    if not points.has_coordinates:
        return None
    centres = xp.take(points.by_rank, xp.flatnonzero(cluster_sizes(xp, groups.labels)))
    if len(centres) <= graph.width:
        return None
    some = subset(points, centres)
    no_groups = Groups(xp.full(len(some), NOISE, np.int32), False)
    results = Results(NeighborGraph.search(some), no_groups, CENTRES_CAUTION)
    if results.automatic.n_clusters == 1:
        return None
    nearest = xp.full(len(points), NOISE, np.int32)
    xp.put(nearest, centres, some.point_of_row)
    return _Centres(results, fill_noise(graph, nearest))


def _are_piles(graph: NeighborGraph, found: Result) -> bool:
    """Whether rows are repeated so often, and are so few, that the repeats are the structure."""
    points = graph.points
    could_be_piles = found.n_clusters == 1 or len(points) <= USUAL_WIDTH
    copies = points.median_weight / points.weight_unit
    return could_be_piles and not points.is_spread and 1 < len(points) <= 2 * copies and copies >= 2


def _piles(graph: NeighborGraph) -> Result:
    xp, points = graph.xp, graph.points
    repeated = points.weights.astype(np.float64) >= 2 * points.weight_unit
    labels, count = number_by_size(points, xp.where(repeated, points.ranks, NOISE))
    return Result(
        labels, count, "piles of equal rows", 1 - points.weight_unit / points.median_weight
    )
