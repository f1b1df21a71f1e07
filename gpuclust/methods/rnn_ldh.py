"""RNN-LDH at one k. docs/rnn-ldh.md defines each step."""

from typing import NamedTuple

import numpy as np

from gpuclust.backends import Array, Arrays
from gpuclust.backends.graph_protocol import NO_COLUMN
from gpuclust.neighbors.arithmetic import mean_and_deviation, row_entries
from gpuclust.neighbors.graph import NeighborGraph
from gpuclust.steps.labels import NOISE, keep_clusters, totals
from gpuclust.steps.repeats import core_sizes, local_weights, lone_points

# A point's weight is smoothed over itself and this many neighbours, so that a few chance
# repeats do not make a peak.
SMOOTHING_NEIGHBORS = 4

# Pointer jumps between two looks at which chains go on. These end all chains of up to four links.
JUMPS_AT_ONCE = 2


class RnnLdhResult(NamedTuple):
    labels: Array
    cores: Array
    densities: Array
    """int64, in the units of the points' weights."""
    parents: Array


class RnnLdh:
    """The method for any k up to the table's width, with the work that all k share done once."""

    def __init__(self, graph: NeighborGraph) -> None:
        self.points, self.graph = graph.points, graph
        self.xp, self.primitives = graph.xp, graph.primitives
        self.smoothed_weights = self.points.weights
        if self.points.is_weighted:
            self.smoothed_weights = local_weights(graph, min(SMOOTHING_NEIGHBORS, self.graph.width))
        self.nearest = self.graph.indices[:, 0].copy()
        self.nearest_is_listing = self.graph.mutual[:, 0].copy()
        _, self.spread = mean_and_deviation(self.xp, self.graph.radii(1).astype(np.float64))

    def cluster(self, k: int) -> RnnLdhResult:
        """Grow clusters from regions of mutually neighbouring core points."""
        densities = self.smoothed_weights * self.graph.reverse_counts(k)
        lone = lone_points(self.graph, k)
        cores = lone | (densities >= self._core_thresholds(k))
        regions = self._extended(self._core_regions(cores, lone, k), k)
        parents, hops = _nearest_denser(self.graph, densities, k)
        inner_distances = self.spread + _longest_hops(
            self.xp, regions, self.xp.where(lone, 0.0, hops)
        )
        labels = _attach_along_parents(self.xp, regions, parents, hops, inner_distances)
        return RnnLdhResult(labels, cores, densities, parents)

    def _core_thresholds(self, k: int) -> Array:
        if not self.points.is_weighted:
            return k * self.smoothed_weights
        return self.primitives.neighbor_sums(self.graph.indices, k, self.smoothed_weights)

    def _core_regions(self, cores: Array, lone: Array, k: int) -> Array:
        roots = self.primitives.mutual_components(self.graph.indices, self.graph.mutual, k, cores)
        regions = self.xp.where(cores, roots, NOISE)
        sizes = totals(self.xp, regions, core_sizes(self.points, cores, lone, k))
        return keep_clusters(self.xp, regions, 2 * sizes > k)

    def _extended(self, regions: Array, k: int) -> Array:
        """Add each outside point whose nearest neighbour is in a region and lists it back."""
        joins = (regions == NOISE) & (self.nearest_is_listing < k)
        return self.xp.where(joins, self.xp.take(regions, self.nearest), regions)


def _nearest_denser(graph: NeighborGraph, densities: Array, k: int) -> tuple[Array, Array]:
    """Each point's parent, and the float64 distance to it. A point with none is its own."""
    xp, points = graph.xp, graph.points
    # Among equal densities the smaller radius is denser, then the lower rank: a total order.
    tie_breakers = 0 - (graph.radii(k).view(np.int32).astype(np.int64) << 32 | points.ranks)
    columns = graph.primitives.first_higher(graph.indices, k, densities, tie_breakers)
    own = xp.arange(len(points))
    is_peak = columns == NO_COLUMN
    columns = xp.maximum(columns, 0)
    parents = xp.where(is_peak, own, row_entries(xp, graph.indices, own, columns))
    hops = row_entries(xp, graph.distances, own, columns).astype(np.float64)
    return parents, xp.where(is_peak, 0.0, hops)


def _longest_hops(xp: Arrays, regions: Array, hops: Array) -> Array:
    longest = xp.full(len(regions) + 1, 0.0, np.float64)
    xp.maximum_at(longest, regions + 1, hops)
    return longest[1:]


def _attach_along_parents(
    xp: Arrays, regions: Array, parents: Array, hops: Array, inner_distances: Array
) -> Array:
    """Follow each chain of parents to the first region, by pointer jumping."""
    outside = regions == NOISE
    ends = xp.where(outside, parents, xp.arange(len(regions)))
    longest = xp.where(outside, hops, 0.0)
    moving = xp.flatnonzero(outside)
    while len(moving):
        for _ in range(JUMPS_AT_ONCE):
            middles = xp.take(ends, moving)
            farther = xp.take(ends, middles)
            xp.put(longest, moving, xp.maximum(xp.take(longest, moving), xp.take(longest, middles)))
            xp.put(ends, moving, farther)
        moving = xp.take(moving, xp.flatnonzero(xp.take(ends, farther) != farther))
    labels = xp.take(regions, ends)
    return xp.where(longest <= xp.take(inner_distances, xp.maximum(labels, 0)), labels, NOISE)
