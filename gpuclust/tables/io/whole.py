"""`read_table`: files as one table in memory."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from gpuclust.tables import choice, frames, objects
from gpuclust.tables.errors import NoRowsError, TableError
from gpuclust.tables.io.joining import concatenated
from gpuclust.tables.io.options import ReadOptions
from gpuclust.tables.io.paths import InputFile, matching_files, require_same_names
from gpuclust.tables.io.reader import Notation, Reader, ends_in_totals, require_agreement
from gpuclust.tables.io.source import require_room_for
from gpuclust.tables.marks import Habits
from gpuclust.wording import counted


def read_table(
    path: str | os.PathLike[str],
    *,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    skip_lines: int = 0,
    no_quotes: bool = False,
    encoding: str | None = None,
    sheet: str | None = None,
    array: str | None = None,
) -> pa.Table:
    """Read a file as `gpuclust fit` does, so that `TablePreparer` gives the same matrix.

    Titles, footnotes and a last row of totals are skipped. A format with types keeps them. Text
    becomes numbers wherever that loses no leading zero, digit or stray cell, and dates stay as they
    are written.

    Parameters
    ----------
    path : str or path-like
        CSV or similar text, a workbook, Parquet, JSON, .npy, .npz or .h5ad. A pattern such as
        "parts/*.csv" makes one table of many files.
    separator : str, optional
        One character, or "tab", or "space" for any whitespace.
    decimal : {"point", "comma"}, optional
    header : bool, optional
        Whether the first row holds names.
    skip_lines : int, default=0
    no_quotes : bool, default=False
        Read " as an ordinary character.
    encoding : str, optional
        Such as "cp1251". UTF-8, UTF-16 and Windows-1252 need no name.
    sheet, array : str, optional
        Of a workbook, or of an .npz or .h5ad file.

    Returns
    -------
    pyarrow.Table
        Its fields' metadata keeps what their types cannot, such as a unit.

    Raises
    ------
    gpuclust.tables.TableError
        A `ValueError`, which names the cause and what to change.
    MemoryError
        Before the reading starts, with the amount needed.

    Examples
    --------
    >>> import gpuclust, pathlib
    >>> _ = pathlib.Path("shops.csv").write_text("Shops\\nzip;rent\\n01067;1.250,50\\n80331;980\\n")
    >>> gpuclust.read_table("shops.csv").to_pydict()
    {'zip': ['01067', '80331'], 'rent': [1250.5, 980.0]}
    """
    if not isinstance(skip_lines, int) or skip_lines < 0:
        raise TableError(f"`skip_lines` takes a count, not {skip_lines!r}.")
    options = ReadOptions(
        separator=separator,
        decimal=decimal,
        header=header,
        skip_lines=skip_lines,
        no_quotes=no_quotes,
        encoding=encoding,
        part=sheet or array,
    )
    return read_whole(matching_files(Path(path), options))


def read_whole(files: Sequence[InputFile], fitted: Habits | None = None) -> pa.Table:
    """`fitted` settles what the files leave open."""
    found = {file.name: _read(file, fitted) for file in files}
    parts = {name: part for name, part in found.items() if part is not None}
    if not parts:
        raise NoRowsError("The files have no rows.")
    (first_name, (first, _)), *_ = parts.items()
    for name, (table, _) in parts.items():
        require_same_names(
            f"The columns of {name}", table.column_names, first_name, first.column_names
        )
    require_agreement({name: notation for name, (_, notation) in parts.items()})
    return concatenated([table for table, _ in parts.values()])


def _read(file: InputFile, fitted: Habits | None) -> tuple[pa.Table, Notation] | None:
    with file.unless_empty(), file.opened() as source:
        require_room_for(sum(source.size(source.names)))
        source.keep_rows()
        reader = Reader(source, source.names, {}, fitted=fitted)
        columns = reader.columns(pa.concat_tables(source.read(source.names)))
        reader.require_no_header(columns)
        for column in columns.values():
            column.require_clear_mark()
            reader.remember(column)
        amounts = [column for column in columns.values() if not choice.reason_against(column)]
        table = frames.as_table(
            column.settled() if source.is_text or objects.is_mixed(column.stored.type) else column
            for column in columns.values()
        )
        if unsure := source.unsure_rows(source.names):
            warnings.warn(
                f"{file.name}: {counted(len(unsure), 'row')} had too few cells to tell which is "
                f"which, and came out empty. The first is {source.place(min(unsure))}.",
                stacklevel=5,
            )
        table = reader.without_unsure_rows(table)
        return table[: len(table) - ends_in_totals(amounts)], reader.notation(source.names)
    return None
