"""What one cell of text means, and which decimal mark a file uses."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from gpuclust.cli.errors import UserError

POINT = "."
COMMA = ","
OTHER_MARK = {POINT: COMMA, COMMA: POINT}
MARK_NAMES = {POINT: "point", COMMA: "comma"}

# How spreadsheets, R, pandas, SAS, SQL dumps and people write "no value".
_BLANKS = frozenset(
    ["", *"na n/a n.a. #n/a #na <na> nan -nan nat null none nil \\n ? . .. - -- – —".split()]  # noqa: SIM905
)
_TRUTH_VALUES = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
TRUTH_UNIT = "true or false"

_CURRENCY = r"[A-Z]{0,2}\$|[€£¥₹₩₽₺]|USD|EUR|GBP|CHF|JPY|CNY|INR"
_COMMON_UNIT = r"[kcmµμn]?(?:g|m|s|l|L|V|W|Hz|Pa)|[kMGT]B|h|min|lbs?|oz|ft|in|mi|px|kWh|°[CF]?|%|‰"
# Without a space before it, only a common unit is one: "12A" and "3rd" are text.
_UNIT = rf"\s?(?:{_CURRENCY}|{_COMMON_UNIT})(?:[²³]|/\w{{1,3}})?|\s[^\W\d_]{{1,8}}(?:/\w{{1,3}})?"
_UNIT_ALONE = re.compile(rf"[(\[].*[)\]]|(?:{_CURRENCY}|{_COMMON_UNIT})(?:[²³23]|/\w{{1,3}})?")
_GROUPING = " \u00a0\u202f\u2009'’"
_DATE = re.compile(
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}(?!\d|\.\d)|\d{1,2}:\d\d|\d{4}-\d\d$"
    r"|(\d{1,2}[- .]+)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[- .,]+\d",
    re.IGNORECASE,
)
_VECTOR = re.compile(r"\[\s*[-+.\d][-+.\deE,\s]*\]")


def _number_pattern(mark: str) -> re.Pattern[str]:
    group = f"[{OTHER_MARK[mark]}{_GROUPING}]"
    whole = rf"\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}}"
    return re.compile(
        rf"(?P<bracket>\()?(?P<sign>[-+−–])?(?:(?P<currency>{_CURRENCY})\s*(?P<inner>[-−])?)?"
        rf"(?P<digits>(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE](?P<exponent>[-+]?\d+))?"
        rf"(?P<trailing>-)?(?P<unit>{_UNIT})?(?(bracket)\))"
    )


_NUMBERS = {mark: _number_pattern(mark) for mark in OTHER_MARK}
_TO_PLAIN = {mark: str.maketrans(mark, POINT, OTHER_MARK[mark] + _GROUPING) for mark in OTHER_MARK}


class Number(NamedTuple):
    value: float
    unit: str


class DecimalMark(NamedTuple):
    mark: str

    doubtful: str = ""
    """If no number proved the mark: one that the other mark would read differently."""


@lru_cache(maxsize=4096)  # Categories repeat.
def read_number(text: str, mark: str) -> Number | None:
    """Read a cell such as '-1,234.5', '$12', '45%', '(3.5)' or 'yes'; None if it is no number."""
    text = text.strip()
    match = _NUMBERS[mark].fullmatch(text)
    if match is None:
        truth = _TRUTH_VALUES.get(text.lower())
        return None if truth is None else Number(truth, TRUTH_UNIT)
    bracket, sign, currency, inner_sign, digits, exponent, trailing_sign, unit = match.groups()
    value = float(f"{digits.translate(_TO_PLAIN[mark])}e{exponent or 0}")
    if bracket or inner_sign or trailing_sign or sign not in (None, "+"):
        value = -value
    return Number(value, (currency or "") + (unit or "").strip())


def is_blank(text: str) -> bool:
    return text.strip().lower() in _BLANKS and text.strip() != "Na"  # That one is sodium.


@lru_cache(maxsize=4096)
def is_number(text: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return any(pattern.fullmatch(text.strip()) for pattern in _NUMBERS.values())


def is_vector(text: str) -> bool:
    """Whether the cell is a list of numbers, as pandas writes an embedding: '[0.1, 0.2]'."""
    return _VECTOR.fullmatch(text.strip()) is not None


def is_date(text: str) -> bool:
    return _DATE.match(text.strip()) is not None


def is_unit(text: str) -> bool:
    """Whether the cell is a unit and nothing else, as in a second header row."""
    return _UNIT_ALONE.fullmatch(text.strip()) is not None


def settle_decimal_mark(runs: Iterable[Sequence[Sequence[str]]], usual: str) -> DecimalMark | None:
    """Decide once for a file whether its decimals follow a point or a comma.

    `runs` yields runs of rows, each as a list of columns, and is read only as far as needed.
    Most numbers can be read one way only, and those decide. One like 1.234 or 1,234 can be read
    both ways. If all are like that, they are decimals when their mark is the `usual` one for the
    file's separator, and otherwise the file is ambiguous. None if no number has either mark.
    """
    doubtful: dict[str, str] = {}
    for columns in runs:
        proofs: Counter[str] = Counter()
        for text in _marked_numbers(columns):
            marks = [mark for mark in OTHER_MARK if read_number(text, mark) is not None]
            if len(marks) == 1:
                proofs[marks[0]] += 1
            else:
                doubtful.setdefault(POINT if POINT in text else COMMA, text.strip())
        if proofs:
            return DecimalMark(proofs.most_common(1)[0][0])
        if set(doubtful) == {usual}:
            return DecimalMark(usual, doubtful[usual])
    if doubtful:
        mark = OTHER_MARK[usual]
        raise UserError(
            f"Numbers such as {doubtful[mark]!r} are ambiguous: the {MARK_NAMES[mark]} may mark "
            f"decimals or thousands. Pass --decimal {MARK_NAMES[mark]} if it marks decimals, or "
            f"--decimal {MARK_NAMES[usual]} if it marks thousands."
        )
    return None


def _marked_numbers(columns: Sequence[Sequence[str]]) -> Iterable[str]:
    """The numbers with a point or a comma, from the columns that hold mostly numbers."""
    for texts in columns:
        joined = "".join(texts)
        if POINT not in joined and COMMA not in joined:
            continue
        numbers = [text for text in texts if is_number(text)]
        if 2 * len(numbers) >= sum(not is_blank(text) for text in texts):
            yield from (text for text in numbers if POINT in text or COMMA in text)
