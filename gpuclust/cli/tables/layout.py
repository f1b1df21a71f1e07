"""Finding a text file's separator, header and first row from its first lines."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from gpuclust.cli.errors import UserError
from gpuclust.cli.tables import cells
from gpuclust.cli.tables.dialect import WHITESPACE, Dialect

# Of separators that explain the lines equally well, the first wins.
_SEPARATORS = (",", ";", "\t", "|", WHITESPACE)
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": WHITESPACE, "comma": ",", "semicolon": ";"}
_YEARS = range(1800, 2200)
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]?")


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


class Record(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    width: int
    header: list[str] | None

    first_line: int
    """Where the rows start, counting from 1."""

    skipped: list[Record]
    """The titles and units above that."""

    starts_with_number: bool
    """Whether the first column holds numbers."""

    def is_comment(self, row: list[str]) -> bool:
        """Whether the row starts with a # that cannot be the start of a value."""
        return _starts_with_hash(row) and (self.starts_with_number or len(row) < self.width)

    def is_remark(self, row: list[str]) -> bool:
        """Whether the row is prose, which above or below the table is a title or a footnote."""
        if self.dialect.separator == WHITESPACE:
            is_apart = len(row) != self.width and not any(map(_is_value, row))
        else:
            is_apart = self.width > 1 and (self.starts_with_number or len(row) < self.width)
            is_apart = is_apart and all(not cell.strip() or _is_prose(cell) for cell in row[1:])
        return is_apart and not (_is_value(row[0]) or cells.is_blank(row[0]))


def find_layout(lines: Sequence[str], options: TextOptions) -> Layout:
    """Read `lines`, which follow the skipped ones, with the separator that explains them best."""
    separators = _SEPARATORS if options.separator is None else (options.separator,)
    samples = [_Sample(lines, separator, options) for separator in separators]
    sample = max(samples, key=_Sample.merit)
    if not sample.records:
        raise UserError("The file has no rows.")
    return sample.layout()


