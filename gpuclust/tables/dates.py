"""Dates and times as days since 1970, whether they are stored as such or as text."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuclust.tables import durations
from gpuclust.tables.errors import LEAVE_OUT, MEND, TableError
from gpuclust.tables.texts import glance
from gpuclust.wording import excerpt

ISO = "%Y-%m-%d"
LENGTH = durations.MINUTES_FIRST
SECONDS_A_DAY = 86_400
SHEET_DAY_OF_1970 = 25_569

_FORMS = [ISO, "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d.%m.%Y", "%d.%m.%y"]
_FORMS += ["%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y"]
_FORMS += ["%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"]
_DAY_AND_CLOCK = r"(?s)^(?P<day>.*?)(?:[T ,]+(?P<clock>\d\d?:\d\d.*))?$"
_LIKE_A_DAY = re.compile(r"\d{1,4}[-/. ]\w{1,9}[-/. ]\d{1,4}|[A-Za-z]{3,9} \d\d?, \d{4}")
# Trying a form is slow, so only so many days put forms forward.
_TRIED_DAYS = 7
_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def are_written(texts: pa.ChunkedArray) -> bool:
    """Whether most cells are dates, times or durations."""
    glanced = glance(texts)
    if 2 * len(list(filter(_LIKE_A_DAY.match, glanced))) <= len(glanced):
        return are_lengths(texts)
    days = _spread(_split(pa.array(sorted(glanced)))[0].to_pylist())
    n_dates = sum(any(_fits(day, form) for form in _FORMS) for day in days)
    return 2 * n_dates > len(days) or are_lengths(texts)


def are_lengths(texts: pa.ChunkedArray) -> bool:
    glanced = glance(texts)
    return 2 * sum(map(durations.is_length, glanced)) > len(glanced)


def written_form(name: str, texts: pa.ChunkedArray, fitted: str | None = None) -> str:
    """The one way to read every day of the column.

    The `fitted` form is preferred, and says for good whether the day or the month comes first.
    """
    if fitted is None and are_lengths(texts):
        return durations.written_form(pc.unique(texts).drop_null().to_pylist())
    days = sorted(pc.unique(_split(texts)[0]).drop_null().to_pylist())
    days = [day for day in days if not _fits(day, ISO)]
    if not days or (fitted and all(_fits(day, fitted) for day in days)):
        return fitted or ISO
    order = fitted[:2] if fitted and _swapped(fitted) in _FORMS else None
    allowed = [f for f in _FORMS if not order or _swapped(f) not in _FORMS or f.startswith(order)]
    forms = [form for form in allowed if any(_fits(day, form) for day in _spread(days))]
    counts = {form: sum(_fits(day, form) for day in days) for form in [fitted or ISO, *forms]}
    form = max(counts, key=counts.__getitem__)
    if counts.get(_swapped(form)) == counts[form] > 0 and _swapped(form) != form:
        example = next(day for day in days if _fits(day, form))
        raise TableError(
            f"Column {name!r} holds dates such as {example}, which may start with the day or the "
            "month. Write them as 2024-01-31.",
            when_fitting=LEAVE_OUT,
        )
    return form


def stored_days(cells: pa.ChunkedArray) -> np.ndarray:
    """NaN for an empty cell. A duration or a time of day becomes its length."""
    if pa.types.is_date(cells.type):
        cells = cells.cast(pa.timestamp("ms"))
    ticks = cells.cast(pa.int32() if cells.type.bit_width == 32 else pa.int64())
    seconds = ticks.cast(pa.float64(), safe=False).to_numpy() / _TICKS_A_SECOND[cells.type.unit]
    return seconds / SECONDS_A_DAY


def written_days(name: str, texts: pa.ChunkedArray, fitted: str) -> np.ndarray:
    """Far fewer days and times of day are distinct than their pairs, so each is read alone."""
    if fitted in durations.FORMS:
        seconds, wanted = (
            _each(texts, lambda text: durations.as_seconds(text, fitted)),
            "duration like 1:02:03",
        )
    else:
        (days, clocks), form = _split(texts), written_form(name, texts, fitted)
        midnights = _each(days, lambda day: _midnight(day, ISO if _fits(day, ISO) else form))
        seconds = midnights + _each(clocks, _since_midnight)
        wanted = f"date like {date(2024, 1, 31).strftime(form)}"
    if len(wrong := np.flatnonzero(np.isnan(seconds) & pc.is_valid(texts).to_numpy())):
        row = int(wrong[0])
        problem = f"column {name!r} holds {excerpt(texts[row].as_py())!r}, which is no {wanted}."
        raise TableError(f"{problem} {MEND}", row, LEAVE_OUT)
    return seconds / SECONDS_A_DAY


def spelled(is_length: bool, days: float, step: float) -> str:
    """A date, with the time of day where `step` is under a day, or a duration."""
    seconds = round(days * SECONDS_A_DAY, 6 if step * SECONDS_A_DAY < 1 else 0)
    if is_length:
        return "-" * (seconds < 0) + str(timedelta(seconds=abs(seconds)))
    day, _, clock = str(np.datetime64(round(seconds * 10**6), "us")).partition("T")
    clock = clock.removesuffix(".000000")
    return day if step >= 1 or clock == "00:00:00" else f"{day} {clock}"


def _spread(days: list[str]) -> list[str]:
    return days[:: len(days) // _TRIED_DAYS + 1]


def _swapped(form: str) -> str:
    return form.replace("%d", "%_").replace("%m", "%d").replace("%_", "%m")


def _split(texts: Any) -> tuple[Any, Any]:
    parts = pc.extract_regex(texts, _DAY_AND_CLOCK)
    return pc.struct_field(parts, "day"), pc.struct_field(parts, "clock")


def _each(texts: pa.ChunkedArray, read: Callable[[str], float]) -> np.ndarray:
    distinct = pc.unique(texts).drop_null()
    values = np.array([*map(read, distinct.to_pylist()), np.nan])
    return values[pc.index_in(texts, distinct).fill_null(-1).to_numpy()]


def _fits(day: str, form: str) -> bool:
    return not np.isnan(_midnight(day, form))


@lru_cache(maxsize=2**16)  # Days are tried in a form before they are read in it.
def _midnight(day: str, form: str) -> float:
    """Seconds since 1970, or NaN. The machine's time zone has no say."""
    with suppress(ValueError):
        return datetime.strptime(day, form).replace(tzinfo=UTC).timestamp()
    return np.nan


def _since_midnight(text: str) -> float:
    with suppress(ValueError):
        if text.upper().endswith(("AM", "PM")):
            form = "%I:%M:%S%p" if text.count(":") == 2 else "%I:%M%p"
            clock = datetime.strptime(text.replace(" ", ""), form).time()
        else:
            text = text.removesuffix("UTC").replace(" ", "")
            clock = time.fromisoformat(f"0{text}" if text[1:2] == ":" else text or "00:00")
        return datetime.combine(date(1970, 1, 1), clock, clock.tzinfo or UTC).timestamp()
    return np.nan
