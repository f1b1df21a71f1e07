"""Clusters parted by a dip in density that is too deep for chance.

Every point starts as a piece. In Borůvka rounds a piece takes its easiest exit, unless the density
there is so far below its own peak that even data would not show the like.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.stats import iqr

from gpuclust.backends import Array, Arrays
from gpuclust.backends.graph_protocol import LOW_WORD, NO_EDGE, EdgeCosts
from gpuclust.neighbors.arithmetic import renumber_roots, rough_log
from gpuclust.neighbors.graph import USUAL_WIDTH, NeighborGraph
from gpuclust.steps.labels import NOISE, totals
from gpuclust.steps.pieces import join_while_shallow
from gpuclust.steps.repeats import local_weights, spread_factors

# Density is measured at each of these k: the least sees narrow gaps, and the largest shallow dips.
SCALES = (5, 12, USUAL_WIDTH)

# Peaks are averaged over their neighbours this many times, so that a chance knot is none.
PEAK_SMOOTHING = 2

# Radii vary for other reasons than chance too, so they are never taken to be steadier than those
# of even data in this many dimensions.
STEADIEST_DIMENSION = 3

# The deepest of N chance dips is about sqrt(2 ln N) - 1 standard errors times a factor. That is
# the first of these in a wide cluster, where a dip must cross it all, and the sum along a line.
WIDE_DEPTH = 1.2
LINE_DEPTH = 1.8

# The border of a stretch of line, in points. Wider pieces have more.
LINE_BORDER = 25

# At a small k the errors have a longer tail than a Gaussian's. From this extreme on, the depth
# grows by SKEW / k of itself for each further unit.
SKEW_FROM = 2.2
SKEW = 2

# With a surface for its border, the share of a piece's edges that leave it is at most this times
# the cube root of k over its size.
SURFACE = 0.3

# Sums of whole numbers are the same on every device, so errors are counted in this many parts.
_PARTS = 2**16


class Density(NamedTuple):
    """At one scale. A smaller radius is a higher density."""

    k: int
    costs: EdgeCosts
    peaks: Array
    """float32: the smoothed radii."""
    error: float
    """The standard error of a radius's logarithm."""
    local_errors: Array
    """int64, in _PARTS: the same, as the intrinsic dimension around each point gives it."""


class Peaks(NamedTuple):
    """Clusters, each with its densest point."""

    labels: Array
    summits: Array
    """int64, by label: the bits of the peak's float32 radius, above the rank of its point."""


def find_dips(graph: NeighborGraph, among: Array, caution: float) -> dict[int, Peaks]:
    """By rising k, the clusters of the points that the mask `among` marks."""
    scales = sorted({graph.local_k(k) for k in SCALES} - {0, 1})
    return {k: _peaks(graph, _density(graph, k), among, caution) for k in scales}


def all_peaks(graph: NeighborGraph, scales: list[Peaks]) -> Array:
    """The first scale's clusters, split wherever a later scale finds two peaks in one."""
    xp = graph.xp
    labels, count = scales[0].labels, len(scales[0].summits)
    for found, summits in scales[1:]:
        owners = xp.take(labels, xp.take(graph.points.by_rank, summits & LOW_WORD))
        highest = _least(xp, owners, summits, count)
        owners = xp.where(summits == xp.take(highest, owners), NOISE, owners)
        splits = (found != NOISE) & (xp.take(owners, xp.maximum(found, 0)) == labels)
        labels, count = xp.where(splits, found + count, labels), count + len(summits)
    return labels


