"""Any kind of table in memory, as columns by name."""

from collections import Counter
from collections.abc import Collection, Iterable
from datetime import date, time, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.utils import check_array

from gpuclust.inputs import is_dask
from gpuclust.tables import decimals, geometry, marks, objects
from gpuclust.tables.column import Column
from gpuclust.tables.errors import TableError
from gpuclust.tables.texts import in_runs
from gpuclust.wording import listed

Columns = dict[str, Column]
"""A table too, whose columns keep what has been worked out about them."""

_WORDS_OR_TIMES = (str, date, time, timedelta)


def has_names(table: Any) -> bool:
    """Whether this is a frame or a table, and not a bare matrix."""
    is_arrow = hasattr(table, "__arrow_c_stream__") and not hasattr(table, "dtype")
    is_record = isinstance(table, np.ndarray) and table.dtype.names is not None
    return type(table) is dict or is_pandas(table) or is_arrow or is_record


def is_pandas(table: Any) -> bool:
    return hasattr(table, "iloc") and hasattr(table, "columns")


def is_polars(table: Any) -> bool:
    return type(table).__module__.startswith("polars.") and hasattr(table, "columns")


def columns_of(
    table: Any,
    wanted: Collection[str] | None = None,
    decimal: str | None = None,
    fitted: marks.Habits | None = None,
) -> Columns:
    """The columns by name, or those of `wanted` that are there. A matrix's are x0, x1 and so on.

    Text that no reader has seen takes the mark that `decimal` names, or else `settle_mark`'s.
    """
    if is_dask(table) or hasattr(type(table), "collect"):
        raise TableError("The table is lazy. Fit on a sample in memory, and transform in batches.")
    columns = _columns(table, None if wanted is None else set(wanted))
    for name, count in Counter(column.name for column in columns).items():
        if count > 1:
            raise TableError(f"The table has {count} columns named {name!r}. Rename them.")
    if len({len(column.stored) for column in columns}) > 1:
        raise TableError("The columns differ in length.")
    found = {column.name: column for column in columns}
    unread = {c.name: c for c in columns if marks.habits_of(c.field) is None and c.is_written}
    habits = marks.Habits(decimals.named_mark(decimal))
    if unread and not habits.decimal:
        texts = pa.table({n: c.plain for n, c in unread.items() if not c.is_categorical})
        habits = decimals.settle_mark(in_runs(texts), unread, habits, fitted)
    return found | {
        name: Column(marks.marked(column.field, habits=habits), column.stored)
        for name, column in unread.items()
    }


def as_table(columns: Iterable[Column]) -> pa.Table:
    columns = list(columns)
    return pa.table([c.stored for c in columns], schema=pa.schema([c.field for c in columns]))


def length_of(columns: Columns) -> int:
    return next((len(column.stored) for column in columns.values()), 0)


def renamed(columns: Columns, names: list[str]) -> Columns:
    """A matrix's columns are matched by position."""
    if len(columns) != len(names):
        raise TableError(
            f"X has {len(columns)} features, but TablePreparer is expecting {len(names)} features "
            "as input."
        )
    pairs = zip(names, columns.values(), strict=True)
    return {name: Column(column.field.with_name(name), column.stored) for name, column in pairs}


def require_names(table: Columns, given: Any, parameter: str) -> list[str]:
    """One name or several, as text and without repeats."""
    if given is None:
        return []
    names = [str(given)] if np.isscalar(given) else list(dict.fromkeys(map(str, given)))
    for name in names:
        if name not in table:
            raise TableError(
                f"`{parameter}`: there is no column {name!r}. The columns are "
                f"{listed(list(table))}."
            )
    return names


def with_roles(schema: pa.Schema) -> list[pa.Field]:
    """The fields, marked with what the schema says of them: an index, categories or geometry."""
    written = schema.pandas_metadata or {}
    reasons, contents = {}, geometry.declared(schema)
    for column in written.get("columns", []):
        if column.get("pandas_type") == "categorical":  # Parquet reads those of numbers as plain.
            reasons[column.get("field_name")] = marks.CATEGORIES
            if (column.get("metadata") or {}).get("ordered"):
                contents[column.get("field_name")] = marks.RANKS
    indices = [name for name in written.get("index_columns", []) if isinstance(name, str)]
    reasons |= dict.fromkeys(indices, marks.STORED_INDEX)
    return [
        marks.marked(f, marks.reason_of(f) or reasons.get(f.name), content=contents.get(f.name, ""))
        for f in schema
    ]


