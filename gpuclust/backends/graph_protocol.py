"""The primitives that pass over a neighbour table.

A table, `indices`, is int32 of shape (n, width): each point's neighbours, nearest first. An
argument `k` means its first k columns.
"""

from typing import NamedTuple, Protocol

from gpuclust.backends.arrays import Array

WIDEST_TABLE = 65535
"""Mutual ranks are stored in 16 bits."""

NO_COLUMN = -1

NO_PIECE = -1

NO_EDGE = 2**63 - 1


class EdgeCosts(NamedTuple):
    """An edge costs max(radius, other radius, distance × larger stretch), all in float32.

    Edges are ordered by cost, distance, lower rank and higher rank.
    """

    distances: Array
    radii: Array
    stretches: Array
    ranks: Array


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

    def first_outside(self, indices: Array, groups: Array) -> Array:
        """int32: the first column whose point is in another int32 group, or NO_COLUMN."""

    def neighbor_sums(self, indices: Array, k: int, values: Array) -> Array:
        """The total of int64 `values` over each point's neighbours."""

    def neighbor_medians(self, indices: Array, k: int, values: Array) -> Array:
        """The lower median of int64 `values`, none negative, over a point and its neighbours."""

    def count_alike(self, indices: Array, k: int, labels: Array) -> Array:
        """int32: how many of each point's neighbours have its int32 label."""

    def neighbor_modes(self, indices: Array, k: int, labels: Array) -> Array:
        """The commonest int32 label of a point and its neighbours, where k is less than 32.

        -1 is no label, and wins only if there is no other. Ties go to the point's own label, and
        then to that of the nearest neighbour.
        """

    def lightest_edges(
        self, indices: Array, k: int, costs: EdgeCosts, pieces: Array, count: int, bordering: Array
    ) -> tuple[Array, Array]:
        """The first edge out of each of `count` pieces, whichever of its ends lists it.

        `pieces` is int32, with NO_PIECE for points that take no part. Only the rows marked in
        bool `bordering` are read; it may mark only points of a piece, and is cleared for those
        that list no other piece. Returns two int64 arrays, NO_EDGE where a piece has no edge:
        the bits of the cost above those of the distance, and the lower rank above the higher.
        """
