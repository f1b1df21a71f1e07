"""The structures that RNN-LDH and MST-DC build on the rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from sklearn.utils.validation import check_is_fitted

from gpuclust.plot.palette import Palette
from gpuclust.plot.scatter import dot_area, draw_dots
from gpuclust.plot.view import MOST_DOTS, View, as_labels, axes_or_new, sample_rows

_CUT_STYLE: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 1.0}


def parent_links(
    X: Any, model: Any, *, names: Sequence[str] | None = None, ax: Axes | None = None
) -> Axes:
    """Draw RNN-LDH's link from each row to its nearest denser neighbour.

    Core rows are the large dots, and the density peaks, which have no parent, are ringed.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
        The rows that `model` was fitted on.
    model : gpuclust.RNNLDH
    names, ax
        As for `clusters`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> import gpuclust
    >>> X, _ = make_moons(300, noise=0.05, random_state=0)
    >>> gpuclust.plot.parent_links(X, gpuclust.RNNLDH(12).fit(X)).get_title()
    'RNN-LDH: links to denser neighbours, k = 12'
    """
    check_is_fitted(model, "parents_", msg="parent_links needs a fitted RNNLDH.")
    ax = axes_or_new(ax)
    labels = as_labels(model.labels_)
    view, palette = View(X, labels, names), Palette.of(labels)
    rows = view.rows
    parents = model.parents_[rows]
    links = np.column_stack([rows, parents])[(parents != rows) & (parents >= 0)]
    _draw_edges(ax, view, links, colors=palette.colors(labels[links[:, 0]]), linewidth=0.7)
    x, y = view.points[parents == rows].T
    area = 2 * dot_area(ax, len(rows))
    ax.scatter(x, y, s=area, c="none", edgecolors="black", linewidths=area**0.5 / 10, zorder=3)
    peak = Line2D([], [], linestyle="", marker="o", color="black", fillstyle="none", label="peak")
    title = f"RNN-LDH: links to denser neighbours, k = {model.n_neighbors_}"
    _finish(ax, view, model, palette, title, [peak])
    return ax


def spanning_tree(
    X: Any, model: Any, *, names: Sequence[str] | None = None, ax: Axes | None = None
) -> Axes:
    """Draw MST-DC's tree over the core rows, with the edges that were cut dashed.

    With cut="adaptive" an edge between two clusters is never taken, so the tree is in pieces.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
        The rows that `model` was fitted on.
    model : gpuclust.MSTDC
    names, ax
        As for `clusters`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> import gpuclust
    >>> X, _ = make_moons(300, noise=0.05, random_state=0)
    >>> ax = gpuclust.plot.spanning_tree(X, gpuclust.MSTDC(cut="global").fit(X))
    >>> ax.get_title().startswith("MST-DC: tree of the cores, cut above")
    True
    """
    check_is_fitted(model, "tree_edges_", msg="spanning_tree needs a fitted MSTDC.")
    ax = axes_or_new(ax)
    labels = as_labels(model.labels_)
    view, palette = View(X, labels, names), Palette.of(labels)
    is_global = model.threshold_ is not None
    is_cut = model.tree_lengths_ > (model.threshold_ if is_global else np.inf)
    kept = model.tree_edges_[~is_cut]
    kept = kept[sample_rows(len(kept), len(view.rows))]
    _draw_edges(ax, view, kept, colors=palette.colors(labels[kept[:, 0]]), linewidth=1.0)
    _draw_edges(ax, view, model.tree_edges_[is_cut][-MOST_DOTS:], **_CUT_STYLE)
    keys = [Line2D([], [], label="cut edge", **_CUT_STYLE)] if is_global else []
    ending = f"cut above {model.threshold_:.3g}" if is_global else "parted where density dips"
    _finish(ax, view, model, palette, f"MST-DC: tree of the cores, {ending}", keys)
    return ax


def _draw_edges(ax: Axes, view: View, edges: np.ndarray, **style: Any) -> None:
    segments = view.place(edges.reshape(-1)).reshape(-1, 2, 2)
    ax.add_collection(LineCollection(list(segments), rasterized=len(edges) > 5000, **style))


def _finish(
    ax: Axes, view: View, model: Any, palette: Palette, title: str, keys: list[Line2D]
) -> None:
    labels, rows = as_labels(model.labels_), view.rows
    draw_dots(ax, view.points, labels[rows], palette, np.where(model.core_mask_[rows], 0.6, 0.15))
    view.frame(ax, labels)
    ax.set_title(title if len(rows) == len(labels) else f"{title} (a sample)")
    dots = [
        Line2D([], [], linestyle="", marker="o", color="dimgrey", markersize=size, label=label)
        for label, size in (("core row", 4.5), ("other row", 2))
    ]
    ax.legend(
        handles=dots + keys,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        fontsize="small",
    )
