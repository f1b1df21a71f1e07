"""Python's values as an Arrow column, in which each cell keeps its own type.

JSON, a sheet and an array of objects may have cells of several types in one column. Such a *mixed*
column is a struct of two: the values of its commonest type, and the other cells as text.
"""

import json
import numbers
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_VALUE, _TEXT = "gpuclust.value", "gpuclust.text"
_FAMILIES: dict[str, Any] = {
    "truth": bool | np.bool_,
    "length": timedelta | np.timedelta64,
    "number": numbers.Number,
    "date": date | np.datetime64,
    "time": time,
    "list": list | tuple | np.ndarray,
    "text": str,
}
_EMPTY_TYPES = ("NoneType", "NAType", "NaTType")
_SURROGATE = re.compile("[\ud800-\udfff]")
_UNFIT = (pa.ArrowException, OverflowError, UnicodeError, TypeError, ValueError)


def as_column(values: Sequence[Any]) -> pa.ChunkedArray:
    """None, NaN and pandas' NA are empty cells."""
    counts: Counter[str] = Counter()
    for kind, count in Counter(map(type, values)).items():
        counts[_family(kind)] += count
    del counts["empty"]
    if len(counts) <= 1:
        with suppress(*_UNFIT):
            return _of_one_family(values, next(iter(counts), "empty"))
    values = [None if _is_empty(value) else value for value in values]
    families = [_family(type(value)) for value in values]
    typed = Counter(family for family in families if family not in ("empty", "text", "other"))
    with suppress(*_UNFIT):  # Such as ids of many digits, or lists of mixed items.
        for main, _ in typed.most_common(1):
            pairs = list(zip(values, map(main.__eq__, families), strict=True))
            own = _of_one_family([value if is_own else None for value, is_own in pairs], main)
            others = _as_text([None if is_own else value for value, is_own in pairs])
            if others.null_count == len(others):
                return own
            parts = [own.combine_chunks(), others.combine_chunks()]
            return pa.chunked_array([pa.StructArray.from_arrays(parts, [_VALUE, _TEXT])])
    return _as_text(values)


def as_objects(column: pa.ChunkedArray) -> list[Any]:
    """The reverse of `as_column`."""
    if not is_mixed(column.type):
        return column.to_pylist()
    pairs = zip(values_in(column).to_pylist(), texts_in(column).to_pylist(), strict=True)
    return [text if value is None else value for value, text in pairs]


def is_mixed(kind: pa.DataType) -> bool:
    return pa.types.is_struct(kind) and kind.get_field_index(_TEXT) >= 0


def values_in(mixed: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.struct_field(mixed, 0)


def texts_in(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A mixed column's cells of text, or any other column as it is."""
    return pc.struct_field(column, 1) if is_mixed(column.type) else column


def all_as_text(mixed: pa.ChunkedArray) -> pa.ChunkedArray:
    return _as_text(as_objects(mixed))


def spelled_value(value: Any) -> str:
    """As JSON has it, where Python's spelling differs. Half of an emoji becomes U+FFFD."""
    value = value.tolist() if isinstance(value, np.ndarray | np.bool_) else value
    if isinstance(value, bool | list | tuple | dict):
        value = json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)
    elif isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        value = int(value)
    text = str(value)
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _family_of(kind: type) -> str:
    if kind.__name__ in _EMPTY_TYPES:
        return "empty"
    return next((name for name, types in _FAMILIES.items() if issubclass(kind, types)), "other")


_family: Callable[[type], str] = cache(_family_of)


def _is_empty(value: Any) -> bool:
    family = _family(type(value))
    return family == "empty" or (family == "number" and value != value)


def _of_one_family(values: Sequence[Any], family: str) -> pa.ChunkedArray:
    if family == "date" and any(isinstance(value, datetime) for value in values):
        values = [datetime.combine(one, time()) if type(one) is date else one for one in values]
    column = pa.chunked_array([pa.array(values, from_pandas=True)])
    with suppress(pa.ArrowInvalid):  # Whole seconds are spelled with no six zeros after them.
        if pa.types.is_timestamp(column.type):
            return column.cast(pa.timestamp("s", column.type.tz))
        if family in ("time", "length"):
            return column.cast(pa.time32("s") if family == "time" else pa.duration("s"))
    return column


def _as_text(values: Sequence[Any]) -> pa.ChunkedArray:
    texts = [None if value is None else spelled_value(value) for value in values]
    return pa.chunked_array([texts], pa.string())
