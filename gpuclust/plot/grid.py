"""Pictures of a fitted `PathLengthClustering`."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from sklearn.utils.validation import check_is_fitted

from gpuclust.backends import Arrays
from gpuclust.ensemble import RULES, combine
from gpuclust.plot.view import axes_or_new, colors_of

_PANEL_INCHES = 2.0
_MOST_PANEL_COLUMNS = 7

# A panel has about this many pixels a side, so a finer grid shares them among its cells.
_MOST_PIXELS = 200


def technique_sheet(
    model: Any, *, axes: tuple[int, int] = (0, 1), title: str | None = None
) -> Figure:
    """Draw the populations, each technique's clusters of the cells, each rule's, and the result.

    Parameters
    ----------
    model : PathLengthClustering
        A fitted model.
    axes : pair of int
        The columns to draw across and up. Of cells that lie behind each other, the fullest shows.
    title : str, optional

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import gpuclust
    >>> X, _ = gpuclust.datasets.make_path_length_case("plus1")
    >>> model = gpuclust.PathLengthClustering(20, techniques=["conn", "los_maxvis"]).fit(X)
    >>> figure = gpuclust.plot.technique_sheet(model)
    >>> figure.axes[1].get_title()
    'conn (1)'
    """
    from matplotlib import pyplot  # Only here, since importing it chooses a GUI backend.

    check_is_fitted(model, "technique_labels_")
    shown = _shown_cells(model, axes)
    labelings = {**model.technique_labels_, **_consensuses(model), "result": model.cell_labels_}
    n_columns = min(len(labelings) + 1, _MOST_PANEL_COLUMNS)
    n_rows = math.ceil((len(labelings) + 1) / n_columns)
    size = (_PANEL_INCHES * n_columns, _PANEL_INCHES * n_rows + 0.5)
    figure = pyplot.figure(figsize=size, layout="constrained")
    if title is not None:
        figure.suptitle(title, parse_math=False, usetex=False)

    shades = pyplot.get_cmap("viridis")(LogNorm()(model.populations_))[:, :3]
    _draw_panel(figure.add_subplot(n_rows, n_columns, 1), shown, shades, "population")
    for number, (name, labels) in enumerate(labelings.items(), start=2):
        panel = figure.add_subplot(n_rows, n_columns, number)
        _draw_panel(
            panel, shown, colors_of(labels), f"{name} ({len(np.unique(labels[labels >= 0]))})"
        )
    return figure


def visibility_histogram(model: Any, ax: Axes | None = None) -> Axes:
    """Draw how many cells each cell sees. The line-of-sight techniques cut this into clusters.

    Parameters
    ----------
    model : PathLengthClustering
        A fitted model. Its line of sight is worked out now, if no technique needed it.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import gpuclust
    >>> X, _ = gpuclust.datasets.make_path_length_case("plus1")
    >>> ax = gpuclust.plot.visibility_histogram(gpuclust.PathLengthClustering(20).fit(X))
    >>> ax.get_xlabel()
    'Cells in line of sight'
    """
    from gpuclust.grid.sight import HISTOGRAM_BINS  # Only here, since it imports Numba.

    check_is_fitted(model, "technique_labels_")
    visibility = model.visibility()
    width = math.ceil(visibility.max() / HISTOGRAM_BINS)
    edges = visibility.max() + 0.5 - width * np.arange(HISTOGRAM_BINS, -1, -1)
    ax = axes_or_new(ax)
    ax.hist(visibility, edges.tolist(), edgecolor="white")
    ax.set(xlabel="Cells in line of sight", ylabel="Cells", xlim=(0, None))
    ax.set_title(f"Visibility of {len(visibility):,} cells")
    return ax


def _consensuses(model: Any) -> dict[str, np.ndarray]:
    votes = [labels for name, labels in model.technique_labels_.items() if name != "lmh_pos"]
    if len(votes) < 2:
        return {}
    populations = model.populations_.astype(np.float64)
    threshold = model.consensus_threshold
    return {rule: combine(Arrays(np), votes, rule, threshold, populations) for rule in RULES}


def _shown_cells(model: Any, axes: tuple[int, int]) -> np.ndarray:
    """An image of the fullest cell under each pixel, or -1."""
    n_axes = len(model.bins_)
    if len(axes) != 2 or not all(0 <= axis < max(2, n_axes) for axis in axes):
        raise ValueError(f"axes must be two of the model's {n_axes} columns, not {axes!r}.")
    # A single column is drawn as a strip.
    bins = np.append(model.bins_, 1)[list(axes)]
    places = np.pad(model.cells_, ((0, 0), (0, 1)))[:, list(axes)].astype(np.int64)
    sides = np.minimum(bins, _MOST_PIXELS)
    across, up = (places * sides // bins).T
    fullest_first = np.argsort(-model.populations_, kind="stable")
    pixels, first = np.unique((up * sides[0] + across)[fullest_first], return_index=True)
    shown = np.full(sides[::-1], -1)
    shown.flat[pixels] = fullest_first[first]
    return shown


def _draw_panel(ax: Axes, shown: np.ndarray, colors: np.ndarray, title: str) -> None:
    image = np.where(shown[:, :, None] < 0, 1.0, colors[shown])
    ax.imshow(image, origin="lower", extent=(0, 1, 0, 1), interpolation="nearest")
    ax.set_title(title, fontsize="medium")
    ax.set(xticks=[], yticks=[])
