"""Reading each file's part of the table: the columns to use, with one meaning in all files."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gpuclust.tables import prose
from gpuclust.tables.column import NUMERIC, Kind
from gpuclust.tables.errors import NoRowsError, TableError
from gpuclust.tables.files.selection import Selection
from gpuclust.tables.frames import Columns, columns_of
from gpuclust.tables.io import spelling
from gpuclust.tables.io.paths import InputFile, require_same_names
from gpuclust.tables.io.reader import Notation, Reader, ends_in_totals
from gpuclust.tables.io.source import Source
from gpuclust.tables.marks import EXCLUDED
from gpuclust.tables.memory import has_room, require_room
from gpuclust.tables.preparer import TablePreparer
from gpuclust.tables.texts import trimmed, without_blanks

# At its peak, preparing holds the numbers as columns, as a matrix, scaled, and as masks.
_COPIES = 4
# A parsed file stays in memory only if that leaves the clustering three quarters of the room.
_ROOM_TO_KEEP = 4


class Plan(NamedTuple):
    """What the largest file has settled for all."""

    file_name: str
    names: list[str]
    asked: Selection
    used: list[str]
    left_out: dict[str, str]
    hints: list[str]
    numeric: dict[str, bool]
    preparer: TablePreparer
    """For the used columns, and not yet fitted."""
    keeps_rows: bool

    @property
    def telling(self) -> list[str]:
        """The columns that may describe a cluster: not the true labels, nor images or the like."""
        silent = {name for name, why in self.left_out.items() if why.startswith("of type")}
        return [name for name in self.names if name not in silent and name != self.asked.truth]

    @property
    def excluded(self) -> set[str]:
        return {name for name, why in self.left_out.items() if why == EXCLUDED}


class Part(NamedTuple):
    """A file's used columns, which stay with the runner. Dask can size a tuple and spill it."""

    plan: Plan
    notation: Notation
    truth: pa.ChunkedArray | None
    table: pa.Table
    weights: np.ndarray | None
    """These two lack a last row of totals."""


def lead(
    asked: Selection, preparer: TablePreparer, local_bytes: int, file: InputFile
) -> Part | None:
    """Read a file and choose its columns. None if it has no rows.

    `local_bytes` is the size of all the files if this process is to hold them all, and else 0.
    """
    with file.unless_empty(), file.opened() as source:
        asked = asked.resolved(source.names)
        reasons = asked.taken_away(source.names)
        candidates = [name for name in source.names if name not in reasons]
        n_shares = max(1, local_bytes / file.size)
        _require_room(source, candidates, n_shares)
        whole = n_shares * source.size(source.names).cells
        if keeps_rows := bool(local_bytes) and has_room(_ROOM_TO_KEEP * whole):
            file.keep(source)
        reader, columns = _read(source, candidates, asked, dict.fromkeys(asked.text or (), False))
        named = [name for name in asked.columns or () if name not in reasons] or None
        preparer.set_params(columns=named, text=asked.text)
        preparer.set_params(latitude=asked.latitude, longitude=asked.longitude)
        used, left_out = preparer.choose({name: columns[name] for name in candidates})
        reasons |= left_out
        left_out = {name: reasons[name] for name in source.names if name in reasons}
        numeric = {name: column.kind in NUMERIC for name, column in columns.items()}
        preparer.set_params(columns=used)
        hints = prose.hints(columns[name] for name, why in left_out.items() if why == Kind.TEXT)
        settled = used, left_out, hints, numeric, preparer, keeps_rows
        plan = Plan(file.name, source.names, asked, *settled)
        return _part(plan, reader, columns)
    return None


def follow(plan: Plan, file: InputFile) -> Part | None:
    with file.unless_empty(), file.opened() as source:
        require_same_names("Its columns", source.names, plan.file_name, plan.names)
        _require_room(source, plan.used, 0)
        if plan.keeps_rows:
            file.keep(source)
        return _part(plan, *_read(source, plan.used, plan.asked, plan.numeric))
    return None


def _require_room(source: Source, names: list[str], n_shares: float) -> None:
    """For this file's cells, and for the numbers of `n_shares` such files."""
    size = source.size(names)
    require_room(
        size.cells + _COPIES * n_shares * size.numbers,
        "Reading and preparing the table",
        "Name fewer columns with `columns`, or fit a part of the rows and label all with predict.",
    )


def _read(
    source: Source, names: list[str], asked: Selection, numeric: dict
) -> tuple[Reader, Columns]:
    roles = {name: name == asked.weights for name in (asked.truth, asked.weights) if name}
    reader = Reader(source, [*names, *roles], numeric | roles)
    runs = list(source.read([*names, *roles]))
    if not runs:
        raise NoRowsError("The file has no rows.")
    return reader, reader.columns(pa.concat_tables(runs))


def _part(plan: Plan, reader: Reader, columns: Columns) -> Part:
    checked = [*plan.used, *filter(None, [plan.asked.weights])]
    table = reader.sound(columns, checked)
    found = columns_of(table)
    notation = reader.notation(checked, quotes=not plan.asked.exclude)
    if ends_in_totals([found[name] for name in plan.used]):
        note = "No cluster for the last row, which holds the totals of the others."
        notation = notation._replace(has_totals=True, notes=[*notation.notes, note])
    n_rows = len(table) - notation.has_totals
    weights = truth = None
    if name := plan.asked.weights:
        weights = _checked_weights(name, found[name].numbers[:n_rows])
    if name := plan.asked.truth:
        truth = without_blanks(trimmed(spelling.spelled(columns[name].stored, columns[name].field)))
    return Part(plan, notation, truth, table.select(range(len(plan.used)))[:n_rows], weights)


def _checked_weights(name: str, weights: np.ndarray) -> np.ndarray:
    if weights.ndim != 1:
        raise TableError(f"`weights`: {name!r} holds lists, and one number a row is needed.")
    if len(wrong := np.flatnonzero((weights < 0) | np.isinf(weights))):
        raise TableError(f"the weight {name!r} is negative or infinite.", int(wrong[0]))
    return weights.astype(np.float64)
