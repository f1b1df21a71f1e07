"""How each kind of column becomes columns of the matrix."""

from collections.abc import Sequence
from typing import Literal, NotRequired, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuclust.tables import dates, identifiers, marks
from gpuclust.tables.errors import MEND, TableError
from gpuclust.tables.frames import Column, Kind
from gpuclust.wording import counted

# Each level is a column of the matrix, so their number bounds its size.
MOST_LEVELS = 100


class Encoding(TypedDict):
    """Plain values, so that a model file can hold them."""

    column: str
    kind: Literal["number", "list", "truth", "date", "category"]
    width: int
    unit: NotRequired[str]
    form: NotRequired[str]
    levels: NotRequired[list[str]]


def learn_encoding(column: Column) -> Encoding:
    name = column.name
    if column.kind == Kind.OTHER:
        raise column.holds_no("numbers, categories or dates")
    if column.n_filled == 0:
        raise TableError(f"Column {name!r} is empty.")
    if column.kind == Kind.LISTS:
        return Encoding(column=name, kind="list", width=column.width)
    if column.kind == Kind.TRUTHS:
        return Encoding(column=name, kind="truth", width=1)
    if holds_dates(column):
        return Encoding(column=name, kind="date", width=1, form=dates.written_form(column))
    if not takes_levels(column):
        number = Encoding(column=name, kind="number", width=1)
        if unit := marks.unit_of(column.field):
            number["unit"] = unit
        return number
    levels, counts = _commonest_levels(column)
    if 2 * sum(counts) < column.n_filled:
        raise TableError(
            f"Column {name!r} holds no numbers, and too many different values for categories: "
            f"the commonest {len(levels)} fill only {counted(sum(counts), 'row')}."
        )
    return Encoding(column=name, kind="category", width=len(levels), levels=sorted(levels))


def holds_dates(column: Column) -> bool:
    if column.kind == Kind.NUMBERS:
        return identifiers.are_calendar_digits(column.numbers)
    return column.kind == Kind.DATES or (column.kind == Kind.TEXT and dates.are_written(column))


def takes_levels(column: Column) -> bool:
    """Whether the column is declared as categories, or is text but neither numbers nor dates."""
    if column.kind not in (Kind.NUMBERS, Kind.TEXT) or holds_dates(column):
        return False
    if marks.reason_of(column.field) == marks.CATEGORIES:
        return True
    if pa.types.is_dictionary(column.field.type):
        return True
    return column.kind == Kind.TEXT and not column.mostly_spells_numbers


def repeats_levels(column: Column) -> bool:
    """Whether most cells hold one of a few values, unlike names or free text."""
    _, counts = _commonest_levels(column)
    return 2 * sum(count for count in counts if count > 1) > column.n_filled


def feature_names(encodings: Sequence[Encoding]) -> list[str]:
    names = []
    for encoding in encodings:
        name = encoding["column"]
        if encoding["kind"] == "category":
            names += [f"{name}={level}" for level in encoding["levels"]]
        elif encoding["kind"] == "list":
            names += [f"{name}[{index}]" for index in range(encoding["width"])]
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
            raise TableError(
                f"column {encoding['column']!r} is infinite. {MEND}",
                int(infinite[0]),
            )
    return parts[0] if len(parts) == 1 else np.hstack(parts)


def _encode_column(column: Column, encoding: Encoding) -> np.ndarray:
    if column.n_filled == 0:  # Whatever its type: a reader cannot tell that from empty cells.
        return np.full((len(column.stored), encoding["width"]), np.nan, np.float32)
    if encoding["kind"] == "category":
        return _indicators(column, encoding["levels"])
    if encoding["kind"] == "date":
        return dates.as_days(column, encoding["form"])[:, None]
    if column.width != encoding["width"]:
        raise TableError(
            f"Column {column.name!r} holds {counted(column.width, 'number')} a row, but had "
            f"{encoding['width']:,} when it was fitted."
        )
    return column.numbers.reshape(-1, column.width)


def _indicators(column: Column, levels: list[str]) -> np.ndarray:
    """Any other value gets only zeros, which is equally far from every level."""
    known = pa.array(levels, pa.large_string())
    places = pc.index_in(column.texts, known).fill_null(-1).to_numpy()
    indicators = (places[:, None] == np.arange(len(levels))).astype(np.float32)
    indicators[pc.is_null(column.texts).to_numpy()] = np.nan
    return indicators


def _commonest_levels(column: Column) -> tuple[list[str], list[int]]:
    tally = pa.Table.from_struct_array(pc.value_counts(column.texts.drop_null()))
    top = tally.sort_by([("counts", "descending"), ("values", "ascending")])[:MOST_LEVELS]
    return top["values"].to_pylist(), top["counts"].to_pylist()
