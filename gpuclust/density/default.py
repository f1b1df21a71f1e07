"""The default method from end to end, with the two readings that repeated rows allow."""

from typing import NamedTuple

import numpy as np

from gpuclust.backends import Array
from gpuclust.density.background import Background, find_background
from gpuclust.density.gaps import Groups, find_groups
from gpuclust.density.labels import NOISE, fill_noise, first_points, number_by_size
from gpuclust.density.results import Result, Results
from gpuclust.neighbors.coordinate_points import CoordinatePoints
from gpuclust.neighbors.neighborhoods import Neighborhoods

# Clusters of small groups overrule the groups, so their borders must beat this times the margin.
CENTRES_CAUTION = 1.5


class DefaultClustering:
    """The chosen result and its alternatives, as labels of the points of `hoods`."""

    def __init__(self, hoods: Neighborhoods) -> None:
        self.hoods = hoods
        groups = find_groups(hoods)
        self.results = Results(hoods, groups)
        self.automatic = self.results.automatic
        self._exempt = groups.labels != NOISE
        self._centres = _cluster_centres(hoods, groups) if groups.hold_most else None
        if self._centres is not None:
            self.automatic = self._centres.for_points(self._centres.results.automatic)
            self._exempt = hoods.xp.full(len(hoods), False, np.bool_)
        elif self.results.findings.count == self.automatic.count and _are_piles(self):
            self.automatic = _piles(hoods)
            self._exempt = self.automatic.labels != NOISE

    def background(self) -> Background:
        return find_background(self.hoods, self.automatic.labels, self._exempt)

    def with_count(self, wanted: int, min_cluster_size: int | None) -> Result:
        if self.automatic.count == wanted and min_cluster_size is None:
            return self.automatic
        if self._centres is not None and wanted < len(self._centres.results.hoods):
            return self._centres.for_points(self._centres.results.with_count(wanted, None))
        return self.results.with_count(wanted, min_cluster_size)

    def alternatives(self, chosen: Result) -> list[Result]:
        if self._centres is None:
            return [self.automatic, *self.results.alternatives(chosen)]
        others = map(self._centres.for_points, self._centres.results.alternatives(chosen=self._centres.results.automatic))
        return [self.automatic, self.results.automatic, *others]


class _Centres(NamedTuple):
    """A clustering of one point from each small group."""

    results: Results

    nearest: Array
    """For each of all the points, the position of its centre, counted from 1."""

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
    centres = xp.take(points.by_rank, xp.flatnonzero(xp.bincount(groups.labels + 1, len(points) + 1)[1:]))
    if len(centres) <= hoods.graph.width:
        return None
    subset = points.subset(centres)
    no_groups = Groups(xp.full(len(subset), NOISE, np.int32), False)
    results = Results(Neighborhoods.search(subset), no_groups, CENTRES_CAUTION)
    if results.automatic.count == 1:
        return None
    nearest = xp.full(len(points), NOISE, np.int32)
    xp.put(nearest, centres, subset.point_of_row)
    return _Centres(results, fill_noise(hoods, nearest))


def _are_piles(clustering: DefaultClustering) -> bool:
    """Whether a few rows are each repeated so often that the repeats are the only structure."""
    points = clustering.hoods.points
    if isinstance(points, CoordinatePoints) and points.is_spread:
        return False
    copies = points.median_weight / points.weight_unit
    is_few = len(points) <= clustering.hoods.graph.width + 1
    return copies >= max(2, len(points) / 2) and (is_few or clustering.automatic.count == 1) and len(points) > 1


def _piles(hoods: Neighborhoods) -> Result:
    xp, points = hoods.xp, hoods.points
    repeated = points.weights.astype(np.float64) >= 2 * points.weight_unit
    labels, count = number_by_size(points, xp.where(repeated, points.ranks, NOISE))
    return Result(labels, count, "piles of equal rows", 1 - points.weight_unit / points.median_weight)
