"""The stored form of a fitted TablePreparer."""

from typing import Any

from gpuclust.sentences.embedder import Identity
from gpuclust.storage.fields import (
    FLAG,
    INTEGER,
    TEXT,
    Array,
    Axes,
    ByName,
    Entry,
    ListOf,
    OrNone,
    Record,
    require,
)
from gpuclust.tables.blending import Blend
from gpuclust.tables.marks import Habits

_TEXTS = ListOf(TEXT)
_BY_COLUMN = Array("f", "encoded")

_ENCODING = Record(
    dict,
    {
        "column": TEXT,
        "kind": TEXT,
        "width": INTEGER,
        "unit": Entry("unit", TEXT, is_required=False),
        "form": Entry("form", TEXT, is_required=False),
        "levels": Entry("levels", _TEXTS, is_required=False),
    },
)
_HABITS = Record(Habits, dict.fromkeys(Habits._fields, TEXT))
_IDENTITY = Record(Identity, dict.fromkeys(Identity._fields, TEXT))
_BLEND = Record(
    Blend,
    {
        "kept": Array("i", "columns", into="encoded"),
        "weights": Array("f", "columns"),
        "inward": Array("f", "encoded", "factors"),
        "outward": Array("f", "factors", "columns"),
    },
)
_KINDS = ("number", "list", "truth", "date", "category", "rank", "place", "text")


class _Encodings(ListOf):
    """They are dicts of plain values already."""

    def stored(self, value: Any) -> Any:
        return value

    def restored(self, plain: Any) -> Any:
        return plain

    def check(self, plain: Any, name: str, axes: Axes) -> None:
        super().check(plain, name, axes)
        for encoding in plain:
            kind, width = encoding["kind"], encoding["width"]
            require(kind in _KINDS, "kind", f"one of {', '.join(_KINDS)}")
            require(kind != "date" or "form" in encoding, "a date's form", "given")
            has_levels = kind != "category" or len(encoding.get("levels", ())) == width
            require(has_levels, "a category's width", "the number of its levels")
            require(kind != "rank" or "levels" in encoding, "the order of levels", "given")
        axes.agree("encoded", sum(encoding["width"] for encoding in plain), name)


class _Preparer(Record):
    """With no blend, the encoded columns are those of the matrix."""

    def check(self, plain: Any, name: str, axes: Axes) -> None:
        if isinstance(plain, dict) and plain.get("blend_") is None and "columns" in axes.lengths:
            axes.agree("encoded", axes.lengths["columns"], name)
        super().check(plain, name, axes)


PREPARER = _Preparer(
    dict,
    {
        "names_in_": _TEXTS,
        "columns_": _TEXTS,
        "left_out_": ByName(TEXT),
        "metric_": TEXT,
        "scaled_": FLAG,
        "logged_": _TEXTS,
        "notes_": _TEXTS,
        "encodings_": _Encodings(_ENCODING),
        "knees_": _BY_COLUMN,
        "centres_": _BY_COLUMN,
        "spreads_": _BY_COLUMN,
        "donors_": Array("f", "donors", "encoded"),
        "blur_": _BY_COLUMN,
        "habits_": Entry("habits_", _HABITS, is_required=False),
        "blend_": Entry("blend_", OrNone(_BLEND), is_required=False),
        "embedder_": Entry("embedder_", OrNone(_IDENTITY), is_required=False),
    },
)
