"""All the rows of a fit, in one part or in many, with what each part remembers between passes."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, TypeVar

from gpuclust.backends import Array
from gpuclust.methods.kmeans.rows import Rows
from gpuclust.methods.kmeans.sums import Digits

Summary = TypeVar("Summary")

Notes = dict[str, Array]
"""Arrays with an entry for each row of a part."""

Visit = Callable[[Rows, Notes], Summary]
"""Sums up a part on the host. It may add to the notes, or replace them."""

CHANGED_IN_PLACE = ("labels", "limits")
"""The only notes that a visit may write into."""

Merge = Callable[[Summary, Summary], Summary]
"""Gives the same in any order."""


class Facts(NamedTuple):
    rows: int
    weight: int
    largest: float
    finest: float

    def joined(self, other: "Facts") -> "Facts":
        ends = max(self.largest, other.largest), min(self.finest, other.finest)
        return Facts(self.rows + other.rows, self.weight + other.weight, *ends)


class Table(ABC):
    @abstractmethod
    def reduce(self, visit: Visit[Summary], merge: Merge[Summary]) -> Summary: ...

    @cached_property
    def facts(self) -> Facts:
        """Finding them also notes each row's "keys"."""
        return self.reduce(_survey, Facts.joined)

    @cached_property
    def digits(self) -> Digits:
        return Digits.spanning(self.facts.largest, self.facts.finest, self.facts.weight)


class LocalTable(Table):
    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self.notes: Notes = {}

    def reduce(self, visit: Visit[Summary], merge: Merge[Summary]) -> Summary:
        return visit(self.rows, self.notes)


def _survey(rows: Rows, notes: Notes) -> Facts:
    xp = rows.backend.xp
    notes["keys"], largest, finest = rows.survey()
    return Facts(len(rows), xp.sum(rows.weights), xp.max(largest), xp.min(finest))
