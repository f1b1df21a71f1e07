"""What every kind of file offers to the commands."""

from __future__ import annotations

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gpuclust.cli.errors import UserError
from gpuclust.cli.tables.cells import DecimalMark
from gpuclust.cli.wording import listed

if TYPE_CHECKING:
    import pyarrow as pa

# Cells and rows handled at a time: as Python strings, about what the CPU's cache holds.
_RUN_CELLS = 100_000
_RUN_ROWS = 2048

STORED_INDEX = "the stored index"


@dataclass(frozen=True)
class Fault:
    """A cell that is no number, in a column of numbers."""

    row: int
    problem: str
    """Continues the sentence "Column 'x' holds ..."."""


@dataclass
class Column:
    """One column, as numbers if it can be read so."""

    position: int
    name: str

    values: np.ndarray | None = None
    """A number or a vector for each row, with NaN for an empty or faulty cell."""

    unsuitable: str | None = None
    """Why the column's type keeps it out unless it is asked for: "text", "dates" and so on."""

    unit: str = ""
    fault: Fault | None = None

    @property
    def numbers(self) -> np.ndarray:
        """The values of a column that is known to have them."""
        assert self.values is not None
        return self.values

    @property
    def width(self) -> int:
        """The dimensions that the column adds."""
        return 1 if self.values is None or self.values.ndim == 1 else self.values.shape[1]


class Table(ABC):
    """A file of rows. Only the numbers asked for are kept in memory."""

    separator = ","
    encoding = "utf-8"
    """These two are what a CSV copy should use to open where the original did."""

    def __init__(self, path: Path, header: Sequence[str] | None, width: int) -> None:
        self.path = path
        self.has_header = header is not None
        self.names = distinct_names(header or [""] * width)
        self.header = list(header or self.names)
        """The names as the file spells them, which may be empty or repeated."""
        self.notes: list[str] = []
        """Sentences on how the file was read."""
        self.header_units: dict[str, str] = {}
        """From a row of units under the header, by the column's name."""
        self.decimal: DecimalMark | None = None
        """What the numbers last read have shown, if anything."""
        self._version = _version(path)

    @abstractmethod
    def read_columns(self, positions: Sequence[int]) -> list[Column]:
        """Read these columns in full."""

    @abstractmethod
    def read_runs(self, positions: Sequence[int]) -> Iterator[list[Sequence[str]]]:
        """Read these columns as text, a run of rows at a time."""

    @abstractmethod
    def read_batches(self, used: Sequence[Column]) -> Iterator[pa.RecordBatch]:
        """Read whole rows with types. A file without types has numbers in the `used` columns."""

    def read_texts(self, position: int) -> Iterator[str]:
        return chain.from_iterable(texts for (texts,) in self.read_runs([position]))

    def stack(self, columns: Sequence[Column]) -> np.ndarray:
        """Put the columns' numbers side by side."""
        parts = [column.numbers for column in columns]
        return parts[0] if len(parts) == 1 and parts[0].ndim == 2 else np.column_stack(parts)

    def check_alignment(self, used: Sequence[Column]) -> None:  # noqa: B027
        """Raise UserError if a value of a `used` column may belong to its neighbour."""

    def place(self, row: int) -> str:
        """Name a row for a message, counting from 1."""
        return f"row {row + 1:,}"

    def find(self, wanted: str, option: str) -> int:
        """The position of the column with this name or, failing that, this number."""
        for fold in (str, _folded):
            names = [fold(name) for name in self.names]
            if names.count(fold(wanted)) == 1:
                return names.index(fold(wanted))
        if wanted.strip().isdecimal() and 1 <= int(wanted) <= len(self.names):
            return int(wanted) - 1
        raise UserError(
            f"{option}: there is no column {wanted!r}. The columns are {listed(self.names)}."
        )

    def require_unchanged(self) -> None:
        """Labels belong to the rows that were read, so refuse a file that has since changed."""
        if _version(self.path) != self._version:
            raise UserError("The file changed while it was being clustered. Run the command again.")


def distinct_names(header: Sequence[str]) -> list[str]:
    """Trim the names, number the empty ones by position, and tell the repeated ones apart."""
    names = [" ".join(name.split()) or f"column_{place}" for place, name in enumerate(header, 1)]
    taken = set(names)
    seen = set()
    for position, name in enumerate(names):
        if name in seen:
            names[position] = unused_name(name, taken)
            taken.add(names[position])
        seen.add(name)
    return names


def unused_name(name: str, taken: set[str]) -> str:
    """`name`, or the first of name_2, name_3 and so on that is free."""
    candidate = name
    number = 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def chunk_rows(width: int) -> int:
    """How many rows to handle at a time."""
    return max(1, min(_RUN_ROWS, _RUN_CELLS // width))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split())).casefold()


def _version(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
