"""Delimited text, read afresh for each pass so that no more than a run of rows is in memory."""

from __future__ import annotations

import bz2
import codecs
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np

from gpuclust.cli.errors import UserError
from gpuclust.cli.tables import cells
from gpuclust.cli.tables.base import Column, Table, chunk_rows
from gpuclust.cli.tables.layout import TextOptions, find_layout
from gpuclust.cli.tables.parsing import ZERO_PADDED, ColumnParser
from gpuclust.cli.wording import counted, excerpt

if TYPE_CHECKING:
    import pyarrow as pa

_OPENERS: dict[str, Callable[..., IO]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}

# Enough lines to outvote any title, and few enough to try every separator on a wide table.
_SAMPLE_LINES = 200
_FEWEST_SAMPLE_LINES = 20
_SAMPLE_CHARACTERS = 200_000
_LONGEST_PREAMBLE = 100_000

# Up to here float64 holds every integer.
_EXACT_INTEGERS = 2**53


class TextTable(Table):
    """CSV and its relatives, in UTF-8."""

    def __init__(self, path: Path, options: TextOptions) -> None:
        self._options = options
        with _opened(path) as lines:
            self._layout = find_layout(_sample(islice(lines, options.skip_lines, None)), options)
        super().__init__(path, self._layout.header, self._layout.width)
        if self._layout.dialect.separator == ";":
            self.separator = ";"
        with _opened(path, "rb") as raw:
            if raw.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8:
                self.encoding = "utf-8-sig"
        self._skipped: dict[str, tuple[int, str]] = {}
        self._first_short_line: int | None = None

    def read_columns(self, positions: Sequence[int]) -> list[Column]:
        mark = self._options.decimal or self._settle_mark(positions)
        parsers = [ColumnParser(position, self.names[position], mark) for position in positions]
        for columns in self._runs(positions):
            for parser, texts in zip(parsers, columns, strict=True):
                parser.add(texts)
        self.notes = [
            f"Skipped {counted(count, kind)}{example}."
            for kind, (count, example) in self._skipped.items()
        ]
        if mark == cells.COMMA:
            self.notes.append("Read commas as decimal marks.")
        return [parser.finish() for parser in parsers]

    def read_texts(self, position: int) -> Iterator[str]:
        return (row[position] for _, row in self._rows())

    def read_records(self) -> Iterator[Sequence[str]]:
        return (row for _, row in self._rows())

    def read_batches(self, used: Sequence[Column]) -> Iterator[pa.RecordBatch]:
        import pyarrow as pa

        numbers = {column.position: _typed(column) for column in used}
        start = 0
        for columns in self._runs(range(len(self.names))):
            stop = start + len(columns[0])
            arrays = [
                pa.array([text or None for text in texts], pa.string())
                if (typed := numbers.get(position)) is None
                else typed[start:stop]
                for position, texts in enumerate(columns)
            ]
            yield pa.record_batch(arrays, names=self.names)
            start = stop

    def check_alignment(self, used: Sequence[Column]) -> None:
        """Some programs leave out the empty cells at a row's end, but a cell may also be lost.

        That is harmless if the last column is used, as the row then gets no cluster, or is text,
        which would be noticed among numbers.
        """
        last = self._layout.width - 1
        if self._first_short_line is None or any(column.position == last for column in used):
            return
        if any(map(cells.is_number, islice(self.read_texts(last), _SAMPLE_LINES))):
            raise UserError(
                f"Line {self._first_short_line:,} has fewer than {last + 1} cells, and it is "
                "unclear which is missing. Give it a separator for each empty cell."
            )

    def place(self, row: int) -> str:
        line, _ = next(islice(self._rows(), row, None))
        return f"{super().place(row)} (line {line:,})"

    def _settle_mark(self, positions: Sequence[int]) -> str:
        usual = cells.COMMA if self.separator == ";" else cells.POINT
        short_runs = self._runs(positions, min(_SAMPLE_LINES, chunk_rows(10 * len(self.names))))
        return cells.settle_decimal_mark(short_runs, usual)

    def _runs(self, positions: Sequence[int], size: int = 0) -> Iterator[list[tuple[str, ...]]]:
        """Yield runs of rows, each as a list of columns."""
        records = self.read_records()
        while rows := list(islice(records, size or chunk_rows(len(self.names)))):
            columns = list(zip(*rows, strict=True))
            yield [columns[position] for position in positions]

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield each row's line and cells, keeping count of the lines that are not rows."""
        layout = self._layout
        width = layout.width
        self._skipped = {}
        for _, row in layout.skipped:
            self._skip("line above the table", row)
        remarks: list[tuple[int, list[str]]] = []
        with _opened(self.path) as lines:
            below_header = islice(lines, layout.first_line - 1, None)
            for line, row in layout.dialect.split(below_header, layout.first_line):
                is_plain = len(row) == width and row[0][-1:].isdigit() and row[-1].strip()
                if is_plain and not remarks and row[0][0] != "#" and row != layout.header:
                    yield line, row
                elif not "".join(row).strip():
                    if len(row) > 1:
                        self._skip("empty row", [])
                elif layout.is_comment(row):
                    self._skip("comment", row)
                elif row[:width] == layout.header and not cells.is_number(row[-1]):
                    self._skip("repeated header", [])
                elif layout.is_remark(row):
                    remarks.append((line, row))  # A footnote, unless a row follows.
                else:
                    yield from (self._fitted(*remark) for remark in remarks)
                    remarks.clear()
                    yield self._fitted(line, row)
        for _, row in remarks:
            self._skip("footnote", row)

    def _fitted(self, line: int, row: list[str]) -> tuple[int, list[str]]:
        width = self._layout.width
        if len(row) < width:
            self._first_short_line = self._first_short_line or line
            return line, row + [""] * (width - len(row))
        if "".join(row[width:]).strip():
            raise UserError(
                f"Line {line:,} has {len(row)} cells, while the table has "
                f"{counted(width, 'column')}. Put quotes around a cell that holds the separator, "
                "or see --separator and --skip-lines."
            )
        return line, row[:width]

    def _skip(self, kind: str, row: list[str]) -> None:
        example = f" ({excerpt(' '.join(row))!r})" if row else ""
        count, first_example = self._skipped.get(kind, (0, example))
        self._skipped[kind] = (count + 1, first_example)


