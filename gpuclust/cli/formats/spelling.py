"""Cells of any type as text, and rows as lines."""

import json

import pyarrow as pa
import pyarrow.compute as pc

from gpuclust.cli.errors import UserError
from gpuclust.cli.formats.source import holds_any

# Of a second, in each of Arrow's units.
_DECIMALS = {"s": 0, "ms": 3, "us": 6, "ns": 9}
_LIST_TYPES = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)
_NUMBER = r"^-[\d.]+(?:e[-+]\d+)?$"


def as_lines(run: pa.Table, separator: str, guards_formulas: bool) -> pa.Buffer:
    """Only the cells that need them get quotes. `pyarrow.csv` would quote all text or none."""
    special = f'"\r\n{separator}'
    columns = []
    for texts in map(spelled, run.columns, run.schema):
        if guards_formulas:  # A spreadsheet would run a text such as =1+1.
            guarded = pc.replace_substring_regex(texts, "^[-+=@].", r"'\0")
            texts = pc.if_else(pc.match_substring_regex(texts, _NUMBER), texts, guarded)
        if holds_any(texts, special):
            doubled = pc.replace_substring(texts, '"', '""')
            quoted = pc.binary_join_element_wise('"', doubled, '"', "")
            texts = pc.if_else(pc.match_substring_regex(texts, f"[{special}]"), quoted, texts)
        columns.append(texts)
    columns[-1] = pc.binary_join_element_wise(columns[-1], "\n", "")
    lines = pc.binary_join_element_wise(*columns, separator).combine_chunks()
    return pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_buffer()


def spelled(column: pa.ChunkedArray, field: pa.Field) -> pa.ChunkedArray:
    """An empty cell becomes an empty text."""
    if frequency := period_frequency(field):
        texts = _spell_periods(column.cast(pa.int64()).to_pylist(), frequency)
    elif pa.types.is_duration(column.type):
        counts, decimals = column.cast(pa.int64()).to_pylist(), _DECIMALS[column.type.unit]
        texts = ["" if count is None else _spell_duration(count, decimals) for count in counts]
    elif isinstance(column.type, _LIST_TYPES) and pa.types.is_primitive(column.type.value_type):
        items = pc.binary_join(column.cast(pa.list_(pa.string())), ", ")
        if items.null_count == column.null_count:
            return pc.binary_join_element_wise("[", items, "]", "").fill_null("")
        texts = [str(row or "").replace("None", "nan") for row in column.to_pylist()]
    else:
        try:
            return column.cast(pa.string()).fill_null("")
        except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # Nested values, or raw bytes.
            texts = ["" if value is None else str(value) for value in column.to_pylist()]
    return pa.chunked_array([texts], pa.string())


def period_frequency(field: pa.Field) -> str | None:
    """Such as "M", for pandas periods. Arrow knows their type only once pandas has used it."""
    if getattr(field.type, "extension_name", None) == "pandas.period":
        return field.type.freq
    notes = field.metadata or {}
    if notes.get(b"ARROW:extension:name") == b"pandas.period":
        return json.loads(notes[b"ARROW:extension:metadata"])["freq"]
    return None


def _spell_duration(count: int, decimals: int) -> str:
    """Spell '1 days 02:03:04.500' or '-1 days +23:00:00', as pandas does."""
    seconds, fraction = divmod(count, 10**decimals)
    minutes, second = divmod(seconds, 60)
    hours, minute = divmod(minutes, 60)
    days, hour = divmod(hours, 24)
    clock = f"{'+' if days < 0 else ''}{hour:02}:{minute:02}:{second:02}"
    return f"{days} days {clock}" + (f".{fraction:0{decimals}}" if fraction else "")


def _spell_periods(counts: list[int | None], frequency: str) -> list[str]:
    """Spell pandas' months, quarters and so on, which it stores as counts from 1970."""
    try:
        import pandas as pd
    except ImportError as error:
        raise UserError("Only pandas can spell periods. Install it, or write Parquet.") from error
    return ["" if n is None else str(pd.Period(ordinal=n, freq=frequency)) for n in counts]
