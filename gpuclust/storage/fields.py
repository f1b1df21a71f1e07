"""The vocabulary in which an estimator says what it stores, and under which lasting names.

A field turns an attribute into *plain* values (numbers, text, arrays, lists and dicts) and back.
It also checks plain values, since compiled loops trust the shapes and indices that they are given.
"""

import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse


class MisfitError(ValueError):
    """Plain values are not what their fields describe."""


@dataclass
class Axes:
    """The length of each named axis, on which all of a model's arrays must agree."""

    lengths: dict[str, int] = field(default_factory=dict)
    _indices: list[tuple[str, int, str]] = field(default_factory=list)

    def agree(self, axis: str | int, length: int, name: str) -> None:
        expected = axis if isinstance(axis, int) else self.lengths.setdefault(axis, length)
        if length != expected:
            raise MisfitError(f"{name} has a length of {length}, where {expected} belongs")

    def note_index(self, axis: str, largest: int, name: str) -> None:
        self._indices.append((axis, largest, name))

    def check_indices(self) -> None:
        for axis, largest, name in self._indices:
            if largest >= self.lengths[axis]:
                raise MisfitError(f"{name} points beyond the {axis}")


class Field:
    """By default, the attribute is plain already."""

    def stored(self, value: Any) -> Any:
        return value

    def restored(self, plain: Any) -> Any:
        return plain

    def check(self, plain: Any, name: str, axes: Axes) -> None:
        """Raise MisfitError, naming the entry, if `plain` is not of this field."""


def require(is_right: bool, name: str, expected: str) -> None:
    if not is_right:
        raise MisfitError(f"{name} is not {expected}")


@dataclass(frozen=True)
class Value(Field):
    types: Any
    description: str

    def check(self, plain: Any, name: str, axes: Axes) -> None:
        require(isinstance(plain, self.types), name, self.description)


ANYTHING = Field()
TEXT = Value(str, "text")
FLAG = Value(bool | np.bool_, "true or false")
INTEGER = Value(numbers.Integral, "an integer")
NUMBER = Value(numbers.Real, "a number")


@dataclass(frozen=True)
class Length(Field):
    """An integer that is the length of an axis."""

    axis: str

    def check(self, plain: Any, name: str, axes: Axes) -> None:
        INTEGER.check(plain, name, axes)
        axes.agree(self.axis, plain, name)


class Array(Field):
    """`kinds` are NumPy's letters for dtypes. Entries from `least` up may point into an axis."""

    def __init__(
        self, kinds: str, *shape: str | int, into: str | None = None, least: int = 0
    ) -> None:
        self.kinds, self.shape, self.into, self.least = kinds, shape, into, least

    def check(self, plain: Any, name: str, axes: Axes) -> None:
        is_array = isinstance(plain, np.ndarray) and plain.dtype.kind in self.kinds
        require(is_array and plain.ndim == len(self.shape), name, "an array of the right kind")
        for axis, length in zip(self.shape, plain.shape, strict=True):
            axes.agree(axis, length, name)
        if self.into is not None and plain.size:
            require(plain.min() >= self.least, name, f"at least {self.least}")
            axes.note_index(self.into, int(plain.max()), name)


class Matrix(Array):
    """Rows of any real dtype, dense or in SciPy's CSR form."""

    def __init__(self, rows: str, columns: str) -> None:
        super().__init__("biuf", rows, columns)

    def stored(self, value: Any) -> Any:
        if not sparse.issparse(value):
            return value
        parts = {"data": value.data, "indices": value.indices, "indptr": value.indptr}
        return {**parts, "shape": list(value.shape)}

    def restored(self, plain: Any) -> Any:
        if not isinstance(plain, dict):
            return plain
        parts = (plain["data"], plain["indices"], plain["indptr"])
        return sparse.csr_array(parts, shape=tuple(plain["shape"]))

    def check(self, plain: Any, name: str, axes: Axes) -> None:
        if not isinstance(plain, dict):
            return super().check(plain, name, axes)
        try:
            (matrix := self.restored(plain)).check_format()
        except (KeyError, TypeError, ValueError) as error:
            raise MisfitError(f"{name} is not a sparse matrix") from error
        for axis, length in zip(self.shape, matrix.shape, strict=True):
            axes.agree(axis, length, name)
        return None


