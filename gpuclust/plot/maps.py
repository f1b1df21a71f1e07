"""Axes of longitude and latitude."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import ScalarFormatter
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

from gpuclust.wording import length

_METRES_A_DEGREE = 111_195
# Nearer the poles, a degree of longitude shrinks to nothing.
_HIGHEST_LATITUDE = 80
# Over more degrees of latitude than this, no one scale holds.
_TALLEST_WITH_A_SCALE = 15


def as_map(ax: Axes, points: np.ndarray) -> None:
    """True proportions and a scale, at the latitude of these (longitude, latitude) points."""
    narrowing = np.cos(np.radians(min(abs(np.median(points[:, 1])), _HIGHEST_LATITUDE)))
    ax.set_aspect(1 / narrowing, adjustable="datalim")
    ax.xaxis.set_major_formatter(_Longitudes())
    width, height = np.ptp(np.quantile(points, [0.02, 0.98], axis=0), axis=0)
    reach = max(width * narrowing, height) * _METRES_A_DEGREE / 4
    if reach >= 1 and height <= _TALLEST_WITH_A_SCALE:
        power = 10 ** np.floor(np.log10(reach))
        metres = max(step * power for step in (1, 2, 5) if step * power <= reach)
        degrees = metres / _METRES_A_DEGREE / narrowing
        bar = AnchoredSizeBar(ax.transData, degrees, length(metres), "lower left", frameon=False)
        ax.add_artist(bar)


class _Longitudes(ScalarFormatter):
    """Places across the date line are drawn past 180, and named as everyone knows them."""

    def __call__(self, x: float, pos: Any = None) -> str:
        return super().__call__(x - 360 if x > 180 else x, pos)
