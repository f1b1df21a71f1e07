"""The density at each cluster's peak, against which a row's own is measured. On the host.

A cluster's peak is the λ at which it ends, having too few rows left. A pile of equal rows would
take that to infinity, or to the chance distance of its nearest neighbour, and so make outliers of
all the other rows. So here a pile counts only as much as the median point.
"""

import numpy as np

from gpuclust.methods.hdbscan.condensing import CondensedTree, lower_to_children


def density_peaks(tree: CondensedTree, weights: np.ndarray, least_size: int) -> np.ndarray:
    """For each cluster. NaN for one that has too few rows beside its piles to show a density."""
    median = np.quantile(weights, 0.5, method="lower")
    is_pile = (2 * weights >= least_size) & (weights > median) | np.isinf(tree.point_lambdas)
    has_pile = np.bincount(tree.point_clusters[is_pile], minlength=len(tree.parents)) > 0
    has_pile[tree.parents[:-1]] = False  # A cluster that splits ends there.
    members = np.flatnonzero(has_pile[tree.point_clusters])
    members = members[np.lexsort((-tree.point_lambdas[members], tree.point_clusters[members]))]
    clusters, lambdas = tree.point_clusters[members], tree.point_lambdas[members]

    added = np.where(is_pile[members], np.minimum(weights[members], median), weights[members])
    running = np.cumsum(added)
    gathered = running - (running - added)[np.searchsorted(clusters, clusters)]
    is_enough = (gathered >= least_size) & np.isfinite(lambdas)
    peaks = np.where(has_pile, np.nan, tree.deaths)
    np.fmax.at(peaks, clusters[is_enough], lambdas[is_enough])
    return peaks


def with_usual_peak(peaks: np.ndarray) -> np.ndarray:
    """A cluster that shows no density borrows the median of the others'."""
    known = peaks[~np.isnan(peaks)]
    return np.where(np.isnan(peaks), np.median(known) if len(known) else np.inf, peaks)


def finite_ends(tree: CondensedTree, peaks: np.ndarray) -> np.ndarray:
    """`peaks` stand in where a cluster ends at a pile of equal rows, and so at no λ."""
    return np.where(np.isinf(tree.deaths), with_usual_peak(peaks), tree.deaths)


def strengths(lambdas: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    """From 0 to 1, how near each λ comes to its peak."""
    return np.divide(lambdas, peaks, out=np.ones(len(lambdas)), where=lambdas < peaks)


def outlier_scores(
    tree: CondensedTree, peaks: np.ndarray, points: np.ndarray | slice, lambdas: np.ndarray
) -> np.ndarray:
    """GLOSH (Campello et al. 2015): how far each λ is below the highest in its point's cluster."""
    negated = -np.where(np.isnan(peaks), 0, peaks)
    lower_to_children(tree.parents, negated)
    highest = np.where(np.isnan(peaks), with_usual_peak(peaks), -negated)
    return 1 - strengths(lambdas, highest[tree.point_clusters[points]])
