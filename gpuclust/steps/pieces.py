"""Borůvka rounds in which a piece may decline its exit."""

import numpy as np

from gpuclust.backends import Array
from gpuclust.backends.graph_protocol import NO_EDGE, NO_PIECE, EdgeCosts, Pieces
from gpuclust.neighbors.neighborhoods import Neighborhoods


def join_while_shallow(
    hoods: Neighborhoods, k: int, costs: EdgeCosts, peaks: Array, sizes: Array, tolerance: float
) -> Pieces:
    """Run `join_pieces` until nothing joins. Points of size 0 take no part; `sizes` is used up."""
    xp = hoods.xp
    takes_part = sizes > 0
    pieces = Pieces(
        names=xp.where(takes_part, xp.arange(len(hoods)), NO_PIECE),
        sizes=sizes,
        peaks=peaks.copy(),
        bordering=takes_part,
        keys=xp.full(len(hoods), NO_EDGE, np.int64),
        pairs=xp.empty(len(hoods), np.int64),
    )
    while hoods.primitives.join_pieces(hoods.graph.indices, k, costs, tolerance, pieces):
        pass
    return pieces
