"""The default method from end to end. docs/autocluster.md explains each step."""

from typing import NamedTuple

import numpy as np

from gpuclust.auto.background import Background, find_background
from gpuclust.auto.gaps import Groups, find_groups
from gpuclust.auto.results import Result, Results
from gpuclust.backends import Array
from gpuclust.neighbors.coordinate_points import CoordinatePoints
from gpuclust.neighbors.neighborhoods import USUAL_WIDTH, Neighborhoods
from gpuclust.steps.labels import NOISE, cluster_sizes, fill_noise, number_by_size

# Clusters of small groups overrule the groups, so their borders must beat this times the margin.
CENTRES_CAUTION = 1.5


class DefaultClustering:
    """The chosen result and its alternatives, as labels of the points of `hoods`."""

    def __init__(self, hoods: Neighborhoods) -> None:
        self.hoods = hoods
        groups = find_groups(hoods)
        self.results = Results(hoods, groups)
        self.automatic = self.results.automatic
        self._is_small_group = groups.labels != NOISE

        # Small groups, and piles of equal rows, are clusters unless they form clusters themselves.
        self._centres = _cluster_centres(hoods, groups) if groups.hold_most else None
        if self._centres is not None:
            self.automatic = self._centres.for_points(self._centres.results.automatic)
            self._is_small_group = None
        elif _are_piles(hoods, self.automatic):
            self.automatic = _piles(hoods)
            self._is_small_group = self.automatic.labels != NOISE

    def background(self) -> Background:
        return find_background(self.hoods, self.automatic.labels, self._is_small_group)

    def with_count(self, wanted: int, min_cluster_size: int | None) -> Result:
        if self.automatic.n_clusters == wanted and min_cluster_size is None:
            return self.automatic
        if self._centres is not None and wanted < len(self._centres.results.hoods):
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
            labels=self.results.hoods.xp.take(result.labels, self.nearest),
            description=f"{result.description}, among groups of near copies",
        )


def _cluster_centres(hoods: Neighborhoods, groups: Groups) -> _Centres | None:
    """Small groups may be near copies within real clusters. None unless such clusters show."""
    xp, points = hoods.xp, hoods.points
    if not isinstance(points, CoordinatePoints):
        return None
    centres = xp.take(points.by_rank, xp.flatnonzero(cluster_sizes(xp, groups.labels)))
    if len(centres) <= hoods.graph.width:
        return None
    subset = points.subset(centres)
    no_groups = Groups(xp.full(len(subset), NOISE, np.int32), False)
    results = Results(Neighborhoods.search(subset), no_groups, CENTRES_CAUTION)
    if results.automatic.n_clusters == 1:
        return None
    nearest = xp.full(len(points), NOISE, np.int32)
    xp.put(nearest, centres, subset.point_of_row)
    return _Centres(results, fill_noise(hoods, nearest))


def _are_piles(hoods: Neighborhoods, found: Result) -> bool:
    """Whether rows are repeated so often, and are so few, that the repeats are the structure."""
    points = hoods.points
    is_measured = isinstance(points, CoordinatePoints) and points.is_spread
    could_be_piles = found.n_clusters == 1 or len(points) <= USUAL_WIDTH
    copies = points.median_weight / points.weight_unit
    return could_be_piles and not is_measured and 1 < len(points) <= 2 * copies and copies >= 2


def _piles(hoods: Neighborhoods) -> Result:
    xp, points = hoods.xp, hoods.points
    repeated = points.weights.astype(np.float64) >= 2 * points.weight_unit
    labels, count = number_by_size(points, xp.where(repeated, points.ranks, NOISE))
    return Result(
        labels, count, "piles of equal rows", 1 - points.weight_unit / points.median_weight
    )
