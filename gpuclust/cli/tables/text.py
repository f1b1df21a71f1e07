"""Delimited text, read afresh for each pass so that no more than a run of rows is in memory."""

from __future__ import annotations

import bz2
import codecs
import gzip
import lzma
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np

from gpuclust.cli.errors import UserError
from gpuclust.cli.tables import cells
from gpuclust.cli.tables.base import Column, Table, chunk_rows
from gpuclust.cli.tables.dialect import Run
from gpuclust.cli.tables.layout import TextOptions, find_layout
from gpuclust.cli.tables.parsing import ZERO_PADDED, ColumnParser
from gpuclust.cli.tables.sample import Record
from gpuclust.cli.wording import counted, excerpt

if TYPE_CHECKING:
    import pyarrow as pa

_OPENERS: dict[str, Callable[..., IO]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}

# Enough lines to outvote any title, and few enough to try every separator on a wide table.
_SAMPLE_LINES = 200
_FEWEST_SAMPLE_LINES = 20
_SAMPLE_CHARACTERS = 200_000
_LONGEST_PREAMBLE = 100_000

_STARTS_EMPTY = re.compile(r"\n\s")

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
        units = zip(self.names, self._layout.units, strict=False)
        self.header_units = {
            name: unit.strip("()[] ") for name, unit in units if cells.is_unit(unit)
        }
        self._skipped: dict[str, tuple[int, str]] = {}
        self._first_short_line: int | None = None

    def read_columns(self, positions: Sequence[int]) -> list[Column]:
        mark = self._options.decimal or self._settle_mark(positions)
        parsers = [ColumnParser(position, self.names[position], mark) for position in positions]
        for columns in self.read_runs(positions):
            for parser, texts in zip(parsers, columns, strict=True):
                parser.add(texts)
        self.notes = [
            f"Skipped {counted(count, kind)}{example}."
            for kind, (count, example) in self._skipped.items()
        ]
        if mark == cells.COMMA:
            self.notes.append("Read commas as decimal marks.")
        return [parser.finish() for parser in parsers]

    def read_runs(self, positions: Sequence[int], size: int = 0) -> Iterator[list[Sequence[str]]]:
        for run in self._tidy_runs(size):
            columns = list(zip(*run.rows, strict=True))
            yield [columns[position] for position in positions]

    def read_batches(self, used: Sequence[Column]) -> Iterator[pa.RecordBatch]:
        import pyarrow as pa

        numbers = {column.position: _typed(column) for column in used}
        start = 0
        for columns in self.read_runs(range(len(self.names))):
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
        lines = chain.from_iterable(run.lines for run in self._tidy_runs())
        return f"{super().place(row)} (line {next(islice(lines, row, None)):,})"

    def _settle_mark(self, positions: Sequence[int]) -> str:
        usual = cells.COMMA if self.separator == ";" else cells.POINT
        short_runs = self.read_runs(positions, min(_SAMPLE_LINES, chunk_rows(10 * len(self.names))))
        self.decimal = cells.settle_decimal_mark(short_runs, usual)
        return usual if self.decimal is None else self.decimal.mark

    def _tidy_runs(self, size: int = 0) -> Iterator[Run]:
        """Yield runs of full-width rows, keeping count of the lines that are not rows."""
        layout = self._layout
        self._skipped = {}
        for _, row in layout.titles:
            self._skip("title line", row)
        remarks: list[Record] = []
        with _opened(self.path) as lines:
            below = islice(lines, layout.first_line - 1, None)
            for run in layout.dialect.split(
                below, layout.first_line, size or chunk_rows(layout.width)
            ):
                if self._is_tidy(run.rows) and not remarks:
                    yield run
                elif kept := [self._fitted(*record) for record in self._sift(run, remarks)]:
                    yield Run([line for line, _ in kept], [row for _, row in kept])
        for _, row in remarks:
            self._skip("footnote", row)

    def _is_tidy(self, rows: list[list[str]]) -> bool:
        """A quick test, which most runs pass, that `_sift` and `_fitted` would change nothing."""
        if set(map(len, rows)) != {self._layout.width} or self._layout.header in rows:
            return False
        firsts, lasts = ("\n" + "\n".join(map(itemgetter(end), rows)) + "\n" for end in (0, -1))
        return "\n#" not in firsts and _STARTS_EMPTY.search(lasts) is None

    def _sift(self, run: Run, remarks: list[Record]) -> Iterator[tuple[int, list[str]]]:
        """Yield the real rows. `remarks` holds back those that are footnotes if no row follows."""
        layout = self._layout
        for line, row in zip(*run, strict=True):
            if not "".join(row).strip():
                if len(row) > 1:
                    self._skip("empty row", [])
            elif layout.is_comment(row):
                self._skip("comment", row)
            elif row[: layout.width] == layout.header and not all(map(cells.is_number, row)):
                self._skip("repeated header", [])
            elif layout.is_remark(row):
                remarks.append(Record(line, row))
            else:
                yield from remarks
                remarks.clear()
                yield line, row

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
