"""Lengths of time, and times of day, as people and programs write them."""

import math
import re
from collections.abc import Iterable

# How a text of two parts, such as 1:05, is read. The names are those of `strptime`.
HOURS_FIRST, MINUTES_FIRST = "%H:%M", "%M:%S"
FORMS = (HOURS_FIRST, MINUTES_FIRST)

_AMOUNT = r"\d+(?:[.,]\d+)?"
_CLOCK = re.compile(
    r"(?:(?P<days>-?\d+) days?,? )?(?P<sign>[-+])?(?P<first>\d+):(?P<second>[0-5]\d)"
    r"(?::(?P<third>[0-5]\d))?(?P<fraction>[.,]\d+)? ?(?P<half>[ap]m)?",
    re.IGNORECASE,
)
_SECONDS = {"d(?:ays?)?": 86_400, "h(?:rs?|ours?)?": 3600, "m(?:in(?:ute)?s?)?": 60}
_SECONDS |= {"s(?:ec(?:ond)?s?)?": 1}
# Such as 1h 30m, 2 min 5 s, or PT1H30M, in which an M before the T would be months.
_WORDS = re.compile(
    r"(?:P(?![^T]*M))?" + "".join(rf"T?(?:({_AMOUNT}) ?{unit},? ?)?" for unit in _SECONDS),
    re.IGNORECASE,
)


def is_length(text: str) -> bool:
    return not math.isnan(as_seconds(text, HOURS_FIRST))


def as_seconds(text: str, form: str) -> float:
    """NaN for any other text."""
    if clock := _CLOCK.fullmatch(text):
        first, second = int(clock["first"]), int(clock["second"])
        if clock["half"]:
            first = first % 12 + 12 * (clock["half"].lower() == "pm")
        seconds = 60.0 * first + second
        if clock["third"] or clock["half"] or (form == HOURS_FIRST and not clock["fraction"]):
            seconds = 60 * seconds + int(clock["third"] or 0)
        seconds += _amount(f"0{clock['fraction'] or ''}")
        return 86_400 * int(clock["days"] or 0) + (-seconds if clock["sign"] == "-" else seconds)
    if (words := _WORDS.fullmatch(text)) and any(words.groups()):
        amounts = zip(words.groups("0"), _SECONDS.values(), strict=True)
        return sum(_amount(amount) * seconds for amount, seconds in amounts)
    return math.nan


def written_form(texts: Iterable[str]) -> str:
    """Where seconds count, as in 1:02:10 or 1:05.3, a bare 59:30 has minutes and seconds."""
    clocks = filter(None, map(_CLOCK.fullmatch, texts))
    has_seconds = any(clock["fraction"] or int(clock["third"] or 0) for clock in clocks)
    return MINUTES_FIRST if has_seconds else HOURS_FIRST


def _amount(text: str) -> float:
    return float(text.replace(",", "."))
