"""Telling a cluster's points from the background around it, and how firmly each belongs.

A point's *sparseness* is its neighbourhood's radius over the median in its cluster. A cluster's
own points thin out with sparseness at least as fast as they begin to. Any large excess over that
is a second population, the background.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import pdtrc

from gpuclust.backends import Array, Arrays
from gpuclust.backends.graph_protocol import LOW_WORD
from gpuclust.density.labels import NOISE, cluster_sizes
from gpuclust.density.repeats import local_weights, spread_factors
from gpuclust.neighbors.neighborhoods import Neighborhoods

# Enough for a radius to be steady, and few enough to follow a cluster's edge.
RADIUS_NEIGHBORS = 8

# A background begins where points are this many times as common as the clusters' tails explain,
# and its excess must be this unlikely. Neighbours share their luck, so the odds are long.
EXCESS = 2.0
CHANCE = 1e-6

# Along a line a tail thins out slowly. In m dimensions its rate is at most this times m³.
TAIL_RATE = 0.7

# An outlier's neighbourhood has this many times the radius, and the volume, of its last
# neighbour's.
OUTLIER_RADIUS = 3.5
OUTLIER_VOLUME = 40

# Sparseness is counted at these multiples of its spread.
_LEVELS = np.arange(400) / 10


class Background(NamedTuple):
    k: int

    sparseness: Array
    """float32."""

    mask: Array
    """The points that are background or outliers."""

    def beyond_doubt(self) -> Array:
        """A mask of those too sparse to be a looser cluster that merely touches a tight one."""
        return self.mask & (self.sparseness > OUTLIER_RADIUS)


def find_background(hoods: Neighborhoods, labels: Array, exempt: Array | None = None) -> Background:
    """The points that the mask `exempt` marks are never noise, and count as dense."""
    xp, graph, k = hoods.xp, hoods.graph, hoods.local_k(RADIUS_NEIGHBORS)
    judged = labels != NOISE if exempt is None else (labels != NOISE) & ~exempt
    if k < 2 or not xp.any(judged):
        return Background(k, xp.full(len(hoods), 1, np.float32), labels == NOISE)
    radii = graph.radii(k).astype(np.float64)
    if hoods.points.is_weighted:
        radii = radii * spread_factors(hoods.points, local_weights(hoods, k), hoods.dimension)
    sparseness = xp.where(judged, radii / xp.take(_medians(xp, labels + 1, radii), labels + 1), 1.0)

    logarithms = hoods.log_distances
    dimension = hoods.dimension_of(
        logarithms[logarithms[:, k - 1] >= np.quantile(logarithms[:, k - 1], 0.8)]
    )
    ratio = max(OUTLIER_RADIUS, OUTLIER_VOLUME ** (1 / dimension))
    outliers = radii > ratio * xp.take(radii, graph.indices[:, k - 1])
    ordered = xp.sort(xp.take(sparseness, xp.flatnonzero(judged)))
    least_spread = 1.28 / (hoods.dimension * math.sqrt(k))
    background = sparseness > _threshold(xp, ordered, least_spread, TAIL_RATE * dimension**3)
    mask = (labels == NOISE) | judged & (outliers | background)
    # A GPU would flush much smaller strengths to zero.
    return Background(k, xp.minimum(xp.maximum(sparseness, 1.0), 2.0**100).astype(np.float32), mask)


class Firmness(NamedTuple):
    """What a result's probabilities follow from. It is a byte a point, as results share the rest."""

    k: int
    sparseness: Array
    alike: Array
    """int8: how many of each point's k neighbours share its label."""

    def probabilities(self, xp: Arrays, labels: Array) -> Array:
        """float32: the share of a point's neighbours in its cluster, less where it is sparse."""
        sizes = xp.take(cluster_sizes(xp, labels), xp.maximum(labels, 0))
        possible = xp.maximum(xp.minimum(sizes, self.k + 1), 1).astype(np.float64)
        share = (self.alike + 1).astype(np.float64) / possible
        firmness = share / self.sparseness.astype(np.float64)
        return xp.where(labels == NOISE, 0.0, firmness).astype(np.float32)


def _medians(xp: Arrays, groups: Array, values: Array) -> Array:
    """float64: the upper median of positive values in each group, to the precision of float32."""
    bits = values.astype(np.float32).view(np.int32)
    keys = xp.sort(groups.astype(np.int64) << 32 | bits)
    starts = xp.searchsorted(keys, xp.arange(xp.max(groups) + 2, np.int64) << 32)
    middles = xp.take(keys, xp.minimum((starts[:-1] + starts[1:]) // 2, len(keys) - 1))
    return (middles & LOW_WORD).astype(np.int32).view(np.float32).astype(np.float64)


def _threshold(xp: Arrays, ordered: Array, least_spread: float, fastest: float) -> float:
    """The sparseness at which the background begins, if there is one."""
    spread = max(-math.log(xp.item(ordered, len(ordered) // 10)), least_spread)
    levels = np.exp(np.minimum(spread * _LEVELS, 700))
    beyond = len(ordered) - xp.to_host(xp.searchsorted(ordered, xp.to_device(levels * (1 + 1e-6))))

    # The first two spreads above the median give the rate at which the clusters thin out.
    first, second = 1 - np.diff(beyond[:21:10])
    rate = np.clip(math.log(first / second) / spread, 0.1, fastest) * spread
    explained = EXCESS * first / -math.expm1(-rate) * np.exp(-rate * _LEVELS)
    is_excess = (
        (_LEVELS >= 1) & (beyond > 0) & (pdtrc(np.maximum(beyond - 1, 0), explained) < CHANCE)
    )
    if not is_excess.any():
        return math.inf
    return float(levels[np.where(is_excess, beyond - explained, -1).argmax()])
