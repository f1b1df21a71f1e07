"""The primitives that pass over a neighbour table.

A table, `indices`, is int32 of shape (n, width): each point's neighbours, nearest first. An
argument `k` means its first k columns.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from gpuclust.backends.arrays import Array
from gpuclust.backends.point_layout import LabelledTable

WIDEST_TABLE = 65535
"""Mutual ranks are stored in 16 bits."""

NO_COLUMN = -1

NO_PIECE = -1

NO_EDGE = 2**63 - 1

LOW_WORD = 2**32 - 1


class EdgeCosts(NamedTuple):
    """An edge costs max(radius, other radius, distance × larger stretch), all in float32.

    Edges are ordered by cost, distance, lower rank and higher rank.
    """

    distances: Array
    radii: Array
    stretches: Array
    ranks: Array
    by_rank: Array
    """int32: the inverse of `ranks`."""


class Pieces(NamedTuple):
    """A forest as it grows. Each array has an entry for each point; the lowest names its piece."""

    names: Array
    """int32: each point's piece, or NO_PIECE if it takes no part."""

    sizes: Array
    """int64, at a piece's name. A join adds them."""

    peaks: Array
    """float32 and not negative, at a piece's name. A join keeps the lower."""

    bordering: Array
    """bool: whether a point may list another piece. It starts as True for all that take part."""

    keys: Array
    """int64: the bits of each taken edge's cost above those of its distance, and else NO_EDGE.

    An edge stands at the name of a piece that is gone. Which one differs from run to run.
    """

    pairs: Array
    """int64, beside `keys`: the edge's lower rank above its higher."""


class Edges(NamedTuple):
    first: Array
    second: Array
    squared: Array


class Exits(NamedTuple):
    """The ways out of the pieces of a spanning tree."""

    columns: Array
    """int32: each point's first column that lies in another piece, or NO_COLUMN."""

    shortest: Array
    """float64, at a piece's name: the least squared length among those, or infinity."""


LAYER_BLOCK = 32


class Layer(NamedTuple):
    """One layer of a network, in float32. Its outputs are a multiple of LAYER_BLOCK."""

    weights: Array
    """(inputs, outputs)."""

    biases: Array

    least: np.float32
    """Outputs are raised to this: 0 in a hidden layer, and minus infinity in the last."""


class GraphPrimitives(Protocol):
    def add_reverse_counts(self, indices: Array, start: int, stop: int, counts: Array) -> None:
        """Add to int32 `counts` how often each point stands in columns `start` to `stop`."""

    def mutual_ranks(self, indices: Array) -> Array:
        """uint16: for each entry, the column of its row's point in the neighbour's row.

        Where it is absent there, the table's width.
        """

    def mutual_components(self, indices: Array, mutual: Array, k: int, members: Array) -> Array:
        """int32: the lowest point that each reaches over mutual edges between bool `members`."""

    def components(self, count: int, first: Array, second: Array) -> Array:
        """int32: the lowest of `count` vertices that each reaches over the int32 edges."""

    def first_higher(self, indices: Array, k: int, major: Array, minor: Array) -> Array:
        """int32: the first column whose point has a higher int64 (major, minor), or NO_COLUMN."""

    def first_labels(self, indices: Array, labels: Array) -> Array:
        """Each point's int32 label or, where that is -1, the first other one in its row, if any."""

    def neighbor_sums(self, indices: Array, k: int, values: Array) -> Array:
        """The total of int64 `values` over each point's neighbours."""

    def neighbor_medians(self, indices: Array, k: int, values: Array) -> Array:
        """The lower median of int64 `values`, none negative, over a point and its neighbours."""

    def count_alike(self, indices: Array, k: int, labels: Array) -> Array:
        """int32: how many of each point's neighbours have its int32 label."""

    def describe_points(self, table: LabelledTable, rows: Array) -> tuple[Array, Array]:
        """float32 (rows, POINT_FEATURES) for the int32 `rows`, and each one's int32 *rival*.

        That is its nearest neighbour in the other cluster to which it has the strongest links, or
        itself if it lists no other cluster. point_layout.py has the features. Each sum runs over
        the columns in order, in float32.
        """

    def apply_layers(self, features: Array, layers: Sequence[Layer]) -> Array:
        """The float32 outputs of a network. A sum starts at the bias, and adds inputs in order."""

    def lightest_edges(
        self, indices: Array, k: int, costs: EdgeCosts, names: Array, count: int, bordering: Array
    ) -> tuple[Array, Array]:
        """The first edge out of each of `count` pieces, whichever of its ends lists it.

        The arguments, and the int64 keys and pairs that come back, are as in `Pieces`, but any
        numbers below `count` may name the pieces. A piece with no edge has NO_EDGE in both.
        """

    def join_pieces(
        self, indices: Array, k: int, costs: EdgeCosts, tolerance: float, pieces: Pieces
    ) -> int:
        """Run one Borůvka round on `pieces`, in place, and return how many joins it made.

        Each piece finds its first edge to another, whichever end lists it. It takes that edge if
        its size is under k, or if the edge costs at most `tolerance` times its peak, in float64.
        """

    def shortest_exits(self, indices: Array, squared: Array, names: Array) -> Exits:
        """`squared` is float64, beside `indices`. The lowest point of a piece is its int32 name."""

    def join_by_exits(
        self, indices: Array, squared: Array, names: Array, exits: Exits, ranks: Array, tree: Edges
    ) -> int:
        """Join each piece by its shortest exit, rename the points in place, and count the joins.

        Ties go to the lowest (lower rank, higher rank). Each edge is written into `tree` at the
        name of a piece that is gone. `exits` is used up.
        """
