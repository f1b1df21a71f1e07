"""What is known of a column that its type does not say, kept as its field's metadata."""

import json
from typing import NamedTuple

import pyarrow as pa

from gpuclust.tables.cells import COMMA, POINT

STORED_INDEX = "the stored index"
CATEGORIES = "categories"
EXCLUDED = "excluded"

# What a column holds: text that is not to be read as numbers, levels in an order, or geometry.
TEXT, RANKS, PLACES, SHAPES = "text", "ranks", "geometry in degrees", "geometry on a plane"

_REASON = b"gpuclust.reason"
_UNNAMED = b"gpuclust.unnamed"
_UNIT = b"gpuclust.unit"
_CONTENT = b"gpuclust.content"
_HABITS = b"gpuclust.habits"


class Habits(NamedTuple):
    """How a table was written. A model keeps them, to read later files as it read this one."""

    decimal: str = ""
    """The decimal mark, if it was named or any number shows it."""
    doubtful: str = ""
    """If no number proved the mark: one that the other mark would read differently."""
    separator: str = ""
    code_page: str = ""
    part: str = ""
    """The last two only if they were named: the encoding, and the sheet or the array."""

    @property
    def usual_mark(self) -> str:
        return COMMA if self.separator == ";" else POINT

    @property
    def mark(self) -> str:
        return self.decimal or self.usual_mark

    @property
    def is_ambiguous(self) -> bool:
        return bool(self.doubtful) and not self.decimal


def marked(
    field: pa.Field,
    reason: str | None = None,
    unnamed: bool = False,
    unit: str = "",
    content: str = "",
    habits: Habits | None = None,
) -> pa.Field:
    """`reason` keeps the column out unless it is asked for. `unnamed`: its name was made up."""
    marks = {_REASON: reason, _UNNAMED: unnamed and "yes", _UNIT: unit, _CONTENT: content}
    marks[_HABITS] = habits and json.dumps(habits._asdict())
    given = {key: value for key, value in marks.items() if value}
    return field.with_metadata({**(field.metadata or {}), **given}) if given else field


def reason_of(field: pa.Field) -> str | None:
    return _mark(field, _REASON) or None


def is_unnamed(field: pa.Field) -> bool:
    return bool(_mark(field, _UNNAMED))


def unit_of(field: pa.Field) -> str:
    return _mark(field, _UNIT)


def content_of(field: pa.Field) -> str:
    return _mark(field, _CONTENT)


def habits_of(field: pa.Field) -> Habits | None:
    """None until the table's decimal mark has been settled."""
    return Habits(**json.loads(written)) if (written := _mark(field, _HABITS)) else None


def _mark(field: pa.Field, key: bytes) -> str:
    return (field.metadata or {}).get(key, b"").decode()
