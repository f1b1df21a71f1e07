"""What every kind of file offers to those who read it."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, count
from typing import NamedTuple

import pyarrow as pa

from gpuclust.tables import cells
from gpuclust.tables.io.layout import Layout, Skipped
from gpuclust.tables.marks import STORED_INDEX, Habits
from gpuclust.tables.memory import require_room
from gpuclust.tables.texts import in_runs


class Size(NamedTuple):
    """Estimates for some of a file's columns, in bytes."""

    cells: int
    """What reading them adds to the memory in use."""
    numbers: int
    """What those that hold numbers take as such."""


class Source(ABC):
    """A file of rows, which can be read any number of times, a run of rows at a time."""

    is_text = False
    """Whether its cells have no types."""
    needs_byte_order_mark = is_workbook = opens_as_sheet = False
    """These three make a CSV copy open as the original did."""
    habits = Habits()
    skipped = Skipped()
    """The lines that are no rows, complete after one whole reading."""

    def __init__(self, header: Sequence[str], has_header: bool = True) -> None:
        self.has_header = has_header
        self.names = distinct_names(header if has_header else [""] * len(header))
        self.header = list(header) if has_header else self.names
        """The names as the file spells them, which may be empty or repeated."""
        self.reasons: dict[str, str] = {}
        """Why the file itself shows a column to be no measurement."""
        self.header_units: dict[str, str] = {}
        """From a row of units under the header."""
        self.notes: list[str] = []
        """Sentences on how the file was opened."""
        self._positions = {name: position for position, name in enumerate(self.names)}

    @abstractmethod
    def read(self, names: Sequence[str]) -> Iterator[pa.Table]:
        """These columns, in runs of rows."""

    @abstractmethod
    def size(self, names: Sequence[str]) -> Size:
        """Without reading them."""

    def keep_rows(self) -> None:  # noqa: B027
        """From now on, hold in memory what would be slow to read again."""

    def read_for_copy(self) -> Iterator[pa.Table]:
        """All columns, as a Parquet copy should hold them."""
        return self.read(self.names)

    def unsure_rows(self, used: Collection[str]) -> Collection[int]:
        """Of the rows read so far, those whose values may belong to a neighbouring column."""
        return ()

    def place(self, row: int) -> str:
        """Name a row for a message, counting from 1."""
        return f"row {row + 1:,}"

    def positions(self, names: Iterable[str]) -> list[int]:
        return [self._positions[name] for name in names]

    def take_layout(self, layout: Layout) -> None:
        units = zip(self.names, layout.units, strict=False)
        self.header_units = {name: u.strip("()[] ") for name, u in units if cells.is_unit(u)}
        if layout.width > 1 and not self.header[0].strip():  # As pandas, Dask and R write it.
            self.reasons[self.names[0]] = STORED_INDEX


class HeldSource(Source):
    """A file whose format cannot be read in parts."""

    def __init__(
        self, columns: list[pa.ChunkedArray], header: Sequence[str], has_header: bool
    ) -> None:
        super().__init__(header, has_header)
        self._table = pa.table(columns, self.names)

    def read(self, names: Sequence[str]) -> Iterator[pa.Table]:
        return in_runs(self._table.select(self.positions(names)))

    def size(self, names: Sequence[str]) -> Size:
        columns = self._table.select(self.positions(names)).columns
        return Size(0, sum(column.nbytes for column in columns if column.type != pa.string()))


def require_room_for(n_bytes: float) -> None:
    require_room(n_bytes, "Reading the file", "Split it, or save it as Parquet with fewer columns.")


def distinct_names(header: Sequence[str]) -> list[str]:
    """Trim the names, number the empty ones by position, and tell the repeated ones apart."""
    names = [" ".join(name.split()) or f"column_{place}" for place, name in enumerate(header, 1)]
    taken = set(names)
    n_seen: Counter[str] = Counter()
    for position, name in enumerate(names):
        while n_seen[name] and names[position] in taken:
            n_seen[name] += 1
            names[position] = f"{name}_{n_seen[name]}"
        n_seen[name] = n_seen[name] or 1
        taken.add(names[position])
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
