"""Rows coloured by cluster."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from gpuclust.plot.numbers import MOST_NUMBERED, add_numbers
from gpuclust.plot.palette import NOISE_COLOR, Palette
from gpuclust.plot.view import View, as_labels, axes_or_new
from gpuclust.wording import counted

# A number may stand on the members that have these shares of the cluster nearer to its median.
_NUMBER_SPOTS = np.linspace(0, 0.75, 12)
# Of the axes' area, if no dot covered another.
_INKED_SHARE = 0.12


def clusters(
    X: Any,
    labels: ArrayLike,
    *,
    names: Sequence[str] | None = None,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw the rows of `X`, coloured by cluster, with noise in grey.

    More than two columns are projected on their first two principal axes. More than three are laid
    out by their neighbours (t-SNE) where those axes would mix unlike rows. Of many rows a sample is
    drawn, in which small clusters keep their place. The title says what is not shown.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
    labels : array-like of shape (n_rows,)
        Integers, with -1 for noise. Rows with a lower label are not drawn.
    names : sequence of str, optional
        Of the columns. By default, a data frame's own.
    legend : bool, default=True
        List the largest clusters' sizes, and number the clusters in the picture.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> import gpuclust
    >>> X, labels = make_moons(500, noise=0.05, random_state=0)
    >>> gpuclust.plot.clusters(X, labels).get_title()
    '2 clusters in 500 rows'
    """
    labels = as_labels(labels)
    view = View(X, labels, names)
    ax = axes_or_new(ax)
    draw_clusters(ax, view, labels, Palette.of(labels), legend)
    return ax


def draw_clusters(
    ax: Axes, view: View, labels: np.ndarray, palette: Palette, legend: bool = True
) -> None:
    draw_dots(ax, view.points, labels[view.rows], palette)
    n_outside = view.frame(ax, labels)
    ax.set_title(_title(palette, len(view.rows), n_outside))
    if legend:
        number_clusters(ax, view.points, labels[view.rows], palette)
        _add_legend(ax, palette)


def dot_area(ax: Axes, n_dots: int) -> float:
    """In square points: smaller as they crowd."""
    area = ax.bbox.width * ax.bbox.height * (72 / ax.figure.dpi) ** 2
    return float(np.clip(_INKED_SHARE * area / n_dots, 1, 30))


def draw_dots(
    ax: Axes, points: np.ndarray, labels: np.ndarray, palette: Palette, scale: Any = 1.0
) -> None:
    """Noise goes underneath, and the rest in random order so that no cluster hides another."""
    order = np.random.default_rng(0).permutation(len(points))
    order = order[np.argsort(labels[order] >= 0, kind="stable")]
    areas = dot_area(ax, len(points)) * scale
    ax.scatter(
        points[order, 0],
        points[order, 1],
        c=palette.colors(labels[order]),
        s=areas[order] if np.ndim(areas) else areas,
        linewidths=0,
        rasterized=len(points) > 5000,  # Keeps an SVG or a PDF small.
    )


def _title(palette: Palette, n_drawn: int, n_outside: int) -> str:
    title = f"{counted(len(palette.sizes), 'cluster')} in {counted(palette.n_rows, 'row')}"
    omissions = [f"{n_drawn:,} drawn"] if n_drawn < palette.n_rows else []
    if n_outside:
        omissions.append(f"{n_outside:,} far outside the frame")
    return f"{title} ({', '.join(omissions)})" if omissions else title


def number_clusters(
    ax: Axes, points: np.ndarray, labels: np.ndarray, palette: Palette, most: int = MOST_NUMBERED
) -> None:
    """A number stands on a member near the median, since a ring's centre is not on it."""
    on_page = ax.transData.transform(points)
    places = {}
    for label in palette.largest(most):
        if len(members := np.flatnonzero(labels == label)):
            offsets = on_page[members] - np.median(on_page[members], axis=0)
            central_first = members[np.argsort(np.hypot(*offsets.T), kind="stable")]
            places[label] = points[central_first[(_NUMBER_SPOTS * len(members)).astype(int)]]
    is_crowded = len(places) > len(palette.listed)
    add_numbers(ax, places, weight="bold", fontsize="x-small" if is_crowded else "medium")


def _add_legend(ax: Axes, palette: Palette) -> None:
    def key(text: str, color: Any, marker: str = "o") -> Line2D:
        return Line2D([], [], marker=marker, linestyle="", color=color, label=text)

    colors = palette.colors(np.array(palette.listed, np.int64))
    keys = [
        key(f"{label}: {palette.sizes[label]:,}", color)
        for label, color in zip(palette.listed, colors, strict=True)
    ]
    if n_more := len(palette.sizes) - len(keys):
        keys.append(key(f"{n_more:,} more, in\npale colours", "none", ""))
    if palette.n_noise:
        keys.append(key(f"noise: {palette.n_noise:,}", NOISE_COLOR))
    ax.legend(
        handles=keys,
        title="cluster: rows",
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        fontsize="small",
        handletextpad=0.2,
        labelspacing=0.3,
    )
