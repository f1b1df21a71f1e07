"""MST-DC with the paper's cut: one threshold on the spanning tree of the density cores.

docs/mst-dc.md defines each step.
"""

import math
from typing import NamedTuple

import numpy as np

from gpuclust.backends import Array
from gpuclust.neighbors.arithmetic import mean_and_deviation
from gpuclust.neighbors.graph import NeighborGraph
from gpuclust.neighbors.space import Searchable
from gpuclust.neighbors.spanning_tree import Edges, spanning_tree
from gpuclust.steps.labels import NOISE, keep_clusters, totals
from gpuclust.steps.repeats import core_sizes, lone_points

# The relative outlier cluster factor above which smaller pieces are outliers (Huang et al. 2017).
OUTLIER_FACTOR = 0.1


class CutTree(NamedTuple):
    labels: Array
    """Of the surviving cores; all other points are noise."""
    cores: Array
    tree: Edges
    threshold: float


def cut_tree(graph: NeighborGraph, space: Searchable, eigenvalue: int, n_std: float) -> CutTree:
    """Find the cores, span them, cut the long edges, and discard the outlying pieces."""
    xp, points = graph.xp, graph.points
    lone = lone_points(graph, eigenvalue)
    cores = lone | (graph.reverse_counts(eigenvalue) >= eigenvalue)
    tree = _span(space, xp.flatnonzero(cores).astype(np.int32))

    lengths = xp.sqrt(tree.squared)
    mean, deviation = mean_and_deviation(xp, lengths) if len(lengths) else (0.0, 0.0)
    threshold = mean + n_std * deviation
    kept = xp.flatnonzero(lengths <= threshold)
    roots = points.backend.graph.components(
        len(points), xp.take(tree.first, kept), xp.take(tree.second, kept)
    )
    pieces = xp.where(cores, roots, NOISE)

    sizes = totals(xp, pieces, core_sizes(points, cores, lone, eigenvalue))
    smallest = smallest_surviving_size(
        xp.to_host(xp.take(sizes, xp.flatnonzero(sizes))), eigenvalue
    )
    surviving = (sizes >= smallest) | (totals(xp, pieces, lone) > 0)
    return CutTree(keep_clusters(xp, pieces, surviving), cores, tree, threshold)


def smallest_surviving_size(sizes: np.ndarray, eigenvalue: int) -> int:
    """Apply the outlier-cluster step to the sizes of the pieces. The largest always survives."""
    ascending = np.sort(sizes[sizes >= min(eigenvalue, sizes.max())])
    # The factor is 1 - exp(-ratio), so the ratio has the same maximum.
    ratios = ascending[1:] / ascending[:-1].astype(np.float64) ** 2
    if len(ratios) == 0 or ratios.max() <= -math.log1p(-OUTLIER_FACTOR):
        return int(ascending[0])
    last_outlier = ascending[np.flatnonzero(ratios == ratios.max())[-1]]
    return int(min(last_outlier + 1, ascending[-1]))


def _span(whole: Searchable, positions: Array) -> Edges:
    xp = whole.backend.xp
    space = whole.among(positions)
    tree = spanning_tree(space)
    outer = xp.take(positions, space.index.order)
    return Edges(xp.take(outer, tree.first), xp.take(outer, tree.second), tree.squared)
