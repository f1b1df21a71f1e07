"""The host's tables of pieces and of the borders between them.

Their columns are sums and minima, so the tables contract when pieces join. A *radius* is as in
backends/point_layout.py, and *links* are the summed strengths of entries of the neighbour table.
"""

from typing import NamedTuple

import numpy as np

# A piece's sums over its points. Its volume is the links that they make or receive.
SIZE, SUM_R1, SUM_R3, SUM_R6, SUM_R12, SUM_R24, R12_SQUARES, SUM_LISTED, SUM_WEIGHT = range(9)
VOLUME = 9
# Its least radii, smoothed over 6, 12 and 24 neighbours, and over a whole earlier piece.
PEAK6, PEAK12, PEAK24, CORE = range(10, 14)
# The joins that made it: the longest step, the most links, and means weighted by size squared.
LONGEST, WIDEST, INNER_WEIGHT, INNER_LINKS, INNER_RADIUS = range(14, 19)
# Its *waist*: the join whose smaller side was largest.
WAIST_SIZE, WAIST_LINKS, WAIST_RADIUS, WAIST_SCORE = range(19, 23)
# Its present borders: their links, squared links, the two widest, and the radii beyond them.
CUT, CUT_SQUARES, FIRST, SECOND, OUTER_RADII = range(23, 28)
PIECE_COLUMNS = 28

# A border's sums for each side: the entries that leave it, and its R12 by link.
OUT_A, OUT_B, RADII_A, RADII_B = range(4)
# Its other sums. Lengths and the ends' R24 are by link.
LINKS, NEAR3, NEAR12, MUTUAL, LENGTHS, WIDE_RADII, WIDE_SQUARES = range(4, 11)
# Its shortest entry, and the least radii within which an entry and both its ends lie.
SHORTEST, REACH3, REACH6, REACH12, REACH24 = range(11, 16)
BORDER_COLUMNS = 16


class PieceGraph(NamedTuple):
    pieces: np.ndarray
    """float64 (pieces, PIECE_COLUMNS)."""

    ends: np.ndarray
    """int32 (borders, 2)."""

    borders: np.ndarray
    """float32 (borders, BORDER_COLUMNS)."""

    scores: np.ndarray
    """float32: the border network's verdict on each border, or NaN if an end has grown since."""


class Adjacency(NamedTuple):
    """The borders of each piece, as in a CSR matrix."""

    starts: np.ndarray
    others: np.ndarray
    links: np.ndarray
