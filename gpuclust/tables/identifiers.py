"""Telling measurements from numbers that only name things: row numbers, ids, dates and labels.

A measurement that is left out changes the result unseen, so a rule must be hardly ever wrong.
"""

import math
import re

import numpy as np

from gpuclust.tables.names import degree_columns, words_of
from gpuclust.tables.parsing import IDS

# The words below are matched against whole words of a column's name, so "acid" is no id.
_CODES = {"id", "ids", "uuid", "guid", "code", "zip", "zipcode", "postcode", "phone", "telephone"}
_CODES |= {"sku", "isbn", "ean", "upc", "ssn", "plz", "fips", "rownames", "rowname"}
_THINGS = {"account", "case", "client", "customer", "employee", "invoice", "item", "member", "obj"}
_THINGS |= {"object", "obs", "order", "patient", "person", "phone", "product", "record", "row"}
_THINGS |= {"sample", "serial", "student", "subject", "ticket", "transaction", "user"}
_SERIALS = {"no", "nr", "key", "#"}
_COUNTERS = _SERIALS | {"num", "number"}
_INDICES = {"index", "idx"}
_CLASSES = {"label", "labels", "class", "cluster", "category", "group", "species", "truth"}
_CALENDARS = {"date", "datetime", "timestamp"}
_CLOCKS = {"time", "ts", "epoch"}
# As a whole name, these say when a thing happened.
_EVENTS = {"day", "created", "modified", "updated"}
# These make an amount of what follows them: lines_of_code, pupils_in_class, n_species.
_MEASURING = {"of", "per", "by", "in", "on", "n", "num", "number", "total"}
_WRITTEN_INDEX = re.compile(
    r"unnamed: \d+(\.\d+)?|__index_level_\d+__|level_0|__null_dask_index__", re.IGNORECASE
)

DATES = "dates"
LABELS = "labels"
ROW_NUMBERS = "row numbers"

# Fewer rows than these may count up by chance: in ones, and in any other step.
_FEWEST_COUNTED = 5
_FEWEST_STEPPED = 10
# Values count as all different if, of so many drawn at random, only this share would repeat.
_DRAWS = 2000
_FEW_REPEATS = 0.05
# Where chance would give this many repeats, it gives none once in 20,000 times.
_EXPECTED_REPEATS = 10
_MOST_LABELS = 100
# So many classes need not recur in a small table.
_FEW_LABELS = 20
# What a number can be that is named as a date: a spreadsheet's day from 1927 to 2100, a Julian day,
# digits such as 240131, 202401, 2024013112 or 20240131120000, and s, ms, µs or ns since 1970.
_ANY_DATES = [(10_000, 73_051), (2.4e6, 2.5e6), (1.9e7, 2.1e7), (1.9e11, 2.1e11), (1.9e13, 2.1e13)]
_ANY_DATES += [(1e8 * 1000**n, 4.2e9 * 1000**n) for n in range(4)]
# From 2000 to 2040: in a spreadsheet's days, and in s, ms, µs and ns since 1970.
_RECENT_DAYS = [(36_526, 51_136)]
_RECENT_INSTANTS = [(0.946e9 * 1000**n, 2.209e9 * 1000**n) for n in range(4)]


