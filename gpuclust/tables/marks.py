"""What a file's reader knows of a column that its type does not say, kept as field metadata."""

import pyarrow as pa

STORED_INDEX = "the stored index"
CATEGORIES = "categories"

_REASON = b"gpuclust.reason"
_UNNAMED = b"gpuclust.unnamed"
_UNIT = b"gpuclust.unit"


def marked(
    field: pa.Field, reason: str | None = None, unnamed: bool = False, unit: str = ""
) -> pa.Field:
    """`reason` keeps the column out unless it is asked for. `unnamed`: its name was made up."""
    marks = {_REASON: reason, _UNNAMED: "yes" if unnamed else None, _UNIT: unit}
    given = {key: value for key, value in marks.items() if value}
    return field.with_metadata({**(field.metadata or {}), **given}) if given else field


def reason_of(field: pa.Field) -> str | None:
    return _mark(field, _REASON) or None


def is_unnamed(field: pa.Field) -> bool:
    return bool(_mark(field, _UNNAMED))


def unit_of(field: pa.Field) -> str:
    return _mark(field, _UNIT)


def _mark(field: pa.Field, key: bytes) -> str:
    return (field.metadata or {}).get(key, b"").decode()
