"""Choosing the columns to cluster on, with a reason for each one that is left out."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuclust.tables import discrete, encoding, geography, identifiers, marks, parsing, prose, units
from gpuclust.tables.column import Column, Kind
from gpuclust.tables.errors import TableError
from gpuclust.tables.texts import is_text
from gpuclust.wording import excerpt, listed

_WRITTEN_NUMBERS = "numbers stored as text"
_CALENDAR = {"year": range(1800, 2101), "month": range(1, 13), "day": range(1, 32)}
# A category with more levels than this is more like a name.
_FEW_LEVELS = 20
# What is used where a table has no measurements.
_SECOND_BEST = (marks.CATEGORIES, Kind.TEXT, Kind.TRUTHS, Kind.DATES)


def choose_columns(columns: Sequence[Column], may_blend: bool) -> dict[str, str]:
    """The reason against each column that should not be used.

    Categories join measurements only if they `may_blend`, and are most of the table.
    """
    reasons = {c.name: why for c in columns if (why := reason_against(c)) is not None}
    for rule in (_mostly_empty, _kept_as_text, _beside_embedding, _calendar_parts, _unnamed_labels):
        remaining = [column for column in columns if column.name not in reasons]
        found = rule(remaining) if len(remaining) > 1 else {}
        if len(found) < len(remaining):
            reasons |= found
    if len(reasons) < len(columns):
        joining = _majority_of_categories(columns, reasons) if may_blend else set()
        return {name: why for name, why in reasons.items() if name not in joining}
    others = [c for c in columns if reasons[c.name] in _SECOND_BEST and _can_stand_in(c)]
    if not others:
        given = listed([f"{excerpt(name)} ({why})" for name, why in reasons.items()])
        advice = prose.hints(columns) or ["Use `columns` to name some anyway."]
        raise TableError(f"No column holds measurements or categories: {given}. {advice[0]}")
    sparse = _mostly_empty(others)
    sparse = sparse if len(sparse) < len(others) else {}
    used = {column.name for column in others} - set(sparse)
    return {name: why for name, why in (reasons | sparse).items() if name not in used}


def reason_against(column: Column) -> str | None:
    """Say what the column holds, unless that is measurements."""
    return marks.reason_of(column.field) or reason_in_cells(column)


def reason_in_cells(column: Column) -> str | None:
    """The same, whatever part its file gives the column."""
    if column.n_filled == 0:
        return "empty"
    if getattr(column.field.type, "extension_name", None) == "pandas.period":
        return identifiers.DATES
    if column.parsed.reason:
        return column.parsed.reason
    match column.kind:
        case Kind.NUMBERS if column.is_categorical:
            return marks.CATEGORIES
        case Kind.NUMBERS:
            name = None if marks.is_unnamed(column.field) else column.name
            return identifiers.why_no_measurement(name, column.numbers) or _long_ids(column)
        case Kind.LISTS:
            return "lists of differing lengths" if column.is_ragged else None
        case Kind.OTHER:
            return f"of type {column.field.type}"
    return column.kind.value


def names_rows(column: Column) -> bool:
    """Whether it holds text or ids that mostly differ. Any other number is a measurement."""
    if column.kind == Kind.NUMBERS:
        if reason_in_cells(column) not in (parsing.IDS, parsing.PADDED_CODES):
            return False
    elif column.kind != Kind.TEXT:
        return False
    return 2 * column.n_distinct > len(column.stored)


def _long_ids(column: Column) -> str | None:
    is_exact = not pa.types.is_floating(column.cells.type)
    is_long = is_exact and parsing.has_long_values(column.numbers)
    return parsing.IDS if is_long and parsing.are_long_ids(column.texts) else None


def _kept_as_text(columns: Sequence[Column]) -> dict[str, str]:
    """Where other numbers are stored as such, plain integers in text are codes by intent.

    One cell such as n/a is reason enough for a library to have read a whole column as text.
    """
    if all(column.is_written for column in columns):
        return {}
    return {
        column.name: _WRITTEN_NUMBERS
        for column in columns
        if is_text(column.plain.type)
        and column.parsed.is_exact
        and pc.all(pc.match_substring_regex(column.plain, r"^\d*$")).as_py()
    }


def _majority_of_categories(columns: Sequence[Column], reasons: dict[str, str]) -> set[str]:
    kinds = (marks.CATEGORIES, Kind.TEXT, Kind.TRUTHS)
    others = [c for c in columns if reasons.get(c.name) in kinds]
    if not others or len(others[0].stored) < discrete.FEWEST_ROWS:
        return set()
    used = [column for column in columns if column.name not in reasons]
    n_counts = sum(map(discrete.is_count, used))
    n_measurements = sum(column.width for column in used) - n_counts
    if not discrete.are_most(len(others) + n_counts, n_measurements) or geography.as_coordinates(
        used
    ):
        return set()
    sparse = _mostly_empty(others)
    names = {c.name for c in others if c.name not in sparse and 1 < c.n_distinct <= _FEW_LEVELS}
    return names if discrete.are_most(len(names) + n_counts, n_measurements) else set()


def _can_stand_in(column: Column) -> bool:
    if column.kind == Kind.OTHER or column.n_filled == 0:
        return False
    return not encoding.takes_levels(column) or encoding.repeats_levels(column)


def _mostly_empty(columns: Sequence[Column]) -> dict[str, str]:
    """Most of such a column would have to be made up."""
    return {c.name: "mostly empty" for c in columns if 2 * c.n_filled < len(c.stored)}


def _beside_embedding(columns: Sequence[Column]) -> dict[str, str]:
    """Among its small values, a year or a price would decide alone."""
    parts = units.vectors(columns)
    return {c.name: "beside an embedding" for c in columns if c.name not in parts}


def _calendar_parts(columns: Sequence[Column]) -> dict[str, str]:
    """A date is no measurement when it is spread over columns either."""
    parts = {}
    for column in columns:
        if (part := column.name.strip().lower()) in _CALENDAR and column.kind == Kind.NUMBERS:
            values = column.numbers[~np.isnan(column.numbers)]
            if np.isin(values, _CALENDAR[part]).all():
                parts[column.name] = part
    has_month = "month" in parts.values()
    return {name: identifiers.DATES for name, part in parts.items() if has_month or part == "year"}


def _unnamed_labels(columns: Sequence[Column]) -> dict[str, str]:
    """Labelled data often ends in a column of classes that is called y, or nothing."""
    *others, last = columns
    names = [column.name.lower() for column in columns]
    is_unnamed = marks.is_unnamed(last.field)
    if last.kind == Kind.LISTS or not (is_unnamed or (names[-1] == "y" and names != ["x", "y"])):
        return {}
    if not identifiers.look_like_labels(last.numbers, in_runs=is_unnamed):
        return {}
    are_counts = all(identifiers.is_whole(np.nan_to_num(column.numbers)) for column in others)
    return {} if are_counts else {last.name: identifiers.LABELS}
