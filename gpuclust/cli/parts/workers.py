"""What a worker does with one file. Each function here is a task."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gpuclust.cli import output, summary
from gpuclust.cli.columns import ColumnChoice, ColumnOptions, choose_columns
from gpuclust.cli.errors import NoRowsError, UserError
from gpuclust.cli.features import Features, as_clustered, build_features, dimension_names
from gpuclust.cli.fit import FitRequest
from gpuclust.cli.parts.agreement import Notation
from gpuclust.cli.parts.files import PartFile
from gpuclust.cli.scaling import Scaling
from gpuclust.cli.tables import Table, cells, open_table
from gpuclust.cli.wording import listed


class Layout(NamedTuple):
    """The columns of the file that speaks for all."""

    file_name: str
    names: list[str]

    choice: ColumnChoice
    """Its columns have their widths, and no rows."""


class PartFacts(NamedTuple):
    n_rows: int
    n_included: int
    has_total_row: bool
    dtype: np.dtype

    gaps: list[str]
    """The used columns that have an empty cell."""

    notes: list[str]

    notation: Notation | None = None
    """None if no row takes part."""


class Part(NamedTuple):
    """A file's numbers, which stay on a worker. Dask can size a tuple, and move it to disk."""

    facts: PartFacts
    values: np.ndarray
    included: np.ndarray
    weights: np.ndarray | None


def choose_layout(request: FitRequest, file: PartFile) -> Layout | None:
    """None for a file with no rows."""
    try:
        with _opened(request, file) as table:
            choice = choose_columns(table, request.columns, request.metric == "haversine")
    except NoRowsError:
        return None
    used = [replace(column, values=column.numbers[:0].copy()) for column in choice.used]
    weights = choice.weights and replace(choice.weights, values=np.empty(0))
    return Layout(file.name, table.names, ColumnChoice(used, choice.left_out, weights))


def load_part(request: FitRequest, layout: Layout, file: PartFile) -> Part:
    try:
        with _opened(request, file) as table:
            return _read_part(request, layout, table)
    except NoRowsError:
        return _left_out(layout, 0, [])


def clustered(
    request: FitRequest, scaling: Scaling | None, dtype: np.dtype, values: np.ndarray
) -> np.ndarray:
    """Rows as the estimator gets them."""
    matrix = as_clustered(values.astype(dtype, copy=False), request.metric)
    return matrix if scaling is None else scaling.apply(matrix)


def name_rows(
    request: FitRequest, layout: Layout, file: PartFile, clusters: list[summary.ClusterSummary]
) -> list[str | None]:
    """The names of the clusters' typical rows, which are numbered within this file."""
    with _opened(request, file) as table:
        summary.name_typical_rows(table, layout.choice, clusters)
    return [cluster.typical_row.name for cluster in clusters]


def read_truth(request: FitRequest, file: PartFile, rows: np.ndarray) -> list[str]:
    """The known labels of some rows, in the file's order."""
    if request.columns.truth is None or len(rows) == 0:
        return []
    wanted = set(rows.tolist())
    with _opened(request, file) as table:
        texts = table.read_texts(table.find(request.columns.truth, "--truth"))
        return [text for row, text in enumerate(texts) if row in wanted]


def require_shared(folder: Path) -> None:
    if not folder.is_dir():
        raise UserError(
            "A worker cannot see the output's folder. It must be on a file system that this "
            "machine and the workers share, under the same path."
        )


def write_part(
    request: FitRequest, layout: Layout, file: PartFile, path: Path, part: Part, labels: np.ndarray
) -> None:
    if part.facts.n_rows == 0:
        return
    features = Features(part.values, part.values, [], part.included)
    with _opened(request, file) as table:
        # Only text that becomes Parquet needs to know which columns are numbers.
        is_converted = path.suffix.lower() != file.path.suffix.lower()
        used = _same_columns(layout, table).used if is_converted and len(labels) else []
        output.write_labelled(path, table, used, features.labels_of_rows(labels))


@contextmanager
def _opened(request: FitRequest, file: PartFile) -> Iterator[Table]:
    """Errors name the file."""
    try:
        file.require_unchanged()
        yield open_table(file.path, request.reading, request.array)
        file.require_unchanged()
    except NoRowsError:
        raise
    except UserError as error:
        raise UserError(f"{file.name}: {error}") from error
    except FileNotFoundError as error:
        raise UserError(f"A worker cannot see {file.path}. All need it at that path.") from error
    except OSError as error:
        raise UserError(f"{file.name}: {error.strerror or error}.") from error


def _read_part(request: FitRequest, layout: Layout, table: Table) -> Part:
    if differing := set(table.names) ^ set(layout.names):
        raise UserError(
            f"Its columns differ from those of {layout.file_name} in {listed(sorted(differing))}."
        )
    try:
        choice = _same_columns(layout, table)
        # A row of zeros may have a direction once it is standardised.
        features = build_features(table, choice, None if request.scale else request.metric, False)
    except UserError:
        if (incomplete := _if_all_incomplete(layout, table)) is None:
            raise
        return incomplete
    if features.names != dimension_names(layout.choice.used):
        raise UserError(f"Its lists of numbers differ in length from those of {layout.file_name}.")
    facts = PartFacts(
        len(features.included),
        len(features.values),
        features.has_total_row,
        features.values.dtype,
        summary.columns_with_gaps(choice),
        [*table.notes, summary.TOTALS_NOTE] if features.has_total_row else table.notes,
        Notation.of(table, choice),
    )
    return Part(facts, features.values, features.included, features.weights)


def _same_columns(layout: Layout, table: Table) -> ColumnChoice:
    """Columns are matched by name, whatever their order."""
    names = [column.name for column in layout.choice.used]
    weights = layout.choice.weights
    options = ColumnOptions(names, weights=None if weights is None else weights.name)
    return choose_columns(table, options)


def _if_all_incomplete(layout: Layout, table: Table) -> Part | None:
    """Alone, a file with an empty cell in every row is a mistake. Among others it is not."""
    names = [column.name for column in [*layout.choice.used, layout.choice.weights] if column]
    n_rows = 0
    has_gap = np.zeros(len(names), bool)
    for run in table.read_runs([table.names.index(name) for name in names]):
        blank = np.array([list(map(cells.is_blank, texts)) for texts in run])
        if not blank.any(axis=0).all():
            return None
        n_rows += blank.shape[1]
        has_gap |= blank.any(axis=1)
    return _left_out(layout, n_rows, np.compress(has_gap, names).tolist())


def _left_out(layout: Layout, n_rows: int, gaps: list[str]) -> Part:
    values = np.empty((0, len(dimension_names(layout.choice.used))), np.float32)
    facts = PartFacts(
        n_rows, 0, False, values.dtype, gaps, [] if n_rows else ["There are no rows."]
    )
    return Part(facts, values, np.zeros(n_rows, bool), np.empty(0))
