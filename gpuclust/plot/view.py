"""Where rows go on the page, which of them are drawn, and in what colour."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from gpuclust.backends.cuda import discovery
from gpuclust.inputs import as_matrix

NOISE_COLOR = "#b4b4b4"

# Tableau's strong colours, then its pale ones, without the greys that would pass for noise.
_TABLEAU = [colormaps["tab20"](i)[:3] for i in [*range(0, 20, 2), *range(1, 20, 2)] if i // 2 != 7]
_PALETTE = np.array([*_TABLEAU[:9], to_rgb("#1b2a6b"), *_TABLEAU[9:], to_rgb("#0b6b57")])

# Enough rows to fix two principal axes, and few enough to do so at once in a thousand columns.
_FITTED_ROWS = 2000
# Rows this many times farther out than the bulk is wide would shrink it to a dot.
_FAR = 3
_PROJECTED_CELLS = 2**22


def colors_of(labels: np.ndarray) -> np.ndarray:
    """An RGB colour for each label. Twenty colours repeat, and noise is grey."""
    return np.where(labels[:, None] < 0, to_rgb(NOISE_COLOR), _PALETTE[labels % len(_PALETTE)])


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


class View:
    """One or two columns as they are, or more on their first two principal axes."""

    def __init__(self, X: Any, n_labels: int, names: Sequence[str] | None = None) -> None:
        self._matrix = as_matrix(X)
        n_rows, n_columns = self._matrix.shape
        if n_rows != n_labels:
            raise ValueError(f"X has {n_rows} rows, but there are {n_labels} labels.")
        if names is None:
            names = getattr(X, "columns", [f"column {number}" for number in range(n_columns)])
        self._axis_names = [str(name) for name in names]
        if len(self._axis_names) != n_columns:
            raise ValueError(f"X has {n_columns} columns, but there are {len(names)} names.")
        self._projection: tuple[np.ndarray, np.ndarray] | None = None
        if n_columns > 2:
            self._find_principal_axes(self._rows(sample_rows(n_rows, _FITTED_ROWS)))

    def place(self, rows: np.ndarray) -> np.ndarray:
        """The (x, y) of these rows. With a single column, y only spreads the rows out."""
        if self._matrix.shape[1] == 1:
            golden_ratio = (1 + 5**0.5) / 2
            return np.column_stack([self._rows(rows), rows * golden_ratio % 1])
        if self._projection is None:
            return self._rows(rows)
        center, axes = self._projection
        parts = np.array_split(rows, 1 + len(rows) * len(center) // _PROJECTED_CELLS)
        return np.concatenate([(self._rows(part) - center) @ axes for part in parts])

    def frame(self, ax: Axes, points: np.ndarray, labels: np.ndarray) -> int:
        """Name the axes and fit them to `points`. Return how many far ones that leaves outside."""
        ax.set_xlabel(self._axis_names[0], parse_math=False)
        if len(self._axis_names) == 1:
            ax.set_yticks([])
        else:
            ax.set_ylabel(self._axis_names[1], parse_math=False)
        ax.spines[["top", "right"]].set_visible(False)
        near = _is_near(points)
        # A cluster that lies far off as a whole is a finding, and stays in the frame.
        near |= (labels >= 0) & ~np.isin(labels, labels[near])
        low, high = points[near].min(axis=0), points[near].max(axis=0)
        ax.ignore_existing_data_limits = True
        ax.update_datalim([low, high])
        ax.autoscale_view()
        width, height = high - low
        if len(self._axis_names) > 1 and width / 3 < height < 3 * width:
            ax.set_aspect("equal", adjustable="datalim")  # Columns of like size keep their shapes.
        return int(np.count_nonzero(~near))

    def _rows(self, rows: np.ndarray) -> np.ndarray:
        if not discovery.is_on_gpu(self._matrix):
            return self._matrix[rows].astype(np.float64)
        xp = discovery.open_device().xp
        return xp.to_host(xp.take(self._matrix, xp.to_device(rows))).astype(np.float64)

    def _find_principal_axes(self, sample: np.ndarray) -> None:
        from sklearn.utils.extmath import randomized_svd

        distances = np.abs(sample - np.median(sample, axis=0)).max(axis=1)
        sample = sample[_is_near(distances[:, None])]
        center = sample.mean(axis=0)
        centered = (sample - center) / (np.abs(sample - center).max() or 1.0)
        padded = np.vstack([centered, np.zeros_like(center)])  # One row alone has no second axis.
        _, lengths, axes = randomized_svd(padded, 2, random_state=0)
        shares = lengths**2 / (np.square(centered).sum() or 1.0)
        self._projection = center, axes.T
        self._axis_names = [
            f"principal axis {number} ({share:.0%} of the variance)"
            for number, share in enumerate(shares, 1)
        ]


def _is_near(points: np.ndarray) -> np.ndarray:
    low, high = np.quantile(points, [0.01, 0.99], axis=0, method="nearest")
    margin = np.where(high > low, _FAR * (high - low), np.inf)
    return np.all((low - margin <= points) & (points <= high + margin), axis=1)
