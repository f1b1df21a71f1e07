"""Telling a cluster's points from the background around it, and how firmly each belongs.

A point's *sparseness* is its neighbourhood's radius over the median in its cluster. In one
cluster, of any usual shape, points thin out ever faster with sparseness. Where they stop thinning
out, a second population has begun, and that is the background.
"""

import math
from typing import NamedTuple

import numpy as np

from gpuclust.backends import Array, Arrays
from gpuclust.backends.graph_protocol import LOW_WORD
from gpuclust.density.labels import NOISE, cluster_sizes, totals
from gpuclust.density.repeats import local_weights, spread_factors
from gpuclust.neighbors.arithmetic import lower_median
from gpuclust.neighbors.points import Points

# Enough for a radius to be steady, and few enough to follow a cluster's edge.
RADIUS_NEIGHBORS = 16

# Sparseness is counted at these levels, which are evenly spaced in its logarithm.
LEVEL_STEP = 0.05
LEVELS = np.exp(np.arange(-60, 100) * LEVEL_STEP)
MEDIAN_LEVEL = 60

# The rate at which points thin out is measured across this many levels.
WINDOW = 6

# A background begins where the rate has fallen to this share of its highest so far, since a heavy
# tail thins out slowly but steadily, and where the next window holds PLATEAU as many points as
# this one, since a Gaussian's would hold 0.55.
RATE_DROP = 0.6
PLATEAU = 0.8

# Points on the edge of a flat cluster are up to this sparse, and a background has this many.
EDGE_SPARSENESS = 1.4
FEWEST_BACKGROUND_POINTS = 5

# Radii vary by about this factor from place to place in an even background.
BACKGROUND_RANGE = 1.5

# A cluster can be a chance patch of background only if the background is this many times larger.
FALSE_CLUSTER_RARITY = 3

# With no background, a point is an outlier this many times as far above the median level as the
# densest tenth is below it, and never nearer than LEAST_OUTLIER.
OUTLIER_SPREADS = 10
LEAST_OUTLIER = 3.0