def _density(graph: NeighborGraph, k: int) -> Density:
    xp, points = graph.xp, graph.points
    factors = xp.full(len(graph), 1.0, np.float64)
    if points.is_weighted:
        factors = spread_factors(points, local_weights(graph, k), graph.dimension)
    radii = graph.radii(k).astype(np.float64) * factors

    # A float's bits are nearly its logarithm, and add exactly.
    bits = radii.astype(np.float32).view(np.int32).astype(np.int64)
    peaks = bits
    for _ in range(PEAK_SMOOTHING):
        peaks = (peaks + graph.primitives.neighbor_sums(graph.indices, k, peaks)) // (k + 1)

    # In even data, the ratio of the radii at k and k / 2 varies just as the radius at k does.
    error = iqr(graph.log_distances[:, k - 1] - graph.log_distances[:, k // 2 - 1], scale="normal")

    # In m dimensions the error is 1/(m√k), and neighbour j + 1 is 1/(m j) beyond neighbour j.
    growth = rough_log(graph.radii(k).astype(np.float64) / graph.radii(k // 2).astype(np.float64))
    steps = sum(1 / j for j in range(k // 2, k))
    return Density(
        k,
        EdgeCosts(
            graph.distances,
            radii.astype(np.float32),
            factors.astype(np.float32),
            points.ranks,
            points.by_rank,
        ),
        xp.maximum(peaks, bits).astype(np.int32).view(np.float32),
        max(float(error), 1 / (STEADIEST_DIMENSION * math.sqrt(k))),
        (growth * (_PARTS / (steps * math.sqrt(k)))).astype(np.int64),
    )


class _Pieces(NamedTuple):
    labels: Array
    """Of the points. The other arrays have an entry for each piece."""
    summits: Array
    sizes: Array
    errors: Array
    """int64: the total of its points'."""

    borders: Array
    """int64: the most points that it, or any part of it, has had on its border."""

    def joined(self, xp: Arrays, numbers: Array, count: int) -> "_Pieces":
        borders = xp.full(count + 1, 1, np.int64)
        xp.maximum_at(borders, numbers + 1, self.borders)
        return _Pieces(
            _relabelled(xp, self.labels, numbers),
            _least(xp, numbers, self.summits, count),
            totals(xp, numbers, self.sizes, count),
            totals(xp, numbers, self.errors, count),
            borders[1:],
        )


def _peaks(graph: NeighborGraph, density: Density, among: Array, caution: float) -> Peaks:
    xp = graph.xp
    pieces, bordering = _first_pieces(graph, density, among), among.copy()
    while True:
        labels, summits, sizes, _, borders = pieces
        keys, pairs = graph.primitives.lightest_edges(
            graph.indices, graph.width, density.costs, labels, len(sizes), bordering
        )
        outermost = xp.take(labels, xp.flatnonzero(bordering))
        pieces = pieces._replace(borders=xp.maximum(borders, xp.bincount(outermost, len(sizes))))

        # A piece with no exit gets one from its summit to itself.
        pairs = xp.where(keys == NO_EDGE, (summits & LOW_WORD) * (2**32 + 1), pairs)
        depths = rough_log(_radii(xp.where(keys == NO_EDGE, summits, keys)) / _radii(summits))
        first, second = (
            xp.take(labels, xp.take(graph.points.by_rank, ranks))
            for ranks in (pairs >> 32, pairs & LOW_WORD)
        )
        trials = (xp.take(sizes, first) + xp.take(sizes, second)).astype(np.float64) / density.k
        by_chance = depths <= caution * _chance_depths(xp, density, pieces, trials)
        leaving = xp.flatnonzero((first != second) & (by_chance | (sizes < density.k)))
        if len(leaving) == 0 and len(sizes) > 1:
            leaving = xp.flatnonzero((first != second) & _are_ragged(graph, pieces, density.k))
        if len(leaving) == 0:
            return _in_order_of_height(xp, labels, summits)
        ends = xp.take(first, leaving), xp.take(second, leaving)
        roots = graph.primitives.components(len(sizes), *ends)
        pieces = pieces.joined(xp, *renumber_roots(xp, roots))


def _first_pieces(graph: NeighborGraph, density: Density, among: Array) -> _Pieces:
    """Cross, by the faster rounds that need no test, every dip of under one standard error."""
    xp, tolerance = graph.xp, math.exp(density.error)
    forest = join_while_shallow(
        graph, density.k, density.costs, density.peaks, among.astype(np.int64), tolerance
    )
    is_name = forest.names == xp.arange(len(graph))
    names = xp.flatnonzero(is_name)
    labels = _relabelled(xp, forest.names, (xp.cumsum(is_name) - 1).astype(np.int32))
    heights = density.peaks.view(np.int32).astype(np.int64) << 32 | graph.points.ranks
    summits = _least(xp, labels, heights, len(names))
    sizes, errors = (
        xp.take(forest.sizes, names),
        totals(xp, labels, density.local_errors, len(names)),
    )
    return _Pieces(labels, summits, sizes, errors, xp.full(len(names), 1, np.int64))


def _chance_depths(xp: Arrays, density: Density, pieces: _Pieces, trials: Array) -> Array:
    """How deep a dip chance could leave beside each piece, among `trials` neighbourhoods."""
    # A cloud that is wide at its heart may be a line in its tail, where radii vary more.
    own = pieces.errors.astype(np.float64) / (pieces.sizes * _PARTS).astype(np.float64)
    errors = xp.maximum(xp.minimum(own, 1 / math.sqrt(density.k)), density.error)
    thinness = xp.minimum(LINE_BORDER / pieces.borders.astype(np.float64), 1.0)
    extreme = xp.sqrt(2 * rough_log(xp.maximum(trials, 2.0))) - 1
    skew = 1 + SKEW / density.k * xp.maximum(extreme - SKEW_FROM, 0.0)
    return errors * (WIDE_DEPTH + LINE_DEPTH * thinness) * extreme * skew


def _are_ragged(graph: NeighborGraph, pieces: _Pieces, k: int) -> Array:
    """By piece: whether more of its points' neighbours lie outside it than a surface would leave.

    In many dimensions the densest paths take no heed of how many edges they cross, and the border
    between two peaks then runs through other clusters. Necks draw it better.
    """
    xp, sizes = graph.xp, pieces.sizes.astype(np.float64)
    alike = graph.primitives.count_alike(graph.indices, k, pieces.labels)
    outside = sizes - totals(xp, pieces.labels, alike, len(sizes)).astype(np.float64) / k
    return outside * outside * outside > SURFACE**3 * k * sizes * sizes


def _in_order_of_height(xp: Arrays, labels: Array, summits: Array) -> Peaks:
    """Until here the numbers follow positions, which differ between backends."""
    ordered = xp.sort(summits)
    numbers = xp.searchsorted(ordered, summits).astype(np.int32)
    return Peaks(_relabelled(xp, labels, numbers), ordered)


def _radii(keys: Array) -> Array:
    return (keys >> 32).astype(np.int32).view(np.float32).astype(np.float64)


def _least(xp: Arrays, labels: Array, values: Array, count: int) -> Array:
    least = xp.full(count + 1, NO_EDGE, np.int64)
    xp.minimum_at(least, labels + 1, values)
    return least[1:]


def _relabelled(xp: Arrays, labels: Array, numbers: Array) -> Array:
    return xp.take(xp.concatenate([xp.full(1, NOISE, np.int32), numbers]), labels + 1)
