"""One neighbour table that serves every k up to its width."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from gpuclust.backends import Array, Arrays, Backend
from gpuclust.backends.graph_protocol import WIDEST_TABLE
from gpuclust.backends.memory import require_memory

# Stored distances are float32 multiples of a typical one, held within this factor of it. So
# none is zero or subnormal, and products with weights' factors cannot overflow.
DISTANCE_RANGE = 2.0**80

# An index, a distance and a mutual rank for each entry; a method's arrays for each point.
ENTRY_BYTES = 10
POINT_BYTES = 200


@dataclass
class NeighborGraph:
    """Each point's nearest others, in their exact order."""

    backend: Backend

    indices: Array
    """int32 (n, width): positions, by distance and then by rank."""

    distances: Array
    """float32 (n, width), as multiples of `unit`."""

    unit: float

    _counts: tuple[int, Array] = field(default=(0, None), repr=False)

    @classmethod
    def empty(cls, backend: Backend, count: int, width: int, unit: float) -> "NeighborGraph":
        """An unfilled graph. Refuses one that would leave a method no room."""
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
            backend, xp.empty((count, width), np.int32), xp.empty((count, width), np.float32), unit
        )

    @classmethod
    def from_host(
        cls, backend: Backend, indices: np.ndarray, distances: np.ndarray
    ) -> "NeighborGraph":
        xp, (count, width) = backend.xp, indices.shape
        graph = cls.empty(backend, count, width, typical_unit(distances[:, -1:]))

        def fill(start: int, stop: int) -> None:
            graph.indices[start:stop] = xp.to_device(indices[start:stop])
            lengths = xp.to_device(distances[start:stop].astype(np.float64, copy=False))
            graph.distances[start:stop] = stored_distances(xp, lengths, graph.unit)

        backend.map_chunks(fill, count, item_bytes=32 * (width + 1))
        return graph

    def __len__(self) -> int:
        return len(self.indices)

    @property
    def width(self) -> int:
        return int(self.indices.shape[1])

    @cached_property
    def mutual(self) -> Array:
        """uint16 (n, width). An entry is mutual at k when its column and this are both below k."""
        return self.backend.graph.mutual_ranks(self.indices)

    def radii(self, k: int) -> Array:
        """float32: the distance to each point's k-th neighbour."""
        return self.distances[:, k - 1].copy()

    def narrowed(self, width: int) -> "NeighborGraph":
        """The graph of the first `width` columns."""
        if width >= self.width:
            return self
        indices = self.backend.xp.contiguous(self.indices[:, :width])
        distances = self.backend.xp.contiguous(self.distances[:, :width])
        return NeighborGraph(self.backend, indices, distances, self.unit)

    def reverse_counts(self, k: int) -> Array:
        """int32: how many points list each among their first k. Cheapest for rising k."""
        counted, counts = self._counts
        if counts is None or counted > k:
            counted, counts = 0, self.backend.xp.full(len(self), 0, np.int32)
        counts = counts.copy()
        self.backend.graph.add_reverse_counts(self.indices, counted, k, counts)
        self._counts = (k, counts)
        return counts


def stored_distances(xp: Arrays, distances: Array, unit: float) -> Array:
    """Round float64 distances to the form that a graph keeps."""
    clipped = xp.maximum(xp.minimum(distances, unit * DISTANCE_RANGE), unit / DISTANCE_RANGE)
    return (clipped * (1 / unit)).astype(np.float32)


def typical_unit(distances: np.ndarray) -> float:
    """A power of two near the median of some host distances, zeros aside."""
    positive = distances[distances > 0]
    return float(np.ldexp(1.0, np.frexp(np.median(positive))[1])) if len(positive) else 1.0
