"""Turning a column of text into numbers, a run of rows at a time."""

import math
import re
from array import array
from collections import Counter
from collections.abc import Sequence

import numpy as np

from gpuclust.cli.tables import cells
from gpuclust.cli.tables.base import Column, Fault
from gpuclust.cli.wording import excerpt

# With more "units" than this, the cells are text that starts with a number, such as addresses.
_MOST_UNITS = 5
_ENOUGH_WORDS = 1000
_STRIDE_AMONG_WORDS = 31  # A prime, so as not to fall in step with a pattern in the rows.
_USUAL_BLANKS = frozenset(["", "NA", "NULL"])
_LEADING_ZERO = re.compile(r"\n0\d")

ZERO_PADDED = "codes with leading zeros"


class ColumnParser:
    """Collects one column's numbers, and the first example of everything else in it."""

    def __init__(self, position: int, name: str, mark: str) -> None:
        self._position = position
        self._name = name
        self._mark = mark
        self._values = array("d")
        self._units: Counter[str] = Counter()
        self._first_with_unit: dict[str, tuple[int, str]] = {}
        self._n_words = 0
        self._first_word: tuple[int, str] | None = None
        self._n_other_mark = 0
        self._zero_padded = False
        self._vectors = VectorParser()

    def add(self, texts: Sequence[str]) -> None:
        """Take the next rows' cells."""
        joined = "\n" + "\n".join(texts)
        self._zero_padded = self._zero_padded or _LEADING_ZERO.search(joined) is not None
        # Python's float() is ten times quicker than the full grammar, but also accepts 1_000.
        if (
            "_" not in joined
            and cells.OTHER_MARK[self._mark] not in joined
            and self._add_plain(texts)
        ):
            return
        stop = len(self._values) + len(texts)
        # With words in it the column will not be used, and all that is left is to learn why.
        stride = _STRIDE_AMONG_WORDS if self._n_words > _ENOUGH_WORDS else 1
        for text in texts[::stride]:
            self._add_any(text, stride)
        self._values.extend([math.nan] * (stop - len(self._values)))

    def _add_plain(self, texts: Sequence[str]) -> bool:
        """Take the cells if each is empty or a number as a program would write it."""
        plain = texts if self._mark == cells.POINT else [text.replace(",", ".") for text in texts]
        if not _USUAL_BLANKS.isdisjoint(plain):
            plain = ["nan" if text in _USUAL_BLANKS else text for text in plain]
        try:
            values = array("d", map(float, plain))
        except ValueError:
            return False
        filled = ~np.isnan(values)
        if filled.any():
            first = int(filled.argmax())
            self._first_with_unit.setdefault("", (len(self._values) + first, texts[first]))
            self._units[""] += int(np.count_nonzero(filled))
        self._values.extend(values)
        return True

    def _add_any(self, text: str, count: int) -> None:
        """Take a cell that stands for `count` cells."""
        row = len(self._values)
        number = cells.read_number(text, self._mark)
        self._values.append(math.nan if number is None else number.value)
        if number is not None:
            self._units[number.unit] += count
            self._first_with_unit.setdefault(number.unit, (row, text))
        elif not cells.is_blank(text) and not self._vectors.add(row, text):
            self._n_words += count
            self._n_other_mark += count * cells.is_number(text)
            self._first_word = self._first_word or (row, text)

    def finish(self) -> Column:
        """The column holds numbers if at least half of its filled cells do."""
        column = Column(self._position, self._name)
        n_numbers = self._units.total() + self._n_other_mark
        n_others = self._n_words - self._n_other_mark + len(self._vectors.rows)
        if len(self._vectors.rows) > self._units.total() + self._n_words:
            strays = [*self._first_with_unit.values(), *filter(None, [self._first_word])]
            self._vectors.fill(column, len(self._values), min(strays, default=None))
        elif n_numbers == n_others == 0:
            column.unsuitable = "empty"
        elif n_numbers < n_others or len(self._units) > _MOST_UNITS:
            dated = self._first_word is not None and cells.is_date(self._first_word[1])
            column.unsuitable = "dates" if dated else "text"
        else:
            self._fill(column)
        return column

    def _fill(self, column: Column) -> None:
        column.values = np.frombuffer(self._values)
        column.unit = max(self._units, key=self._units.__getitem__, default="")
        column.fault = self._first_fault(column.unit)
        if column.unit == cells.TRUTH_UNIT:
            column.unsuitable = "text" if column.fault else cells.TRUTH_UNIT
        elif self._zero_padded and not np.any(column.values > np.floor(column.values)):
            column.unsuitable = ZERO_PADDED

    def _first_fault(self, unit: str) -> Fault | None:
        faults = [
            Fault(row, f"{excerpt(text)!r}, while its other numbers have {unit or 'no unit'}")
            for other, (row, text) in self._first_with_unit.items()
            if other != unit
        ]
        faults += [Fault(row, "a list among single numbers") for row in self._vectors.rows[:1]]
        if self._first_word is not None:
            row, text = self._first_word
            problem = "which is not a number"
            if cells.is_number(text):
                mark = cells.MARK_NAMES[self._mark]
                problem = f"while the file's decimal mark is a {mark} (see --decimal)"
            faults.append(Fault(row, f"{excerpt(text)!r}, {problem}"))
        return min(faults, key=lambda fault: fault.row, default=None)


class VectorParser:
    """Collects the cells that are lists of numbers."""

    def __init__(self) -> None:
        self.rows = array("q")
        self._lengths = array("q")
        self._values = array("d")

    def add(self, row: int, text: str) -> bool:
        """Take the cell if it is such a list."""
        if not cells.is_vector(text):
            return False
        try:
            vector = array("d", map(float, text.strip()[1:-1].replace(",", " ").split()))
        except ValueError:
            return False
        self.rows.append(row)
        self._lengths.append(len(vector))
        self._values.extend(vector)
        return True

    def fill(self, column: Column, n_rows: int, stray: tuple[int, str] | None) -> None:
        """Give the lists to `column`. `stray` is the first cell that holds something else."""
        lengths = np.zeros(n_rows, np.int64)
        lengths[np.asarray(self.rows)] = self._lengths
        fill_with_vectors(column, np.frombuffer(self._values), lengths)
        if stray is not None:
            column.fault = Fault(stray[0], f"{excerpt(stray[1])!r}, which is not a list of numbers")


def fill_with_vectors(column: Column, flat: np.ndarray, lengths: np.ndarray) -> None:
    """Give `column` the lists that lie end to end in `flat`. A length of 0 is an empty cell."""
    filled = lengths > 0
    if not filled.any():
        column.unsuitable = "empty"
        return
    width = int(np.bincount(lengths[filled]).argmax())
    whole = lengths == width
    if whole.all():
        column.values = flat.reshape(-1, width)
        return
    odd = np.flatnonzero(filled & ~whole)
    if len(odd) >= np.count_nonzero(whole):
        column.unsuitable = "lists of differing lengths"
        return
    if len(odd):
        row = int(odd[0])
        column.fault = Fault(row, f"a list of {lengths[row]} numbers, while others have {width}")
        flat = flat[np.repeat(whole, lengths)]
    column.values = np.full((len(lengths), width), np.nan, flat.dtype)
    column.values[whole] = flat.reshape(-1, width)
