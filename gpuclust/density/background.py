"""Telling a cluster's points from the background around it, and how firmly each belongs.

A point's *sparseness* is its neighbourhood's radius over the median in its cluster. In one
cluster, of any usual shape, points thin out ever faster with sparseness. Where they stop thinning
out, a second population has begun, and that is the background.
"""

import math

import numpy as np

from gpuclust.backends import Array, Arrays
from gpuclust.density.labels import NOISE, totals
from gpuclust.density.repeats import local_weights, spread_factors
from gpuclust.neighbors.points import Points

# Enough for a radius to be steady, and few enough to follow a cluster's edge.
RADIUS_NEIGHBORS = 16

# Sparseness is counted at these levels, which are evenly spaced in its logarithm.
LEVEL_STEP = 0.05
LEVELS = np.exp(np.arange(-60, 100) * LEVEL_STEP)
MEDIAN_LEVEL = 60

# The rate at which points thin out is measured across this many levels.
WINDOW = 6

# A Gaussian's tail in two or more dimensions thins out at least this fast.
GAUSSIAN_RATE = 2.0

# The background begins where the rate has also fallen to this share of its highest so far. A
# heavy tail thins out slowly, but steadily.
RATE_DROP = 0.55

# Points on the edge of a flat cluster are up to this sparse, and a background has this many.
EDGE_SPARSENESS = 1.4
FEWEST_BACKGROUND_POINTS = 5

# With no background, a point is an outlier this many times as far above the median level as the
# densest tenth is below it, and never nearer than LEAST_OUTLIER.
OUTLIER_SPREADS = 10
LEAST_OUTLIER = 3.0


class Background:
    """Each point's radius, from which any partition's noise follows."""

    def __init__(self, points: Points, dimension: float) -> None:
        self.points = points
        self.k = min(RADIUS_NEIGHBORS, len(points) // 3, points.most_neighbors)
        self._radii = points.graph(self.k).radii(self.k).astype(np.float64)
        self._weights = points.weights
        if points.is_weighted:
            self._weights = local_weights(points, self.k)
            self._radii *= spread_factors(points, self._weights, dimension)
        self._order = points.backend.xp.quick_argsort(self._radii)

    def sparseness(self, labels: Array) -> Array:
        """float64. Points that are already noise are measured against each other."""
        xp = self.points.backend.xp
        groups = labels + 1
        # Sorting by group, and within each by radius, lets one running total find every median.
        keys = xp.sort(xp.take(groups, self._order).astype(np.int64) << 32 | xp.arange(len(groups)))
        order = xp.take(self._order, keys & (2**32 - 1))
        running = xp.cumsum(xp.take(self._weights, order))
        sizes = totals(xp, groups, self._weights, xp.max(groups) + 1)
        middles = xp.searchsorted(running, xp.cumsum(sizes) - sizes // 2)
        return self._radii / xp.take(xp.take(self._radii, xp.take(order, middles)), groups)

    def mask(self, sparseness: Array) -> Array:
        """The points that are background or outliers."""
        xp = self.points.backend.xp
        levels = xp.searchsorted(xp.to_device(LEVELS), sparseness)
        weights = xp.to_host(totals(xp, levels, self._weights, len(LEVELS) + 1))
        counts = weights * (len(levels) / weights.sum())
        beyond = np.cumsum(counts[::-1])[::-1][1:]
        return sparseness > min(
            _background_threshold(beyond), _outlier_threshold(beyond, len(levels))
        )

    def probabilities(self, labels: Array, sparseness: Array) -> Array:
        """float32: the share of a point's neighbours in its cluster, less where it is sparse."""
        backend, xp = self.points.backend, self.points.backend.xp
        alike = backend.graph.count_alike(self.points.graph(self.k).indices, self.k, labels)
        possible = xp.minimum(_cluster_sizes(xp, labels), self.k + 1).astype(np.float64)
        share = (alike + 1).astype(np.float64) / possible
        # A GPU would flush anything much smaller to zero.
        firmness = xp.maximum(share / xp.maximum(sparseness, 1.0), 2.0**-100)
        return xp.where(labels == NOISE, 0.0, firmness).astype(np.float32)


def _cluster_sizes(xp: Arrays, labels: Array) -> Array:
    return xp.take(xp.bincount(labels + 1, xp.max(labels) + 2), labels + 1)


def _background_threshold(beyond: np.ndarray) -> float:
    """`beyond` counts the points above each level. Rates are taken one standard error in doubt."""
    entering, leaving = beyond[MEDIAN_LEVEL:-WINDOW], beyond[MEDIAN_LEVEL + WINDOW :]
    doubt = np.sqrt(entering - leaving + 1)
    width = WINDOW * LEVEL_STEP
    at_most = np.log((entering + doubt) / np.maximum(leaving, 1)) / width
    at_least = np.log((entering + 1) / (leaving + doubt)) / width
    slow = at_most < np.minimum(GAUSSIAN_RATE, RATE_DROP * np.maximum.accumulate(at_least))
    thresholds = LEVELS[MEDIAN_LEVEL + WINDOW // 2 :][: len(slow)]
    found = slow & (leaving >= FEWEST_BACKGROUND_POINTS) & (thresholds >= EDGE_SPARSENESS)
    return float(thresholds[found.argmax()]) if found.any() else math.inf


def _outlier_threshold(beyond: np.ndarray, count: int) -> float:
    densest_tenth = LEVELS[np.argmax(beyond <= 0.9 * count)]
    return max(LEAST_OUTLIER, float(densest_tenth**-OUTLIER_SPREADS))
