"""A simulated data set, taken through the product's own steps as far as its pieces."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from gpuclust.auto.gather import least_size
from gpuclust.auto.pieces import Pieces, find_pieces
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.neighbors.graph import USUAL_WIDTH, NeighborGraph
from gpuclust.neighbors.indexing import mended_points
from gpuclust.neighbors.weights import summable_weights
from training.simulator.draw import Drawn, draw
from training.simulator.sampling import between

# The shares of the sets that lose their coordinates, as precomputed input has none, and of those
# that also have a narrow table.
BLIND_SHARE = 0.07
NARROW_SHARE = 0.4

# The others keep their rounding, as when the published methods choose their k.
SPREAD_SHARE = 0.8

# The share of the large sets of many dimensions in which the search misses some neighbours.
APPROXIMATE_SHARE = 0.3

# The share of the large sets whose pieces are as large as those of millions of rows.
COARSE_SHARE = 0.3


class Case(NamedTuple):
    family: str
    graph: NeighborGraph
    pieces: Pieces

    truth: np.ndarray
    """Each point's class, from 1. Noise is 0."""

    rng: Generator

    @property
    def richness(self) -> float:
        """A factor for the number of examples. Large sets are rare and dear, and give more."""
        return float(np.clip((len(self.truth) / 1500) ** 0.3, 0.6, 3.5))

    @property
    def purity(self) -> float:
        """How often close points share a class, and so how pure a piece can be."""
        return float(np.mean(self.truth[self.graph.indices[:5000, :3]] == self.truth[:5000, None]))


def prepare(seed: int, is_small: bool = False) -> Case:
    drawn, rng = draw(seed, is_small), np.random.default_rng([seed, 1])
    graph = _search(drawn, rng)
    least = least_size(len(graph))
    if len(graph) > 30_000 and rng.random() < COARSE_SHARE:
        least = int(least * between(rng, 1, 8))
    truth = np.unique(np.append(drawn.labels[graph.points.first_rows], -1), return_inverse=True)[1]
    return Case(drawn.family, graph, find_pieces(graph, least), truth[:-1].astype(np.int32), rng)


def _search(drawn: Drawn, rng: Generator) -> NeighborGraph:
    backend = CpuBackend(1)
    weights = summable_weights(backend, drawn.weights, len(drawn.rows))
    is_blind = rng.random() < BLIND_SHARE
    is_spread = not is_blind and rng.random() < SPREAD_SHARE
    points = mended_points(
        backend, drawn.rows, drawn.metric, weights, spread=is_spread, neighbors="exact"
    )
    if len(points) > 3000 and drawn.rows.shape[1] > 20 and rng.random() < APPROXIMATE_SHARE:
        graph = _with_misses(NeighborGraph.search(points, 2 * USUAL_WIDTH), rng)
    else:
        graph = NeighborGraph.search(points)
    if not is_blind:
        return graph
    graph = replace(graph, points=replace(points, metric=""))
    return (
        graph.narrowed(int(rng.integers(8, USUAL_WIDTH))) if rng.random() < NARROW_SHARE else graph
    )


def _with_misses(graph: NeighborGraph, rng: Generator) -> NeighborGraph:
    is_missed = rng.random(graph.indices.shape) < rng.beta(1, between(rng, 3, 20), (len(graph), 1))
    columns = np.sort(np.argsort(is_missed, axis=1, kind="stable")[:, :USUAL_WIDTH], axis=1)
    indices, distances = (
        np.take_along_axis(table, columns, 1) for table in (graph.indices, graph.distances)
    )
    return NeighborGraph(graph.points, indices, distances, graph.unit)
