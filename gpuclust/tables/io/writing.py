"""A copy of a file with more columns, as text or as Parquet."""

import gzip
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import chain
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gpuclust.tables import marks, objects
from gpuclust.tables.column import Column
from gpuclust.tables.io import spelling
from gpuclust.tables.io.joining import recast
from gpuclust.tables.io.reader import Notation
from gpuclust.tables.io.source import Source, regrouped

# Row groups of about this size keep Parquet quick to read and the writer lean.
_ROW_GROUP_BYTES = 64 * 2**20
# gzip's own default; Python's 9 takes several times as long for a few per cent.
_GZIP_LEVEL = 6


def write_parquet(sink: BinaryIO, source: Source, notation: Notation, added: pa.Table) -> None:
    runs = (_typed(run, source.is_text, notation) for run in source.read_for_copy())
    groups = regrouped(_extended(runs, added), _ROW_GROUP_BYTES)
    first = next(groups)
    with pq.ParquetWriter(sink, first.schema) as writer:
        for group in chain([first], groups):
            writer.write_table(group)


def write_text(
    sink: BinaryIO, name: str, source: Source, notation: Notation, added: pa.Table
) -> None:
    """A file that a spreadsheet opens already is copied as it is, formulas and all."""
    separator = ";" if notation.habits.separator == ";" else ","
    separator = "\t" if name.endswith((".tsv", ".tsv.gz")) else separator
    style = spelling.Style(separator, source.is_text, not source.opens_as_sheet, source.is_workbook)
    mark = notation.habits.mark if source.is_text else "."
    columns = [_added_text(mark, *one) for one in zip(added.columns, added.schema, strict=True)]
    added = pa.table(columns, added.column_names)
    header = [*source.header, *added.column_names]
    titles = pa.table([[title] for title in header], header)
    with gzip.open(sink, "wb", _GZIP_LEVEL) if name.endswith(".gz") else nullcontext(sink) as file:
        file.write("\ufeff".encode() * source.needs_byte_order_mark)
        for run in chain([titles], _extended(source.read_for_copy(), added)):
            file.write(spelling.as_lines(run, style))


def _added_text(mark: str, column: pa.ChunkedArray, field: pa.Field) -> pa.ChunkedArray:
    """Numbers get the input's decimal mark, and names must not run as formulas."""
    if pa.types.is_string(column.type):
        return spelling.guarded(spelling.spelled(column, field))
    return (
        column if mark == "." else pc.replace_substring(spelling.spelled(column, field), ".", mark)
    )


def _extended(runs: Iterable[pa.Table], added: pa.Table) -> Iterator[pa.Table]:
    start = 0
    for run in runs:
        for name, column in zip(added.column_names, added.columns, strict=True):
            run = run.append_column(name, column.slice(start, len(run)))
        start += len(run)
        yield run


def _typed(run: pa.Table, is_text: bool, notation: Notation) -> pa.Table:
    """Parquet has one type for a column, so one with none or with several needs a choice."""
    is_open = [is_text or objects.is_mixed(kind) for kind in run.schema.types]
    if not any(is_open):
        return run
    triples = zip(run.schema, run.columns, is_open, strict=True)
    columns = [_in_one_type(f, cells, notation) if needs else cells for f, cells, needs in triples]
    return pa.table(columns, run.column_names)


def _in_one_type(field: pa.Field, cells: pa.ChunkedArray, notation: Notation) -> Any:
    """Numbers if they were used as such and lose nothing, and else text."""
    if field.name in notation.types:
        column = Column(marks.marked(field, habits=notation.habits), cells, must_parse=True)
        return recast(column.cells, notation.types[field.name])
    texts = spelling.spelled(cells, field)
    return pc.if_else(pc.equal(texts, ""), None, texts)
