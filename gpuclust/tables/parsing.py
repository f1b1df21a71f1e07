"""A column of text as numbers, lists of numbers, or true and false, where it holds those."""

import re
from collections import Counter
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuclust.tables import cells, durations
from gpuclust.tables.texts import glance, mostly
from gpuclust.wording import excerpt

IDS = "ids"
PADDED_CODES = "codes with leading zeros"

# With more "units" than this, the cells are text that starts with a number, such as addresses.
# With more codes like "PC 17599" among integers, those are codes too.
_MOST_ODD = 5
_CODE = re.compile(r"[A-Z].*\d|\d.*[A-Z]")
# A scale such as 1, 2, 3+ has few grades, and those that are no numbers fill a fair share of it.
_MOST_GRADES = 15
_LEAST_GRADE_SHARE = 0.05
# A postcode has zeros in front, and a telephone number a plus. Either has this many digits.
_PADDED = r"^\s*(?:0\d|\+\d{8})"
_SHORTEST_CODE = 4
# No measurement is right to 16 digits, and from there on float64 loses some.
_LONG = 1e15
_LONG_INTEGER = r"^\s*-?\d{16,}\s*$"
_USUAL_BLANKS = pa.array(["", "NA", "NULL"])
_PLAIN = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf|infinity|nan)"
_LIST = rf"(?i)^\[\s*{_PLAIN}(?:[,\s]+{_PLAIN})*\s*\]$"
_NUMBER_TYPES = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_null)
# Arrow is slow to refuse a long column of words, so it is tried on so many cells first.
_TRIED_CELLS = 16
_FAR_BELOW_INT64 = 2**53


Fault = tuple[int, str]
"""The row of a cell that does not belong, and the end of the sentence "Column 'x' holds ..."."""


class Parsed(NamedTuple):
    values: pa.ChunkedArray
    """Numbers have null for an empty or a faulty cell. Text stays as it was."""
    unit: str = ""
    fault: Fault | None = None
    reason: str | None = None
    """Why the spelling shows that these are no measurements."""
    is_exact: bool = True
    """Whether the values lose no zero or digit of the text."""


def is_number_type(kind: pa.DataType) -> bool:
    return any(test(kind) for test in _NUMBER_TYPES)


def parse_column(
    written: pa.ChunkedArray,
    mark: str,
    must_parse: bool = False,
    unit: str | None = None,
    typed: pa.ChunkedArray | None = None,
) -> Parsed:
    """A column holds numbers or lists if half of its filled cells do. `unit`: of earlier rows.

    `typed` has the cells that were stored as numbers, which no mark can change.
    """
    texts = written.fill_null("")
    if not unit and typed is None:
        with suppress(pa.ArrowInvalid):  # What a program wrote, PyArrow reads alone.
            _with_points(texts[:_TRIED_CELLS], mark).cast(pa.float64())
            return _typed(texts, _with_points(texts, mark).cast(pa.float64()).to_numpy(), "")
    glanced = glance(written) if typed is None else []
    if 2 * sum(map(cells.is_vector, glanced)) > len(glanced):
        return _parse_lists(pc.utf8_trim_whitespace(texts))
    n_numbers = sum(bool(cells.is_number(one) or cells.read_number(one, mark)) for one in glanced)
    if not must_parse and 4 * n_numbers < len(glanced):
        return Parsed(written)
    reading = _Reading(texts, mark, typed)
    unit = reading.units.most_common(1)[0][0] if unit is None else unit
    fault = reading.fault(unit)
    if fault and not must_parse and (unit == cells.TRUTH_UNIT or reading.is_text(unit)):
        return Parsed(written)
    if not must_parse and reading.has_codes():
        return Parsed(written, reason="codes")
    return _typed(texts, reading.values, unit)._replace(fault=fault)


def are_long_ids(texts: pa.ChunkedArray) -> bool:
    """Whether most cells are integers of 16 digits or more, and not round ones."""
    is_round = pc.ends_with(texts, "000")
    return mostly(pc.and_not(pc.match_substring_regex(texts, _LONG_INTEGER), is_round))


def has_long_values(values: np.ndarray) -> bool:
    return bool(np.any(np.abs(values) >= _LONG))


