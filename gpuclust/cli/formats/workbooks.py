"""Spreadsheets. A sheet is laid out as freely as a CSV file, so it is read as one."""

import csv
import io
from dataclasses import replace
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from gpuclust.cli.errors import UserError
from gpuclust.cli.formats.source import Source
from gpuclust.cli.formats.text import TextSource
from gpuclust.cli.options import Reading
from gpuclust.wording import listed


def open_workbook(path: Path, options: Reading) -> Source:
    """The named sheet, or else the largest that is not hidden."""
    try:
        with CalamineWorkbook.from_path(path) as book:
            if options.part is not None and options.part not in book.sheet_names:
                raise UserError(f"--sheet: the workbook's sheets are {listed(book.sheet_names)}.")
            usual = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
            shown = [one.name for one in book.sheets_metadata if (one.typ, one.visible) == usual]
            sheets = map(book.get_sheet_by_name, [options.part] if options.part else shown)
            sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    except CalamineError as error:
        raise UserError(f"The file cannot be read as a workbook: {error}.") from error
    lines = io.StringIO(newline="")
    lines.write("\n" * (sheet.start or (0, 0))[0])  # A message's line is then the sheet's row.
    csv.writer(lines).writerows(map(_as_typed, row) for row in sheet.to_python())
    text = lines.getvalue()
    options = replace(options, separator=",", no_quotes=False)
    source = TextSource(lambda: io.StringIO(text, newline=""), options)
    source.is_workbook = True
    source.needs_byte_order_mark = not text.isascii()
    if len(shown) > 1 and options.part is None:
        source.notes.append(f"Read the largest sheet, {sheet.name!r}. --sheet names another.")
    return source


def _as_typed(cell: object) -> object:
    """A workbook holds every number as a float."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16 else cell
