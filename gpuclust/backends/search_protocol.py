"""The primitives that measure distances.

The deciding distance is the float64 sum of squared differences, in column order and unfused.
Coordinates are finite, and small enough for that sum not to overflow. Queries are float64 arrays in
C order.
"""

from enum import IntEnum
from typing import Protocol

from gpuclust.backends.arrays import Array
from gpuclust.backends.coordinates import Coordinates

NOT_FOUND = -1
"""The position in a place that no point within the limit could fill. Its distance is infinite."""

MIXED_GROUPS = -1
"""The group of a node or block whose points are of several."""

NO_GROUP = -2
"""For a query that avoids nothing."""

# On Gaussian clusters, boxes prune so little beyond this that a matrix product wins.
MOST_TREE_COLUMNS = 11


class Norm(IntEnum):
    """How an index measures. kernels/tree_search.cu repeats the values.

    The last two take the float64 sum, in column order, or the largest of the differences'
    magnitudes. Their "squared distance" is its square, whose root gives it back exactly.
    """

    EUCLIDEAN = 0
    MANHATTAN = 1
    CHEBYSHEV = 2


def tree_level_sizes(count: int, leaf_size: int, fan_out: int) -> list[int]:
    """The number of nodes on each level, from the root to the leaves. The root is never a leaf."""
    sizes = [-(-count // leaf_size)]
    while len(sizes) == 1 or sizes[0] > 1:
        sizes.insert(0, -(-sizes[0] // fan_out))
    return sizes


def tree_points_seen(count: int, columns: int, k: int) -> int:
    """A rough cost of one query: the leaves that hold k points, doubled for each column."""
    return min(count, (k + 32) << columns)


class SearchIndex(Protocol):
    """Points arranged for exact search. Results name a point by its *position* in `order`."""

    @property
    def order(self) -> Array:
        """int32: the point at each position. It differs between backends; results do not."""

    @property
    def ranks(self) -> Array:
        """int32: at each position, the number that settles ties. The lower one wins."""

    def nearest(self, queries: Array, k: int, avoid: Array, limits: Array) -> tuple[Array, Array]:
        """Return squared distances and int32 positions of each query's k nearest points.

        A query skips the points of group `avoid` (int32), and those whose squared distance
        exceeds its entry of `limits`. Each position is a group of its own until `regrouped`.
        Queries that follow each other should be close. A call uses one CPU thread.
        """

    def nearest_of_all(self, k: int, stage: str | None) -> tuple[Array, Array] | None:
        """`nearest` for every position, each avoiding its own group, and with no limits.

        None if asking in chunks is as quick, or the memory is short. `stage` names the work for a
        progress bar.
        """

    def regrouped(self, groups: Array, floors: Array | None = None) -> "SearchIndex":
        """The same index, with an int32 group, 0 or more, for each position.

        A point's squared distance from any query then counts as at least its float64 floor.
        """

    def chunk_rows(self, k: int) -> int:
        """How many queries can be answered in a fraction of a second."""


class CellIndex(SearchIndex, Protocol):
    """An index of points in many dimensions, each of which is in a numbered cell."""

    def nearest_in(
        self, queries: Array, k: int, avoid: Array, limits: Array, cells: Array
    ) -> tuple[Array, Array]:
        """`nearest`, among the points in each query's row of distinct int32 `cells`.

        It is quickest where the first of them is the nearest.
        """

    def nearest_of_all_in(
        self, k: int, cells: Array, stage: str | None
    ) -> tuple[Array, Array] | None:
        """`nearest_of_all`, among the points in each one's row of `cells`.

        Those rows are in the order in which the points were given, and not by position.
        """


class SearchPrimitives(Protocol):
    def widened(self, points: Coordinates, columns: range | None = None) -> Array:
        """A new float64 array of the coordinates, or of a run of their columns, on one thread."""

    def store_means(self, points: Coordinates, ends: Array, means: Array) -> None:
        """Set each row of `means` to the mean of a run of points, unless that is empty.

        The runs follow each other and stop at the int64 `ends`. Points have several columns, and
        are added in their order.
        """

    def spatial_order(self, points: Coordinates) -> Array:
        """An int32 permutation that brings close points together."""

    def index_bytes(self, columns: int) -> int:
        """What an index takes for each value of its points, while it is built."""

    def build_index(
        self, points: Coordinates, ranks: Array, norm: Norm = Norm.EUCLIDEAN, is_own: bool = False
    ) -> SearchIndex:
        """Index `points`, whose distinct int32 `ranks` settle ties.

        `is_own` is a hint that they will be the only queries.
        """

    def build_cell_index(self, points: Coordinates, ranks: Array, cells: Array) -> CellIndex:
        """Like `build_index`, with each point's int32 cell. It takes over MOST_TREE_COLUMNS."""

    def squared_distances(self, first: Array, second: Array) -> Array:
        """The deciding distance from each row of `first` to each of `second`, on one thread."""
