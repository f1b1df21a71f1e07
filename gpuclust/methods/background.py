"""Telling a cluster's points from the background around it, for MST-DC's adaptive cut.

A point's *sparseness* is its neighbourhood's radius over the median in its cluster. A cluster's
own points thin out with sparseness at least as fast as they begin to. Any large excess over that
is a second population, the background.
"""

import math

import numpy as np
from scipy.special import ndtri, pdtrc

from gpuclust.backends import Array, Arrays
from gpuclust.backends.graph_protocol import LOW_WORD
from gpuclust.neighbors.arithmetic import logarithm, lower_median
from gpuclust.neighbors.graph import NeighborGraph
from gpuclust.steps.labels import NOISE
from gpuclust.steps.repeats import RADIUS_NEIGHBORS, density_radii

# There is a background if sparse points exceed what the clusters' tails explain by more than this
# chance. Neighbours share their luck, so the odds are long.
CHANCE = 1e-9

# A flat heart can have a Gaussian's tail, which thins out at a rate of 2 or more. So a background
# begins no sooner than the counts fall at under this rate, by a standard error.
SLOWEST_TAIL = 0.7

# Along a line a tail thins out slowly. In m dimensions its rate is at most this times m³.
TAIL_RATE = 0.7

# An outlier's neighbourhood has this many times the radius, and the volume, of its last
# neighbour's.
OUTLIER_RADIUS = 3.5
OUTLIER_VOLUME = 40

# Sparseness is counted at these multiples of its spread.
_STEPS = 10
_LEVELS = np.arange(40 * _STEPS) / _STEPS


def find_background(graph: NeighborGraph, labels: Array, exempt: Array) -> Array:
    """A mask of the noise, background and outliers. The mask `exempt` spares points."""
    xp, k = graph.xp, graph.local_k(RADIUS_NEIGHBORS)
    judged = (labels != NOISE) & ~exempt
    if k < 2 or not xp.any(judged):
        return labels == NOISE
    radii = density_radii(graph, k)
    medians = xp.take(_medians(xp, labels + 1, radii), labels + 1)
    sparseness = xp.where(judged, radii / medians, 1.0)
    members = xp.flatnonzero(judged)
    densest_tenth = xp.item(xp.sort(xp.take(sparseness, members)), len(members) // 10)
    spread = max(-math.log(densest_tenth), ndtri(0.9) / (graph.dimension * math.sqrt(k)))

    # One background lies around all clusters, so those that are denser than most share a yardstick.
    yardsticks = xp.maximum(medians, lower_median(xp, xp.take(radii, members)))
    heights = logarithm(radii / yardsticks)
    outskirts = _dimension_of_outskirts(graph, k)
    background = heights > _threshold(xp, xp.sort(xp.take(heights, members)), spread, outskirts)
    ratio = max(OUTLIER_RADIUS, OUTLIER_VOLUME ** (1 / outskirts))
    outliers = radii > ratio * xp.take(radii, graph.indices[:, k - 1])
    return (labels == NOISE) | judged & (outliers | background)


def _medians(xp: Arrays, groups: Array, values: Array) -> Array:
    """float64: the median of the positive values in each group, to the precision of float32."""
    keys = xp.sort(groups.astype(np.int64) << 32 | values.astype(np.float32).view(np.int32))
    starts = xp.searchsorted(keys, xp.arange(xp.max(groups) + 2, np.int64) << 32)
    bits = xp.take(keys, (starts[:-1] + starts[1:]) // 2) & LOW_WORD
    return bits.astype(np.int32).view(np.float32).astype(np.float64)


def _dimension_of_outskirts(graph: NeighborGraph, k: int) -> float:
    """The intrinsic dimension of the sparsest fifth: a background fills more than a curve does."""
    radii = graph.sampled_distances[:, k - 1]
    return graph.dimension_of(graph.sampled_distances[radii >= np.quantile(radii, 0.8)])


def _threshold(xp: Arrays, ordered: Array, spread: float, outskirts: float) -> float:
    """The logarithm of the sparseness at which the background begins, if there is one."""
    levels = spread * _LEVELS + 1e-6
    beyond = len(ordered) - xp.to_host(xp.searchsorted(ordered, xp.to_device(levels)))

    # The first two spreads above the median give the rate at which the clusters thin out.
    first, second = 1 - np.diff(beyond[: 2 * _STEPS + 1 : _STEPS])
    rate = np.clip(math.log(first / second), 0.1 * spread, TAIL_RATE * outskirts**3 * spread)
    explained = first / -math.expm1(-rate) * np.exp(-rate * _LEVELS)
    chances = pdtrc(np.maximum(beyond - 1, 0), explained)
    is_far = levels >= max(spread, _plateau_start(beyond, spread))
    if not np.any(is_far & (beyond > 0) & (chances < CHANCE)):
        return math.inf
    return float(levels[np.where(is_far, beyond - explained, -np.inf).argmax()])


def _plateau_start(beyond: np.ndarray, spread: float) -> float:
    """The first level from which, over two spreads, the counts fall less than a tail's would."""
    counts = beyond - np.append(beyond[_STEPS:], np.zeros(_STEPS))
    before, after = counts[:-_STEPS], counts[_STEPS:]
    share = math.exp(-SLOWEST_TAIL * spread)
    is_level = after - share * before > np.sqrt(share * (1 + share) * before)
    return float(spread * _LEVELS[is_level.argmax()]) if is_level.any() else math.inf
