"""--plot: the chosen picture, drawn with no screen."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gpuclust
from gpuclust.cli.errors import UserError
from gpuclust.storage.atomic import written_whole
from gpuclust.tables.files.destinations import writing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_INCHES = (8, 5.5)
_DOTS_PER_INCH = 140

_METHOD_NEEDED = {
    "scales": "auto",
    "parents": "rnn-ldh",
    "tree": "mst-dc",
    "hierarchy": "hdbscan",
    "visibility": "path-length",
    "techniques": "path-length",
}


def check_kind(kind: str | None, method: str) -> None:
    if kind in _METHOD_NEEDED and _METHOD_NEEDED[kind] != method:
        raise UserError(f"--plot-kind {kind} needs --method {_METHOD_NEEDED[kind]}.")


def new_figure(inches: tuple[float, float] = _INCHES) -> "Figure":
    from matplotlib.figure import Figure

    return Figure(figsize=inches, layout="constrained")


def save_figure(figure: "Figure", path: Path) -> None:
    with writing(), written_whole(path) as file, warnings.catch_warnings():
        # A box stands for each letter that the font lacks, which the picture itself makes plain.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=_DOTS_PER_INCH)


def draw(kind: str | None, model: Any, table: Any, labels: Any, sizes: dict) -> "Figure":
    plot, preparer, estimator = gpuclust.plot, model[0], model[-1]
    if kind == "techniques":
        import matplotlib

        matplotlib.use("agg")  # The sheet is a pyplot figure, and needs no window.
        return plot.technique_sheet(estimator)
    figure = new_figure()
    ax = figure.add_subplot()
    match kind:
        case "scales":
            plot.scales(estimator, ax=ax)
        case "hierarchy":
            plot.condensed_tree(estimator, ax=ax)
        case "visibility":
            plot.visibility_histogram(estimator, ax=ax)
        case "parents" | "tree":
            rows, names = plot.as_seen(table, preparer)
            links = plot.parent_links if kind == "parents" else plot.spanning_tree
            links(rows, estimator, names=names, ax=ax)
        case _:
            plot.table_clusters(table, labels, preparer, sizes=sizes, ax=ax)
    return figure
