"""Pictures of a table's rows, in its own units where it has only two columns to show."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import FixedLocator, StrMethodFormatter
from numpy.typing import ArrayLike

from gpuclust.plot.maps import as_map
from gpuclust.plot.palette import Palette
from gpuclust.plot.scatter import draw_clusters
from gpuclust.plot.view import View, as_labels, axes_or_new

if TYPE_CHECKING:
    from gpuclust.tables import TablePreparer

_MOST_TICKS = 8


def table_clusters(
    table: Any,
    labels: ArrayLike,
    preparer: "TablePreparer",
    *,
    sizes: Mapping[int, int] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a table's rows, coloured by cluster.

    One or two columns keep their units, and latitude and longitude lie as on a map. More columns
    are drawn as `clusters` draws the prepared matrix.

    Parameters
    ----------
    table : data frame, Arrow table or matrix
    labels : array-like of shape (n_rows,)
        Integers, with -1 for noise. Rows with a lower label are not drawn.
    preparer : TablePreparer
        The fitted preparer that the labels came from.
    sizes : dict of int to int, optional
        If `table` is a sample: how many rows have each label in all.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import gpuclust
    >>> table = {"lat": [59.9, 59.8, 41.9, 41.8], "lon": [10.7, 10.8, 12.5, 12.4]}
    >>> preparer = gpuclust.TablePreparer().fit(table)
    >>> gpuclust.plot.table_clusters(table, [0, 0, 1, 1], preparer).get_xlabel()
    'lon'
    """
    labels = as_labels(labels)
    rows, names = as_seen(table, preparer)
    view = View(rows, labels, names)
    ax = axes_or_new(ax)
    suit_axes(ax, view, table, preparer)
    draw_clusters(ax, view, labels, Palette.of(labels) if sizes is None else Palette(sizes))
    return ax


def as_seen(table: Any, preparer: "TablePreparer") -> tuple[np.ndarray, list[str]]:
    """The rows and the columns' names that `table_clusters` draws, for the other pictures.

    Parameters
    ----------
    table : data frame, Arrow table or matrix
    preparer : TablePreparer

    Returns
    -------
    rows : ndarray of shape (n_rows, n_columns)
    names : list of str
    """
    return seen_matrix(preparer.transform(table), table, preparer)


def seen_matrix(
    matrix: np.ndarray, table: Any, preparer: "TablePreparer"
) -> tuple[np.ndarray, list[str]]:
    names = preparer.get_feature_names_out().tolist()
    if preparer.metric_ == "haversine":
        north, east = np.degrees(matrix).T
        # Rows on both sides of the date line stay together, at longitudes past 180.
        is_split = 2 * np.ptp(east % 360) < np.ptp(east)
        return np.column_stack([east % 360 if is_split else east, north]), names[::-1]
    if len(names) > 2:
        return (directions(matrix) if preparer.metric_ == "cosine" else matrix), names
    return preparer.in_own_units(table), names


def directions(matrix: np.ndarray) -> np.ndarray:
    """Rows of length 1, whose distances follow their angles."""
    lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix, dtype=np.float64))
    return matrix / np.where(lengths > 0, lengths, 1).astype(matrix.dtype)[:, None]


def suit_axes(ax: Axes, view: View, table: Any, preparer: "TablePreparer") -> None:
    """Give a map its proportions, dates their calendar, and logged amounts their logarithm."""
    if preparer.metric_ == "haversine":
        as_map(ax, view.points)
    elif len(names := preparer.get_feature_names_out()) <= 2:
        from gpuclust.tables.scaling import amounts, logarithms

        knees = dict(zip(preparer.logged_, preparer.knees_[preparer.knees_ > 0], strict=True))
        calendar = _calendar_columns(table, preparer)
        pairs = [(ax.xaxis, ax.set_xscale), (ax.yaxis, ax.set_yscale)]
        for column, name in enumerate(names):
            axis, set_scale = pairs[column]
            if knee := knees.get(name):
                functions = partial(logarithms, knees=knee), partial(amounts, knees=knee)
                set_scale("function", functions=functions)
                ticks = _round_amounts(knee, view.points[:, column])
                axis.set_major_locator(FixedLocator(ticks, nbins=_MOST_TICKS))
                axis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
            elif name in calendar:  # Matplotlib also counts days since 1970.
                axis.set_major_locator(locator := AutoDateLocator())
                axis.set_major_formatter(ConciseDateFormatter(locator))


def _round_amounts(knee: float, amounts: np.ndarray) -> list[float]:
    """0, 1, 10 and so on, with 3 and 30 if there is room. Far below the knee they would touch 0."""
    largest = max(np.abs(amounts).max(), knee)
    powers = 10.0 ** np.arange(np.floor(np.log10(knee)) - 1, np.log10(largest) + 1)
    multiples = (1, 3) if 2 * len(powers) <= _MOST_TICKS + 2 else (1,)
    ticks = [tick for tick in np.outer(powers, multiples).flat if tick >= knee / 2]
    return [*(-tick for tick in reversed(ticks) if -tick >= amounts.min()), 0, *ticks]


def _calendar_columns(table: Any, preparer: "TablePreparer") -> list[str]:
    """Durations and times of day are prepared as dates are, but are no days of the calendar."""
    from gpuclust.tables.frames import columns_of

    dates = [one["column"] for one in preparer.encodings_ if one["kind"] == "date"]
    return [name for name, column in columns_of(table, dates).items() if not column.is_length]
