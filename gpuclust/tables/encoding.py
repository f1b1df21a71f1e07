"""How each kind of column becomes columns of the matrix."""

from collections.abc import Sequence
from typing import Literal, NotRequired, TypedDict

import numpy as np

from gpuclust.tables import durations, identifiers, levels
from gpuclust.tables.column import Column, Kind, list_names, place_names
from gpuclust.tables.errors import LEAVE_OUT, MEND, TableError
from gpuclust.wording import counted


class Encoding(TypedDict):
    """Plain values, so that a model file can hold them."""

    column: str
    kind: Literal["number", "list", "truth", "date", "category", "rank", "place", "text"]
    width: int
    unit: NotRequired[str]
    form: NotRequired[str]
    levels: NotRequired[list[str]]


def learn_encoding(column: Column, is_embedded: bool = False) -> Encoding:
    name = column.name
    if column.kind == Kind.OTHER:
        raise column.holds_no("numbers, categories or dates")
    if column.n_filled == 0:
        raise TableError(f"Column {name!r} is empty.")
    if is_embedded:
        return Encoding(column=name, kind="text", width=column.width)
    if column.kind == Kind.LISTS:
        return Encoding(
            column=name, kind="place" if column.is_place else "list", width=column.width
        )
    if column.is_ordered:
        return Encoding(column=name, kind="rank", width=1, levels=levels.in_order(column))
    if column.kind == Kind.TRUTHS:
        return Encoding(column=name, kind="truth", width=1)
    if holds_dates(column):
        return Encoding(column=name, kind="date", width=1, form=column.date_form())
    if not takes_levels(column):
        number = Encoding(column=name, kind="number", width=1)
        if column.unit:
            number["unit"] = column.unit
        return number
    counts = levels.commonest(column)
    if 2 * sum(counts.values()) < column.n_filled:
        raise TableError(
            f"Column {name!r} holds no numbers, and too many different values for categories: "
            f"the commonest {len(counts)} fill only {counted(sum(counts.values()), 'row')}."
        )
    return Encoding(column=name, kind="category", width=len(counts), levels=sorted(counts))


def holds_dates(column: Column) -> bool:
    if column.kind == Kind.NUMBERS:
        return identifiers.are_numbered_days(column.name, column.numbers)
    return column.kind == Kind.DATES


def takes_levels(column: Column) -> bool:
    """Whether the column is declared as categories, or is text but neither numbers nor dates."""
    if column.kind not in (Kind.NUMBERS, Kind.TEXT) or holds_dates(column):
        return False
    return column.is_categorical or column.kind == Kind.TEXT


def repeats_levels(column: Column) -> bool:
    """Whether most cells hold one of a few values, unlike names or free text."""
    counts = levels.commonest(column).values()
    return 2 * sum(count for count in counts if count > 1) > column.n_filled


def feature_names(encodings: Sequence[Encoding]) -> list[str]:
    names = []
    for encoding in encodings:
        name = encoding["column"]
        if encoding["kind"] == "category":
            names += [f"{name}={level}" for level in encoding["levels"]]
        elif encoding["kind"] in ("list", "text"):
            names += list_names(name, encoding["width"])
        elif encoding["kind"] == "place":
            names += place_names(name)
        else:
            names.append(name)
    return names


def spans_of(encodings: Sequence[Encoding]) -> list[range]:
    """Where each column lies in the matrix."""
    ends = np.cumsum([encoding["width"] for encoding in encodings]).tolist()
    return list(map(range, [0, *ends], ends))


def encode(columns: dict[str, Column], encodings: Sequence[Encoding]) -> np.ndarray:
    """The columns side by side in their own units, with NaN for empty cells. May be a view."""
    parts = [_encode_column(columns[encoding["column"]], encoding) for encoding in encodings]
    for part, encoding in zip(parts, encodings, strict=True):
        if len(infinite := np.flatnonzero(np.isinf(part).any(axis=1))):
            problem = f"column {encoding['column']!r} is infinite. {MEND}"
            raise TableError(problem, int(infinite[0]), LEAVE_OUT)
    return parts[0] if len(parts) == 1 else np.hstack(parts)


def is_length(encoding: Encoding) -> bool:
    return encoding.get("form") in durations.FORMS


def takes_numbers(encoding: Encoding) -> bool:
    return encoding["kind"] not in ("category", "rank", "date", "text")


def text_names(encodings: Sequence[Encoding]) -> list[str]:
    return [encoding["column"] for encoding in encodings if encoding["kind"] == "text"]


def _encode_column(column: Column, encoding: Encoding) -> np.ndarray:
    if takes_numbers(encoding) or encoding["kind"] == "text":  # Which has been embedded.
        return _numbers(column, encoding)
    if column.stored.null_count == len(column.stored):
        return _all_empty(column, encoding)
    if encoding["kind"] == "date":
        return column.days(encoding["form"])[:, None]
    places = levels.places_among(encoding["levels"], column)[:, None]
    if encoding["kind"] == "rank":  # A new level has no place in the order.
        return np.where(places >= 0, places, np.nan).astype(np.float32)
    # Any other value gets only zeros, which is equally far from every level.
    indicators = (places == np.arange(encoding["width"])).astype(np.float32)
    indicators[places[:, 0] == levels.EMPTY] = np.nan
    return indicators


def _numbers(column: Column, encoding: Encoding) -> np.ndarray:
    """A unit may be left unsaid, unless it is per cent: 45% is often saved as 0.45."""
    column = column.as_numbers()
    column.require_sound()
    if column.n_filled == 0:
        return _all_empty(column, encoding)
    unit, fitted = column.unit, encoding.get("unit", "")
    is_comparable = unit == fitted or not ((unit and fitted) or "%" in unit + fitted)
    if encoding["kind"] == "number" and not is_comparable:
        raise TableError(
            f"The numbers in column {column.name!r} have {unit or 'no unit'}, while the model's "
            f"have {fitted or 'no unit'}."
        )
    if encoding["kind"] == "place" and not column.is_place:
        raise column.holds_no("points in degrees")
    if column.width != encoding["width"]:
        raise TableError(
            f"Column {column.name!r} holds {counted(column.width, 'number')} a row, but had "
            f"{encoding['width']:,} when it was fitted."
        )
    return column.numbers.reshape(-1, column.width)


def _all_empty(column: Column, encoding: Encoding) -> np.ndarray:
    """Whatever the column's type, which a reader cannot tell from empty cells."""
    return np.full((len(column.stored), encoding["width"]), np.nan, np.float32)
