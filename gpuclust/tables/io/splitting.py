"""Splitting text into cells. PyArrow does it, a block of whole rows at a time."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from gpuclust.tables.cells import is_number
from gpuclust.tables.errors import TableError
from gpuclust.tables.io.background import in_background
from gpuclust.tables.texts import holds_any

WHITESPACE = " "

# A block of a wide table is longer, so that the work on each column is spread over enough cells.
_BLOCK_CHARACTERS = 2**22
_BLOCK_CHARACTERS_A_COLUMN = 2**12

# Room for a document or an embedding in one row, yet an unclosed quote cannot fill the memory.
_LONGEST_ROW = 2**26
csv.field_size_limit(_LONGEST_ROW)

# PyArrow splits at one byte, so this stands in for a separator such as §.
_UNIT_SEPARATOR = "\x1f"
_QUOTED = r'"[^"]*(?:""[^"]*)*"'
_LINE_END = r"\r\n?|\n"
_RAW_QUOTES = (
    "Mend the quotes, or pass `no_quotes=True` if they are ordinary characters in this file."
)


class Record(NamedTuple):
    """A row's cells, and the line on which it starts, counting from 1."""

    line: int
    cells: list[str]


class Block(NamedTuple):
    """The rows with the expected number of cells, where each starts, and the other rows."""

    table: pa.Table
    lines: np.ndarray
    ragged: list[Record]


@dataclass(frozen=True)
class Dialect:
    separator: str
    quotes: bool
    padded: bool
    """Whether spaces follow each separator."""

    def records(self, lines: Iterable[str], first_line: int) -> Iterator[Record]:
        """Split a few rows of any lengths, which an Arrow table cannot hold."""
        if self.separator == WHITESPACE:
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        reader = csv.reader(
            lines,
            delimiter=self.separator,
            skipinitialspace=self.padded or self.separator == WHITESPACE,
            quoting=csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE,
        )
        line = first_line
        for cells in reader:
            yield Record(line, cells)
            line = first_line + reader.line_num

    def blocks(self, file: IO[str], line: int, width: int) -> Iterator[Block]:
        """Split the rest of `file`, which starts on `line`."""
        rest = ""
        size = max(_BLOCK_CHARACTERS, min(_BLOCK_CHARACTERS_A_COLUMN * width, _LONGEST_ROW))
        while more := file.read(max(size, len(rest))) + file.readline():
            text = rest + more + ("" if more.endswith(("\n", "\r")) else "\n")
            if self.separator == WHITESPACE:
                text = text.replace("\t", " ")
            end = self._end_of_whole_rows(text)
            rest = text[end:]
            if end:
                block, line = self._split(text[:end], line, width)
                yield block
            if len(rest) > _LONGEST_ROW:
                break
        if rest:
            raise TableError(f"A quoted cell on line {line:,} does not end properly. {_RAW_QUOTES}")

    def _end_of_whole_rows(self, text: str) -> int:
        """PyArrow lets a stray quote swallow the rows after it, so quotes are checked first."""
        if not self.quotes or '"' not in text:
            return len(text)
        mark = re.escape(self.separator)
        gap = " " if self.padded and self.separator != WHITESPACE else ""
        cell = rf'{gap and " *"}(?:{_QUOTED}|[^"{gap}{mark}\r\n][^{mark}\r\n]*|)'
        row = rf"{cell}(?:{mark}{cell})*[\r\n]"
        if pc.match_substring_regex(text, rf"\A(?:{row})*\z").as_py():  # Ten times as quick.
            return len(text)
        whole = re.match(f"(?>{row})*+", text)
        return whole.end() if whole else 0

    def _split(self, text: str, line: int, width: int) -> tuple[Block, int]:
        """Also gives the line after the last."""
        mark = self.separator if self.separator.isascii() else _UNIT_SEPARATOR
        data = self._without_padding(text).replace(self.separator, mark).encode()
        ragged: dict[int, str] = {}

        def put_aside(row: arrow_csv.InvalidRow) -> str:
            ragged[row.number - 1] = row.text.replace(mark, self.separator)
            return "skip"

        names = [str(position) for position in range(width)]
        read = partial(
            arrow_csv.read_csv,
            pa.py_buffer(data),
            arrow_csv.ReadOptions(column_names=names, block_size=len(data), use_threads=False),
            arrow_csv.ParseOptions(
                delimiter=mark,
                quote_char=self.quotes and '"',
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=put_aside,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
        table = in_background(read)
        if mark != self.separator:
            table = pa.table([pc.replace_substring(c, mark, self.separator) for c in table], names)
        heights = np.ones(len(table) + len(ragged), np.int64)
        heights[list(ragged)] = [1 + len(re.findall(_LINE_END, row)) for row in ragged.values()]
        even = np.delete(np.arange(len(heights)), list(ragged))
        tall = [column for column in table if holds_any(column, "\r\n")] if '"' in text else []
        for column in tall:
            heights[even] += pc.count_substring_regex(column, _LINE_END).to_numpy()
        starts = line + np.cumsum(heights) - heights
        for column in tall if self.separator == "\t" else []:
            _require_no_joined_rows(column, starts[even])
        records = zip(starts[list(ragged)].tolist(), self.records(ragged.values(), 1), strict=True)
        block = Block(table, starts[even], [Record(start, row) for start, (_, row) in records])
        return block, line + int(heights.sum())

    def _without_padding(self, text: str) -> str:
        """Each match takes in any quoted cell that follows, whose own spaces then stay."""
        if self.separator != WHITESPACE and not self.padded:
            return text
        before = " *" if self.separator == WHITESPACE else ""
        quoted = f"(?:{_QUOTED})?" if self.quotes else ""
        padding = rf"{before}(\A|[\r\n]|{re.escape(self.separator)}) *({quoted})"
        return pc.replace_substring_regex(text, padding, r"\1\2").as_py()


def _require_no_joined_rows(column: pa.ChunkedArray, lines: np.ndarray) -> None:
    """Tab-separated files often have bare quotes, and two of those would join several rows."""
    for line, cell in zip(lines, column.to_pylist(), strict=True):
        if "\t" in cell and "\n" in cell and any(map(is_number, re.split("[\t\n]", cell))):
            raise TableError(
                f"A quote on line {line:,} joins lines that look like rows. {_RAW_QUOTES}"
            )
