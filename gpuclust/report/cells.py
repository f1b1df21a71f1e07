"""The typical rows: which columns to show, and their cells as text."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from gpuclust.tables import Profile, dates
from gpuclust.tables.column import Column, Kind

MOST_COLUMNS = 20
# The first columns of text say which row this is.
_MOST_NAMING = 3
# A longer list is an embedding, which no one can read.
_LONGEST_LIST = 7
# In characters. A longer cell wraps.
_PAGE_CHARACTERS, _WIDEST_CELL, _GAP = 92, 50, 3


def shown_columns(columns: dict[str, Column], profiles: Iterable[Profile]) -> list[Column]:
    """In the table's order. Where there are too many, those that set clusters apart stay."""
    readable = [c for c in columns.values() if c.kind != Kind.LISTS or c.longest <= _LONGEST_LIST]
    naming = [column.name for column in readable if column.kind == Kind.TEXT][:_MOST_NAMING]
    mentions = Counter(trait.column for profile in profiles for trait in profile.traits)
    names = [column.name for column in readable]
    kept = sorted(names, key=lambda name: (name not in naming, -mentions[name]))[:MOST_COLUMNS]
    return [column for column in readable if column.name in kept]


def heading(column: Column) -> str:
    is_in_cells = column.is_written and column.parsed.unit
    return f"{column.name} ({column.unit})" if column.unit and not is_in_cells else column.name


def cell_text(column: Column, row: int) -> str:
    if column.is_written:
        return column.spellings[row].as_py() or ""
    cell = Column(pa.field(column.name, column.cells.type), column.cells.slice(row, 1))
    if cell.n_filled == 0:
        return ""
    if cell.kind == Kind.LISTS:
        return ", ".join(map(_number, cell.numbers[0]))
    if cell.kind == Kind.DATES:
        [days] = dates.stored_days(cell.cells).tolist()
        return dates.spelled(cell.is_length, days, 1 / dates.SECONDS_A_DAY)
    if pa.types.is_floating(cell.cells.type):
        return _number(cell.numbers[0])
    return str(cell.cells[0]) if cell.kind == Kind.OTHER else cell.texts[0].as_py()


def side_by_side(columns: list[Column], rows: Iterable[int]) -> list[list[Column]]:
    """In runs that each fit across a printed page."""
    runs: list[list[Column]] = []
    rows, room = list(rows), 0
    for column in columns:
        texts = [*heading(column).split(), *(cell_text(column, row) for row in rows)]
        width = min(max(map(len, texts), default=0), _WIDEST_CELL) + _GAP
        if width > room:
            runs.append([column])
            room = _PAGE_CHARACTERS - width
        else:
            runs[-1].append(column)
            room -= width
    return runs


def _number(value: np.floating) -> str:
    """With every digit that was written, and none that only its binary form has."""
    return (
        f"{float(str(value)):.15g}"
        if abs(value) < 1e15
        else np.format_float_positional(value, trim="-")
    )
