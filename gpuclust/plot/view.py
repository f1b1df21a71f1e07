"""Which rows a picture shows, and where they go on the page."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import ScalarFormatter

from gpuclust.inputs import as_matrix, host_rows
from gpuclust.plot.layout import NeighborLayout, PrincipalPlane, is_near
from gpuclust.plot.palette import NOISE, Palette
from gpuclust.wording import excerpt

# More dots than this add nothing at the size of a page.
MOST_DOTS = 50_000
# t-SNE takes about a second for each thousand rows.
MOST_LAID_OUT = 3000
# Whatever the sample holds, a cluster shows this many of its rows.
_FEWEST_DOTS = 20
_PLACED_CELLS = 2**22
_WHOLE_POWERS = (-6, 12)

_NEIGHBORS_CAPTION = (
    "Laid out by neighbours (t-SNE): near dots are alike, but gaps are not to scale"
)


def colors_of(labels: np.ndarray) -> np.ndarray:
    """An RGB colour for each of a whole clustering's labels."""
    return Palette.of(labels).colors(labels)


def sample_rows(n_rows: int, most: int) -> np.ndarray:
    """All rows, or a fixed random choice of them, in order."""
    if n_rows <= most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, most, replace=False))


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot  # Only here, since importing it chooses a GUI backend.

    return pyplot.subplots(figsize=(7, 5), layout="constrained")[1]


def as_labels(labels: Any) -> np.ndarray:
    labels = np.asarray(labels)
    if labels.ndim != 1 or labels.dtype.kind not in "iu":
        raise ValueError(f"labels must be one integer a row, not {labels.dtype} {labels.shape}.")
    return labels.astype(np.int64, copy=False)


