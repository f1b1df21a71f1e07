"""HDBSCAN's condensed tree."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from sklearn.utils.validation import check_is_fitted

from gpuclust.methods.hdbscan.condensing import NONE, CondensedTree
from gpuclust.plot.numbers import MOST_NUMBERED, add_numbers
from gpuclust.plot.palette import NOISE_COLOR, Palette
from gpuclust.plot.view import as_labels, axes_or_new

_MOST_BRANCHES = 400
_STEPS = 60
_SPACING = 1.6


def condensed_tree(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw how HDBSCAN's clusters split and thin out as the distance falls.

    A branch is as wide as the rows that it still holds, and the selected ones are coloured. Only
    the 400 largest are drawn.

    Parameters
    ----------
    model : gpuclust.HDBSCAN
    ax : matplotlib.axes.Axes, optional
        By default, those of a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> import gpuclust
    >>> X, _ = make_moons(500, noise=0.05, random_state=0)
    >>> gpuclust.plot.condensed_tree(gpuclust.HDBSCAN(20).fit(X)).get_ylabel()
    'distance'
    """
    check_is_fitted(model, "outlier_scores_", msg="condensed_tree needs a fitted HDBSCAN.")
    ax = axes_or_new(ax)
    tree, weights = model._condensed, model._rank_weights
    lambdas = np.concatenate([tree.point_lambdas, tree.deaths])
    finite = lambdas[(lambdas > 0) & (lambdas < np.inf)]
    # A logarithmic axis has no place for the distances 0 and infinity.
    lowest, highest = (finite.min() / 1.3, finite.max() * 1.3) if len(finite) else (0.5, 2)

    # A parent is no smaller than its children, and comes later, so it is drawn if they are.
    drawn = np.sort(np.argsort(tree.sizes, kind="stable")[-_MOST_BRANCHES:])[::-1]
    centres = _centres(tree, drawn)
    labels = np.full(len(tree.sizes), -1)
    np.maximum.at(labels, tree.point_clusters, model._rank_labels)
    for cluster in range(len(labels) - 1):
        labels[tree.parents[cluster]] = max(labels[tree.parents[cluster]], labels[cluster])
    labels[~np.isin(np.arange(len(labels)), model._selected)] = -1

    outlines, links, places = [], [], {}
    for cluster in drawn:
        top, bottom = np.clip([tree.births[cluster], tree.deaths[cluster]], lowest, highest)
        levels = np.geomspace(top, bottom, _STEPS)
        own = tree.point_clusters == cluster
        gone = np.searchsorted(levels, tree.point_lambdas[own], side="right")
        halves = (tree.sizes[cluster] - np.bincount(gone, weights[own], _STEPS + 1).cumsum()) / 2
        edge = np.column_stack([halves[:_STEPS], 1 / levels])
        outlines.append(np.vstack([edge, edge[::-1] * [-1, 1]]) + np.array([centres[cluster], 0]))
        if tree.parents[cluster] != NONE:
            links.append([(centres[tree.parents[cluster]], 1 / top), (centres[cluster], 1 / top)])
        places[labels[cluster]] = np.array([[centres[cluster], 1 / top]])

    palette = Palette.of(as_labels(model.labels_))
    numbered = {label: places[label] for label in palette.largest(MOST_NUMBERED) if label in places}
    add_numbers(ax, numbered, fontsize="small")
    colors = palette.colors(labels[drawn])
    ax.add_collection(
        PolyCollection(outlines, facecolors=colors, edgecolors=colors, linewidths=0.5)
    )
    ax.add_collection(LineCollection(links, colors=NOISE_COLOR, linewidths=0.6))
    ax.set(yscale="log", ylabel="distance", xticks=[], xlabel="width: rows in the cluster")
    ax.set_title(f"Condensed tree: {model.n_clusters_:,} of {len(tree.sizes):,} clusters selected")
    ax.autoscale_view()
    return ax


def _centres(tree: CondensedTree, drawn: np.ndarray) -> dict[int, float]:
    """Children share their parent's span by size. `drawn` starts at the root."""
    spans = {int(drawn[0]): (0.0, _SPACING * tree.sizes[-1])}
    for parent in drawn.tolist():
        left, width = spans[parent]
        children = drawn[tree.parents[drawn] == parent]
        for child in children.tolist():
            spans[child] = (left, width * tree.sizes[child] / tree.sizes[children].sum())
            left += spans[child][1]
    return {cluster: left + width / 2 for cluster, (left, width) in spans.items()}
