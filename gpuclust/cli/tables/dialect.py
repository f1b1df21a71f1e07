"""Splitting lines of text into cells, with the standard library's CSV reader."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from gpuclust.cli.errors import UserError
from gpuclust.cli.tables.cells import is_number

WHITESPACE = " "

# Room for a document or an embedding in one cell, yet an unclosed quote cannot fill the memory.
csv.field_size_limit(2**26)

_RAW_QUOTES = "Mend the quotes, or pass --no-quotes if they are ordinary characters in this file."


class Record(NamedTuple):
    """The cells of a row, and the line on which it starts, counting from 1."""

    line: int
    cells: list[str]


@dataclass(frozen=True)
class Dialect:
    separator: str

    padded: bool = False
    """Whether spaces follow each separator."""

    quotes: bool = True

    def split(
        self, lines: Iterable[str], first_line: int = 1, strict: bool = True
    ) -> Iterator[tuple[int, list[str]]]:
        """Yield the fields of a Record for each row. If `strict`, broken quoting is an error."""
        if self.separator == WHITESPACE:
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        reader = csv.reader(
            lines,
            delimiter=self.separator,
            skipinitialspace=self.padded or self.separator == WHITESPACE,
            quoting=csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE,
            strict=strict,
        )
        line = first_line
        try:
            for cells in reader:
                following = first_line + reader.line_num
                if following > line + 1 and strict:
                    self._require_one_row(line, cells, following - line)
                yield line, cells
                line = following
        except csv.Error as error:
            raise UserError(
                f"A quoted cell on line {line:,} does not end properly ({error}). {_RAW_QUOTES}"
            ) from error

    def _require_one_row(self, line: int, cells: list[str], n_lines: int) -> None:
        """Tab-separated files often have bare quotes, and two of those would join several rows."""
        hidden = [part for cell in cells if "\t" in cell for part in cell.split("\t")]
        if self.separator == "\t" and any(is_number(part.split("\n")[0]) for part in hidden):
            raise UserError(
                f"A quote on line {line:,} joins {n_lines:,} lines that look like rows. "
                f"{_RAW_QUOTES}"
            )
