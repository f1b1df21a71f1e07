"""A text file's first rows, and the separator that explains them best.

The measure is how many digits land in cells that are numbers. A sniffer that only looks for an
even number of cells takes the commas of '1,5;2,5' for separators.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import pyarrow as pa

from gpuclust.tables import cells, dates
from gpuclust.tables.io.splitting import WHITESPACE, Dialect, Record

# Of separators that explain the rows equally well, the first wins.
_SEPARATORS = (",", ";", "\t", "|")
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]?")
_SEPARATOR_BY_DIGIT = re.compile(r"\d[,;|]\S|[,;|] ?-?\d")
_ZERO_PADDED = re.compile(r"0\d")


class Sample:
    """The first lines of a file, as one separator splits them.

    `width` is the commonest number of cells in a row with numbers, `body` has those rows, and
    `numeric` the columns in which they hold mostly numbers.
    """

    def __init__(self, records: Iterable[Record], dialect: Dialect) -> None:
        self.dialect = dialect
        self.records = [record for record in records if "".join(record.cells).strip()]
        rows = [row for _, row in self.records]
        rows = [row for row in rows if not starts_with_hash(row)] or rows
        rows = [row for row in rows if any(map(is_value, row))] or rows
        widths = Counter(map(len, reversed(rows)))
        self.width = max(widths, key=widths.__getitem__, default=0)
        self.body = [row for row in rows if len(row) == self.width]
        self.numeric = [place for place in range(self.width) if self._holds_values(place)]

    @classmethod
    def of(cls, lines: Sequence[str], first_line: int, separator: str, quotes: bool) -> "Sample":
        ending = "".join(line for line in lines[len(lines) // 2 :] if not line.startswith("#"))
        padded = ending.count(separator + " ") > 0.9 * ending.count(separator)
        dialect = Dialect(separator, quotes, padded)
        return cls(dialect.records(lines, first_line), dialect)

    def in_numeric_columns(self, row: list[str]) -> list[str]:
        """The row's filled cells in the columns of numbers."""
        texts = (row[place] for place in self.numeric if place < len(row))
        return [text for text in texts if not cells.is_blank(text)]

    def has_names(self, row: list[str]) -> bool:
        """Whether the row has more words than numbers where numbers belong."""
        texts = self.in_numeric_columns(row)
        return 2 * sum(map(is_value, texts)) < len(texts)

    def preamble(self) -> list[Record]:
        """What comes before the first row that has most of its numbers."""
        for index, (_, row) in enumerate(self.records):
            is_comment = starts_with_hash(row) and 0 in self.numeric
            n_values = sum(map(is_value, self.in_numeric_columns(row)))
            if 2 * n_values > len(self.numeric) and not is_comment:
                return self.records[:index]
        return self.records

    def is_headed(self) -> bool:
        return any(len(row) == self.width and self.has_names(row) for _, row in self.preamble())

    def is_spanned(self) -> bool:
        """Whether a row of names, and no sentence, splits into as many cells as the rows do."""
        rows = (row for _, row in (self.preamble() if self.numeric else self.records[:1]))
        names = [row for row in rows if len(row) == self.width > 1 and not is_prose(row[-1])]
        if self.numeric:
            return self.is_regular() and any(map(self.has_names, names))
        is_even = all(len(row) == self.width for _, row in self.records)
        return is_even and any(not re.search(r"\d", "".join(row)) for row in names)

    def splits_sentences(self) -> bool:
        """Whether this is one column with no quotes, in which the separator is punctuation."""
        widths = [len(row) for _, row in self.records]
        is_split = bool(widths) and widths[0] == 1 < max(widths)
        return is_split and self.dialect.padded and not self.is_regular() and not self.is_spanned()

    def is_regular(self) -> bool:
        """Whether numbers line up in a fair share of the rows, as they do not in quoted prose."""
        n_rows = len(self.records) - len(self.preamble())
        return bool(self.numeric) and 3 * len(self.body) >= n_rows

    def most_rows_hold(self, test: Callable[[str], object]) -> bool:
        """Whether most rows have a cell that is no number and passes the test."""
        rows = (row for row in self.body if any(not is_value(cell) and test(cell) for cell in row))
        return 2 * len(list(rows)) > len(self.body)

    def _holds_values(self, place: int) -> bool:
        filled = [row[place] for row in self.body if not cells.is_blank(row[place])]
        return bool(filled) and 2 * sum(map(is_value, filled)) >= len(filled)


def best_sample(lines: Sequence[str], first_line: int, quotes: bool) -> Sample:
    best = max((Sample.of(lines, first_line, mark, quotes) for mark in _SEPARATORS), key=_merit)
    if best.splits_sentences():
        best = Sample.of(lines, first_line, "\t", quotes)
    spaced = Sample.of(lines, first_line, WHITESPACE, quotes)
    return spaced if _is_spaced(spaced, best) else best


def is_value(text: str) -> bool:
    return cells.is_number(text) or cells.is_vector(text)


def is_prose(cell: str) -> bool:
    """Whether the cell is the rest of a sentence that had the separator in it."""
    return cell.startswith(" ") and bool(cell.strip()) and not is_value(cell)


def starts_with_hash(row: list[str]) -> bool:
    return row[0].startswith("#") and not _SPREADSHEET_ERROR.fullmatch(row[0])


def _merit(sample: Sample) -> tuple[bool, int, bool, bool, bool]:
    """Digits cannot tell one column of 1,5 from two of integers. A header can, and so can 1,05.

    Nor can they tell columns from a list within a cell, such as 7|12|40, so a header comes first.
    """
    numbers = [
        row[place] for row in sample.body for place in sample.numeric if is_value(row[place])
    ]
    n_digits = sum(map(str.isdigit, "".join(numbers)))
    is_headed = sample.is_headed()
    is_named = is_headed and not any(is_prose(row[-1]) for _, row in sample.preamble())
    is_natural = is_named or not any(map(_ZERO_PADDED.match, numbers))
    n_digits *= sample.is_regular()
    return sample.is_spanned(), n_digits, is_headed, is_natural, sample.width > 1


def _is_spaced(spaced: Sample, other: Sample) -> bool:
    """Spaces also occur within cells, so they separate only where nothing else fits."""
    if (
        spaced.width == 1
        or not spaced.is_regular()
        or spaced.most_rows_hold(_SEPARATOR_BY_DIGIT.search)
    ):
        return False
    if (other.is_spanned() and not spaced.is_headed()) or _is_one_column(spaced, other):
        return False
    if not other.is_regular() or other.most_rows_hold(_is_several_numbers):
        return True
    if other.width == 1:
        return spaced.is_headed() or not other.is_headed()
    return spaced.is_headed() and not other.is_headed()


def _is_one_column(spaced: Sample, other: Sample) -> bool:
    """Of sentences under a name, or of times such as 31 Jan 2024 or 1 days 02:00:00."""
    texts = pa.chunked_array([[row[0].strip() for row in other.body]], pa.string())
    has_name = len(spaced.records[0].cells) < spaced.width
    is_table = spaced.is_headed() and 2 * len(spaced.body) > len(spaced.records) - 2
    are_sentences = has_name and 2 * len(spaced.numeric) < spaced.width and not is_table
    are_times = not spaced.is_headed() and dates.are_written(texts)
    return other.width == 1 and (are_sentences or are_times)


def _is_several_numbers(cell: str) -> bool:
    return len(cell.split()) > 1 and all(map(cells.is_number, cell.split()))
