"""Building the hierarchy. Pieces join into *twigs* as they grew, and twigs join by Ward's cost.

A twig is a leaf, or one much repeated point that is a cluster.
"""

from typing import cast

import numpy as np

from gpuclust.auto import layout as at
from gpuclust.auto.found import Found
from gpuclust.auto.hierarchy import Hierarchy, joins_among
from gpuclust.auto.ward import Parts, ward_joins
from gpuclust.neighbors.graph import NeighborGraph

# A link counts as the square of this plus the share of all cuts that put its ends together.
LEAST_TOGETHER = 0.05


def heaviest(groups: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The heaviest piece of each group."""
    order = np.lexsort([-weights, groups])
    return order[np.unique(groups[order], return_index=True)[1]]


def build_hierarchy(
    graph: NeighborGraph, found: Found, weights: np.ndarray, lowest_ranks: np.ndarray
) -> tuple[Hierarchy, np.ndarray]:
    """Also gives the costs of the joins between twigs. The arrays are the pieces', noise aside."""
    leaves, cuts = found.evidence.leaves, found.evidence.votes.likely_cuts
    singles = len(leaves.sizes) + np.arange(found.singles)
    twigs = np.append(found.leaf_of_piece[: len(weights) - found.singles], singles).astype(np.int32)
    readings = np.hstack([cuts, np.tile(singles, (len(cuts), 1))]).astype(np.int32)

    heads, shares = heaviest(twigs, weights), np.bincount(twigs, weights / weights.sum())
    volumes, is_live = (
        np.append(leaves.graph.pieces[:, at.VOLUME], np.ones(found.singles)),
        shares > 0,
    )
    means = _means(graph, found, np.where(is_live, lowest_ranks[heads], -1))
    parts = Parts(*(one[is_live] for one in (shares, means, volumes, found.labels[heads])))

    is_kept = is_live[leaves.graph.ends].all(axis=1)
    ends, links = leaves.graph.ends[is_kept], leaves.graph.borders[is_kept, at.LINKS]
    every = found.evidence.votes.cuts
    together = np.mean(every[..., ends[:, 0]] == every[..., ends[:, 1]], axis=(0, 1))
    links = links * np.square(together + LEAST_TOGETHER)
    joins, costs = ward_joins(parts, (np.cumsum(is_live) - 1)[ends], links)
    joins = np.vstack([joins_among(found.joins, weights > 0), heads[is_live][joins]])
    return Hierarchy(joins.astype(np.int32), twigs, readings), costs


def _means(graph: NeighborGraph, found: Found, ranks: np.ndarray) -> np.ndarray:
    """A twig with no sampled point lies at its entry of `ranks`, if that is not -1."""
    xp, (counts, sums, _), added = graph.xp, found.evidence.leaves.moments, (0, found.singles)
    means = np.pad(sums / np.maximum(counts, 1)[:, None], [added, (0, 0)])
    unknown = np.flatnonzero((ranks >= 0) & (np.pad(counts, added) == 0))
    if found.evidence.projection is not None and len(unknown):
        positions = xp.take(graph.points.by_rank, xp.to_device(ranks[unknown]))
        coordinates = cast(np.ndarray, graph.points.host_coordinates(positions))
        means[unknown] = found.evidence.projection(coordinates)
    return means
