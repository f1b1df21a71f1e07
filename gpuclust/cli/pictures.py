"""--plot: the chosen picture, drawn with no screen."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import gpuclust
from gpuclust.cli.drafts import replacing
from gpuclust.cli.errors import UserError
from gpuclust.cli.features import Features
from gpuclust.cli.options import Method, Picture
from gpuclust.cli.summary import Summary
from gpuclust.cli.wording import excerpt

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_INCHES = (8, 5.5)
_DOTS_PER_INCH = 140

_METHOD_NEEDED = {
    Picture.SCALES: Method.AUTO,
    Picture.PARENTS: Method.RNN_LDH,
    Picture.TREE: Method.MST_DC,
    Picture.HIERARCHY: Method.HDBSCAN,
    Picture.VISIBILITY: Method.PATH_LENGTH,
    Picture.TECHNIQUES: Method.PATH_LENGTH,
}


def check_kind(kind: Picture, method: Method) -> None:
    if _METHOD_NEEDED.get(kind, method) != method:
        raise UserError(f"--plot-kind {kind} needs --method {_METHOD_NEEDED[kind]}.")


def new_figure(inches: tuple[float, float] = _INCHES) -> "Figure":
    from matplotlib.figure import Figure

    return Figure(figsize=inches, layout="constrained")


def save_figure(figure: "Figure", path: Path) -> None:
    with replacing(path) as file, warnings.catch_warnings():
        # A box stands for each letter that the font lacks, which the picture itself makes plain.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=_DOTS_PER_INCH)


def draw(kind: Picture | None, estimator: Any, features: Features, summary: Summary) -> "Figure":
    plot = gpuclust.plot
    if kind == Picture.TECHNIQUES:
        import matplotlib

        matplotlib.use("agg")  # The sheet is a pyplot figure, and needs no window.
        return plot.technique_sheet(estimator)
    figure = new_figure()
    ax = figure.add_subplot()
    rows, names = _as_seen(features, summary)
    match kind:
        case Picture.SCALES:
            plot.scales(estimator, ax=ax)
        case Picture.HIERARCHY:
            plot.condensed_tree(estimator, ax=ax)
        case Picture.VISIBILITY:
            plot.visibility_histogram(estimator, ax=ax)
        case Picture.PARENTS:
            plot.parent_links(rows, estimator, names=names, ax=ax)
        case Picture.TREE:
            plot.spanning_tree(rows, estimator, names=names, ax=ax)
        case _:
            plot.clusters(rows, estimator.labels_, names=names, ax=ax)
    return figure


def _as_seen(features: Features, summary: Summary) -> tuple[np.ndarray, list[str]]:
    """Two columns keep the file's units. More are projected as the method saw them."""
    names = [excerpt(name) for name in features.names]
    if summary.metric == "haversine":
        return features.values[:, ::-1], names[::-1]  # As on a map.
    if len(names) <= 2:
        return features.values, names
    if summary.metric == "cosine":
        from sklearn.preprocessing import normalize

        return normalize(features.matrix), names
    return features.matrix, names