class _Reading:
    """PyArrow reads the plain numbers. Each other spelling is read once, by our grammar."""

    def __init__(self, texts: pa.ChunkedArray, mark: str, typed: pa.ChunkedArray | None) -> None:
        self._texts, self._mark_name = texts, cells.MARK_NAMES[mark]
        plain = pc.utf8_trim_whitespace(_with_points(texts, mark))
        is_plain = pc.match_substring_regex(plain, f"(?i)^{_PLAIN}$")
        numbers = pc.if_else(is_plain, plain, "nan").cast(pa.float64())
        if typed is not None:
            numbers = pc.coalesce(typed.cast(pa.float64(), safe=False), numbers)
        self.values = numbers.to_numpy().copy()
        self.units = Counter({"": int(np.count_nonzero(~np.isnan(self.values)))})
        self._unit_rows = {"": int(np.isnan(self.values).argmin())} if self.units[""] else {}
        self._strays: dict[str, tuple[int, int]] = {}
        """The first row and the count of each text that is neither a number nor blank."""
        others = np.flatnonzero(~is_plain.to_numpy())
        encoded = texts.take(others).dictionary_encode().combine_chunks()
        codes = encoded.indices.to_numpy()
        _, firsts, counts = np.unique(codes, return_index=True, return_counts=True)
        found = np.full(len(counts), np.nan)
        self._spelled = encoded.dictionary.to_pylist()
        for code, text in enumerate(self._spelled):
            if number := cells.read_number(text, mark):
                found[code] = number.value
                self.units[number.unit] += counts[code]
                self._unit_rows.setdefault(number.unit, int(others[firsts[code]]))
            elif not cells.is_blank(text):
                self._strays[text] = int(others[firsts[code]]), counts[code]
        self.values[others] = found[codes]

    def is_text(self, unit: str) -> bool:
        """Whether the cells are words, grades or lengths of time, and not numbers with a fault."""
        n_words = sum(n for text, (_, n) in self._strays.items() if not cells.is_number(text))
        n_filled = self.units.total() + sum(n for _, n in self._strays.values())
        if 2 * n_words > n_filled or len(self._unit_rows) > _MOST_ODD:
            return True
        filled = (text.strip() for text in self._spelled if not cells.is_blank(text))
        if not self.units[""] and all(map(durations.is_length, filled)):  # As in 45 s and 2 min.
            return True
        n_odd = n_words + self.units.total() - self.units[unit]
        if n_odd < max(2, _LEAST_GRADE_SHARE * n_filled):
            return False
        n_numbers = len(np.unique(self.values[~np.isnan(self.values)]))
        return n_numbers > 1 and n_numbers + len(self._strays) <= min(_MOST_GRADES, n_filled / 2)

    def has_codes(self) -> bool:
        codes = [text for text in self._strays if _CODE.search(text)]
        return len(codes) > _MOST_ODD and not _has_fractions(self.values)

    def fault(self, unit: str) -> Fault | None:
        odd_rows = (row for other, row in self._unit_rows.items() if other != unit)
        problems = dict.fromkeys(odd_rows, f"while its other numbers have {unit or 'no unit'}")
        other_mark = f"while the table's decimal mark is a {self._mark_name} (see `decimal`)"
        for text, (row, _) in islice(self._strays.items(), 1):
            problems[row] = other_mark if cells.is_number(text) else "which is not a number"
        return _first_fault(self._texts, problems, self.values)


def _first_fault(texts: pa.ChunkedArray, problems: dict[int, str], values: Any) -> Fault | None:
    if (row := min(problems, default=None)) is None:
        return None
    return row, f"{excerpt(texts[row].as_py() or f'{values[row]:g}')!r}, {problems[row]}"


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
    if _has_fractions(values):
        return Parsed(numbers, unit)
    filled = texts.filter(~np.isnan(values))
    if has_long_values(values) and pc.any(pc.match_substring_regex(filled, _LONG_INTEGER)).as_py():
        return Parsed(numbers, unit, reason=IDS if are_long_ids(filled) else None, is_exact=False)
    if not np.any(np.abs(values) >= _FAR_BELOW_INT64):
        numbers = numbers.cast(pa.int64())
    suspects = filled.filter(pc.less(filled, "1"))  # These start with a space, a sign or a zero.
    if not (n_padded := pc.sum(pc.match_substring_regex(suspects, _PADDED), min_count=0).as_py()):
        return Parsed(numbers, unit)
    # One slip such as 07 does not make codes of a column, but one postcode in Boston may.
    width = pc.min_max(pc.binary_length(filled.filter(pc.not_equal(filled, "")))).as_py()
    are_codes = n_padded > 1 or width["min"] == width["max"] >= _SHORTEST_CODE
    reason = PADDED_CODES if are_codes else None
    return Parsed(numbers, unit, reason=reason, is_exact=False)


def _parse_lists(texts: pa.ChunkedArray) -> Parsed:
    is_list = pc.match_substring_regex(texts, _LIST)
    inner = pc.replace_substring(pc.if_else(is_list, texts, None), ",", " ")
    items = pc.ascii_split_whitespace(pc.ascii_trim(inner, "[] \t\r\n"))
    others = np.flatnonzero(~is_list.to_numpy()).tolist()
    strays = (row for row in others if not cells.is_blank(texts[row].as_py()))
    problems = dict.fromkeys(islice(strays, 1), "which is not a list of numbers")
    return Parsed(items.cast(pa.list_(pa.float64())), fault=_first_fault(texts, problems, None))
