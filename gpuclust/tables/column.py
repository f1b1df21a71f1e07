"""One column and its meaning. Files and frames alike get theirs here, and nowhere else."""

from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuclust.tables import (
    cells,
    dates,
    decimals,
    durations,
    geometry,
    identifiers,
    marks,
    objects,
    parsing,
)
from gpuclust.tables.errors import LEAVE_OUT, MEND, TableError
from gpuclust.tables.parsing import Parsed
from gpuclust.tables.texts import glance, holds_any, is_text, trimmed, without_blanks
from gpuclust.wording import counted, excerpt

_LIST_TYPES = (pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list)


class Kind(StrEnum):
    NUMBERS = "numbers"
    LISTS = "lists"
    TRUTHS = "true or false"
    DATES = "dates"
    TEXT = "text"
    OTHER = "other"


NUMERIC = (Kind.NUMBERS, Kind.LISTS, Kind.TRUTHS)


@dataclass(frozen=True, eq=False)
class Column:
    """A typed cell keeps its type. Text is what most of its filled cells spell."""

    field: pa.Field
    stored: pa.ChunkedArray

    must_parse: bool = False
    """Whether its text is known to be numbers, so that any other cell is a fault."""
    earlier_unit: str | None = None
    """That of the rows above these, if there are any."""

    @cached_property
    def name(self) -> str:
        return self.field.name

    @cached_property
    def parsed(self) -> Parsed:
        if (content := marks.content_of(self.field)) in (marks.PLACES, marks.SHAPES):
            return geometry.parse_points(self.plain, content)
        if not self.is_written:
            return Parsed(self.plain)
        if self.must_parse or not (content == marks.TEXT or self.is_categorical):
            hints = self.habits.mark, self.must_parse, self.earlier_unit
            if not objects.is_mixed(self.plain.type):
                return parsing.parse_column(self.plain, *hints)
            values = objects.values_in(self.plain)
            if parsing.is_number_type(values.type):
                parsed = parsing.parse_column(objects.texts_in(self.plain), *hints, values)
            else:
                parsed = parsing.parse_column(self._written, *hints)
            return parsed._replace(values=self._written) if is_text(parsed.values.type) else parsed
        return Parsed(self._written)

    @property
    def cells(self) -> pa.ChunkedArray:
        """The values in a plain type. Dates that are written stay so, until `days` reads them."""
        return self.parsed.values

    @cached_property
    def kind(self) -> Kind:
        held = self.cells.type
        if parsing.is_number_type(held):
            return Kind.NUMBERS
        if any(test(held) for test in _LIST_TYPES) and parsing.is_number_type(held.value_type):
            return Kind.LISTS
        if pa.types.is_boolean(held):
            return Kind.TRUTHS
        if is_text(held):
            return (
                Kind.DATES if not self.is_ordered and dates.are_written(self.texts) else Kind.TEXT
            )
        is_time = pa.types.is_temporal(held) and not pa.types.is_interval(held)
        return Kind.DATES if is_time else Kind.OTHER

    @property
    def is_written(self) -> bool:
        """Whether it is stored as text, in whole or in part."""
        return is_text(self.plain.type) or objects.is_mixed(self.plain.type)

    @cached_property
    def is_categorical(self) -> bool:
        """Whether its source declares it so."""
        is_marked = marks.reason_of(self.field) == marks.CATEGORIES
        return is_marked or pa.types.is_dictionary(self.stored.type)

    @property
    def is_ordered(self) -> bool:
        is_marked = marks.content_of(self.field) == marks.RANKS
        return is_marked or getattr(self.stored.type, "ordered", False)

    @property
    def is_place(self) -> bool:
        """Whether each cell is a latitude and a longitude."""
        return marks.content_of(self.field) == marks.PLACES and self.kind == Kind.LISTS

    @property
    def is_length(self) -> bool:
        """Whether its times are durations or times of day, and no days of the calendar."""
        if self.is_written:
            return dates.are_lengths(self.texts)
        return pa.types.is_duration(self.cells.type) or pa.types.is_time(self.cells.type)

    @cached_property
    def habits(self) -> marks.Habits:
        return marks.habits_of(self.field) or marks.Habits()

    @property
    def unit(self) -> str:
        """That of its cells, or else of a row of units."""
        return self.parsed.unit.replace(cells.TRUTH_UNIT, "") or marks.unit_of(self.field)

    @cached_property
    def spellings(self) -> pa.ChunkedArray:
        """Each cell as it is written, but trimmed, and null if that leaves nothing."""
        if self.is_written:
            return trimmed(self._written)
        if self.kind in (Kind.LISTS, Kind.OTHER):
            raise self.holds_no("text")
        is_empty = pc.is_null(self.cells, nan_is_null=True)
        return pc.if_else(is_empty, None, self.cells.cast(pa.large_string()))

    @cached_property
    def texts(self) -> pa.ChunkedArray:
        """The `spellings`, with null also for such as n/a."""
        is_literal = self.is_categorical or not self.is_written
        return self.spellings if is_literal else without_blanks(self.spellings)

    @cached_property
    def numbers(self) -> np.ndarray:
        """A number for each row, or for lists a row of numbers. An empty or odd cell is NaN."""
        if self.kind not in NUMERIC:
            raise self.holds_no("numbers")
        return self._vectors() if self.kind == Kind.LISTS else _as_floats(self.cells)

    def days(self, form: str) -> np.ndarray:
        """Since 1970, or the length of a duration. `form` is how the column was first written."""
        if not self.is_written and self.kind == Kind.DATES:
            return dates.stored_days(self.cells)
        if self._has_sheet_days and form not in durations.FORMS:
            return self.as_numbers().numbers.astype(np.float64) - dates.SHEET_DAY_OF_1970
        return dates.written_days(self.name, self.texts, form)

    def date_form(self) -> str:
        is_stored = not self.is_written and self.kind == Kind.DATES
        if is_stored:
            return dates.LENGTH if self.is_length else dates.ISO
        return dates.ISO if self._has_sheet_days else dates.written_form(self.name, self.texts)

    @property
    def _has_sheet_days(self) -> bool:
        if self.is_written and not all(map(cells.is_number, glance(self.texts))):
            return False
        column = self.as_numbers()
        is_sound = column.kind == Kind.NUMBERS and column.parsed.fault is None
        return is_sound and identifiers.are_sheet_days(column.numbers)

    @property
    def width(self) -> int:
        return self.numbers.shape[1] if self.kind == Kind.LISTS else 1

    @property
    def longest(self) -> int:
        """Of its lists, which unlike for `width` may differ in length."""
        return int(self._lengths.max(initial=0))

    @property
    def is_ragged(self) -> bool:
        """Whether no length of list has a majority, as with token ids. A few others are faults."""
        return 2 * np.bincount(self._lengths)[1:].max(initial=0) <= self.n_filled

    @property
    def part_names(self) -> list[str]:
        if self.kind != Kind.LISTS:
            return [self.name]
        return place_names(self.name) if self.is_place else list_names(self.name, self.width)

    @cached_property
    def n_distinct(self) -> int:
        cells = self.cells if pa.types.is_integer(self.cells.type) else self.texts
        return pc.count_distinct(cells).as_py()

    @cached_property
    def n_filled(self) -> int:
        if self.kind == Kind.LISTS:
            return int(np.count_nonzero(self._lengths))
        cells = self.texts if is_text(self.cells.type) else self.cells
        return len(cells) - (pc.sum(pc.is_null(cells, nan_is_null=True)).as_py() or 0)

    def as_numbers(self) -> "Column":
        """For a caller who knows that it holds those, as a fitted model does."""
        is_so = self.must_parse or not self.is_written or self.kind in NUMERIC
        return self if is_so else replace(self, must_parse=True)

    def require_sound(self) -> None:
        """Refuse numbers that are ambiguous, or have a stray cell among them."""
        self.require_clear_mark()
        if self.parsed.fault is not None:
            row, problem = self.parsed.fault
            raise TableError(f"column {self.name!r} holds {problem}. {MEND}", row, LEAVE_OUT)

    def require_clear_mark(self) -> None:
        if self.is_written and self.habits.is_ambiguous and self.kind == Kind.NUMBERS:
            other = cells.OTHER_MARK[self.habits.mark]
            if holds_any(objects.texts_in(self.plain), other):
                raise decimals.ambiguous(self.habits.doubtful)

    def settled(self) -> "Column":
        """With its meaning in its type, unless that would lose a zero, a digit or a stray cell."""
        if not self.is_written or self.is_categorical:
            is_same = self.plain.type == self.stored.type or not objects.is_mixed(self.stored.type)
            return self if is_same else self._holding(self.plain)
        if self.kind in NUMERIC and self.parsed.is_exact and self.parsed.fault is None:
            return self._holding(self.cells, unit=self.unit)
        texts = pc.if_else(pc.equal(self._written, ""), None, self._written)
        content = "" if self.kind in NUMERIC else marks.TEXT
        return self._holding(texts, reason=self.parsed.reason, content=content)

    def holds_no(self, wanted: str) -> TableError:
        return TableError(
            f"Column {self.name!r} holds no {wanted}: its type is {excerpt(str(self.cells.type))}."
        )

    def _holding(self, stored: pa.ChunkedArray, **known: str | None) -> "Column":
        return Column(marks.marked(self.field.with_type(stored.type), **known), stored)  # type: ignore[arg-type]

    @cached_property
    def plain(self) -> pa.ChunkedArray:
        """Without a dictionary or an extension type, or a few cells that only say n/a."""
        plain = self.stored
        if isinstance(plain.type, pa.BaseExtensionType):
            plain = pa.chunked_array([c.storage for c in plain.chunks], plain.type.storage_type)
        if pa.types.is_dictionary(plain.type):
            kind = without_views(plain.type.value_type)
            return pa.chunked_array(
                [c.dictionary.cast(kind).take(c.indices) for c in plain.chunks], kind
            )
        if objects.is_mixed(plain.type):
            others = objects.texts_in(plain).unique().drop_null()
            if all(cells.is_blank(text.as_py()) for text in others):
                return objects.values_in(plain)
        return (
            plain.cast(without_views(plain.type))
            if without_views(plain.type) != plain.type
            else plain
        )

    @cached_property
    def _written(self) -> pa.ChunkedArray:
        return self.plain if is_text(self.plain.type) else objects.all_as_text(self.plain)

    @cached_property
    def _lengths(self) -> np.ndarray:
        return pc.list_value_length(self.cells).fill_null(0).to_numpy()

    def _vectors(self) -> np.ndarray:
        is_filled = self._lengths > 0
        width = int(np.bincount(self._lengths[is_filled], minlength=1).argmax())
        if len(odd := np.flatnonzero(is_filled & (self._lengths != width))):
            found = counted(int(self._lengths[odd[0]]), "number")
            problem = f"column {self.name!r} holds {found}, where most rows have {width:,}. {MEND}"
            raise TableError(problem, int(odd[0]), LEAVE_OUT)
        filled = _as_floats(pc.list_flatten(self.cells)).reshape(self.n_filled, width)
        if is_filled.all():
            return filled
        vectors = np.full((len(is_filled), width), np.nan, filled.dtype)
        vectors[is_filled] = filled
        return vectors


def list_names(name: str, width: int) -> list[str]:
    return [f"{name}[{index}]" for index in range(width)]


def place_names(name: str) -> list[str]:
    return [f"{name}.latitude", f"{name}.longitude"]


def without_views(kind: pa.DataType) -> pa.DataType:
    """Arrow cannot take rows from views, which Polars uses."""
    if pa.types.is_string_view(kind):
        return pa.large_string()
    return pa.large_binary() if pa.types.is_binary_view(kind) else kind


def _as_floats(cells: pa.ChunkedArray) -> np.ndarray:
    """Single precision stays so, which halves an embedding's memory."""
    is_narrow = cells.type in (pa.float16(), pa.float32())
    return cells.cast(pa.float32() if is_narrow else pa.float64(), safe=False).to_numpy()
