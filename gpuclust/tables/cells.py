"""What one cell of text means."""

import re
from functools import lru_cache
from typing import NamedTuple

POINT = "."
COMMA = ","
OTHER_MARK = {POINT: COMMA, COMMA: POINT}
MARK_NAMES = {POINT: "point", COMMA: "comma"}
MARKS = {"point": POINT, "comma": COMMA}

# How spreadsheets, R, pandas, SAS, SQL dumps and people write "no value".
BLANKS = frozenset(
    ["", *"na n/a n.a. #n/a #na <na> nan -nan nat null none nil \\n ? . .. - -- – —".split()]  # noqa: SIM905
)
SODIUM = "Na"
_TRUTH_VALUES = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
TRUTH_UNIT = "true or false"

_CURRENCY = r"[A-Z]{0,2}\$|[€£¥₹₩₽₺]|USD|EUR|GBP|CHF|JPY|CNY|INR"
_COMMON_UNIT = r"[kcmµμn]?(?:g|m|s|l|L|V|W|Hz|Pa)|[kMGT]B|h|min|lbs?|oz|ft|in|mi|px|kWh|°[CF]?|%|‰"
# Without a space before it, only a common unit is one: "12A" and "3rd" are text.
_UNIT = rf"\s?(?:{_CURRENCY}|{_COMMON_UNIT})(?:[²³]|/\w{{1,3}})?|\s[^\W\d_]{{1,8}}(?:/\w{{1,3}})?"
_UNIT_ALONE = re.compile(rf"[(\[].*[)\]]|(?:{_CURRENCY}|{_COMMON_UNIT})(?:[²³23]|/\w{{1,3}})?")
_GROUPING = " \u00a0\u202f\u2009'’"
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
    return text.strip().lower() in BLANKS and text.strip() != SODIUM


@lru_cache(maxsize=4096)
def is_number(text: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return any(pattern.fullmatch(text.strip()) for pattern in _NUMBERS.values())


def is_vector(text: str) -> bool:
    """Whether the cell is a list of numbers, as pandas writes an embedding: '[0.1, 0.2]'."""
    return _VECTOR.fullmatch(text.strip()) is not None


def is_unit(text: str) -> bool:
    """Whether the cell is a unit and nothing else, as in a second header row."""
    return _UNIT_ALONE.fullmatch(text.strip()) is not None