@dataclass(frozen=True)
class OrNone(Field):
    inner: Field

    def stored(self, value: Any) -> Any:
        return None if value is None else self.inner.stored(value)

    def restored(self, plain: Any) -> Any:
        return None if plain is None else self.inner.restored(plain)

    def check(self, plain: Any, name: str, axes: Axes) -> None:
        if plain is not None:
            self.inner.check(plain, name, axes)


@dataclass(frozen=True)
class ListOf(Field):
    inner: Field
    build: Callable[[list[Any]], Any] = list

    def stored(self, value: Any) -> Any:
        return [self.inner.stored(entry) for entry in value]

    def restored(self, plain: Any) -> Any:
        return self.build([self.inner.restored(entry) for entry in plain])

    def check(self, plain: Any, name: str, axes: Axes) -> None:
        require(isinstance(plain, list), name, "a list")
        for entry in plain:
            self.inner.check(entry, name, axes)


@dataclass(frozen=True)
class ByName(Field):
    """A dict of plain values."""

    inner: Field

    def check(self, plain: Any, name: str, axes: Axes) -> None:
        require(isinstance(plain, dict), name, "an object")
        for entry in plain.values():
            self.inner.check(entry, name, axes)


class Entry(NamedTuple):
    """An attribute that is stored under another name, or that not every model has."""

    attribute: str
    field: Field
    is_required: bool = True


Entries = Mapping[str, Entry | Field]
"""By stored name. A bare field stands for the attribute of that very name."""


class Record(Field):
    """Named attributes of an object, which `build` makes again from them as keywords."""

    def __init__(self, build: Callable[..., Any], entries: Entries) -> None:
        self.build = build
        self.entries = {
            name: entry if isinstance(entry, Entry) else Entry(name, entry)
            for name, entry in entries.items()
        }

    def stored(self, value: Any) -> Any:
        return {
            name: entry.field.stored(getattr(value, entry.attribute))
            for name, entry in self.entries.items()
            if hasattr(value, entry.attribute)
        }

    def restored(self, plain: Any) -> Any:
        present = ((entry, plain[name]) for name, entry in self.entries.items() if name in plain)
        return self.build(**{one.attribute: one.field.restored(value) for one, value in present})

    def check(self, plain: Any, name: str, axes: Axes) -> None:
        require(isinstance(plain, dict), name, "an object")
        for key, entry in self.entries.items():
            if key in plain:
                entry.field.check(plain[key], key, axes)
            elif entry.is_required:
                raise MisfitError(f"{name} lacks {key}")


@dataclass(frozen=True)
class OneOf(Field):
    """A value of one of several classes, stored as {kind: value}."""

    kinds: Mapping[str, tuple[type, Field]]

    def stored(self, value: Any) -> Any:
        for kind, (of_class, inner) in self.kinds.items():
            if isinstance(value, of_class):
                return {kind: inner.stored(value)}
        raise TypeError(f"A {type(value).__name__} has no stored form.")

    def restored(self, plain: Any) -> Any:
        [(kind, value)] = plain.items()
        return self.kinds[kind][1].restored(value)

    def check(self, plain: Any, name: str, axes: Axes) -> None:
        is_known = isinstance(plain, dict) and len(plain) == 1 and plain.keys() <= self.kinds.keys()
        require(is_known, name, f"one of {', '.join(self.kinds)}")
        [(kind, value)] = plain.items()
        self.kinds[kind][1].check(value, name, axes)


def check_whole(whole: Field, plain: Any, name: str, **lengths: int) -> None:
    axes = Axes(lengths)
    whole.check(plain, name, axes)
    axes.check_indices()
