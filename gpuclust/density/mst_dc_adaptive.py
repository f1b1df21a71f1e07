"""MST-DC with the adaptive cut: a piece stays apart only if its easiest exit is a real dip.

docs/mst-dc.md defines each step.
"""

import math
from typing import NamedTuple

import numpy as np

from gpuclust.backends import Array
from gpuclust.backends.graph_protocol import NO_EDGE, NO_PIECE, EdgeCosts, Pieces
from gpuclust.density.labels import keep_clusters
from gpuclust.density.near_copies import COPY_RATIO
from gpuclust.density.repeats import core_sizes, local_weights, lone_points, spread_factors
from gpuclust.neighbors.points import Points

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
    pieces: Array
    """Like `labels`, but with the pieces that had too few cores to survive."""
    pairs: Array
    keys: Array
    """The edges taken, as in `Pieces`."""


def default_k(points: Points) -> int:
    return min(points.most_neighbors, math.ceil(2 * math.log2(len(points))))


def is_narrow(points: Points) -> bool:
    """Whether a precomputed graph has too few columns for the usual k."""
    return points.most_neighbors < min(len(points) - 1, 2 * math.log2(len(points)))


def estimate_dimension(points: Points, k: int) -> float:
    """From how fast neighbours recede. Logarithms differ by device, so the host takes them."""
    logarithms = points.sampled_log_distances(k)
    log_ratios = logarithms[:, -1:] - logarithms[:, :-1]
    log_ratios = log_ratios[log_ratios < math.log(COPY_RATIO)]  # Copies say nothing of dimension.
    receding = log_ratios.sum() / max(1, len(log_ratios))
    return float(np.clip(1 / max(receding, 1e-6), 1, points.most_dimensions))


def adaptive_forest(points: Points, k: int) -> Forest:
    """Join cores by Borůvka rounds, in which a piece may decline its exit."""
    xp = points.backend.xp
    dimension = estimate_dimension(points, k)
    lone = lone_points(points, k)
    cores = lone | (points.graph(k).reverse_counts(k) >= math.ceil(CORE_SHARE * k))
    sizes = core_sizes(points, cores, lone, k)
    costs = _edge_costs(points, lone, k, dimension)
    pieces = _merge_pieces(points, k, costs, sizes, math.exp(DENSITY_DIP / dimension))
    labels = keep_clusters(xp, pieces.names, pieces.sizes >= min(k, xp.max(pieces.sizes)))
    return Forest(labels, cores, pieces.names, pieces.pairs, pieces.keys)


def _edge_costs(points: Points, lone: Array, k: int, dimension: float) -> EdgeCosts:
    """Where rows repeat, distances shrink as if the repeats had been spread out."""
    xp = points.backend.xp
    graph = points.graph(k)
    radii = graph.radii(k)
    factors = xp.full(len(points), 1.0, np.float64)
    if points.is_weighted:
        weights = xp.where(lone, points.weights, local_weights(points, k))
        factors = spread_factors(points, weights, dimension)
        radii = (radii.astype(np.float64) * factors).astype(np.float32)
    stretches = (factors * EDGE_VOLUME ** (1 / dimension)).astype(np.float32)
    return EdgeCosts(graph.distances, radii, stretches, points.ranks, points.by_rank)


def _merge_pieces(
    points: Points, k: int, costs: EdgeCosts, sizes: Array, tolerance: float
) -> Pieces:
    xp = points.backend.xp
    takes_part = sizes > 0
    pieces = Pieces(
        names=xp.where(takes_part, xp.arange(len(points)), NO_PIECE),
        sizes=sizes,
        peaks=costs.radii.copy(),
        bordering=takes_part,
        keys=xp.full(len(points), NO_EDGE, np.int64),
        pairs=xp.empty(len(points), np.int64),
    )
    while points.backend.graph.join_pieces(points.graph(k).indices, k, costs, tolerance, pieces):
        pass
    return pieces
