"""Where a text file's table starts, and which of its lines are not rows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from gpuclust.tables import cells
from gpuclust.tables.errors import NoRowsError, TableError
from gpuclust.tables.io.header import column_names, filled_width, find_header, has_only_units
from gpuclust.tables.io.options import ReadOptions
from gpuclust.tables.io.sample import Sample, best_sample, is_prose, is_value, starts_with_hash
from gpuclust.tables.io.splitting import WHITESPACE, Dialect, Record
from gpuclust.wording import counted, excerpt

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": WHITESPACE, "comma": ",", "semicolon": ";"}

# Enough lines to outvote any title, and few enough to try every separator on a wide table.
SAMPLE_LINES = 200
_FEWEST_SAMPLE_LINES = 20
_SAMPLE_CHARACTERS = 200_000
_LONGEST_PREAMBLE = 100_000


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    width: int
    header: list[str] | None
    starts_with_number: bool
    ends_with_number: bool = False
    """Whether the first and the last column hold numbers."""
    numeric: Sequence[int] = ()
    """The places of all those that do."""
    usual_cells: int = 0
    """In a row: more than `width` if rows end in separators."""
    first_line: int = 1
    titles: Sequence[Record] = ()
    """Where the rows start, and what is above them other than the header."""
    units: Sequence[str] = ()
    """The cells of a row of units under the header."""

    def kind_of(self, row: list[str]) -> str:
        """Of a line below the header."""
        if not "".join(row).strip():
            return "empty row"
        if self.is_comment(row):
            return "comment"
        if row[: self.width] == self.header and not all(map(cells.is_number, row)):
            return "repeated header"
        return "footnote" if self.is_remark(row) else "row"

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


class Skipped(defaultdict[str, list[Record]]):
    """The lines that are no rows, by their kind."""

    def __init__(self, titles: Sequence[Record] = ()) -> None:
        super().__init__(list, {"title line": [*titles]})

    def notes(self, quotes: bool) -> Iterator[str]:
        for kind in sorted(filter(self.get, self), key="footnote".__eq__):
            is_plain = not quotes or kind in ("empty row", "repeated header")
            example = "" if is_plain else f" ({excerpt(' '.join(self[kind][0].cells))!r})"
            yield f"Skipped {counted(len(self[kind]), kind)}{example}."


def find_layout(file: Iterable[str], options: ReadOptions) -> Layout:
    """Work out the layout from the first lines after the skipped ones."""
    lines = _first_lines(islice(file, options.skip_lines, None))
    separator = _SEPARATOR_NAMES.get(options.separator or "", options.separator)
    if separator is None:
        sample = best_sample(lines, options.skip_lines + 1, not options.no_quotes)
    elif len(separator) == 1 and separator not in '"\r\n':
        sample = Sample.of(lines, options.skip_lines + 1, separator, not options.no_quotes)
    else:
        raise TableError(f"`separator` takes one character, tab or space, not {separator!r}.")
    return layout_of(sample, options.header)


def layout_of(sample: Sample, has_header: bool | None) -> Layout:
    if not sample.records:
        raise NoRowsError("The file has no rows.")
    header = None if has_header is False else find_header(sample, bool(has_header))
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
    return replace(
        layout,
        ends_with_number=layout.width - 1 in sample.numeric,
        numeric=sample.numeric,
        usual_cells=max(layout.width, sample.width),
        first_line=sample.records[start].line,
        titles=titles,
    )


def _first_lines(lines: Iterable[str]) -> list[str]:
    """With enough that are neither comments nor empty."""
    sample = []
    n_lines = n_characters = 0
    for line in islice(lines, _LONGEST_PREAMBLE):
        sample.append(line.removeprefix("\ufeff"))
        n_lines += bool(line.strip(" \t\r\n,;")) and not line.startswith("# ")
        n_characters += len(line)
        is_enough = n_characters > _SAMPLE_CHARACTERS and n_lines >= _FEWEST_SAMPLE_LINES
        if is_enough or n_lines >= SAMPLE_LINES:
            break
    return sample


def _first_row(sample: Sample, layout: Layout) -> int:
    """With no header to mark the start, only what is plainly a title may be passed over."""
    lines = {line for line, _ in sample.records}
    for index, (line, row) in enumerate(sample.records[:-1]):
        stands_alone = filled_width([row]) == 1 and line + 1 not in lines and not is_value(row[0])
        if not (stands_alone or layout.is_comment(row) or layout.is_remark(row)):
            return index
    return len(sample.records) - 1