def _columns(table: Any, wanted: set[str] | None) -> list[Column]:
    if is_pandas(table) and hasattr(table, "to_arrow"):  # cuDF and GeoPandas
        table = table.to_arrow()
    named: Iterable[tuple[Any, Any]]
    if type(table) is dict or is_pandas(table):
        named = table.items()
    elif is_polars(table):
        named = table.to_dict().items()
    elif isinstance(table, np.ndarray) and table.dtype.names:
        named = ((name, table[name]) for name in table.dtype.names)
    elif has_names(table):
        arrow = table if isinstance(table, pa.Table) else pa.table(table)
        named = zip(
            arrow.column_names, map(Column, with_roles(arrow.schema), arrow.columns), strict=True
        )
    else:
        named = _from_matrix(table).items()
    return [_as_column(str(n), cells) for n, cells in named if wanted is None or str(n) in wanted]


def _as_column(name: str, given: Any) -> Column:
    if isinstance(given, Column):
        return given
    if hasattr(given, "iloc"):
        cells = _from_pandas(given)
    elif type(given).__module__.startswith("polars."):
        cells = _from_polars(given)
    else:
        cells = from_sequence(given)
    stored = cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])
    return Column(pa.field(name, stored.type), stored)


def from_sequence(values: Any) -> Any:
    """A list or an array as Arrow's. The rows of a matrix become lists."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if not isinstance(values, np.ndarray) or values.dtype.kind == "O":
        is_typed = hasattr(values, "dtype") and not isinstance(values, np.ndarray)
        return pa.array(values) if is_typed else objects.as_column(_as_list(values))
    if values.ndim > 1:
        return pa.FixedSizeListArray.from_arrays(from_sequence(values.reshape(-1)), values[0].size)
    try:
        native = values.astype(values.dtype.newbyteorder("="), copy=False)
        return pa.array(native, pa.string() if values.dtype.kind == "S" else None)
    except pa.ArrowException:  # Complex numbers, long doubles, or times in months.
        return pa.array(values.astype(str))


def _as_list(values: Any) -> list[Any]:
    return values.tolist() if isinstance(values, np.ndarray) else list(values)


def _from_pandas(series: Any) -> Any:
    if hasattr(series, "sparse"):
        series = series.sparse.to_dense()
    if series.dtype.name.startswith("period"):
        series = series.dt.start_time
    if hasattr(series, "cat") and series.cat.categories.dtype.kind == "O":  # As from pandas.cut.
        names = pa.array(map(objects.spelled_value, series.cat.categories), pa.string())
        codes = series.cat.codes.to_numpy()
        return pa.DictionaryArray.from_arrays(codes, names, codes < 0, series.cat.ordered)
    if series.dtype == object or series.dtype.kind == "c":
        return objects.as_column(series.to_numpy(object, na_value=None).tolist())
    return pa.array(series, from_pandas=True)


def _from_polars(series: Any) -> Any:
    """Arrow has no type for Polars' objects, nor for integers of 128 bits."""
    if str(series.dtype) in ("Object", "Int128", "UInt128"):
        return objects.as_column(series.to_list())
    return series.to_arrow()


def _from_matrix(rows: Any) -> Columns:
    """One with words or times among its cells is a table, whose columns differ in kind."""
    parts = _mixed_columns(rows)
    if parts is None:
        kinds = [np.float64, np.float32]
        parts = check_array(rows, dtype=kinds, ensure_all_finite=False, order="F").T
    columns = (_as_column(f"x{place}", part) for place, part in enumerate(parts))
    return {c.name: Column(marks.marked(c.field, unnamed=True), c.stored) for c in columns}


def _mixed_columns(rows: Any) -> np.ndarray | None:
    if isinstance(rows, list | tuple) and len(rows) and isinstance(rows[0], list | tuple):
        rows = np.array(rows, object)
    if not isinstance(rows, np.ndarray) or rows.ndim != 2 or rows.dtype.kind not in "OUST":
        return None
    kinds = set(map(type, rows.flat)) if rows.dtype == object else {str}
    is_mixed = any(issubclass(kind, _WORDS_OR_TIMES) or kind.__name__ == "NAType" for kind in kinds)
    return rows.T if is_mixed else None
