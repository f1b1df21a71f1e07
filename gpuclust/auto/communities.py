"""Proposals from the graph: communities within the clusters found so far, at every resolution."""

import math
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from gpuclust.auto.cells import Cells, cell_graph, settle
from gpuclust.auto.cuts import Communities, measure_cuts
from gpuclust.auto.modularity import find_communities
from gpuclust.backends import Array
from gpuclust.neighbors.graph import NeighborGraph
from gpuclust.steps.labels import NOISE, keep_clusters

# The finest resolution is 1 for every so many cells, and gives communities of about 20.
CELLS_FOR_RESOLUTION = 120

# Along a line, the lowest resolutions would only repeat the same few cuts.
LOWEST_RESOLUTION = 1e-3


class Level(NamedTuple):
    resolution: float
    communities: Communities

    def cuts_cluster(self, label: int) -> bool:
        owners, sizes = self.communities.owners, self.communities.sizes
        return int(np.count_nonzero(sizes[owners == label + 1])) > 1


def community_levels(graph: NeighborGraph, cells: Cells) -> list[Level]:
    """From fine to coarse, halving the resolution, until the communities are the components."""
    linked = cell_graph(graph, cells)
    components = connected_components(linked.links, directed=False)[0]
    finest = max(1, len(linked.sizes) / CELLS_FOR_RESOLUTION)
    count = 1 + int(math.log2(finest / LOWEST_RESOLUTION)) if linked.links.nnz else 0

    def level_at(step: int) -> Level | None:
        labels = find_communities(linked.links, resolution := finest / 2**step)
        if labels.max() < components:
            return None
        return Level(resolution, measure_cuts(linked, labels))

    levels = []
    with ThreadPoolExecutor(graph.points.backend.threads) as pool:
        for level in pool.map(level_at, range(count)):
            if level is None:
                break
            levels.append(level)
        pool.shutdown(cancel_futures=True)
    return levels


def split_cells(cells: Cells, count: int, parts: np.ndarray) -> np.ndarray:
    """The labels of the cells once `count` clusters are split into `parts`, where -1 is no part.

    A cluster's largest part keeps its label, and the others are numbered from `count`.
    """
    parts = np.where(cells.owners == NOISE, NOISE, parts)
    names, firsts, inverse, sizes = np.unique(parts, True, True, True)
    owners = np.where(names == NOISE, NOISE, cells.owners[firsts])
    by_size = np.argsort(-sizes, kind="stable")
    is_new = names != NOISE
    is_new[by_size[np.unique(owners[by_size], return_index=True)[1]]] = False
    numbers = count - 1 + np.cumsum(is_new)
    return np.where(is_new[inverse], numbers[inverse], cells.owners).astype(np.int32)


def split_points(graph: NeighborGraph, cells: Cells, labels: Array, split: np.ndarray) -> Array:
    """`labels` after the cells have taken those of `split`, with the new borders settled."""
    xp = graph.xp
    is_split = np.zeros(max(xp.max(labels), 0) + 1, bool)
    is_split[cells.owners[split != cells.owners]] = True
    if not is_split.any():
        return labels
    moves = keep_clusters(xp, labels, xp.to_device(is_split)) != NOISE
    by_cell = xp.take(xp.to_device(np.append(np.int32(NOISE), split)), cells.of_point + 1)
    settled = settle(graph, xp.where(moves, by_cell, labels))
    return xp.where(moves & (settled != NOISE), settled, labels)
