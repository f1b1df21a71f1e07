"""A column of text as numbers, lists of numbers, or true and false, where it holds those."""

import re
from collections import Counter
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuclust.cli.formats import cells
from gpuclust.wording import excerpt

# With more "units" than this, the cells are text that starts with a number, such as addresses.
# With more codes like "PC 17599" among integers, those are codes too.
_MOST_ODD = 5
_CODE = re.compile(r"[A-Z].*\d|\d.*[A-Z]")
# If under a quarter of so many cells are numbers, then far under half of all are.
_GLANCED_CELLS = 200
_USUAL_BLANKS = pa.array(["", "NA", "NULL"])
_PLAIN = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf|infinity|nan)"
_LIST = rf"(?i)^\[\s*{_PLAIN}(?:[,\s]+{_PLAIN})*\s*\]$"
# Up to here float64 holds every integer.
_EXACT_INTEGERS = 2**53


Fault = tuple[int, str]
"""The row of a cell that does not belong, and the end of the sentence "Column 'x' holds ..."."""


class Parsed(NamedTuple):
    values: pa.ChunkedArray
    """With null for an empty or a faulty cell."""
    unit: str = ""
    fault: Fault | None = None
    reason: str | None = None
    """Why the spelling shows that these are no measurements."""
    is_exact: bool = False
    """Whether the values lose no unit, zero or digit of the text."""


def parse_column(
    texts: pa.ChunkedArray, mark: str, must_parse: bool = False, unit: str | None = None
) -> Parsed:
    """A column holds numbers or lists if half of its filled cells do. `unit`: of earlier rows."""
    texts = texts.fill_null("")
    plain = _with_points(texts, mark)
    if not unit:
        with suppress(pa.ArrowInvalid):  # What a program wrote, PyArrow reads alone.
            return _typed(texts, plain.cast(pa.float64()).to_numpy(), "")
    glanced = glance(texts)
    if 2 * sum(map(cells.is_vector, glanced)) > len(glanced):
        return _parse_lists(pc.utf8_trim_whitespace(texts))
    n_numbers = sum(bool(cells.is_number(one) or cells.read_number(one, mark)) for one in glanced)
    if not must_parse and 4 * n_numbers < len(glanced):
        return as_text(texts)
    reading = _Reading(texts, plain, mark)
    unit = reading.units.most_common(1)[0][0] if unit is None else unit
    fault = reading.fault(unit)
    if not must_parse and (reading.is_text() or (unit == cells.TRUTH_UNIT and fault)):
        return as_text(texts)
    if not must_parse and reading.has_codes():
        return as_text(texts)._replace(reason="codes")
    return _typed(texts, reading.values, unit)._replace(fault=fault)


def as_text(texts: pa.ChunkedArray) -> Parsed:
    """Among words, "none" is one too."""
    texts = pc.utf8_trim_whitespace(texts)
    blanks = pa.array(sorted(cells.BLANKS - {"none"}))
    is_blank = pc.and_(pc.is_in(pc.ascii_lower(texts), blanks), pc.not_equal(texts, cells.SODIUM))
    return Parsed(pc.if_else(is_blank, None, texts))


def glance(texts: pa.ChunkedArray) -> list[str]:
    """Some of the filled cells, the same on every run."""
    count = min(len(texts), _GLANCED_CELLS)
    rows = np.random.default_rng(0).choice(len(texts), count, replace=False)
    return [text for text in texts.take(rows).to_pylist() if text and not cells.is_blank(text)]


