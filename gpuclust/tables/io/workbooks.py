"""Spreadsheets. A sheet is laid out as freely as a text file, but its cells have types."""

from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from gpuclust.tables import objects
from gpuclust.tables.errors import NoRowsError, TableError
from gpuclust.tables.io.background import in_background
from gpuclust.tables.io.compacting import compacted
from gpuclust.tables.io.layout import SAMPLE_LINES, Layout, Skipped, layout_of
from gpuclust.tables.io.options import ReadOptions
from gpuclust.tables.io.sample import Sample
from gpuclust.tables.io.source import HeldSource, Source, require_room_for
from gpuclust.tables.io.splitting import Dialect, Record
from gpuclust.wording import listed

# A cell in Calamine's sheet, as Python's object in a row and in a column, and in Arrow's column.
_BYTES_A_CELL = 32 + 48 + 8
_CELLS = Dialect(",", quotes=True, padded=False)

Rows = dict[int, list[Any]]
"""The rows that are not empty, by their number on the sheet."""


class SheetSource(HeldSource):
    is_workbook = True

    def __init__(self, rows: Rows, options: ReadOptions) -> None:
        rows = {line: row for line, row in rows.items() if line > options.skip_lines}
        top = dict(islice(rows.items(), SAMPLE_LINES))
        width = max(map(len, top.values()), default=0)
        first = [_as_record(line, row, width) for line, row in top.items()]
        layout = layout_of(Sample(first, _CELLS), options.header)
        self._lines, self.skipped = _table_rows(rows, layout)
        if not self._lines:
            raise NoRowsError("The file has a header but no rows.")
        cells = list(zip_longest(*(rows[line] for line in self._lines)))
        cells += [(None,) * len(self._lines)] * (layout.width - len(cells))
        names = [*(layout.header or ()), *[""] * len(cells)][: len(cells)]
        super().__init__(list(map(_as_column, cells)), names, layout.header is not None)
        self.take_layout(layout)
        texts = (cell for row in rows.values() for cell in row if isinstance(cell, str))
        self.needs_byte_order_mark = not all(map(str.isascii, texts))

    def place(self, row: int) -> str:
        return f"{super().place(row)} (line {self._lines[row]:,})"


def open_workbook(path: Path, options: ReadOptions) -> Source:
    """The named sheet, or the one that the model was fitted on, or the largest that is shown."""
    file, lines = compacted(path)
    try:
        with CalamineWorkbook.from_object(file) as book:
            if options.part is not None and options.part not in book.sheet_names:
                raise TableError(f"`sheet`: the workbook's sheets are {listed(book.sheet_names)}.")
            usual = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
            shown = [one.name for one in book.sheets_metadata if (one.typ, one.visible) == usual]
            named = options.part or options.fitted.part
            names = [named] if named in book.sheet_names else shown
            sheets = ((name, _rows_of(book, name, lines)) for name in names)
            name, rows = max(sheets, key=lambda sheet: _n_filled(sheet[1]), default=("", {}))
    except CalamineError as error:
        raise TableError(f"The file cannot be read as a workbook: {error}.") from error
    source = SheetSource(rows, options)
    if len(names) > 1:
        source.notes.append(f"Read the largest sheet, {name!r}. `sheet` names another.")
    return source


def _rows_of(book: CalamineWorkbook, name: str, lines: list[int] | None) -> Rows:
    sheet = in_background(
        lambda: book.get_sheet_by_name(name, load_merged_cells=False), is_long=True
    )
    require_room_for(_BYTES_A_CELL * sheet.height * sheet.width)
    top = (sheet.start or (0, 0))[0]
    rows = {}
    for index, row in enumerate(sheet.to_python(empty_as_none=True), top):
        while row and (row[-1] is None or (isinstance(row[-1], str) and not row[-1].strip())):
            row.pop()
        if row:
            rows[index + 1 if lines is None else lines[index]] = row
    margin = min(
        (next(p for p, cell in enumerate(row) if cell is not None) for row in rows.values()),
        default=0,
    )
    return {line: row[margin:] for line, row in rows.items()} if margin else rows


def _n_filled(rows: Rows) -> int:
    return sum(len(row) - row.count(None) for row in rows.values())


def _table_rows(rows: Rows, layout: Layout) -> tuple[list[int], Skipped]:
    """The lines of the real rows. What looks like a footnote is one only while no row follows."""
    skipped = Skipped(layout.titles)
    lines: list[int] = []
    remarks: list[Record] = []
    for line in (line for line in rows if line >= layout.first_line):
        row = rows[line]
        has_number = float in map(type, row) and not str(row[0]).startswith("#")
        record = Record(line, []) if has_number else _as_record(line, row, layout.width)
        kind = "row" if has_number else layout.kind_of(record.cells)
        if kind == "row":
            lines += [*(remark.line for remark in remarks), line]
            remarks.clear()
        else:
            (remarks if kind == "footnote" else skipped[kind]).append(record)
    skipped["footnote"] = remarks
    return lines, skipped


def _as_record(line: int, row: list[Any], width: int = 0) -> Record:
    """Spelled only to find the table on the sheet."""
    texts = ["" if cell is None else objects.spelled_value(cell) for cell in row]
    return Record(line, texts + [""] * (width - len(texts)))


def _as_column(cells: tuple[Any, ...]) -> pa.ChunkedArray:
    """A workbook holds every number as a float."""
    column = objects.as_column(cells)
    if column.type != pa.float64():
        return column
    values = column.drop_null().to_numpy()
    is_whole = np.all(values == np.floor(values)) and pc.max(pc.abs(column)).as_py() < 2**53
    return column.cast(pa.int64()) if is_whole else column