class _Sample:
    """The first rows of a file, as one separator splits them."""

    def __init__(self, lines: Sequence[str], separator: str, options: TextOptions) -> None:
        self.options = options
        ending = "".join(line for line in lines[len(lines) // 2 :] if not line.startswith("#"))
        padded = ending.count(separator + " ") > 0.9 * ending.count(separator)
        self.dialect = Dialect(separator, padded, options.quotes)
        runs = self.dialect.split(lines, options.skip_lines + 1, len(lines), strict=False)
        records = (Record(*fields) for run in runs for fields in zip(*run, strict=True))
        self.records = [record for record in records if "".join(record.cells).strip()]
        rows = [row for _, row in self.records if not _starts_with_hash(row)]
        rows = rows or [row for _, row in self.records]
        body = [row for row in rows if any(map(_is_value, row))] or rows
        widths = Counter(map(len, reversed(body)))
        self.width = max(widths, key=widths.__getitem__, default=0)
        self.body = [row for row in body if len(row) == self.width]
        self.numeric = [place for place in range(self.width) if self._holds_values(place)]

    def merit(self) -> tuple[bool, bool, int, bool]:
        """A good separator leaves numbers in most rows, under a header of the same width."""
        n_digits = sum(
            sum(map(str.isdigit, row[place]))
            for row in self.body
            for place in self.numeric
            if _is_value(row[place])
        )
        if n_digits == 0 or 3 * len(self.body) < len(self.records):
            return False, False, n_digits, self.width > 1
        top = self.records[: self._first_full_row()]
        headed = any(len(row) == self.width and self._has_names(row) for _, row in top)
        # Any title splits into words, so that proves little for whitespace.
        if self.dialect.separator == WHITESPACE and self._hides_separator():
            return False, False, n_digits, False
        return True, headed, n_digits, self.width > 1

    def layout(self) -> Layout:
        index = self._header_index()
        header = None if index is None else self._aligned(self.records[index].cells)
        width = self._used_width(header)
        header = header and header[:width]
        draft = Layout(self.dialect, width, header, 0, [], 0 in self.numeric)
        if index is None:
            start = self._first_row_without_header(draft)
        else:
            start = index + 1 + self._has_units(index + 1)
        if start >= len(self.records):
            raise UserError("The file has a header but no rows.")
        skipped = [record for place, record in enumerate(self.records[:start]) if place != index]
        first_line = self.records[start].line
        return Layout(self.dialect, width, header, first_line, skipped, 0 in self.numeric)

    def _holds_values(self, place: int) -> bool:
        filled = [row[place] for row in self.body if not cells.is_blank(row[place])]
        return bool(filled) and 2 * sum(map(_is_value, filled)) >= len(filled)

    def _hides_separator(self) -> bool:
        """Whether most rows have a comma or the like in a cell that is no number."""
        hiding = sum(
            any(re.search("[,;|]", cell) and not _is_value(cell) for cell in row)
            for row in self.body
        )
        return 2 * hiding > len(self.body)

    def _tally(self, row: list[str]) -> tuple[int, int]:
        """Count the row's numbers and words, in the columns of numbers."""
        texts = [row[place] for place in self.numeric if place < len(row)]
        n_values = sum(map(_is_value, texts))
        return n_values, sum(not cells.is_blank(text) for text in texts) - n_values

    def _first_full_row(self) -> int:
        """The index of the first row that is surely no title and no header of words."""
        for index, (_, row) in enumerate(self.records):
            is_prose = _starts_with_hash(row) and 0 in self.numeric
            if 2 * self._tally(row)[0] > len(self.numeric) and not is_prose:
                return index
        return len(self.records)

    def _has_names(self, row: list[str]) -> bool:
        n_values, n_words = self._tally(row)
        return n_words > n_values

    def _header_index(self) -> int | None:
        if self.options.header is False:
            return None
        if not self.numeric:
            return 0
        full = self._first_full_row()
        candidates = [index for index in range(full) if self._could_be_header(index)]
        if candidates:
            return max(candidates, key=self._header_merit)
        wide = (index for index, (_, row) in enumerate(self.records) if len(row) >= self.width)
        index = next((index for index in wide if self._n_filled(index) > self.width // 2), 0)
        return index if self.options.header or self._is_numbered_header(index) else None

    def _could_be_header(self, index: int) -> bool:
        row = self._aligned(self.records[index].cells)
        if len(row) != self.width and self.dialect.separator == WHITESPACE:
            return False
        n_filled = self._n_filled(index) + (not row[0].strip())
        return self._has_names(row) and 2 * n_filled > self._used_width(None)

    def _header_merit(self, index: int) -> tuple[int, ...]:
        """Of equals the first wins, so a row of words under the header is reported, not lost."""
        line, row = self.records[index]
        following = self.records[min(index + 1, len(self.records) - 1)]
        touches_next = following.line == line + 1 and not _starts_with_hash(following.cells)
        fits = len(self._aligned(row)) == self.width
        is_prose = any(_is_prose(cell) for cell in row[1:])
        n_filled = min(self._n_filled(index), self.width)
        return not _starts_with_hash(row), fits, n_filled, not is_prose, touches_next

    def _n_filled(self, index: int) -> int:
        return sum(bool(cell.strip()) for cell in self._aligned(self.records[index].cells))

    def _aligned(self, header: list[str]) -> list[str]:
        """Allow for NumPy's '# x y', and for R, which puts no name over the row names."""
        if header[0].startswith("#") and len(header) > self.width and header[0] == "#":
            header = header[1:]
        elif header[0].startswith("# ") and not header[0].startswith("# of"):
            header = [header[0][2:], *header[1:]]
        if len(header) == self.width - 1 > 1 and self._has_row_names():
            return ["", *header]
        return header

    def _has_row_names(self) -> bool:
        names = [row[0] for row in self.body]
        countable = 0 not in self.numeric or all(map(str.isdecimal, names))
        return countable and len(set(names)) == len(names) and self._used_width(None) == self.width

    def _is_numbered_header(self, index: int) -> bool:
        """Whether the row names its columns 0, 1, 2, as pandas does, or by years or the like."""
        line, row = self.records[index]
        places = [place for place in self.numeric if place < len(row) and _is_value(row[place])]
        names = _even_steps([row[place] for place in places])
        below = [other for other in self.body if other is not row]
        if not names or not below:
            return False
        is_usual = (names.start == 0 and names.step == 1) or names.start in _YEARS
        values = [other[place] for other in below for place in places]
        over_fractions = sum(map(str.isdecimal, values)) < 0.1 * len(values)
        has_corner = not row[0].strip() and all(other[0].strip() for other in below)
        if is_usual and (has_corner or len(places) < len(self.numeric)):
            return True  # A name or an empty cell stands where a row would have a value.
        if over_fractions and (is_usual or len(names) > 2):
            return True
        if is_usual and len(names) > 2 and not _even_steps([below[0][place] for place in places]):
            raise UserError(
                f"Line {line:,} may be a header or a row of numbers. Pass --header or --no-header."
            )
        return False

    def _has_units(self, index: int) -> bool:
        """Whether this row holds nothing but units, or dashes in their place."""
        row = self.records[index].cells if index < len(self.records) else []
        if row and not "".join(row).strip("-– "):
            return True
        texts = [row[place] for place in self.numeric if place < len(row)]
        filled = [text for text in texts if not cells.is_blank(text)]
        return bool(filled) and all(cells.is_unit(text) and not _is_value(text) for text in filled)

    def _used_width(self, header: list[str] | None) -> int:
        """The width without the empty columns that trailing separators make."""
        rows = self.body if header is None else [header]
        return max(place + 1 for row in rows for place, cell in enumerate(row) if cell.strip()) + (
            0 if header is None else self._unnamed_tail(header)
        )

    def _unnamed_tail(self, header: list[str]) -> int:
        """How many empty names at the header's end stand over columns with values."""
        named = max(place + 1 for place, cell in enumerate(header) if cell.strip())
        return max(0, min(len(header), self._used_width(None)) - named)

    def _first_row_without_header(self, draft: Layout) -> int:
        for index, (_, row) in enumerate(self.records):
            if not (draft.is_comment(row) or draft.is_remark(row)):
                return index
        return 0


def _is_value(text: str) -> bool:
    return cells.is_number(text) or cells.is_vector(text)


def _is_prose(cell: str) -> bool:
    """Whether the cell is the rest of a sentence that had the separator in it."""
    return cell.startswith(" ") and bool(cell.strip()) and not _is_value(cell)


def _starts_with_hash(row: list[str]) -> bool:
    return row[0].startswith("#") and not _SPREADSHEET_ERROR.fullmatch(row[0])


def _even_steps(texts: list[str]) -> range:
    """The range that these cells spell, or an empty one."""
    if len(texts) < 2 or not all(text.strip().isdecimal() and len(text) < 10 for text in texts):
        return range(0)
    numbers = [int(text) for text in texts]
    steps = range(numbers[0], numbers[-1] + 1, max(1, numbers[1] - numbers[0]))
    return steps if len(steps) == len(numbers) and list(steps) == numbers else range(0)