class _Reading:
    """PyArrow reads the plain numbers. Each other spelling is read once, by our grammar."""

    def __init__(self, texts: pa.ChunkedArray, plain: pa.ChunkedArray, mark: str) -> None:
        self._texts, self._mark_name = texts, cells.MARK_NAMES[mark]
        plain = pc.utf8_trim_whitespace(plain)
        is_plain = pc.match_substring_regex(plain, f"(?i)^{_PLAIN}$")
        self.values = pc.if_else(is_plain, plain, "nan").cast(pa.float64()).to_numpy().copy()
        self.units = Counter({"": int(np.count_nonzero(~np.isnan(self.values)))})
        self._unit_rows = {"": int(np.isnan(self.values).argmin())} if self.units[""] else {}
        self._strays: dict[str, tuple[int, int]] = {}
        """The first row and the count of each text that is neither a number nor blank."""
        others = np.flatnonzero(~is_plain.to_numpy())
        encoded = texts.take(others).dictionary_encode().combine_chunks()
        codes = encoded.indices.to_numpy()
        _, firsts, counts = np.unique(codes, return_index=True, return_counts=True)
        numbers = np.full(len(counts), np.nan)
        for code, text in enumerate(encoded.dictionary.to_pylist()):
            if number := cells.read_number(text, mark):
                numbers[code] = number.value
                self.units[number.unit] += counts[code]
                self._unit_rows.setdefault(number.unit, int(others[firsts[code]]))
            elif not cells.is_blank(text):
                self._strays[text] = int(others[firsts[code]]), counts[code]
        self.values[others] = numbers[codes]

    def is_text(self) -> bool:
        n_words = sum(n for text, (_, n) in self._strays.items() if not cells.is_number(text))
        n_filled = self.units.total() + sum(n for _, n in self._strays.values())
        return 2 * n_words > n_filled or len(self._unit_rows) > _MOST_ODD

    def has_codes(self) -> bool:
        codes = [text for text in self._strays if _CODE.search(text)]
        return len(codes) > _MOST_ODD and not _has_fractions(self.values)

    def fault(self, unit: str) -> Fault | None:
        odd_rows = (row for other, row in self._unit_rows.items() if other != unit)
        problems = dict.fromkeys(odd_rows, f"while its other numbers have {unit or 'no unit'}")
        other_mark = f"while the file's decimal mark is a {self._mark_name} (see --decimal)"
        for text, (row, _) in islice(self._strays.items(), 1):
            problems[row] = other_mark if cells.is_number(text) else "which is not a number"
        return _first_fault(self._texts, problems)


def _first_fault(texts: pa.ChunkedArray, problems: dict[int, str]) -> Fault | None:
    row = min(problems, default=None)
    return None if row is None else (row, f"{excerpt(texts[row].as_py())!r}, {problems[row]}")


def _with_points(texts: pa.ChunkedArray, mark: str) -> pa.ChunkedArray:
    """Spelled as PyArrow reads numbers, where that takes little."""
    if mark == cells.COMMA:  # A point must not pass for a decimal mark.
        texts = pc.replace_substring(pc.replace_substring(texts, ".", "_"), ",", ".")
    is_blank = pc.is_in(texts, _USUAL_BLANKS)
    return pc.if_else(is_blank, "nan", texts) if pc.any(is_blank).as_py() else texts


def _has_fractions(values: np.ndarray) -> bool:
    return bool(np.any(values > np.floor(values)))


def _typed(texts: pa.ChunkedArray, values: np.ndarray, unit: str) -> Parsed:
    numbers = pa.chunked_array([pa.array(values, from_pandas=True)])
    if unit == cells.TRUTH_UNIT:
        return Parsed(numbers.cast(pa.bool_()), unit)
    is_small = not np.any(np.abs(values) >= _EXACT_INTEGERS)
    if _has_fractions(values) or not is_small:
        return Parsed(numbers, unit, is_exact=is_small and not unit)
    from_zero = texts.filter(pc.starts_with(texts, "0"))
    if pc.any(pc.match_substring_regex(from_zero, r"^0\d")).as_py():
        return Parsed(numbers.cast(pa.int64()), unit, reason="codes with leading zeros")
    return Parsed(numbers.cast(pa.int64()), unit, is_exact=not unit)


def _parse_lists(texts: pa.ChunkedArray) -> Parsed:
    is_list = pc.match_substring_regex(texts, _LIST)
    inner = pc.replace_substring(pc.if_else(is_list, texts, None), ",", " ")
    items = pc.ascii_split_whitespace(pc.ascii_trim(inner, "[] \t\r\n"))
    others = np.flatnonzero(~is_list.to_numpy()).tolist()
    strays = (row for row in others if not cells.is_blank(texts[row].as_py()))
    fault = _first_fault(texts, dict.fromkeys(islice(strays, 1), "which is not a list of numbers"))
    return Parsed(items.cast(pa.list_(pa.float64())), fault=fault, is_exact=True)
