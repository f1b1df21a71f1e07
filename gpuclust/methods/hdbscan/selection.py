"""Choosing HDBSCAN's clusters from the condensed tree, by scikit-learn's rules. On the host."""

from typing import NamedTuple

import numpy as np

from gpuclust.backends.cpu.jit import compiled
from gpuclust.methods.hdbscan.condensing import NONE, CondensedTree
from gpuclust.methods.hdbscan.peaks import finite_ends, strengths


class Policy(NamedTuple):
    by_leaves: bool
    epsilon: float
    """Clusters that part at a distance below this are kept together."""
    most_size: float
    allow_single_cluster: bool
    most_epsilon: float
    """By excess of mass, a cluster that parts at a greater distance gives way to those in it."""


class Flat(NamedTuple):
    selected: np.ndarray

    # For each point:
    labels: np.ndarray
    """Its selected cluster, or NONE."""
    strengths: np.ndarray
    reaches: np.ndarray
    """The distance at which its cluster parts from the rest."""


def flatten(tree: CondensedTree, peaks: np.ndarray, policy: Policy) -> Flat:
    ends = finite_ends(tree, peaks)
    root, owners = len(tree.parents) - 1, _select_clusters(tree, policy)
    labels, births = owners[tree.point_clusters], tree.births.copy()
    if owners[root] == root:  # The root keeps only its firmest points.
        births[root] = 1 / policy.epsilon if policy.epsilon else tree.deaths[root]
        labels[tree.point_lambdas < births[root]] = NONE
    # Where a graph is in pieces, they part at no distance.
    lowest = np.min(tree.point_lambdas, where=tree.point_lambdas > 0, initial=np.inf)
    return Flat(
        np.flatnonzero(owners == np.arange(root + 1)),
        labels,
        np.where(labels == NONE, 0, strengths(tree.point_lambdas, ends[labels])),
        1 / np.where(births > 0, births, lowest)[labels],
    )


def _select_clusters(tree: CondensedTree, policy: Policy) -> np.ndarray:
    """For each cluster, the selected one that holds it, or NONE."""
    root = len(tree.parents) - 1
    has_children = np.bincount(tree.parents[:root], minlength=root + 1) > 0
    if policy.by_leaves:
        wanted = ~has_children
    else:
        wanted = np.empty(root + 1, np.bool_)
        allowed = tree.sizes <= policy.most_size
        # scikit-learn measures the root by the clusters into which it splits.
        allowed[root] = tree.sizes[tree.parents == root].sum() <= policy.most_size
        partings = np.append(tree.births[:root], tree.point_lambdas.min(initial=tree.deaths[root]))
        with np.errstate(divide="ignore"):
            allowed &= 1 / partings <= policy.most_epsilon
        _weigh_excess(tree.parents, tree.stabilities, allowed, np.zeros(root + 1), wanted)
    wanted[root] &= policy.allow_single_cluster
    owners = topmost(tree.parents, wanted)
    if policy.epsilon == 0 or wanted[root]:
        return owners

    # A selected cluster that parts too early gives way to the first one above it that does not.
    with np.errstate(divide="ignore"):
        distances = 1 / tree.births
    stops = distances > policy.epsilon
    stops[tree.parents == root] |= not policy.allow_single_cluster
    wanted = owners == np.arange(root + 1)
    _climb(tree.parents, stops, wanted & (distances < policy.epsilon), wanted)
    return topmost(tree.parents, wanted)


def topmost(parents: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """For each cluster, the highest wanted one that holds it, or NONE."""
    owners = np.where(wanted, np.arange(len(parents)), NONE).astype(np.int32)
    _pass_down(parents, owners)
    return owners


@compiled
def _weigh_excess(
    parents: np.ndarray,
    stabilities: np.ndarray,
    allowed: np.ndarray,
    below: np.ndarray,
    wanted: np.ndarray,
) -> None:
    """Excess of mass: a cluster is wanted unless the best choice below it is more stable."""
    for cluster in range(len(parents)):
        wanted[cluster] = allowed[cluster] and below[cluster] <= stabilities[cluster]
        if parents[cluster] != NONE:
            below[parents[cluster]] += stabilities[cluster] if wanted[cluster] else below[cluster]


@compiled
def _climb(
    parents: np.ndarray, stops: np.ndarray, climbing: np.ndarray, wanted: np.ndarray
) -> None:
    for cluster in range(len(parents)):
        if climbing[cluster]:
            wanted[cluster] = stops[cluster]
            if not stops[cluster]:
                climbing[parents[cluster]] = True


@compiled
def _pass_down(parents: np.ndarray, owners: np.ndarray) -> None:
    for cluster in range(len(parents) - 2, -1, -1):
        if owners[parents[cluster]] != NONE:
            owners[cluster] = owners[parents[cluster]]
