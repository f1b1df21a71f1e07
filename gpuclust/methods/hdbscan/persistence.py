"""How long clusters last, and removing those that last too briefly. On the host."""

import numpy as np

from gpuclust.methods.hdbscan.condensing import NONE, CondensedTree, lower_to_children


def simplified(tree: CondensedTree, weights: np.ndarray, least: float) -> CondensedTree:
    """Give to its parent each cluster whose densest point is less than `least` above its birth.

    That is the hdbscan package's rule, extended to a parent of more than two.
    """
    count, parents = len(tree.parents), tree.parents
    negated = -tree.deaths
    lower_to_children(parents, negated)
    peaks = -negated
    lasts = peaks - tree.births >= least
    lasts[-1] = True
    # A lone heir carries its parent on, and is no cluster of its own.
    heirs = np.bincount(parents[:-1], lasts[:-1], count)
    is_kept = lasts & (heirs[parents] >= 2)
    is_kept[-1] = True

    owners = np.arange(count)
    for cluster in np.flatnonzero(~is_kept)[::-1]:
        owners[cluster] = owners[parents[cluster]]
    # Where the parent goes on to split, the points of a brief child leave it at once.
    last_splits = np.zeros(count)
    np.maximum.at(last_splits, owners[parents[is_kept][:-1]], tree.births[is_kept][:-1])
    is_cut = ~lasts & lasts[parents] & (last_splits[owners] >= tree.births)
    old = tree.point_clusters
    lambdas = np.where(is_cut[old], tree.births[old], tree.point_lambdas)

    numbers = np.append((np.cumsum(is_kept) - 1)[owners], NONE).astype(np.int32)
    clusters, deaths = numbers[old], last_splits[is_kept]
    np.maximum.at(deaths, clusters, lambdas)
    kept = numbers[parents[is_kept]], tree.births[is_kept], deaths, tree.sizes[is_kept]
    result = CondensedTree(*kept, deaths, clusters, lambdas)
    return result._replace(stabilities=_stabilities(result, weights, np.inf))


def persistences(tree: CondensedTree, weights: np.ndarray) -> np.ndarray:
    """Each cluster's stability for a unit of weight, as a share of the highest λ.

    A pile of equal rows counts as if it were at the highest finite λ.
    """
    lambdas = np.concatenate([tree.point_lambdas, tree.births])
    highest = np.max(lambdas, where=lambdas < np.inf, initial=0)
    if highest == 0:
        return np.ones(len(tree.parents))
    return np.asarray(_stabilities(tree, weights, highest) / (tree.sizes * highest))


def _stabilities(tree: CondensedTree, weights: np.ndarray, highest: float) -> np.ndarray:
    holders = np.concatenate([tree.point_clusters, tree.parents[:-1]])
    lambdas = np.minimum(np.concatenate([tree.point_lambdas, tree.births[:-1]]), highest)
    masses = np.concatenate([weights, tree.sizes[:-1]])
    return np.bincount(holders, masses * (lambdas - tree.births[holders]), len(tree.parents))