class Background:
    """Each point's radius, from which any partition's noise follows."""

    def __init__(self, points: Points, dimension: float) -> None:
        self.points = points
        # A Gaussian's tail thins out at the rate of its dimension, and at worst that of a plane.
        self._gaussian_rate = min(dimension, 2.0)
        self.k = min(RADIUS_NEIGHBORS, len(points) // 3, points.most_neighbors)
        self.radii = points.graph(self.k).radii(self.k)
        self._weights = points.weights
        if points.is_weighted:
            self._weights = local_weights(points, self.k)
            self.radii = _smooth_radii(points, self.k, self._weights, dimension)
        self._order = points.backend.xp.quick_argsort(self.radii)

    def sparseness(self, labels: Array) -> Array:
        """float64. Points that are already noise are measured against each other."""
        return self.radii / self.points.backend.xp.take(self.median_radii(labels), labels + 1)

    def median_radii(self, labels: Array) -> Array:
        """float64: that of the noise, and then that of each label."""
        xp = self.points.backend.xp
        groups = labels + 1
        # Sorting by group, and within each by radius, lets one running total find every median.
        keys = xp.sort(xp.take(groups, self._order).astype(np.int64) << 32 | xp.arange(len(groups)))
        order = xp.take(self._order, keys & LOW_WORD)
        running = xp.cumsum(xp.take(self._weights, order))
        sizes = totals(xp, groups, self._weights, xp.max(groups) + 1)
        middles = xp.searchsorted(running, xp.cumsum(sizes) - sizes // 2)
        return xp.take(self.radii, xp.take(order, middles)).astype(np.float64)

    def mask(self, labels: Array) -> Array:
        """The points that are background or outliers."""
        xp = self.points.backend.xp
        sparseness = self.sparseness(labels)
        levels = xp.searchsorted(xp.to_device(LEVELS), sparseness)
        weights = xp.to_host(totals(xp, levels, self._weights, len(LEVELS) + 1))
        counts = weights * (len(levels) / weights.sum())
        beyond = np.cumsum(counts[::-1])[::-1][1:]
        outliers = sparseness > _outlier_threshold(beyond, len(levels))
        background = sparseness > _background_threshold(beyond, self._gaussian_rate)
        count = xp.sum(background)
        if count == 0:
            return outliers

        # Sparseness is relative. It flags the fringe of a very dense cluster, though that is far
        # denser than the background, and misses a small cluster that is only more background.
        typical = lower_median(xp, xp.take(self.radii, xp.flatnonzero(background)))
        sizes = _own_sizes(xp, labels)
        radii = self.radii.astype(np.float64)
        is_false = (
            (radii / sparseness > typical / BACKGROUND_RANGE)
            & (sizes > self.k)
            & (sizes * FALSE_CLUSTER_RARITY < count)
        )
        return outliers | is_false | (background & (radii > typical / BACKGROUND_RANGE**2))

    def count_alike(self, labels: Array) -> Array:
        """int8: how many of each point's k neighbours share its label."""
        indices = self.points.graph(self.k).indices
        return self.points.backend.graph.count_alike(indices, self.k, labels).astype(np.int8)


class Firmness(NamedTuple):
    """What a result's probabilities follow from. It is a byte a point, as results share `radii`."""

    k: int
    radii: Array
    median_radii: Array
    """As from `Background.median_radii`."""
    alike: Array

    def probabilities(self, xp: Arrays, labels: Array) -> Array:
        """float32: the share of a point's neighbours in its cluster, less where it is sparse."""
        possible = xp.maximum(xp.minimum(_own_sizes(xp, labels), self.k + 1), 1).astype(np.float64)
        share = (self.alike + 1).astype(np.float64) / possible
        sparseness = self.radii / xp.take(self.median_radii, labels + 1)
        # A GPU would flush anything much smaller to zero.
        firmness = xp.maximum(share / xp.maximum(sparseness, 1.0), 2.0**-100)
        return xp.where(labels == NOISE, 0.0, firmness).astype(np.float32)


def _smooth_radii(points: Points, k: int, weights: Array, dimension: float) -> Array:
    """Radii up to a common factor, from totals over the neighbours.

    In rounded data one distance or one weight rises in steps, which would look like plateaus.
    """
    graph = points.graph(k)
    lengths = sum(graph.radii(column).astype(np.float64) for column in range(k // 2, k + 1))
    around = points.backend.graph.neighbor_sums(graph.indices, k, weights)
    return lengths * spread_factors(points, around, dimension)


def _own_sizes(xp: Arrays, labels: Array) -> Array:
    return xp.take(cluster_sizes(xp, labels), xp.maximum(labels, 0))


def _background_threshold(beyond: np.ndarray, gaussian_rate: float) -> float:
    """`beyond` counts the points above each level. Rates are taken one standard error in doubt."""
    entering, leaving = beyond[MEDIAN_LEVEL:-WINDOW], beyond[MEDIAN_LEVEL + WINDOW :]
    doubt = np.sqrt(entering - leaving + 1)
    width = WINDOW * LEVEL_STEP
    at_most = np.log((entering + doubt) / np.maximum(leaving, 1)) / width
    at_least = np.log((entering + 1) / (leaving + doubt)) / width
    slow = at_most < np.minimum(gaussian_rate, RATE_DROP * np.maximum.accumulate(at_least))
    thresholds = LEVELS[MEDIAN_LEVEL + WINDOW // 2 :][: len(slow)]
    windows = np.pad(entering - leaving, (0, WINDOW))
    level = windows[WINDOW:] >= PLATEAU * windows[:-WINDOW]
    found = slow & level & (leaving >= FEWEST_BACKGROUND_POINTS) & (thresholds >= EDGE_SPARSENESS)
    return float(thresholds[found.argmax()]) if found.any() else math.inf


def _outlier_threshold(beyond: np.ndarray, count: int) -> float:
    densest_tenth = LEVELS[np.argmax(beyond <= 0.9 * count)]
    return max(LEAST_OUTLIER, float(densest_tenth**-OUTLIER_SPREADS))
