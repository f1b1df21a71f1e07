"""What the neighbour table says of each point, and of the data as a whole.

Everything is a ratio, so units, position and rotation do not matter.
"""

from typing import NamedTuple

import numpy as np

from gpuclust.auto.scalars import logs, squashed
from gpuclust.backends import Array
from gpuclust.backends.point_layout import (
    DISTANCES,
    LISTED,
    R12,
    R24,
    RADIUS_COLUMNS,
    SHIFT,
    TRAITS,
    WEIGHT,
)
from gpuclust.neighbors.arithmetic import logarithm
from gpuclust.neighbors.graph import USUAL_WIDTH, NeighborGraph
from gpuclust.steps.repeats import RADIUS_NEIGHBORS, local_weights

# The data as a whole are described from this many points.
SURVEYED_POINTS = 3000

# For each of the BACK_STEPS, about the column in which the neighbour lists the point, plus 2.
BACK_COLUMNS = (3.0, 6.0, 10.5, 19.5, 200.0)

OVERALL_FEATURES = 15

# Differences between radii are measured as if the data had no more dimensions than this.
MOST_DIMENSIONS = 140


class Traits(NamedTuple):
    table: Array
    """float32 (n, TRAITS), as backends/point_layout.py lays it out."""

    strengths: np.ndarray
    """A link is strong when each end is early in the other's list, which weakens hubs."""

    sharpness: float
    """Turns a difference between logarithms of radii into about one between densities."""

    usual_radius: float
    """The stored distance that R12 is 0 for."""

    overall: np.ndarray
    """float32: the features of the whole data set, which every network is told."""


def find_traits(graph: NeighborGraph) -> Traits:
    xp, points, width = graph.xp, graph.points, graph.width
    columns = [min(column, width - 1) for column in RADIUS_COLUMNS]
    sample = points.sample(SURVEYED_POINTS)
    distances = xp.to_host(xp.take(graph.distances, sample))
    usual = float(np.median(distances[:, columns[R12]]))

    table = xp.full((len(graph), TRAITS), 0, np.float32)
    listed = graph.reverse_counts(width)
    weights = local_weights(graph, min(RADIUS_NEIGHBORS, width)) if points.is_weighted else None
    dimension = min(graph.dimension, MOST_DIMENSIONS)

    def fill(start: int, stop: int) -> None:
        rows, shift = table[start:stop], -logs([usual]).item()
        if weights is not None:
            weight = logarithm(weights[start:stop].astype(np.float64) / points.median_weight)
            rows[:, WEIGHT], shift = squashed(weight), shift - weight / dimension
        rows[:, SHIFT] = shift
        rows[:, LISTED] = logarithm((listed[start:stop] + 2).astype(np.float64) / (width + 2))
        for index, column in enumerate(columns):
            radii = graph.distances[start:stop, column].astype(np.float64)
            rows[:, index] = logarithm(radii) + shift
            if index:
                rows[:, DISTANCES + index - 1] = radii

    graph.backend.map_chunks(fill, len(graph), item_bytes=400)
    strengths = 1 / np.sqrt(np.outer(np.arange(width) + 2.0, BACK_COLUMNS))
    sampled = xp.to_host(xp.take(table, sample)).astype(np.float64)
    overall = _overall(graph, sampled, distances, dimension)
    return Traits(table, strengths.astype(np.float32), dimension, usual, overall)


def _overall(
    graph: NeighborGraph, traits: np.ndarray, distances: np.ndarray, dimension: float
) -> np.ndarray:
    points = graph.points
    columns = points.space.columns if points.has_coordinates else 1
    steps = np.quantile(np.diff(traits[:, : R24 + 1]), [0.15, 0.5, 0.85], axis=0)
    contrasts = [*steps[1], *(steps[2] - steps[0])[[0, 2]], traits[:, R12].std()]
    return np.array(
        [
            *logs([min(len(graph), 300_000), min(columns, 64), dimension]),
            *squashed(np.array(contrasts) * dimension),
            traits[:, LISTED].std(),
            traits[:, WEIGHT].std(),
            np.mean(distances[:, 1:] == distances[:, :-1]) if graph.width > 1 else 0,
            graph.width / USUAL_WIDTH,
            points.has_coordinates,
            points.is_spread,
        ],
        np.float32,
    )
