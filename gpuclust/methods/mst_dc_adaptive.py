"""MST-DC with the adaptive cut: a piece stays apart only if its easiest exit is a real dip.

docs/mst-dc.md defines each step.
"""

import math
from typing import NamedTuple

import numpy as np

from gpuclust.backends import Array
from gpuclust.backends.graph_protocol import EdgeCosts
from gpuclust.neighbors.graph import NeighborGraph
from gpuclust.neighbors.rounding import COPY_RATIO
from gpuclust.steps.labels import keep_clusters
from gpuclust.steps.pieces import join_while_shallow
from gpuclust.steps.repeats import core_sizes, local_weights, lone_points, spread_factors

# A core is listed by at least this share of k points.
CORE_SHARE = 0.75

# An edge costs at least the radius of a ball with this many times the volume of its own length's.
EDGE_VOLUME = 4.0

# A piece leaves by an exit whose density is within e to this power of its own peak. Being below
# ln(EDGE_VOLUME), it means that no pair missing from the neighbour table could ever pass.
DENSITY_DIP = 1.2


class Forest(NamedTuple):
    labels: Array
    """Of the surviving cores; all other points are noise."""
    cores: Array
    pairs: Array
    keys: Array
    """The edges taken, as in `Pieces`."""


def usual_k(count: int) -> int:
    """A k that bridges the chance gaps among `count` points, unless they lie along curves."""
    return math.ceil(2 * math.log2(count))


def adaptive_forest(graph: NeighborGraph, k: int) -> Forest:
    """Join cores by Borůvka rounds, in which a piece may decline its exit."""
    xp = graph.xp
    dimension = _dimension(graph, k)
    lone = lone_points(graph, k)
    cores = lone | (graph.reverse_counts(k) >= math.ceil(CORE_SHARE * k))
    sizes = core_sizes(graph.points, cores, lone, k)
    costs = _edge_costs(graph, lone, k, dimension)
    tolerance = math.exp(DENSITY_DIP / dimension)
    pieces = join_while_shallow(graph, k, costs, costs.radii, sizes, tolerance)
    labels = keep_clusters(xp, pieces.names, pieces.sizes >= min(k, xp.max(pieces.sizes)))
    return Forest(labels, cores, pieces.pairs, pieces.keys)


def _dimension(graph: NeighborGraph, k: int) -> float:
    """The intrinsic dimension at the scale of k, from how fast neighbours recede."""
    rows = graph.sampled_logarithms
    log_ratios = rows[:, k - 1 : k] - rows[:, : k - 1]
    log_ratios = log_ratios[log_ratios < math.log(COPY_RATIO)]  # Copies say nothing of dimension.
    receding = log_ratios.sum() / max(1, len(log_ratios))
    return float(np.clip(1 / max(receding, 1e-6), 1, graph.points.most_dimensions))


def _edge_costs(graph: NeighborGraph, lone: Array, k: int, dimension: float) -> EdgeCosts:
    """Where rows repeat, distances shrink as if the repeats had been spread out."""
    xp, points = graph.xp, graph.points
    radii = graph.radii(k)
    factors = xp.full(len(points), 1.0, np.float64)
    if points.is_weighted:
        weights = xp.where(lone, points.weights, local_weights(graph, k))
        factors = spread_factors(points, weights, dimension)
        radii = (radii.astype(np.float64) * factors).astype(np.float32)
    stretches = (factors * EDGE_VOLUME ** (1 / dimension)).astype(np.float32)
    return EdgeCosts(graph.distances, radii, stretches, points.ranks, points.by_rank)
