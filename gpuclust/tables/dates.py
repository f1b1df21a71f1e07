"""Dates and times as days since 1970, whether they are stored as such or as text."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuclust.tables.errors import MEND, TableError
from gpuclust.tables.frames import Column, Kind
from gpuclust.wording import excerpt

ISO = "%Y-%m-%d"
SECONDS_A_DAY = 86_400

_FORMS = [ISO, "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d.%m.%Y", "%d.%m.%y"]
_FORMS += ["%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y"]
_FORMS += ["%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"]
_DAY_AND_CLOCK = r"(?s)^(?P<day>.*?)(?:[T ,]+(?P<clock>\d\d?:\d\d.*))?$"
_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def are_written(column: Column) -> bool:
    """Whether a column of text holds dates, judging by its first and last in sorted order."""
    ends = pa.array(pc.min_max(column.texts).as_py().values(), pa.string())
    days = _split(ends)[0].to_pylist()
    return all(day and not day.isdigit() and any(_fits(day, f) for f in _FORMS) for day in days)


def written_form(column: Column) -> str:
    """The one way to read every day of the column."""
    if column.kind == Kind.DATES:
        return ISO
    days = sorted(pc.unique(_split(column.texts)[0]).drop_null().to_pylist())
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
    """Far fewer days and times of day are distinct than their pairs, so each is read alone."""
    days, clocks = _split(column.texts)
    midnights = _each(days, lambda day: _midnight(day, ISO if _fits(day, ISO) else form))
    seconds = midnights + _each(clocks, _since_midnight)
    if len(wrong := np.flatnonzero(np.isnan(seconds) & pc.is_valid(days).to_numpy())):
        row = int(wrong[0])
        raise TableError(
            f"column {column.name!r} holds {excerpt(column.texts[row].as_py())!r}, which is no "
            f"date like {date(2024, 1, 31).strftime(form)}. {MEND}",
            row,
        )
    return seconds / SECONDS_A_DAY


def _split(texts: Any) -> tuple[Any, Any]:
    parts = pc.extract_regex(texts, _DAY_AND_CLOCK)
    return pc.struct_field(parts, "day"), pc.struct_field(parts, "clock")


def _each(texts: pa.ChunkedArray, read: Callable[[str], float]) -> np.ndarray:
    distinct = pc.unique(texts).drop_null()
    values = np.array([*map(read, distinct.to_pylist()), np.nan])
    return values[pc.index_in(texts, distinct).fill_null(-1).to_numpy()]


def _fits(day: str, form: str) -> bool:
    return not np.isnan(_midnight(day, form))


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
