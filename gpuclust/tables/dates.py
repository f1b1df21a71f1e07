"""Dates and times as days since 1970, whether they are stored as such or as text."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuclust.tables.errors import TableError
from gpuclust.tables.frames import Column, Kind

ISO = "%Y-%m-%d"
SECONDS_A_DAY = 86_400

_FORMS = [ISO, "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d.%m.%Y", "%d.%m.%y"]
_FORMS += ["%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y"]
_FORMS += ["%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"]
_BEFORE_CLOCK = re.compile(r"[T ](?=\d\d?:\d\d)")
_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def are_written(column: Column) -> bool:
    """Whether a column of text holds dates, judging by its first and last in sorted order."""
    ends = pc.min_max(column.texts).as_py().values()
    return all(end and not end.isdigit() and any(_fits(end, f) for f in _FORMS) for end in ends)


def written_form(column: Column) -> str:
    """The one way to read every day of the column."""
    if column.kind == Kind.DATES:
        return ISO
    days = sorted({_split(text)[0] for text in pc.unique(column.texts).drop_null().to_pylist()})
    forms = [form for form in _FORMS if _fits(days[0], form)] or [ISO]
    form = max(forms, key=lambda form: sum(_fits(day, form) for day in days))
    swapped = form.replace("%d", "%_").replace("%m", "%d").replace("%_", "%m")
    if swapped in _FORMS and all(_fits(day, swapped) and _fits(day, form) for day in days):
        raise TableError(
            f"Column {column.name!r} holds dates such as {days[0]}, which may start with the day "
            "or the month. Write them as 2024-01-31, or leave the column out with `exclude`."
        )
    return form


def as_days(column: Column, form: str = ISO) -> np.ndarray:
    """NaN for an empty cell. A duration or a time of day becomes its length."""
    if column.kind != Kind.DATES:
        return _parse_days(column, form)
    cells = column.cells
    if pa.types.is_date(cells.type):
        cells = cells.cast(pa.timestamp("ms"))
    ticks = cells.cast(pa.int32() if cells.type.bit_width == 32 else pa.int64())
    seconds = ticks.cast(pa.float64(), safe=False).to_numpy() / _TICKS_A_SECOND[cells.type.unit]
    return seconds / SECONDS_A_DAY


def spelled(stored: pa.DataType, days: float, step: float) -> str:
    """The reverse of `as_days`, with the time of day where `step` is under a day."""
    seconds = round(days * SECONDS_A_DAY, 6 if step * SECONDS_A_DAY < 1 else 0)
    if pa.types.is_duration(stored) or pa.types.is_time(stored):
        return "-" * (seconds < 0) + str(timedelta(seconds=abs(seconds)))
    day, _, clock = str(np.datetime64(round(seconds * 10**6), "us")).partition("T")
    clock = clock.removesuffix(".000000")
    return day if step >= 1 or clock == "00:00:00" else f"{day} {clock}"


def _parse_days(column: Column, form: str) -> np.ndarray:
    distinct = pc.unique(column.texts).drop_null()
    days = np.full(len(distinct) + 1, np.nan)
    for place, text in enumerate(distinct.to_pylist()):
        try:
            days[place] = _seconds(text, form) / SECONDS_A_DAY
        except ValueError:
            raise TableError(
                f"column {column.name!r} holds {text!r}, which is no date like "
                f"{date(2024, 1, 31).strftime(form)}. Mend or empty the cell.",
                pc.index(column.texts, text).as_py(),
            ) from None
    return days[pc.index_in(column.texts, distinct).fill_null(-1).to_numpy()]


def _seconds(text: str, form: str) -> float:
    """Since 1970. A time with no zone is taken as UTC, so that the machine's zone has no say."""
    day, clock = _split(text)
    moment = datetime.combine(_day(day, form) or date.fromisoformat(day), _clock(clock))
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _split(text: str) -> tuple[str, str]:
    day, *clock = _BEFORE_CLOCK.split(text, maxsplit=1)
    return day.rstrip(" ,"), "".join(clock)


def _fits(text: str, form: str) -> bool:
    return _day(_split(text)[0], form) is not None


@lru_cache(maxsize=2**14)  # Many times fall on each day.
def _day(text: str, form: str) -> date | None:
    with suppress(ValueError):
        return datetime.strptime(text, form).date()
    return None


def _clock(text: str) -> time:
    if text.upper().endswith(("AM", "PM")):
        form = "%I:%M:%S%p" if text.count(":") == 2 else "%I:%M%p"
        return datetime.strptime(text.replace(" ", ""), form).time()
    return time.fromisoformat(f"0{text}" if text[1:2] == ":" else text or "00:00")