def why_no_measurement(name: str | None, values: np.ndarray) -> str | None:
    """Say what else the column is, if anything. `name` is None where the file has no header."""
    words = words_of(name or "")
    values = values[np.isfinite(values)].astype(np.float64, copy=False)
    if len(values) == 0:
        return None
    if _are_times(words, values) or are_calendar_digits(values):
        return DATES
    if not is_whole(values) or degree_columns([name or ""]):
        return None
    distinct, counts = np.unique(values, return_counts=True)
    do_recur = len(distinct) <= max(_FEW_LABELS, len(values) // 3)
    if do_recur and (_is_named(words, _CLASSES) or words == ["target"]):
        return LABELS
    if len(distinct) == len(values) and _count_rows(distinct):
        return ROW_NUMBERS
    is_varied = _seldom_meet(counts)
    if name is not None and _names_ids(name, words, is_varied):
        return IDS
    return IDS if is_varied and _repeat_too_seldom(distinct, len(values)) else None


def look_like_labels(values: np.ndarray, in_runs: bool) -> bool:
    """Whether these are a few classes numbered from -1, 0 or 1, if `in_runs` sorted by class."""
    if not is_whole(values):
        return False
    classes = np.unique(values).astype(np.float64)
    is_numbered = classes[0] in (-1, 0, 1) and np.all(np.diff(classes) == 1)
    if not is_numbered or not 2 <= len(classes) <= min(_MOST_LABELS, len(values) // 3):
        return False
    return not in_runs or int(np.count_nonzero(values[1:] != values[:-1])) < 2 * len(classes)


def are_calendar_digits(values: np.ndarray) -> bool:
    """Whether the filled values are all like 20240131."""
    values = values[~np.isnan(values)]
    if len(values) < _FEWEST_COUNTED or not 1900_00_00 < values.min() <= values.max() < 2100_00_00:
        return False
    month, day = np.divmod(values % 1_00_00, 100)
    return is_whole(values) and bool(
        np.all((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31))
    )


def are_sheet_days(values: np.ndarray) -> bool:
    """Whether the filled values may be days as a spreadsheet counts them, such as 45322."""
    values = values[~np.isnan(values)]
    first, last = _ANY_DATES[0]
    return len(values) > 0 and bool(first <= values.min() <= values.max() <= last)


def are_numbered_days(name: str, values: np.ndarray) -> bool:
    """Whether the values are like 20240131, or are a spreadsheet's days under a date's name."""
    if are_calendar_digits(values):
        return True
    return are_sheet_days(values) and _are_times(words_of(name), values[~np.isnan(values)])


def is_whole(values: np.ndarray) -> bool:
    return bool(np.all(values == np.floor(values)))


def _is_named(words: list[str], kinds: set[str]) -> bool:
    """Whether a name ends in one of `kinds`, and is not an amount of that."""
    return bool(words) and words[-1] in kinds and _MEASURING.isdisjoint(words[:-1])


def _are_times(words: list[str], values: np.ndarray) -> bool:
    """Days as a spreadsheet counts them, or seconds since 1970."""
    lowest, highest = values.min(), values.max()
    ends = {*words[:1], *words[-1:]}
    is_running_total = words[-2:] == ["to", "date"]
    if _CALENDARS & ends and not is_running_total:
        is_short = lowest >= 10_000 and highest <= 991_231 and np.all(values % 100 <= 31)
        if is_short or any(first <= lowest <= highest <= last for first, last in _ANY_DATES):
            return True
    is_event = words[-1:] == ["at"] or "".join(words).removeprefix("last") in _EVENTS
    # A time near 40,000 may be a duration, so a spreadsheet's days need the name of an event.
    spans = _RECENT_DAYS if is_event else []
    if is_event or _CLOCKS & ends:
        spans = spans + _RECENT_INSTANTS
    return any(first <= lowest <= highest <= last for first, last in spans)


def _count_rows(distinct: np.ndarray) -> bool:
    steps = np.diff(distinct)
    if len(distinct) < _FEWEST_COUNTED or np.any(steps != steps[0]):
        return False
    return steps[0] == 1 or len(distinct) >= _FEWEST_STEPPED


def _seldom_meet(counts: np.ndarray) -> bool:
    """Whether nearly all of some rows, drawn at random, would differ."""
    n_rows = int(counts.sum())
    chance_of_match = int(np.sum(counts * (counts - 1))) / max(n_rows * (n_rows - 1), 1)
    return chance_of_match * (min(n_rows, _DRAWS) - 1) / 2 <= _FEW_REPEATS


def _names_ids(name: str, words: list[str], is_varied: bool) -> bool:
    """Some names settle it. Others, such as 'index' or 'customer', need values that differ."""
    joined = "".join(words)
    if _WRITTEN_INDEX.fullmatch(name.strip()) or words[:1] == ["id"] or _is_named(words, _CODES):
        return True
    if any(joined.removesuffix(end) in _THINGS - {joined} for end in {"id"} | _COUNTERS | _INDICES):
        return True
    is_hint = joined in _THINGS | _INDICES | _COUNTERS or _is_named(words, _SERIALS)
    return is_varied and (is_hint or not name.strip())


def _repeat_too_seldom(distinct: np.ndarray, n_rows: int) -> bool:
    """Whether the integers repeat far less than measurements would.

    Draws from a range repeat least when they are uniform, which gives a bound for any measurement.
    """
    span = distinct[-1] - distinct[0] + 1
    expected = n_rows + span * math.expm1(-n_rows / span)
    return expected >= _EXPECTED_REPEATS and n_rows - len(distinct) < expected / _EXPECTED_REPEATS
