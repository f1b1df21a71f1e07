"""Rows coloured by cluster."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from numpy.typing import ArrayLike

from gpuclust.plot.view import View, axes_or_new, colors_of, sample_rows

# More dots than this add nothing at the size of a page.
MOST_DOTS = 50_000
# Whatever the sample holds, a cluster shows this many of its rows.
_FEWEST_DOTS = 20
_MOST_IN_LEGEND = 15
_MOST_NUMBERED = 30


def clusters(
    X: Any,
    labels: ArrayLike,
    *,
    names: Sequence[str] | None = None,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw the rows of `X`, coloured by cluster, with noise in grey.

    More than two columns are projected on their first two principal axes, where clusters that lie
    apart may overlap. Of more than 50,000 rows a sample is drawn, in which small clusters keep
    their place. The title says what is not shown.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
    labels : array-like of shape (n_rows,)
        Integers, with -1 for noise.
    names : sequence of str, optional
        Of the columns. By default, a data frame's own.
    legend : bool, default=True
        List the clusters' sizes, and number the clusters in the picture.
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
    labels = np.asarray(labels)
    if labels.ndim != 1 or labels.dtype.kind not in "iu":
        raise ValueError(f"labels must be one integer a row, not {labels.dtype} {labels.shape}.")
    view = View(X, len(labels), names)
    ax = axes_or_new(ax)
    values, sizes = np.unique(labels, return_counts=True)
    rows = _rows_to_draw(labels, values, sizes)
    points = view.place(rows)
    draw_dots(ax, points, labels[rows])
    n_outside = view.frame(ax, points, labels[rows])
    ax.set_title(_title(len(values[values >= 0]), len(labels), len(rows), n_outside))
    if legend:
        _number_clusters(ax, points, labels[rows])
        _add_legend(ax, values, sizes)
    return ax


def dot_area(n_dots: int) -> float:
    """In square points: smaller as they crowd."""
    return float(np.clip(12_000 / n_dots, 1, 30))


def draw_dots(ax: Axes, points: np.ndarray, labels: np.ndarray, scale: Any = 1.0) -> None:
    """Noise goes underneath, and the rest in random order so that no cluster hides another."""
    order = np.random.default_rng(0).permutation(len(points))
    order = order[np.argsort(labels[order] >= 0, kind="stable")]
    areas = dot_area(len(points)) * scale
    ax.scatter(
        points[order, 0],
        points[order, 1],
        c=colors_of(labels[order]),
        s=areas[order] if np.ndim(areas) else areas,
        linewidths=0,
        rasterized=len(points) > 5000,  # Keeps an SVG or a PDF small.
    )


def _rows_to_draw(labels: np.ndarray, values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    rows = sample_rows(len(labels), MOST_DOTS)
    is_rare = sizes * len(rows) < _FEWEST_DOTS * len(labels)
    if len(rows) == len(labels) or not is_rare.any():
        return rows
    rare = np.flatnonzero(np.isin(labels, values[is_rare]))
    rare = rare[np.argsort(labels[rare], kind="stable")]
    ranks = np.arange(len(rare)) - np.searchsorted(labels[rare], labels[rare])
    extra = rare[ranks < _FEWEST_DOTS]
    return np.union1d(rows, extra[sample_rows(len(extra), MOST_DOTS)])


def _title(n_clusters: int, n_rows: int, n_drawn: int, n_outside: int) -> str:
    title = f"{n_clusters:,} cluster{'' if n_clusters == 1 else 's'} in {n_rows:,} rows"
    omissions = [f"{n_drawn:,} drawn"] if n_drawn < n_rows else []
    if n_outside:
        omissions.append(f"{n_outside:,} far outside the frame")
    return f"{title} ({', '.join(omissions)})" if omissions else title


def _number_clusters(ax: Axes, points: np.ndarray, labels: np.ndarray) -> None:
    """A number stands on the member nearest to the median, since a ring's centre is not on it."""
    scales = np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1)
    for label in np.unique(labels[labels >= 0])[:_MOST_NUMBERED]:
        members = points[labels == label]
        offsets = (members - np.median(members, axis=0)) / scales
        x, y = members[np.square(offsets).sum(axis=1).argmin()]
        halo = withStroke(linewidth=2.5, foreground="white")
        ax.annotate(
            str(label), (x, y), ha="center", va="center", weight="bold", path_effects=[halo]
        )


def _add_legend(ax: Axes, values: np.ndarray, sizes: np.ndarray) -> None:
    shown = [*np.flatnonzero(values >= 0)[:_MOST_IN_LEGEND], *np.flatnonzero(values < 0)[:1]]
    handles = [
        Line2D([], [], marker="o", linestyle="", color=color, label=f"{name}: {size:,}")
        for name, size, color in zip(
            ["noise" if value < 0 else value for value in values[shown]],
            sizes[shown],
            colors_of(values[shown]),
            strict=True,
        )
    ]
    if (n_more := len(values) - len(shown)) > 0:
        more = Line2D([], [], linestyle="", label=f"and {n_more:,} more")
        handles.insert(_MOST_IN_LEGEND, more)
    ax.legend(
        handles=handles,
        title="cluster: rows",
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        fontsize="small",
        handletextpad=0.2,
    )
