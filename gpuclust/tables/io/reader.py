"""A file's runs of rows as columns, each marked with what the file has shown of it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gpuclust.tables import cells, decimals, frames, marks, objects
from gpuclust.tables.column import NUMERIC, Column, Kind
from gpuclust.tables.errors import LEAVE_OUT, MEND, TableError
from gpuclust.tables.io.joining import widest
from gpuclust.tables.io.source import Source

# A total is at least this many times any one of its terms.
_LEAST_TOTAL_RATIO = 4
# A sum of rounded cells differs a little from the rounded sum.
_TOTAL_TOLERANCE = 1e-3


class Notation(NamedTuple):
    """What reading a file has shown of the columns that are used."""

    names: list[str]
    notes: list[str]
    habits: marks.Habits
    units: dict[str, str]
    """Of each column's cells. Plain numbers have the unit ""."""
    header_units: dict[str, str]
    types: dict[str, pa.DataType]
    """Of the columns of text that become numbers with no loss."""
    gaps: list[str]
    has_totals: bool = False


class Reader:
    """Takes runs of rows in their order, and remembers what their text showed."""

    def __init__(
        self,
        source: Source,
        names: Sequence[str],
        numeric: Mapping[str, bool],
        habits: marks.Habits | None = None,
        fitted: marks.Habits | None = None,
    ) -> None:
        """`numeric` says of some columns what they must hold.

        The others of `names` settle the decimal mark, unless an earlier reading gave the `habits`.
        """
        self._source, self._numeric, self._fitted = source, numeric, fitted
        self._voters = [name for name in names if numeric.get(name, True)]
        self._habits = habits or source.habits
        self._is_settled = bool(habits or source.habits.decimal)
        self._start = self._n_rows = 0
        self._units: dict[str, str] = {}
        self._types: dict[str, list[pa.DataType]] = {}
        self._inexact: set[str] = set()
        self._gaps: set[str] = set()

    def columns(self, run: pa.Table) -> frames.Columns:
        source = self._source
        if not self._is_settled and any(map(decimals.may_show_mark, run.columns)):
            runs = source.read(source.names if source.is_text else self._voters)
            self._habits = decimals.settle_mark(runs, self._voters, self._habits, self._fitted)
            self._is_settled = True
        columns = {}
        for field, stored in zip(frames.with_roles(run.schema), run.columns, strict=True):
            name, must_parse = field.name, self._numeric.get(field.name)
            is_text = must_parse is False and not marks.content_of(field)
            field = marks.marked(
                field,
                source.reasons.get(name),
                not source.has_header,
                source.header_units.get(name, ""),
                marks.TEXT if is_text else "",
                self._habits,
            )
            columns[name] = Column(field, stored, bool(must_parse), self._units.get(name))
        self._start, self._n_rows = self._n_rows, self._n_rows + len(run)
        return columns

    def sound(self, columns: frames.Columns, used: Sequence[str]) -> pa.Table:
        """The used columns of the latest run, typed. A stray cell in one of them is an error."""
        self.require_no_header(columns)
        with self.naming_rows():
            for column in sorted((columns[name] for name in used), key=_first_fault):
                self._require_sound(column)
                self.remember(column)
        return self.without_unsure_rows(frames.as_table(columns[n].settled() for n in used))

    def require_no_header(self, columns: frames.Columns) -> None:
        """A word on top of numbers may be a name, even in a column that is not used."""
        for column in () if self._source.has_header or self._start else columns.values():
            if (fault := column.parsed.fault) and fault[0] == 0:
                advice = f"If that line is a header, pass `header=True`. Otherwise {MEND.lower()}"
                raise TableError(f"column {column.name!r} holds {fault[1]}. {advice}", 0)

    def without_unsure_rows(self, table: pa.Table) -> pa.Table:
        """Empty the latest run's rows whose values may belong to a neighbouring column."""
        if not (unsure := self._source.unsure_rows(table.column_names)):
            return table
        self._gaps.add(self._source.names[-1])
        rows = np.arange(len(table))
        return table.take(pa.array(rows, mask=np.isin(rows + self._start, [*unsure])))

    @contextmanager
    def naming_rows(self) -> Iterator[None]:
        """An error in the block counts its row among the file's, and not the latest run's."""
        try:
            yield
        except TableError as error:
            raise error.at(None if error.row is None else self._start + error.row) from None

    def notation(self, used: Sequence[str], quotes: bool = True) -> Notation:
        """Without `quotes`, the notes repeat nothing from the lines that were skipped."""
        source, wanted = self._source, set(used)
        notes = [*source.notes, *source.skipped.notes(quotes)]
        notes += ["Read commas as decimal marks."] if self._habits.decimal == cells.COMMA else []
        return Notation(
            source.names,
            notes,
            self._habits,
            # True and false are 1 and 0 in any file.
            {name: unit.replace(cells.TRUTH_UNIT, "") for name, unit in self._units.items()},
            {name: unit for name, unit in source.header_units.items() if name in wanted},
            {
                name: widest(kinds)
                for name, kinds in self._types.items()
                if name not in self._inexact
            },
            [name for name in used if name in self._gaps],
        )

    def _require_sound(self, column: Column) -> None:
        try:
            column.require_sound()
        except TableError as error:
            if error.row == self._start == 0 and (self._source.is_text or self._source.is_workbook):
                advice = "If the table starts further down, pass `skip_lines`."
                raise TableError(f"{error.problem} {advice}", 0, error.when_fitting) from None
            raise

    def remember(self, column: Column) -> None:
        if column.n_filled < len(column.stored):
            self._gaps.add(column.name)
        is_parsed = column.is_written or objects.is_mixed(column.stored.type)
        if is_parsed and column.kind in NUMERIC and column.n_filled:
            self._units.setdefault(column.name, column.parsed.unit)
            self._types.setdefault(column.name, []).append(column.cells.type)
            if column.parsed.unit or not column.parsed.is_exact:
                self._inexact.add(column.name)


def ends_in_totals(columns: Sequence[Column]) -> bool:
    """Whether the last row is the sum of those above it, in at least half of these amounts."""
    amounts = [column.numbers for column in columns if column.kind == Kind.NUMBERS]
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
                    raise TableError(
                        f"{file}: The numbers in column {name!r} have {unit or 'no unit'}, while "
                        f"in {first_file} they have {first_unit or 'no unit'}. Give them one unit.",
                        when_fitting=LEAVE_OUT,
                    )
    users = {one.habits.decimal: file for file, one in notations.items()}
    for file, (mark, doubtful, *_) in ((file, one.habits) for file, one in notations.items()):
        if mark and doubtful and (other := users.get(cells.OTHER_MARK[mark])):
            raise TableError(
                f"{file}: Numbers such as {doubtful!r} are ambiguous, since decimals follow a "
                f"{cells.MARK_NAMES[cells.OTHER_MARK[mark]]} in {other}. Pass `decimal`, or save "
                "the files with one decimal mark."
            )


def _first_fault(column: Column) -> float:
    return column.parsed.fault[0] if column.parsed.fault else np.inf
