"""Splitting lines of text into cells, with the standard library's CSV reader."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice
from typing import NamedTuple

from gpuclust.cli.errors import UserError
from gpuclust.cli.tables.cells import is_number

WHITESPACE = " "

# Room for a document or an embedding in one cell, yet an unclosed quote cannot fill the memory.
csv.field_size_limit(2**26)

_LINE_END = re.compile(r"\r\n?|\n")
_RAW_QUOTES = "Mend the quotes, or pass --no-quotes if they are ordinary characters in this file."


class Run(NamedTuple):
    """Consecutive rows, and the line on which each starts, counting from 1."""

    lines: Sequence[int]
    rows: list[list[str]]


@dataclass(frozen=True)
class Dialect:
    separator: str

    padded: bool = False
    """Whether spaces follow each separator."""

    quotes: bool = True

    def split(
        self, lines: Iterable[str], first_line: int, size: int, strict: bool = True
    ) -> Iterator[Run]:
        """Yield runs of `size` rows. If `strict`, broken quoting is an error."""
        if self.separator == WHITESPACE:
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        reader = csv.reader(
            lines,
            delimiter=self.separator,
            skipinitialspace=self.padded or self.separator == WHITESPACE,
            quoting=csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE,
            strict=strict,
        )
        while True:
            start = first_line + reader.line_num
            rows: list[list[str]] = []
            try:
                rows.extend(islice(reader, size))
            except csv.Error as error:
                raise UserError(
                    f"A quoted cell on line {_starts(rows, start)[-1]:,} does not end properly "
                    f"({error}). {_RAW_QUOTES}"
                ) from error
            if not rows:
                return
            if first_line + reader.line_num == start + len(rows):
                yield Run(range(start, start + len(rows)), rows)
            else:
                run = Run(_starts(rows, start)[:-1], rows)
                if strict and self.separator == "\t":
                    _require_no_joined_rows(run)
                yield run


def _starts(rows: list[list[str]], start: int) -> list[int]:
    """The line on which each row starts, and the one after the last."""
    heights = (1 + len(_LINE_END.findall(" ".join(row))) for row in rows)
    return list(accumulate(heights, initial=start))


def _require_no_joined_rows(run: Run) -> None:
    """Tab-separated files often have bare quotes, and two of those would join several rows."""
    for line, row in zip(*run, strict=True):
        for cell in row:
            if "\t" in cell and "\n" in cell and any(map(is_number, re.split("[\t\n]", cell))):
                raise UserError(
                    f"A quote on line {line:,} joins lines that look like rows. {_RAW_QUOTES}"
                )
