"""Points with their neighbour table, which serves every k up to its width."""

import copy
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from gpuclust.backends import Array, Arrays, Backend
from gpuclust.backends.graph_protocol import WIDEST_TABLE, GraphPrimitives
from gpuclust.backends.memory import require_memory
from gpuclust.neighbors.arithmetic import logarithm
from gpuclust.neighbors.points import NO_POINT, Points

# Stored distances are float32 multiples of a typical one, held within this factor of it. So
# none is zero or subnormal, and products with weights' factors cannot overflow.
DISTANCE_RANGE = 2.0**80

# An index, a distance and a mutual rank for each entry; a method's arrays for each point.
ENTRY_BYTES = 10
POINT_BYTES = 200

# The host describes the data from this many points' rows, chosen by content.
DESCRIBED_POINTS = 10_000

# The default method's table. The intrinsic dimension is read from these columns of any table.
USUAL_WIDTH = 24


@dataclass
class NeighborGraph:
    """Each point's nearest others, in their exact order: all that a density method is handed."""

    points: Points

    indices: Array
    """int32 (n, width): positions, by distance and then by rank."""

    distances: Array
    """float32 (n, width), as multiples of `unit`."""

    unit: float

    _counts: tuple[int, Array] = field(default=(0, None), repr=False)

    @staticmethod
    def search(points: Points, width: int = USUAL_WIDTH) -> "NeighborGraph":
        """It is narrower than `width` if the points' source has no more."""
        return points.source.find_graph(points, min(width, points.source.most_neighbors))

    @classmethod
    def empty(cls, points: Points, width: int, unit: float) -> "NeighborGraph":
        """An unfilled graph. Refuses one that would leave a method no room."""
        backend, count = points.backend, len(points)
        if width > WIDEST_TABLE:
            raise ValueError(
                f"A clustering can use at most {WIDEST_TABLE:,} neighbours, not {width:,}."
            )
        require_memory(
            backend,
            count * (width * ENTRY_BYTES + POINT_BYTES),
            f"Clustering {count:,} distinct rows with {width:,} neighbours each",
            "Use fewer rows or neighbours, or PathLengthClustering, which streams its input.",
        )
        xp = backend.xp
        return cls(
            points, xp.empty((count, width), np.int32), xp.empty((count, width), np.float32), unit
        )

    @classmethod
    def from_host(
        cls, points: Points, indices: np.ndarray, distances: np.ndarray
    ) -> "NeighborGraph":
        """A zero between distinct points was too small to show, and becomes half of the least."""
        xp, (count, width) = points.backend.xp, indices.shape
        graph = cls.empty(points, width, typical_unit(distances[:, -1:]))
        least = float(np.min(distances, where=distances > 0, initial=distances.max(initial=0))) / 2

        def fill(start: int, stop: int) -> None:
            graph.indices[start:stop] = xp.to_device(indices[start:stop])
            lengths = xp.to_device(distances[start:stop].astype(np.float64, copy=False))
            graph.distances[start:stop] = stored_distances(
                xp, xp.maximum(lengths, least), graph.unit
            )

        points.backend.map_chunks(fill, count, item_bytes=32 * (width + 1))
        return graph

    def __len__(self) -> int:
        return len(self.indices)

    @property
    def backend(self) -> Backend:
        return self.points.backend

    @property
    def xp(self) -> Arrays:
        return self.backend.xp

    @property
    def primitives(self) -> GraphPrimitives:
        return self.backend.graph

    @property
    def width(self) -> int:
        return int(self.indices.shape[1])

    @cached_property
    def mutual(self) -> Array:
        """uint16 (n, width). An entry is mutual at k when its column and this are both below k."""
        return self.primitives.mutual_ranks(self.indices)

    def radii(self, k: int) -> Array:
        """float32: the distance to each point's k-th neighbour."""
        return self.distances[:, k - 1].copy()

    def narrowed(self, width: int) -> "NeighborGraph":
        """The graph of the first `width` columns."""
        if width >= self.width:
            return self
        indices = self.xp.contiguous(self.indices[:, :width])
        distances = self.xp.contiguous(self.distances[:, :width])
        return NeighborGraph(self.points, indices, distances, self.unit)

    def with_relative_weights(self) -> "NeighborGraph":
        """The same graph, in which the median point weighs one row whatever the weights' scale."""
        graph = copy.copy(self)
        graph.points = copy.copy(self.points)
        graph.points.weight_unit = float(self.points.median_weight)
        return graph

    def reverse_counts(self, k: int) -> Array:
        """int32: how many points list each among their first k. Cheapest for rising k."""
        counted, counts = self._counts
        if counts is None or counted > k:
            counted, counts = 0, self.xp.full(len(self), 0, np.int32)
        counts = counts.copy()
        self.primitives.add_reverse_counts(self.indices, counted, k, counts)
        self._counts = (k, counts)
        return counts

    def local_k(self, k: int) -> int:
        """`k`, or less if the table is narrower or k would take in over a third of the points."""
        return min(k, self.width, max(1, len(self) // 3))

    @cached_property
    def sampled_distances(self) -> np.ndarray:
        """float64, on the host: the rows of up to DESCRIBED_POINTS points."""
        rows = self.xp.take(self.distances, self.points.sample(DESCRIBED_POINTS))
        return self.xp.to_host(rows).astype(np.float64)

    @cached_property
    def sampled_logarithms(self) -> np.ndarray:
        """Those of `sampled_distances`."""
        return np.asarray(logarithm(self.sampled_distances))

    @cached_property
    def dimension(self) -> float:
        """The intrinsic dimension."""
        return self.dimension_of(self.sampled_distances)

    def dimension_of(self, rows: np.ndarray) -> float:
        """In m dimensions, neighbour 2j is in the median 2^(1/m) times as far as neighbour j.

        That holds for every j, and being a median it is spoilt neither by gaps nor by ties.
        """
        farther = rows[:, 1:USUAL_WIDTH:2]
        if farther.size == 0:
            return 1.0
        doubling, growth = logarithm(np.array([2, np.median(farther / rows[:, : len(farther.T)])]))
        return float(np.clip(doubling / max(growth, 1e-6), 1, self.points.most_dimensions))

    def nearest_members(self, members: Array) -> Array:
        """int32: each point's nearest among bool `members`, or NO_POINT if it can reach none."""
        xp = self.xp
        own = xp.where(members, xp.arange(len(self)), NO_POINT)
        nearest = self.primitives.first_labels(self.indices, own)
        searchers = xp.flatnonzero(nearest == NO_POINT)
        if len(searchers):
            xp.put(nearest, searchers, self.points.source.find_members(xp, members, searchers))
        return nearest


def stored_distances(xp: Arrays, distances: Array, unit: float) -> Array:
    """Round float64 distances to the form that a graph keeps."""
    clipped = xp.maximum(xp.minimum(distances, unit * DISTANCE_RANGE), unit / DISTANCE_RANGE)
    return (clipped * (1 / unit)).astype(np.float32)


def typical_unit(distances: np.ndarray) -> float:
    """A power of two near the median of some host distances, zeros aside."""
    positive = distances[distances > 0]
    return float(np.ldexp(1.0, np.frexp(np.median(positive))[1])) if len(positive) else 1.0
