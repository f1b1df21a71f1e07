"""Reading each file's part of the table: the columns to use, with one meaning in all files."""

from collections.abc import Mapping
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from gpuclust.cli import columns
from gpuclust.cli.errors import UserError
from gpuclust.cli.files import InputFile
from gpuclust.cli.formats import Source, cells, numbers, spelling
from gpuclust.cli.formats.reader import Notation, Reader
from gpuclust.cli.options import Columns
from gpuclust.tables import TableError, TablePreparer
from gpuclust.tables.frames import Kind, columns_of
from gpuclust.wording import listed

_NUMERIC = (Kind.NUMBERS, Kind.LISTS, Kind.TRUTHS)
# A total is at least this many times any one of its terms.
_LEAST_TOTAL_RATIO = 4
# A sum of rounded cells differs a little from the rounded sum.
_TOTAL_TOLERANCE = 1e-3


class Plan(NamedTuple):
    """What the largest file has settled for all."""

    file_name: str
    names: list[str]
    asked: Columns
    used: list[str]
    left_out: dict[str, str]
    numeric: dict[str, bool]
    preparer: TablePreparer
    """For the used columns, and not yet fitted."""

    @property
    def telling(self) -> list[str]:
        """The columns that may describe a cluster: not the true labels, nor images or the like."""
        silent = {name for name, why in self.left_out.items() if why.startswith("of type")}
        return [name for name in self.names if name not in silent and name != self.asked.truth]


class Part(NamedTuple):
    """A file's used columns, which stay with the runner. Dask can size a tuple and spill it."""

    plan: Plan
    notation: Notation
    truth: pa.ChunkedArray | None
    table: pa.Table
    weights: np.ndarray | None
    """These two lack a last row of totals."""


def lead(asked: Columns, preparer: TablePreparer, file: InputFile) -> Part | None:
    """Read a file and choose its columns. None if it has no rows."""
    with file.unless_empty(), file.opened() as source:
        asked = columns.resolved(asked, source.names)
        reasons = columns.taken_away(asked, source.names)
        candidates = [name for name in source.names if name not in reasons]
        reader, table = _read(source, candidates, asked, {})
        named = [name for name in asked.columns or () if name not in reasons] or None
        preparer.set_params(columns=named, latitude=asked.latitude, longitude=asked.longitude)
        used, left_out = preparer.choose(table.select(candidates))
        reasons |= left_out
        left_out = {name: reasons[name] for name in source.names if name in reasons}
        numeric = {name: column.kind in _NUMERIC for name, column in columns_of(table).items()}
        preparer.set_params(columns=used)
        plan = Plan(file.name, source.names, asked, used, left_out, numeric, preparer)
        return _part(plan, reader, table)
    return None


def follow(plan: Plan, file: InputFile) -> Part | None:
    with file.unless_empty(), file.opened() as source:
        if differing := sorted(set(source.names) ^ set(plan.names)):
            raise UserError(f"Its columns differ from {plan.file_name}'s in {listed(differing)}.")
        return _part(plan, *_read(source, plan.used, plan.asked, plan.numeric))
    return None


def _read(source: Source, names: list[str], asked: Columns, numeric: dict) -> tuple[Reader, Any]:
    roles = {name: name == asked.weights for name in (asked.truth, asked.weights) if name}
    reader = Reader(source, [*names, *roles], numeric | roles)
    return reader, reader.typed(pa.concat_tables(source.read([*names, *roles])))


def _part(plan: Plan, reader: Reader, table: pa.Table) -> Part:
    checked = [*plan.used, *filter(None, [plan.asked.weights])]
    table = reader.sound(table, checked)
    found = columns_of(table, checked)
    amounts = [found[name].numbers for name in plan.used if found[name].kind == Kind.NUMBERS]
    notation = reader.notation(checked)
    if _ends_in_totals(amounts):
        note = "No cluster for the last row, which holds the totals of the others."
        notation = notation._replace(has_totals=True, notes=[*notation.notes, note])
    n_rows = len(table) - notation.has_totals
    weights = truth = None
    if name := plan.asked.weights:
        weights = _checked_weights(name, found[name].numbers[:n_rows])
    if name := plan.asked.truth:
        truth = numbers.as_text(spelling.spelled(table[name], table.field(name))).values
    return Part(plan, notation, truth, table.select(plan.used)[:n_rows], weights)


def _checked_weights(name: str, weights: np.ndarray) -> np.ndarray:
    if weights.ndim != 1:
        raise UserError(f"--weights: {name!r} holds lists, and one number a row is needed.")
    if len(wrong := np.flatnonzero((weights < 0) | np.isinf(weights))):
        raise TableError(f"the weight {name!r} is negative or infinite.", int(wrong[0]))
    return weights.astype(np.float64)


def _ends_in_totals(amounts: list[np.ndarray]) -> bool:
    """Whether the last row is the sum of those above it, in at least half of the columns."""
    is_clear = []
    for values in amounts:
        with np.errstate(over="ignore", invalid="ignore"):
            total = np.nansum(values[:-1], dtype=np.float64)
            if abs(values[-1] - total) < _TOTAL_TOLERANCE * abs(total):
                # Values that cancel, or that are mostly zero, can match their sum by chance.
                is_clear.append(abs(total) > _LEAST_TOTAL_RATIO * np.nanmax(np.abs(values[:-1])))
    return any(is_clear) and 2 * len(is_clear) >= len(amounts)


def require_agreement(notations: Mapping[str, Notation]) -> None:
    """Numbers in different files must mean the same, as they must within one file."""
    for units_of in (attrgetter("units"), attrgetter("header_units")):
        first: dict[str, tuple[str, str]] = {}
        for file, notation in notations.items():
            for name, unit in units_of(notation).items():
                first_file, first_unit = first.setdefault(name, (file, unit))
                if unit != first_unit:
                    raise UserError(
                        f"{file}: The numbers in column {name!r} have {unit or 'no unit'}, while "
                        f"in {first_file} they have {first_unit or 'no unit'}. Give them one unit, "
                        "or leave the column out with --exclude."
                    )
    marks = {file: one.decimal for file, one in notations.items() if one.decimal is not None}
    users = {decimal.mark: file for file, decimal in marks.items()}
    for file, (mark, doubtful) in marks.items():
        if doubtful and (other := users.get(cells.OTHER_MARK[mark])):
            raise UserError(
                f"{file}: Numbers such as {doubtful!r} are ambiguous, since decimals follow a "
                f"{cells.MARK_NAMES[cells.OTHER_MARK[mark]]} in {other}. Pass --decimal, or save "
                "the files with one decimal mark."
            )
