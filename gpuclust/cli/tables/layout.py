"""Where a text file's table starts, and which of its lines are not rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from gpuclust.cli.errors import NoRowsError, UserError
from gpuclust.cli.tables import cells
from gpuclust.cli.tables.dialect import WHITESPACE, Dialect
from gpuclust.cli.tables.header import (
    column_names,
    filled_width,
    find_header,
    has_only_units,
)
from gpuclust.cli.tables.sample import (
    Record,
    Sample,
    best_sample,
    is_prose,
    is_value,
    starts_with_hash,
)

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": WHITESPACE, "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class TextOptions:
    """What the user has said about a text file. None leaves it to be found."""

    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip_lines: int = 0
    quotes: bool = True

    @classmethod
    def parse(
        cls,
        separator: str | None,
        decimal: str | None,
        header: bool | None,
        skip_lines: int,
        quotes: bool,
    ) -> Self:
        """Take the separator and the decimal mark as the command line spells them."""
        separator = separator and _SEPARATOR_NAMES.get(separator, separator)
        if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
            raise UserError(f"--separator takes one character, tab or space, not {separator!r}.")
        marks = {name: mark for mark, name in cells.MARK_NAMES.items()}
        return cls(separator, decimal and marks[decimal], header, skip_lines, quotes)


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    width: int
    header: list[str] | None

    starts_with_number: bool
    """Whether the first column holds numbers."""

    first_line: int = 1
    """Where the rows start, counting from 1."""

    titles: Sequence[Record] = ()
    """What is above that, other than the header."""

    units: Sequence[str] = ()
    """The cells of a row of units under the header."""

    def is_comment(self, row: list[str]) -> bool:
        """Whether the row starts with a # that cannot be the start of a value."""
        return starts_with_hash(row) and (self.starts_with_number or len(row) < self.width)

    def is_remark(self, row: list[str]) -> bool:
        """Whether the row is prose, which above or below the table is a title or a footnote."""
        if self.dialect.separator == WHITESPACE:
            most_values = len(row) // 3 if self.starts_with_number else 0
            is_apart = len(row) != self.width and sum(map(is_value, row)) <= most_values
        else:
            is_apart = self.width > 1 and (self.starts_with_number or len(row) != self.width)
            is_apart = is_apart and all(not cell.strip() or is_prose(cell) for cell in row[1:])
        return is_apart and not (is_value(row[0]) or cells.is_blank(row[0]))


def find_layout(lines: Sequence[str], options: TextOptions) -> Layout:
    """Work out the layout from the first `lines` after the skipped ones."""
    if options.separator is None:
        sample = best_sample(lines, options.skip_lines + 1, options.quotes)
    else:
        sample = Sample(lines, options.skip_lines + 1, options.separator, options.quotes)
    if not sample.records:
        raise NoRowsError("The file has no rows.")
    header = None if options.header is False else find_header(sample, bool(options.header))
    layout = Layout(sample.dialect, filled_width(sample.body), None, 0 in sample.numeric)
    if header is None:
        start = _first_row(sample, layout)
    else:
        names = column_names(sample, header.cells)
        layout = replace(layout, width=len(names), header=names)
        start = sample.records.index(header) + 1
        if start < len(sample.records) and has_only_units(sample, sample.records[start].cells):
            layout = replace(layout, units=sample.records[start].cells)
            start += 1
    if start == len(sample.records):
        raise NoRowsError("The file has a header but no rows.")
    titles = [record for record in sample.records[:start] if record is not header]
    return replace(layout, first_line=sample.records[start].line, titles=titles)


def _first_row(sample: Sample, layout: Layout) -> int:
    """With no header to mark the start, only what is plainly a title may be passed over."""
    lines = {line for line, _ in sample.records}
    for index, (line, row) in enumerate(sample.records[:-1]):
        stands_alone = filled_width([row]) == 1 and line + 1 not in lines and not is_value(row[0])
        if not (stands_alone or layout.is_comment(row) or layout.is_remark(row)):
            return index
    return len(sample.records) - 1
