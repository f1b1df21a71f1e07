"""Joining runs of rows that may differ in the order and the types of their columns."""

from collections.abc import Iterable, Sequence

import pyarrow as pa

from gpuclust.tables.io.spelling import spelled


def concatenated(tables: Sequence[pa.Table]) -> pa.Table:
    """A column that a table lacks is empty there. The longest table lends its metadata."""
    if len(tables) == 1:
        return tables[0]
    by_length = sorted(tables, key=len)
    fields = {field.name: field for table in [*tables, *by_length] for field in table.schema}
    parts = [dict.fromkeys(fields, pa.chunked_array([pa.nulls(len(table))])) for table in tables]
    for part, table in zip(parts, tables, strict=True):
        part.update(zip(table.column_names, table.columns, strict=True))
    columns = [_in_one_type([one[name] for one in parts], fields[name]) for name in fields]
    typed = map(pa.Field.with_type, fields.values(), (column.type for column in columns))
    return pa.table(columns, schema=pa.schema(typed, by_length[-1].schema.metadata))


def widest(kinds: Iterable[pa.DataType]) -> pa.DataType:
    """The type that holds all of these. Raises ArrowException if there is none."""
    schemas = [pa.schema({"": kind}) for kind in set(kinds)]
    return pa.unify_schemas(schemas, promote_options="permissive").types[0]


def recast(column: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
    """An empty column has only a guessed type, and may take any other."""
    if column.null_count == len(column):
        return pa.chunked_array([pa.nulls(len(column), kind)])
    return column.cast(kind, safe=False)


def _in_one_type(columns: list[pa.ChunkedArray], field: pa.Field) -> pa.ChunkedArray:
    kinds = {column.type for column in columns if column.null_count < len(column)} or {field.type}
    try:  # Among numbers, true and false are 1 and 0.
        kind = widest(kinds - {pa.bool_()} or kinds)
        return pa.chunked_array([c for one in columns for c in recast(one, kind).chunks], kind)
    except pa.ArrowException:
        return _in_one_type([spelled(column, field) for column in columns], field)
