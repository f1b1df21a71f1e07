"""What every kind of file offers to the commands."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, count

import pyarrow as pa


class Source(ABC):
    """A file of rows, which can be read any number of times, a run of rows at a time."""

    has_text = False
    """Whether its columns of text may spell numbers."""
    decimal: str | None = None
    """The decimal mark, if the user has named it."""
    separator = ","
    needs_byte_order_mark = is_workbook = False
    """These three make a CSV copy open as the original did."""

    def __init__(self, header: Sequence[str], has_header: bool = True) -> None:
        self.has_header = has_header
        self.names = distinct_names(header)
        self.header = list(header) if has_header else self.names
        """The names as the file spells them, which may be empty or repeated."""
        self.reasons: dict[str, str] = {}
        """Why the file itself shows a column to be no measurement."""
        self.header_units: dict[str, str] = {}
        """From a row of units under the header."""
        self.notes: list[str] = []
        """Sentences on how the file was read, complete after one whole reading."""

    @abstractmethod
    def read(self, names: Sequence[str]) -> Iterator[pa.Table]:
        """These columns, in runs of rows."""

    def read_for_copy(self) -> Iterator[pa.Table]:
        """All columns, as a Parquet copy should hold them."""
        return self.read(self.names)

    def unsure_rows(self, used: Collection[str]) -> Collection[int]:
        """Of the rows read so far, those whose values may belong to a neighbouring column."""
        return ()

    def place(self, row: int) -> str:
        """Name a row for a message, counting from 1."""
        return f"row {row + 1:,}"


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


def unused_name(name: str, taken: Collection[str]) -> str:
    """`name`, or the first of name_2, name_3 and so on that is free."""
    candidates = chain([name], (f"{name}_{number}" for number in count(2)))
    return next(candidate for candidate in candidates if candidate not in taken)


def regrouped(runs: Iterable[pa.Table], n_bytes: int) -> Iterator[pa.Table]:
    """Join runs of rows until they have about this size."""
    group, size = [], 0
    for run in runs:
        group.append(run)
        size += run.nbytes
        if size >= n_bytes:
            yield pa.concat_tables(group)
            group, size = [], 0
    if group:
        yield pa.concat_tables(group)


def holds_any(texts: pa.ChunkedArray, characters: str) -> bool:
    """False if no cell has one of these characters. Far quicker than looking at each cell."""
    if texts.type != pa.string():
        return False
    stored = (bytes(chunk.buffers()[2] or b"") for chunk in texts.chunks)
    return any(character.encode() in data for data in stored for character in characters)
