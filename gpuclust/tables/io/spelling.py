"""Cells of any type as text, and rows as lines."""

import json
from contextlib import suppress
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from gpuclust.tables import objects
from gpuclust.tables.errors import TableError
from gpuclust.tables.texts import holds_any, is_text

# Of a second, in each of Arrow's units.
_DECIMALS = {"s": 0, "ms": 3, "us": 6, "ns": 9}
_LIST_TYPES = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)
# A spreadsheet would run a text such as =1+1, but takes -3.5 or -$4 for the number that it is.
_FORMULA = r"(?s)^\s*[-+=@]."
_AMOUNT = r"[$€£]?[\d.,]+(?:[eE][-+]?\d+)?(?: ?[%€\pL]{1,3})?\s*$"
_NUMBER, _SIGNED = rf"^\s*-{_AMOUNT}", rf"^\s*[-+]{_AMOUNT}"


class Style(NamedTuple):
    separator: str
    source_is_text: bool = False
    guards_formulas: bool = True
    spells_clocks: bool = False
    """Durations as a spreadsheet reads them, 26:03:04, and not as pandas does."""


def as_lines(run: pa.Table, style: Style) -> pa.Buffer:
    """Only the cells that need them get quotes. `pyarrow.csv` would quote all text or none."""
    separator = style.separator
    special = f'"\r\n{separator}'
    columns = []
    for column, field in zip(run.columns, run.schema, strict=True):
        texts = spelled(column, field, style.spells_clocks)
        is_own_spelling = pa.types.is_primitive(column.type) or pa.types.is_decimal(column.type)
        if style.guards_formulas and not is_own_spelling:
            texts = guarded(texts, style.source_is_text)
        if holds_any(texts, special):
            doubled = pc.replace_substring(texts, '"', '""')
            quoted = pc.binary_join_element_wise('"', doubled, '"', "")
            texts = pc.if_else(pc.match_substring_regex(texts, f"[{special}]"), quoted, texts)
        columns.append(texts)
    columns[-1] = pc.binary_join_element_wise(columns[-1], "\n", "")
    lines = pc.binary_join_element_wise(*columns, separator).combine_chunks()
    return pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_buffer()


def guarded(texts: pa.ChunkedArray, keeps_plus: bool = False) -> pa.ChunkedArray:
    """With a ' before each text that a spreadsheet would run."""
    if not holds_any(texts, "=+-@"):
        return texts
    is_number = pc.match_substring_regex(texts, _SIGNED if keeps_plus else _NUMBER)
    return pc.if_else(is_number, texts, pc.replace_substring_regex(texts, _FORMULA, r"'\0"))


def spelled(column: pa.ChunkedArray, field: pa.Field, as_clock: bool = False) -> pa.ChunkedArray:
    """An empty cell becomes an empty text, and bytes such as geometry become hexadecimal."""
    if objects.is_mixed(column.type):
        values = spelled(objects.values_in(column), field.remove_metadata(), as_clock)
        return pc.coalesce(objects.texts_in(column), values)
    if frequency := period_frequency(field):
        texts = _spell_periods(column.cast(pa.int64()).to_pylist(), frequency)
    elif pa.types.is_duration(column.type):
        counts, decimals = column.cast(pa.int64()).to_pylist(), _DECIMALS[column.type.unit]
        texts = [
            "" if count is None else _spell_duration(count, decimals, as_clock) for count in counts
        ]
    elif isinstance(column.type, _LIST_TYPES) and pa.types.is_primitive(column.type.value_type):
        items = pc.binary_join(column.cast(pa.list_(pa.string())), ", ")
        if items.null_count == column.null_count:
            return pc.binary_join_element_wise("[", items, "]", "").fill_null("")
        texts = [str(row or "").replace("None", "nan") for row in column.to_pylist()]
    else:
        with suppress(pa.ArrowNotImplementedError, pa.ArrowInvalid):  # Nested values, or bytes.
            texts = column.cast(pa.string()).fill_null("")
            if is_text(column.type) or not holds_any(texts, "\0"):
                return texts
        texts = list(map(_spell_object, column.to_pylist()))
    return pa.chunked_array([texts], pa.string())


def period_frequency(field: pa.Field) -> str | None:
    """Such as "M", for pandas periods. Arrow knows their type only once pandas has used it."""
    if getattr(field.type, "extension_name", None) == "pandas.period":
        return field.type.freq
    notes = field.metadata or {}
    if notes.get(b"ARROW:extension:name") == b"pandas.period":
        return json.loads(notes[b"ARROW:extension:metadata"])["freq"]
    return None


def _spell_object(value: Any) -> str:
    if isinstance(value, bytes):
        return value.hex().upper()
    return "" if value is None else objects.spelled_value(value)


def _spell_duration(count: int, decimals: int, as_clock: bool) -> str:
    """Spell '1 days 02:03:04.500' or '-1 days +23:00:00', as pandas does, or else '26:03:04'."""
    if as_clock and count < 0:
        return "-" + _spell_duration(-count, decimals, as_clock)
    seconds, fraction = divmod(count, 10**decimals)
    minutes, second = divmod(seconds, 60)
    hours, minute = divmod(minutes, 60)
    days, hour = divmod(hours, 24)
    start = f"{hours}" if as_clock else f"{days} days {'+' if days < 0 else ''}{hour:02}"
    return f"{start}:{minute:02}:{second:02}" + (f".{fraction:0{decimals}}" if fraction else "")


def _spell_periods(counts: list[int | None], frequency: str) -> list[str]:
    """Spell pandas' months, quarters and so on, which it stores as counts from 1970."""
    try:
        import pandas as pd
    except ImportError as error:
        raise TableError("Only pandas can spell periods. Install it, or write Parquet.") from error
    return ["" if n is None else str(pd.Period(ordinal=n, freq=frequency)) for n in counts]
