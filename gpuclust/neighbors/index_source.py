"""Neighbours from an index of the points' coordinates."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuclust.backends import Array, Arrays
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.backends.cuda.discovery import is_on_gpu
from gpuclust.neighbors.graph import NeighborGraph, stored_distances, typical_unit
from gpuclust.neighbors.locator import CoordinateLocator
from gpuclust.neighbors.points import Locator, Points
from gpuclust.neighbors.space import Searchable

# The unit of stored distances need only be right within many orders of magnitude.
UNIT_SAMPLE = 32

# Gathering rows within a cache line costs the host a miss for each, which is more than it takes to
# copy them to a GPU and back.
NARROW_ROW_BYTES = 64


@dataclass
class IndexSource:
    """Implements `NeighborSource`. Points are ranked lexicographically."""

    space: Searchable

    @property
    def most_neighbors(self) -> int:
        return len(self.space) - 1

    def report(self) -> tuple[str, float | None]:
        return self.space.neighbors, 1.0 if self.space.recall is None else self.space.recall

    def find_graph(self, points: Points, width: int) -> NeighborGraph:
        xp, unit = points.backend.xp, distance_unit(points)
        graph = NeighborGraph.empty(points, width, unit / points.scale)

        def receive(rows: slice, squared: Array, found: Array) -> None:
            graph.indices[rows] = found
            graph.distances[rows] = stored_distances(xp, xp.sqrt(squared), unit)

        if width:
            everyone = xp.arange(len(points))
            self.space.search_own(everyone, width, receive, stage="Finding neighbours")
        return graph

    def find_members(self, xp: Arrays, members: Array, searchers: Array) -> Array:
        _, found = self.space.regrouped(members.astype(np.int32)).table(searchers, 1)
        return found[:, 0]

    def locator(self, points: Points, matrix: Any) -> Locator:
        backend, xp = points.backend, points.backend.xp
        del self.space
        first_rows = xp.take(points.first_rows, points.by_rank)
        if is_on_gpu(first_rows) and is_on_gpu(matrix):
            rows = backend.export(xp.take(matrix, first_rows))
        elif is_on_gpu(first_rows) and matrix[0].nbytes <= NARROW_ROW_BYTES:
            rows = xp.to_host(xp.take(xp.to_device(matrix), first_rows))
        else:
            rows = CpuBackend().move(matrix).take(xp.to_host(first_rows), axis=0)
        return CoordinateLocator(rows, points.metric, points.scale, points.metric)


def distance_unit(points: Points) -> float:
    """What a graph's distances are multiples of, at the scale of the coordinates."""
    if len(points) == 1:
        return 1.0
    xp = points.backend.xp
    sampled, _ = points.space.table(xp.sort(points.sample(UNIT_SAMPLE)), 1)
    return typical_unit(np.sqrt(xp.to_host(sampled)))
