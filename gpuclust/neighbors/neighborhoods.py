"""Points with their neighbour table, which is all that a density method is handed."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from gpuclust.backends import Array, Arrays
from gpuclust.backends.graph_protocol import GraphPrimitives
from gpuclust.neighbors.graph import NeighborGraph
from gpuclust.neighbors.points import NO_POINT, Points

# The host describes the data from this many points' rows, chosen by content.
DESCRIBED_POINTS = 10_000

# The default method's table. The intrinsic dimension is read from these columns of any table.
USUAL_WIDTH = 24


@dataclass
class Neighborhoods:
    points: Points
    graph: NeighborGraph

    def __len__(self) -> int:
        return len(self.points)

    @property
    def xp(self) -> Arrays:
        return self.points.backend.xp

    @property
    def primitives(self) -> GraphPrimitives:
        return self.points.backend.graph

    @classmethod
    def search(cls, points: Points, width: int = USUAL_WIDTH) -> Self:
        return cls(points, points.find_graph(min(width, points.most_neighbors)))

    def narrowed(self, width: int) -> Self:
        return type(self)(self.points, self.graph.narrowed(width))

    def local_k(self, k: int) -> int:
        """`k`, or less if the table is narrower or k would take in over a third of the points."""
        return min(k, self.graph.width, max(1, len(self) // 3))

    @cached_property
    def log_distances(self) -> np.ndarray:
        """Of a sample of the table's rows. Logarithms differ by device, so the host takes them."""
        sampled = self.xp.take(self.graph.distances, self.points.sample(DESCRIBED_POINTS))
        return np.log(self.xp.to_host(sampled).astype(np.float64))

    @cached_property
    def dimension(self) -> float:
        """The intrinsic dimension."""
        return self.dimension_of(self.log_distances)

    def dimension_of(self, log_distances: np.ndarray) -> float:
        """In m dimensions, neighbour 2j is in the median 2^(1/m) times as far as neighbour j.

        That holds for every j, and being a median it is spoilt neither by gaps nor by ties.
        """
        farther = log_distances[:, 1:USUAL_WIDTH:2]
        if farther.size == 0:
            return 1.0
        growth = np.median(farther - log_distances[:, : farther.shape[1]])
        return float(np.clip(math.log(2) / max(growth, 1e-6), 1, self.points.most_dimensions))

    def nearest_members(self, members: Array) -> Array:
        """int32: each point's nearest among bool `members`, or NO_POINT if it can reach none."""
        xp = self.xp
        own = xp.where(members, xp.arange(len(self)), NO_POINT)
        nearest = self.primitives.first_labels(self.graph.indices, own)
        searchers = xp.flatnonzero(nearest == NO_POINT)
        if len(searchers):
            xp.put(nearest, searchers, self.points.find_members(members, searchers))
        return nearest
