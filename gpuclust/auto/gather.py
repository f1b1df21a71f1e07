"""Gathering points into small pieces, on the device, so that the host has far fewer to join.

In Borůvka's rounds, a piece that is still too small takes its shortest way out, unless that spans
a gap. So a group that is large enough, or clearly apart, is never mixed with another.
"""

from typing import NamedTuple

import numpy as np

from gpuclust.backends import Array
from gpuclust.backends.graph_protocol import LOW_WORD, NO_EDGE, EdgeCosts
from gpuclust.neighbors.arithmetic import inverse_permutation, logarithm, renumber_roots
from gpuclust.neighbors.graph import NeighborGraph

# Ways out are looked for among this many neighbours.
EXIT_COLUMNS = 8

# The least size is (points / this) to the power 0.6: 2 up to 4,700 points, 50 for a million.
SIZE_UNIT = 1500

# About the logarithm of the odds against a gap, beyond which the networks judge it instead.
GAP_EVIDENCE = 6.0


class Gathered(NamedTuple):
    of_point: Array
    """int32: each point's piece. They are numbered by their lowest ranks."""

    sizes: np.ndarray

    longest: np.ndarray
    """The longest stored distance that holds each piece together, or 0."""

    firsts: Array
    """The position of each piece's lowest rank."""


def least_size(count: int) -> int:
    size = 2
    while size**5 * SIZE_UNIT**3 < count**3:
        size += 1
    return size


def gather_pieces(graph: NeighborGraph, least: int) -> Gathered:
    xp, points, count = graph.xp, graph.points, len(graph)
    # In many dimensions everyone's nearest neighbour is a hub. Its edges count as longer.
    radii = graph.radii(min(EXIT_COLUMNS, graph.width))
    stretches = (1 / xp.sqrt(radii.astype(np.float64))).astype(np.float32)
    costs = EdgeCosts(graph.distances, 0 * radii, stretches, points.ranks, points.by_rank)

    names, sizes = xp.arange(count), xp.full(count, 1, np.int64)
    longest, searching = xp.full(count, 0, np.int32), xp.full(count, True, np.bool_)
    while True:
        keys, pairs = graph.primitives.lightest_edges(
            graph.indices, min(EXIT_COLUMNS, graph.width), costs, names, count, searching
        )
        # Positive float32 are ordered like their bits.
        lengths = (keys & LOW_WORD).astype(np.int32)
        moves = (keys != NO_EDGE) & (sizes < least)
        if count < len(graph):
            moves &= ~_spans_gap(graph, sizes, longest, lengths, moves)
        movers = xp.flatnonzero(moves)
        if len(movers) == 0:
            break
        pairs = xp.take(pairs, movers)
        ends = [xp.take(names, xp.take(points.by_rank, r)) for r in (pairs >> 32, pairs & LOW_WORD)]
        numbers, count = renumber_roots(xp, graph.primitives.components(count, *ends))
        names = xp.take(numbers, names)
        inner, longest = xp.where(moves, lengths, 0), _highest(graph, numbers, longest, count)
        xp.maximum_at(longest, numbers, inner)
        sizes, parts = xp.full(count, 0, np.int64), sizes
        xp.add_at(sizes, numbers, parts)
        if xp.min(sizes) >= least:
            break
        searching &= xp.take(sizes < least, names)

    lowest = xp.full(count, len(graph), np.int32)
    xp.minimum_at(lowest, names, points.ranks)
    order = xp.argsort(lowest)
    return Gathered(
        xp.take(inverse_permutation(xp, order), names),
        xp.to_host(xp.take(sizes, order)),
        xp.to_host(xp.take(longest, order)).view(np.float32),
        xp.take(points.by_rank, xp.take(lowest, order)),
    )


def _highest(graph: NeighborGraph, numbers: Array, values: Array, count: int) -> Array:
    highest = graph.xp.full(count, 0, np.int32)
    graph.xp.maximum_at(highest, numbers, values)
    return highest


def _spans_gap(
    graph: NeighborGraph, sizes: Array, longest: Array, lengths: Array, moves: Array
) -> Array:
    """An empty rim is less likely the wider it is, and the more points it surrounds."""
    xp, judged = graph.xp, moves & (sizes > 1)
    outer, inner = (
        xp.where(judged, bits.view(np.float32), 1).astype(np.float64) for bits in (lengths, longest)
    )
    rim = graph.dimension * logarithm(outer / inner)
    return rim * xp.sqrt((sizes - 1).astype(np.float64)) > GAP_EVIDENCE
