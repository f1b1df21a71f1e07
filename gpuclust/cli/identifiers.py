"""Telling measurements from numbers that only name things: row numbers, ids, dates and labels."""

import math
import re

import numpy as np

from gpuclust.cli.sampling import sampled

# The words below are matched against whole words of a column's name, so "acid" is no id.
_CODES = {"id", "ids", "uuid", "guid", "code", "zip", "zipcode", "postcode", "phone", "telephone"}
_CODES |= {"sku", "isbn", "ean", "upc", "ssn", "plz", "fips", "rownames", "rowname"}
_THINGS = {"account", "case", "client", "customer", "employee", "invoice", "item", "member", "obj"}
_THINGS |= {"object", "obs", "order", "patient", "person", "phone", "product", "record", "row"}
_THINGS |= {"sample", "serial", "student", "subject", "ticket", "transaction", "user"}
_COUNTERS = {"no", "nr", "num", "number", "key", "#"}
_INDICES = {"index", "idx"}
_LABELS = {"label", "labels", "class", "target", "cluster", "category", "group", "species", "truth"}
_DATES = {"date", "datetime", "timestamp"}
_TIMES = _DATES | {"time", "ts", "epoch", "day", "start", "end", "since", "at"}
_PANDAS_INDEX = re.compile(r"unnamed: \d+(\.\d+)?|__index_level_\d+__|level_0", re.IGNORECASE)
_WORD = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[^\W\dA-Z_]+|#")

LATITUDES = {"lat", "latitude"}
LONGITUDES = {"lon", "lng", "long", "longitude"}

# Fewer rows than these may count up by chance: in ones, and in any other step.
_FEWEST_COUNTED = 5
_FEWEST_STEPPED = 10
# A few rows may be there twice.
_NEARLY_ALL = 0.95
# Where chance would give this many repeats, it gives none once in 20,000 times.
_EXPECTED_REPEATS = 10
_MOST_LABELS = 100
_EARLIEST_DAY = 10_000  # 1927, as a spreadsheet counts.
# From 2000 to 2040: in a spreadsheet's days, and in s, ms, µs and ns since 1970.
_RECENT_TIMES = [(36_526, 51_136), *((0.946e9 * 1000**n, 2.209e9 * 1000**n) for n in range(4))]
_SHORTEST_LONG_ID = 1e9


def words_of(name: str) -> list[str]:
    """Split 'customerID' or 'zip_code' into lower-case words."""
    return [word.lower() for word in _WORD.findall(name)]


def why_no_measurement(name: str | None, values: np.ndarray) -> str | None:
    """Say what else the column is, if anything. `name` is None where the file has no header."""
    words = words_of(name or "")
    sample = _filled(sampled(values))
    if len(sample) == 0:
        return None
    if _are_dates(words, sample):
        return "dates"
    if not is_whole(sample) or (LATITUDES | LONGITUDES) & set(words):
        return None
    if words and words[-1] in _LABELS:
        return "labels"
    is_varied = len(np.unique(sample)) >= _NEARLY_ALL * len(sample)
    if is_varied and _counts_rows(_filled(values)):
        return "row numbers"
    if name is not None and _names_ids(name, words, is_varied):
        return "ids"
    return "ids" if is_varied and _look_like_ids(_filled(values)) else None


def look_like_labels(values: np.ndarray, in_runs: bool) -> bool:
    """Whether these are a few classes numbered from -1, 0 or 1, if `in_runs` sorted by class."""
    if not is_whole(sampled(values)):
        return False
    classes = np.unique(values).astype(np.float64)
    is_numbered = classes[0] in (-1, 0, 1) and np.all(np.diff(classes) == 1)
    if not is_numbered or not 2 <= len(classes) <= min(_MOST_LABELS, len(values) // 3):
        return False
    return not in_runs or int(np.count_nonzero(values[1:] != values[:-1])) < 2 * len(classes)


def is_whole(values: np.ndarray) -> bool:
    return values.dtype.kind != "f" or bool(np.all(values == np.floor(values)))


def _filled(values: np.ndarray) -> np.ndarray:
    return values[np.isfinite(values)].astype(np.float64)


def _are_dates(words: list[str], sample: np.ndarray) -> bool:
    """Days as a spreadsheet counts them, seconds since 1970, or digits such as 20240131."""
    lowest, highest = sample.min(), sample.max()
    if _DATES & {*words[:1], *words[-1:]} and lowest >= _EARLIEST_DAY:
        return True
    # An event is often named in the past tense: created, shipped, signed_up.
    is_event = any(word in _TIMES or word.endswith("ed") for word in words)
    if is_event and any(first <= lowest <= highest <= last for first, last in _RECENT_TIMES):
        return True
    if len(sample) < _FEWEST_COUNTED or not 1900_00_00 < lowest <= highest < 2100_00_00:
        return False
    month, day = np.divmod(sample % 1_00_00, 100)
    return is_whole(sample) and bool(
        np.all((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31))
    )


def _counts_rows(values: np.ndarray) -> bool:
    steps = np.diff(values)
    if len(values) < _FEWEST_COUNTED or np.any(steps != steps[0]):
        return False
    return abs(steps[0]) == 1 or len(values) >= _FEWEST_STEPPED


def _names_ids(name: str, words: list[str], is_varied: bool) -> bool:
    """Some names settle it. Others, such as 'index' or 'customer', need values that differ."""
    joined = "".join(words)
    if _PANDAS_INDEX.fullmatch(name.strip()) or words[:1] == ["id"]:
        return True
    if words and words[-1] in _CODES and not {"of", "per", "by", "on"} & set(words):
        return True
    if any(joined.removesuffix(end) in _THINGS - {joined} for end in {"id"} | _COUNTERS | _INDICES):
        return True
    is_hint = not name.strip() or joined in _THINGS | _INDICES or bool(_COUNTERS & set(words[-1:]))
    return is_hint and is_varied


def _look_like_ids(values: np.ndarray) -> bool:
    """Whether the integers are long and of one length, or repeat far less than measurements would.

    Draws from a range repeat least when they are uniform, which gives a bound for any measurement.
    """
    lowest, highest = values.min(), values.max()
    if lowest >= _SHORTEST_LONG_ID and highest < 10 * lowest:
        return True
    span = highest - lowest + 1
    expected = len(values) + span * math.expm1(-len(values) / span)
    repeats = len(values) - len(np.unique(values))
    return expected >= _EXPECTED_REPEATS and repeats < expected / _EXPECTED_REPEATS
