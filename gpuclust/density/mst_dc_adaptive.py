"""MST-DC with the adaptive cut: a piece stays apart only if its easiest exit is a real dip.

docs/mst-dc.md defines each step.
"""

import math
from typing import NamedTuple

import numpy as np

from gpuclust.backends import Array
from gpuclust.backends.graph_protocol import NO_EDGE, NO_PIECE, EdgeCosts
from gpuclust.density.labels import NOISE, keep_clusters, totals
from gpuclust.density.near_copies import COPY_RATIO
from gpuclust.density.repeats import core_sizes, local_weights, lone_points, spread_factors
from gpuclust.neighbors.arithmetic import renumber_roots
from gpuclust.neighbors.points import Points

# A core is listed by at least this share of k points.
CORE_SHARE = 0.75

# An edge costs at least the radius of a ball with this many times the volume of its own length's.
EDGE_VOLUME = 4.0

# A piece leaves by an exit whose density is within e to this power of its own peak. Being below
# ln(EDGE_VOLUME), it means that no pair missing from the neighbour table could ever pass.
DENSITY_DIP = 1.2

DIMENSION_SAMPLE = 10_000

LOW_WORD = 2**32 - 1


class Forest(NamedTuple):
    labels: Array
    """Of the surviving cores; all other points are noise."""
    cores: Array
    pieces: Array
    """Like `labels`, but with the pieces that had too few cores to survive."""
    pairs: Array
    """int64: each edge taken, as its lower rank above its higher. One may come twice."""
    keys: Array
    """int64: the bits of each edge's float32 cost above those of its length."""


def default_k(points: Points) -> int:
    return min(points.most_neighbors, math.ceil(2 * math.log2(len(points))))


def is_narrow(points: Points) -> bool:
    """Whether a precomputed graph has too few columns for the usual k."""
    return points.most_neighbors < min(len(points) - 1, 2 * math.log2(len(points)))


def estimate_dimension(points: Points, k: int) -> float:
    """From how fast neighbours recede. Logarithms differ by device, so the host takes them."""
    xp = points.backend.xp
    sampled = xp.take(points.graph(k).distances, points.sample(DIMENSION_SAMPLE))
    logarithms = np.log(xp.to_host(sampled)[:, :k].astype(np.float64))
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
    pieces, pairs, keys = _merge_pieces(points, k, costs, sizes, math.exp(DENSITY_DIP / dimension))
    piece_sizes = totals(xp, pieces, sizes)
    labels = keep_clusters(xp, pieces, piece_sizes >= min(k, xp.max(piece_sizes)))
    return Forest(labels, cores, pieces, pairs, keys)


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
    return EdgeCosts(graph.distances, radii, stretches, points.ranks)


def _merge_pieces(
    points: Points, k: int, costs: EdgeCosts, point_sizes: Array, tolerance: float
) -> tuple[Array, Array, Array]:
    xp, primitives = points.backend.xp, points.backend.graph
    indices = points.graph(k).indices
    bordering = point_sizes > 0
    cores = xp.flatnonzero(bordering)
    pieces = xp.where(bordering, xp.cumsum(bordering) - 1, NO_PIECE).astype(np.int32)
    sizes = xp.take(point_sizes, cores)
    peaks = xp.take(costs.radii, cores).astype(np.float64)
    taken_pairs, taken_keys = [], []
    while True:
        keys, pairs = primitives.lightest_edges(indices, k, costs, pieces, len(sizes), bordering)
        exit_costs = (keys >> 32).astype(np.int32).view(np.float32).astype(np.float64)
        leaving = xp.flatnonzero(
            (keys != NO_EDGE) & ((sizes < k) | (exit_costs <= tolerance * peaks))
        )
        taken_pairs.append(xp.take(pairs, leaving))
        taken_keys.append(xp.take(keys, leaving))
        if len(leaving) == 0:
            return pieces, xp.concatenate(taken_pairs), xp.concatenate(taken_keys)

        ends = (taken_pairs[-1] >> 32, taken_pairs[-1] & LOW_WORD)
        first, second = (xp.take(pieces, xp.take(points.by_rank, ranks)) for ranks in ends)
        merged, count = renumber_roots(xp, primitives.components(len(sizes), first, second))
        pieces = xp.take(xp.concatenate([xp.full(1, NOISE, np.int32), merged]), pieces + 1)
        sizes = totals(xp, merged, sizes, count)
        merged_peaks = xp.full(count, np.inf, np.float64)
        xp.minimum_at(merged_peaks, merged, peaks)
        peaks = merged_peaks
