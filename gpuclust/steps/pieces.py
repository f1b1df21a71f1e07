"""Borůvka rounds in which a piece may decline its exit."""

import numpy as np

from gpuclust.backends import Array
from gpuclust.backends.graph_protocol import NO_EDGE, NO_PIECE, EdgeCosts, Pieces
from gpuclust.neighbors.graph import NeighborGraph


def join_while_shallow(
    graph: NeighborGraph, k: int, costs: EdgeCosts, peaks: Array, sizes: Array, tolerance: float
) -> Pieces:
    """Run `join_pieces` until nothing joins. Points of size 0 take no part; `sizes` is used up."""
    xp = graph.xp
    takes_part = sizes > 0
    pieces = Pieces(
        names=xp.where(takes_part, xp.arange(len(graph)), NO_PIECE),
        sizes=sizes,
        peaks=peaks.copy(),
        bordering=takes_part,
        keys=xp.full(len(graph), NO_EDGE, np.int64),
        pairs=xp.empty(len(graph), np.int64),
    )
    while graph.primitives.join_pieces(graph.indices, k, costs, tolerance, pieces):
        pass
    return pieces
