"""Gathering what the page says, and filling its template. See docs/report.md."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import jinja2
import numpy as np
from matplotlib.colors import to_hex
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline

import gpuclust
from gpuclust.plot.palette import NOISE, Palette
from gpuclust.report import cells
from gpuclust.report.levels import JUDGED_ROWS, other_levels
from gpuclust.report.outliers import unusual_rows
from gpuclust.report.pictures import Pictures
from gpuclust.report.shares import row_weights, shares_of, totals_of
from gpuclust.report.subject import Subject
from gpuclust.storage.atomic import AnyPath, written_whole
from gpuclust.tables.column import Kind
from gpuclust.tables.files.outcomes import Legend
from gpuclust.tables.markers import Marker
from gpuclust.tables.marks import EXCLUDED
from gpuclust.wording import (
    ONE_READING,
    counted,
    excerpt,
    length,
    listed,
    listed_by_reason,
    share,
)

# These bound the page's size, whatever the table's.
MOST_LISTED = 1000
MOST_DETAILED = 200
LONGEST_TEXT = 200


# Unicode's overrides of the writing direction would turn our figures beside them backwards.
_NO_OVERRIDES = dict.fromkeys([*range(0x202A, 0x202F), *range(0x2066, 0x206A)])


def write_report(
    path: AnyPath,
    table: Any,
    labels: ArrayLike,
    model: Any = None,
    *,
    X: Any = None,
    title: str | None = None,
    facts: Iterable[tuple[str, str]] = (),
    sizes: Mapping[int, int] | None = None,
    row_numbers: ArrayLike | None = None,
    markers: Mapping[int, Sequence[Marker]] | None = None,
    weights: ArrayLike | None = None,
    totals: Mapping[int, float] | None = None,
    warnings: Iterable[str] | None = None,
    command: Callable[[int], str] | None = None,
) -> None:
    """Write one HTML page: the picture, each cluster's profile and typical rows, and other levels.

    The page has no script and fetches nothing. It quotes rows of `table`, so share it only as you
    would those.

    Parameters
    ----------
    path : str or path-like
        An earlier file there is replaced only once the new one is whole.
    table : data frame, Arrow table or matrix
        With all its columns: those that were not clustered often explain the most.
    labels : array-like of shape (n_rows,)
        Integers from any method, with -1 for noise. A row with a lower label took no part.
    model : fitted estimator or Pipeline, optional
        That the labels came from. A `TablePreparer` as its first step says which columns were
        used, and how, and the page shows nothing of those that it excludes. An `AutoCluster`
        adds its names, confidences, most unusual rows and other levels.
    X : array-like of shape (n_rows, n_columns), optional
        What was clustered, if that is not in `table`, such as embeddings of its texts.
    title : str, optional
    facts : pairs of str, optional
        Further headings with their text, for the section on how the clusters were found.
    sizes : dict of int to int, optional
        If `table` is a sample: how many rows have each label in all.
    row_numbers : array-like of shape (n_rows,), optional
        By default the rows count from 1.
    markers : dict, optional
        For single cells, what `gpuclust.marker_genes` gives.
    weights : array-like of shape (n_rows,), optional
        The `sample_weight` of the fit. Shares and medians use it.
    totals : dict of int to float, optional
        If `table` is a sample of weighted rows: the weight of each label in all.
    warnings : list of str, optional
        They come first. By default, those that `model` and the table's empty cells give.
    command : callable, optional
        From a level's number of clusters to the command that gives it. By default the page has
        the call of `select`.

    Examples
    --------
    >>> from gpuclust.report import write_report
    >>> table = {"age": [21, 25, 23, 64, 61], "rent": [500, 650, 560, 600, 540]}
    >>> write_report("tenants.html", table, [0, 0, 0, 1, 1], title="Tenants")
    """
    subject = Subject.of(table, labels, model, X)
    n_given = len(subject.labels)
    numbers = np.arange(1, n_given + 1) if row_numbers is None else np.asarray(row_numbers)
    if numbers.shape != (n_given,):
        raise ValueError(f"row_numbers must have an entry for each of {counted(n_given, 'row')}.")
    palette = Palette.of(subject.labels) if sizes is None else Palette(sizes)
    subject = replace(subject, weights=row_weights(subject.labels, weights, sizes))
    if totals is None:
        totals = sizes if sizes and weights is None else totals_of(subject.labels, subject.weights)
    listed_clusters = palette.largest(MOST_LISTED)
    profiles = subject.profiles(subject.labels, listed_clusters, markers)
    pictures = None if subject.prepared is None else Pictures(subject)
    detailed = [number for number in listed_clusters[:MOST_DETAILED] if number in profiles]
    columns = cells.shown_columns(subject.readable(bool(markers)), profiles.values())
    outliers = unusual_rows(subject)
    shown = [*(row for n in detailed for row in profiles[n].typical_rows), *outliers]
    page = _template().render(
        title=title or "Clusters",
        version=gpuclust.__version__,
        palette=palette,
        n_given=int(np.count_nonzero(subject.labels >= NOISE)),
        picture=None if pictures is None else pictures.large(palette),
        narrow_picture=None if pictures is None else pictures.narrow(palette),
        view=None if pictures is None else pictures.view,
        warnings=_warnings(subject) if warnings is None else list(warnings),
        shares=shares_of(totals),
        is_weighted=weights is not None,
        names=getattr(subject.estimator, "names_", {}),
        confidences=Legend.of(subject.estimator).confidences,
        outliers=outliers,
        command=command,
        selector="model[-1]" if isinstance(model, Pipeline) else "model",
        facts=[*_preparation(subject), *facts],
        clusters=listed_clusters,
        detailed=detailed,
        profiles=profiles,
        columns=columns,
        runs=cells.side_by_side(columns, shown),
        n_columns=len(subject.columns),
        row_numbers=numbers,
        levels=list(other_levels(subject, pictures)),
        n_judged=JUDGED_ROWS,
    )
    with written_whole(path) as file:
        file.write(page.encode("utf-8", "replace"))


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gpuclust.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        counted=counted, in_metres=length, excerpt=excerpt, share=share, clipped=_clipped
    )
    environment.globals.update(
        color=_color, heading=cells.heading, cell_text=cells.cell_text, NUMBERS=Kind.NUMBERS
    )
    return environment.get_template("page.html")


def _warnings(subject: Subject) -> list[str]:
    found = [ONE_READING] if getattr(subject.estimator, "weak_agreement_", False) else []
    prepared = subject.prepared if subject.has_own_preparer else None
    if prepared and (n_rows := int(np.sum(prepared.incomplete & (subject.labels >= NOISE)))):
        found.append(f"Placed {counted(n_rows, 'row')} by the other cells, despite empty ones.")
    return found


def _preparation(subject: Subject) -> list[tuple[str, str]]:
    if subject.preparer is None or not subject.has_own_preparer:
        return []
    facts = [("Used", listed([excerpt(name) for name in subject.preparer.columns_]))]
    reasons = subject.preparer.left_out_.items()
    if left_out := {name: why for name, why in reasons if why != EXCLUDED}:
        facts.append(("Left out", listed_by_reason(left_out)))
    return facts + [("Prepared", note) for note in subject.preparer.notes_]


def _color(palette: Palette, label: int) -> str:
    return to_hex(palette.colors(np.array([label]))[0])


def _clipped(text: object, longest: int | None = LONGEST_TEXT) -> str:
    """As a plain string, which is escaped even if `text` claimed to be markup."""
    plain = str(text)
    if longest is not None and len(plain) > longest:
        plain = plain[: longest - 1] + "…"
    return str.translate(plain, _NO_OVERRIDES)