@contextmanager
def _opened(path: Path, mode: str = "rt") -> Iterator[IO]:
    opener = _OPENERS.get(path.suffix.lower(), open)
    as_text = {"encoding": "utf-8-sig", "newline": ""} if mode == "rt" else {}
    try:
        with opener(path, mode, **as_text) as file:
            yield file
    except UnicodeDecodeError as error:
        raise UserError(
            "The file is not UTF-8 text. Save it again in that encoding (in Excel, as 'CSV UTF-8')."
        ) from error
    except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error) as error:
        raise UserError(f"The file cannot be decompressed: {error}.") from error


def _sample(lines: Iterator[str]) -> list[str]:
    """The first lines, with enough that are neither comments nor empty."""
    sample = []
    n_lines = n_characters = 0
    for line in islice(lines, _LONGEST_PREAMBLE):
        sample.append(line)
        n_lines += bool(line.strip(" \t\r\n,;")) and not line.startswith("# ")
        n_characters += len(line)
        is_enough = n_characters > _SAMPLE_CHARACTERS and n_lines >= _FEWEST_SAMPLE_LINES
        if is_enough or n_lines >= _SAMPLE_LINES:
            break
    return sample


def _typed(column: Column) -> pa.Array | None:
    """The column as Arrow numbers, or None if that would lose a unit, a zero or a digit."""
    import pyarrow as pa

    values = column.values
    if values is None or column.unit or column.unsuitable == ZERO_PADDED:
        return None
    flat = values.reshape(-1)
    if np.nanmax(np.abs(flat)) >= _EXACT_INTEGERS:
        return None
    numbers = pa.array(flat, mask=np.isnan(flat))
    if values.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(numbers, values.shape[1])
    return numbers if np.any(flat > np.floor(flat)) else numbers.cast(pa.int64())
