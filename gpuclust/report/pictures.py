"""The page's pictures, which all share one layout of the rows."""

import base64
import io
import warnings
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from gpuclust.plot.palette import Palette
from gpuclust.plot.scatter import draw_clusters, draw_dots, number_clusters
from gpuclust.plot.table import directions, seen_matrix, suit_axes
from gpuclust.plot.view import View
from gpuclust.report.subject import Subject

_LARGE_INCHES = (9.5, 6)
_NARROW_INCHES = (4, 4)
_SMALL_INCHES = (5, 3.8)
_DOTS_PER_INCH = 160
# The browser sets the text, so it has a font for every script. The salt makes the bytes repeat.
_STYLE: list[Any] = ["default", {"svg.fonttype": "none", "svg.hashsalt": "gpuclust"}]
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])


class Pictures:
    """Each picture is a data URI of an SVG image, whose dots are pixels to bound its size."""

    def __init__(self, subject: Subject) -> None:
        assert subject.prepared is not None
        self._subject, rows, names = subject, subject.prepared.matrix, None
        self._preparer = None if subject.has_own_matrix else subject.preparer
        if self._preparer is not None:
            rows, names = seen_matrix(rows, subject.table, self._preparer)
        elif getattr(subject.estimator, "metric", None) == "cosine":
            rows = directions(rows)
        self.view = View(rows, subject.labels, names)

    def large(self, palette: Palette) -> str:
        with style.context(_STYLE):
            figure = self._figure(_LARGE_INCHES)
            draw_clusters(figure.axes[0], self.view, self._subject.labels, palette)
            if self.view.is_laid_out:  # The page says so, in plainer words.
                figure.axes[0].set_axis_off()
            return _as_uri(figure)

    def narrow(self, palette: Palette) -> str:
        """The large one for a phone, whose screen has no room for its title or its legend."""
        with style.context(_STYLE):
            figure = self._figure(_NARROW_INCHES)
            [ax], points, labels = figure.axes, self.view.points, self._subject.labels
            draw_dots(ax, points, labels[self.view.rows], palette)
            self.view.frame(ax, labels)
            number_clusters(ax, points, labels[self.view.rows], palette, len(palette.listed))
            ax.tick_params(labelsize="small", labelrotation=30)
            if self.view.is_flattened:
                ax.set_axis_off()
            return _as_uri(figure)

    def small(self, labels: np.ndarray, palette: Palette) -> str:
        with style.context(_STYLE):
            figure = self._figure(_SMALL_INCHES)
            [ax], points, drawn = figure.axes, self.view.points, labels[self.view.rows]
            draw_dots(ax, points, drawn, palette, scale=0.6)
            self.view.frame(ax, self._subject.labels)
            number_clusters(ax, points, drawn, palette, len(palette.listed))
            ax.set_axis_off()
            return _as_uri(figure)

    def _figure(self, inches: tuple[float, float]) -> Figure:
        figure = Figure(figsize=inches, layout="constrained")
        ax = figure.add_subplot()
        if self._preparer is not None:
            suit_axes(ax, self.view, self._subject.table, self._preparer)
        return figure


def _as_uri(figure: Figure) -> str:
    for dots in figure.axes[0].collections:
        dots.set_rasterized(True)
    with io.BytesIO() as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        # With a layout engine, saving would draw all the dots twice.
        ConstrainedLayoutEngine().execute(figure)
        figure.set_layout_engine(None)
        figure.savefig(file, format="svg", dpi=_DOTS_PER_INCH, metadata=_NO_METADATA)
        return "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()