class View:
    """One or two columns as they are, and more on their principal axes or by their neighbours.

    `rows` are those to draw, and `points` their places. Rows that are not finite, or whose label
    is below that of noise, have none.
    """

    def __init__(
        self,
        X: Any,
        labels: np.ndarray,
        names: Sequence[str] | None = None,
        most_laid_out: int | None = None,
    ) -> None:
        self._matrix = as_matrix(X)
        n_rows, n_columns = self._matrix.shape
        if n_rows != len(labels):
            raise ValueError(f"X has {n_rows} rows, but there are {len(labels)} labels.")
        if names is None:
            names = getattr(X, "columns", [f"column {number}" for number in range(n_columns)])
        self._axis_names = [_legible(str(name)) for name in names]
        if len(self._axis_names) != n_columns:
            raise ValueError(f"X has {n_columns} columns, but there are {len(names)} names.")
        self._flattening: PrincipalPlane | NeighborLayout | None = None
        if n_columns > 2:
            self.rows = self._flatten(labels, most_laid_out or MOST_LAID_OUT)
        else:
            self.rows = self._finite_rows(labels, MOST_DOTS)
        self.points = self.place(self.rows)

    @property
    def is_flattened(self) -> bool:
        return self._flattening is not None

    @property
    def is_laid_out(self) -> bool:
        return isinstance(self._flattening, NeighborLayout)

    def place(self, rows: np.ndarray) -> np.ndarray:
        """The (x, y) of these rows. With a single column, y only spreads the rows out."""
        if self._matrix.shape[1] == 1:
            golden_ratio = (1 + 5**0.5) / 2
            return np.column_stack([self._values(rows), rows * golden_ratio % 1])
        if self._flattening is None or not len(rows):
            return self._values(rows)[:, :2]
        return np.concatenate([self._flattening.place(self._values(p)) for p in self._parts(rows)])

    def frame(self, ax: Axes, labels: np.ndarray) -> int:
        """Name the axes and fit them to the points. Return how many far ones are left outside."""
        self._name_axes(ax)
        labels = labels[self.rows]
        near = is_near(ax.transScale.transform(self.points))
        # A cluster that lies far off as a whole is a finding, and stays in the frame.
        near |= (labels >= 0) & ~np.isin(labels, labels[near])
        low, high = self.points[near].min(axis=0), self.points[near].max(axis=0)
        ax.ignore_existing_data_limits = True
        ax.update_datalim([low, high])
        ax.autoscale_view()
        width, height = high - low
        is_plane = len(self._axis_names) > 1 and ax.get_xscale() == ax.get_yscale() == "linear"
        if is_plane and ax.get_aspect() == "auto" and width / 3 < height < 3 * width:
            ax.set_aspect("equal", adjustable="datalim")  # Columns of like size keep their shapes.
        return int(np.count_nonzero(~near))

    def _name_axes(self, ax: Axes) -> None:
        for axis, name in zip((ax.xaxis, ax.yaxis), self._axis_names, strict=False):
            axis.set_label_text(name, parse_math=False, usetex=False)
            if isinstance(formatter := axis.get_major_formatter(), ScalarFormatter):
                formatter.set_useOffset(False)  # An easting is no use as 20 beside "+5.974e5".
                formatter.set_powerlimits(_WHOLE_POWERS)
        ax.spines[["top", "right"]].set_visible(False)
        if len(self._axis_names) == 1:
            ax.set_yticks([])
        if self.is_laid_out:
            ax.set_xticks([])
            ax.xaxis.label.set_fontsize("small")
            ax.spines[:].set_visible(False)

    def _flatten(self, labels: np.ndarray, most_laid_out: int) -> np.ndarray:
        """Choose how, and return the rows to draw. Three columns are a solid, seen from a side."""
        rows = self._finite_rows(labels, most_laid_out)
        sample = self._values(rows)
        plane = PrincipalPlane(sample)
        if sample.shape[1] > 3 and not plane.keeps_neighbors():
            self._flattening, self._axis_names = NeighborLayout(sample), [_NEIGHBORS_CAPTION]
            return rows
        self._flattening = plane
        self._axis_names = [
            f"principal axis {number} ({share:.0%} of the variance)"
            for number, share in enumerate(plane.shares, 1)
        ]
        return self._finite_rows(labels, MOST_DOTS)

    def _finite_rows(self, labels: np.ndarray, most: int) -> np.ndarray:
        rows = np.flatnonzero(labels >= NOISE)
        parts = self._parts(rows[_fair_sample(labels[rows], most)])
        rows = np.concatenate([part[np.isfinite(self._values(part)).all(axis=1)] for part in parts])
        if not len(rows):
            raise ValueError("There is no row to draw: none is finite, with a label of -1 or more.")
        return rows

    def _parts(self, rows: np.ndarray) -> list[np.ndarray]:
        n_parts = 1 + len(rows) * self._matrix.shape[1] // _PLACED_CELLS
        return np.array_split(rows, min(n_parts, max(len(rows), 1)))

    def _values(self, rows: np.ndarray) -> np.ndarray:
        return host_rows(self._matrix, rows).astype(np.float64)


def _fair_sample(labels: np.ndarray, most: int) -> np.ndarray:
    """`most` rows at random, and up to half as many again from the clusters that they slight."""
    if len(labels) <= most + most // 2:
        return np.arange(len(labels))
    palette = Palette.of(labels)
    least = _FEWEST_DOTS * len(labels) / most
    rare = np.flatnonzero(np.isin(labels, [n for n, size in palette.sizes.items() if size < least]))
    rare = np.random.default_rng(0).permutation(rare)
    rare = rare[np.argsort(labels[rare], kind="stable")]
    turns = np.arange(len(rare)) - np.searchsorted(labels[rare], labels[rare])
    rare, turns = rare[turns < _FEWEST_DOTS], turns[turns < _FEWEST_DOTS]
    # The legend's clusters come first, and then the others take turns.
    order = np.lexsort((turns, ~np.isin(labels[rare], palette.listed)))
    return np.union1d(sample_rows(len(labels), most), rare[order[: most // 2]])


def _legible(name: str) -> str:
    """A control character would break an SVG file, and a long name the page's layout."""
    return "".join(letter if letter.isprintable() else "\ufffd" for letter in excerpt(name))
