"""A file's cells as a table for `TablePreparer`: text gets its types, and fields their marks."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuclust.cli.errors import UserError
from gpuclust.cli.formats import cells, numbers
from gpuclust.cli.formats.decimals import DecimalMark, settle_mark
from gpuclust.cli.formats.joining import widest
from gpuclust.cli.formats.source import Source, holds_any
from gpuclust.tables import TableError, marks


class Notation(NamedTuple):
    """What reading a file has shown of the columns that are used."""

    names: list[str]
    notes: list[str]
    mark: str
    decimal: DecimalMark | None
    """What the numbers prove of the mark, if anything."""
    units: dict[str, str]
    """Of each column's cells. Plain numbers have the unit ""."""
    header_units: dict[str, str]
    types: dict[str, pa.DataType]
    """Of the columns of text that become numbers with no loss."""
    gaps: list[str]
    has_totals: bool = False


class Reader:
    """Types runs of rows, which come in their order, and remembers what their text showed."""

    def __init__(self, source: Source, names: Sequence[str], numeric: Mapping[str, bool]) -> None:
        """`names` settle the decimal mark. `numeric` says of some columns what they must hold."""
        self._source, self._names, self._numeric = source, names, numeric
        usual = "comma" if source.separator == ";" else "point"
        self._mark = cells.MARKS[source.decimal or usual]
        self._is_settled = source.decimal is not None or not source.has_text
        self._decimal: DecimalMark | None = None
        self._n_rows = 0
        self._faults: dict[str, numbers.Fault] = {}
        self._units: dict[str, str] = {}
        self._types: dict[str, list[pa.DataType]] = {}
        self._inexact: set[str] = set()
        self._gaps: set[str] = set()

    @contextmanager
    def sound_run(self, run: pa.Table) -> Iterator[pa.Table]:
        """The run, typed and checked. An error in the block names its row among the file's."""
        start, table = self._n_rows, self.sound(self.typed(run), run.column_names)
        try:
            yield table
        except TableError as error:
            row = None if error.row is None else start + error.row
            raise TableError(error.problem, row) from None

    def typed(self, run: pa.Table) -> pa.Table:
        source = self._source
        if not self._is_settled and any(holds_any(texts, ".,") for texts in run.columns):
            names = [name for name in self._names if self._numeric.get(name, True)]
            self._decimal = settle_mark(source.read(source.names), names, self._mark)
            self._mark = self._decimal.mark if self._decimal else self._mark
            self._is_settled = True
        fields, columns = [], []
        for field, column in zip(run.schema, run.columns, strict=True):
            name, parsed = field.name, numbers.Parsed(column)
            if source.has_text and column.type == pa.string():
                parsed = self._parse(name, column)
            reason = source.reasons.get(name, parsed.reason)
            unit = parsed.unit.replace(cells.TRUTH_UNIT, "") or source.header_units.get(name, "")
            field = field.with_type(parsed.values.type)
            fields.append(marks.marked(field, reason, not source.has_header, unit))
            columns.append(parsed.values)
            if pc.any(pc.is_null(parsed.values, nan_is_null=True)).as_py():
                self._gaps.add(name)
        self._n_rows += len(run)
        return pa.table(columns, schema=pa.schema(fields, run.schema.metadata))

    def sound(self, table: pa.Table, used: Sequence[str]) -> pa.Table:
        """Refuse a stray cell in a used column of the latest run, and empty its unsure rows."""
        source = self._source
        advice = "Mend or empty the cell, or leave the column out with --exclude."
        faults = [(self._faults[name], name) for name in used if name in self._faults]
        on_top = [(fault, name) for name, fault in self._faults.items() if fault[0] == 0]
        if on_top and not source.has_header:  # That may be a name, even in an unused column.
            faults = on_top
            advice = "If that line is a header, pass --header. Otherwise mend or empty the cell."
        elif set(on_top) & set(faults):
            advice += " If the table starts further down, pass --skip-lines."
        if faults:
            (row, problem), name = min(faults)
            raise UserError(f"In {source.place(row)}, column {name!r} holds {problem}. {advice}")
        if not (unsure := source.unsure_rows(used)):
            return table
        self._gaps.add(source.names[-1])
        rows = np.arange(len(table))
        return table.take(pa.array(rows, mask=np.isin(rows + self._n_rows - len(rows), [*unsure])))

    def notation(self, used: Sequence[str]) -> Notation:
        exact = [name for name in used if name in self._types and name not in self._inexact]
        notes = ["Read commas as decimal marks."] if self._mark == cells.COMMA else []
        return Notation(
            self._source.names,
            self._source.notes + notes,
            self._mark,
            self._decimal,
            # True and false are 1 and 0 in any file.
            {n: unit.replace(cells.TRUTH_UNIT, "") for n, unit in self._units.items() if n in used},
            {name: unit for name, unit in self._source.header_units.items() if name in used},
            {name: widest(self._types[name]) for name in exact},
            [name for name in used if name in self._gaps],
        )

    def _parse(self, name: str, texts: pa.ChunkedArray) -> numbers.Parsed:
        must_parse = self._numeric.get(name)
        if must_parse is False:
            return numbers.as_text(texts)
        parsed = numbers.parse_column(texts, self._mark, bool(must_parse), self._units.get(name))
        if parsed.fault is not None:
            self._faults.setdefault(name, (self._n_rows + parsed.fault[0], parsed.fault[1]))
        if parsed.values.null_count < len(texts):
            self._units.setdefault(name, parsed.unit)
            self._types.setdefault(name, []).append(parsed.values.type)
            self._inexact |= set() if parsed.is_exact else {name}
        return parsed
