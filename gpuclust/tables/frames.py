"""Any kind of table as Arrow columns of a few plain kinds."""

from collections import Counter
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.utils import check_array

from gpuclust.inputs import is_dask
from gpuclust.tables import marks
from gpuclust.tables.errors import MEND, TableError
from gpuclust.wording import counted, excerpt, listed

_MOST_GRADES = 15
_NUMBER = r"^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)$"
_NUMBER_TYPES = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_null)
_TEXT_TYPES = (pa.types.is_string, pa.types.is_large_string, pa.types.is_string_view)
_LIST_TYPES = (pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list)


class Kind(StrEnum):
    NUMBERS = "numbers"
    LISTS = "lists"
    TRUTHS = "true or false"
    DATES = "dates"
    TEXT = "text"
    OTHER = "other"


@dataclass(frozen=True)
class Column:
    field: pa.Field
    stored: pa.ChunkedArray

    @property
    def name(self) -> str:
        return self.field.name

    @cached_property
    def cells(self) -> pa.ChunkedArray:
        """The values without their dictionary or extension type."""
        cells = self.stored
        if isinstance(cells.type, pa.BaseExtensionType):
            cells = pa.chunked_array([c.storage for c in cells.chunks], cells.type.storage_type)
        if pa.types.is_dictionary(cells.type):
            plain = _plain(cells.type.value_type)
            parts = [chunk.dictionary.cast(plain).take(chunk.indices) for chunk in cells.chunks]
            return pa.chunked_array(parts, plain)
        return cells

    @cached_property
    def kind(self) -> Kind:
        stored = self.cells.type
        if _is(stored, _NUMBER_TYPES):
            return Kind.NUMBERS
        if _is(stored, _LIST_TYPES) and _is(stored.value_type, _NUMBER_TYPES):
            return Kind.LISTS
        if pa.types.is_boolean(stored):
            return Kind.TRUTHS
        if pa.types.is_temporal(stored) and not pa.types.is_interval(stored):
            return Kind.DATES
        return Kind.TEXT if _is(stored, _TEXT_TYPES) else Kind.OTHER

    @cached_property
    def texts(self) -> pa.ChunkedArray:
        """Trimmed, with null for an empty cell."""
        if self.kind in (Kind.LISTS, Kind.OTHER):
            raise self.holds_no("text")
        texts = pc.utf8_trim_whitespace(self.cells.cast(pa.large_string()))
        is_empty = pc.or_kleene(pc.equal(texts, ""), pc.is_null(self.cells, nan_is_null=True))
        return pc.if_else(is_empty, None, texts)

    @cached_property
    def numbers(self) -> np.ndarray:
        """A number for each row, or for lists a row of numbers. An empty cell is NaN."""
        if self.kind == Kind.LISTS:
            return self._vectors()
        if self.kind in (Kind.DATES, Kind.OTHER):
            raise self.holds_no("numbers")
        try:
            return _as_floats(self.texts if self.kind == Kind.TEXT else self.cells)
        except pa.ArrowInvalid:
            row = pc.index(self._are_numbers, False).as_py()
            raise TableError(
                f"column {self.name!r} holds {excerpt(self.texts[row].as_py())!r}, which is no "
                f"number. {MEND}",
                row,
            ) from None

    @cached_property
    def mostly_spells_numbers(self) -> bool:
        """Of text. A word among numbers is a fault, except among a few levels such as 1, 2, 3+."""
        n_numbers = pc.sum(self._are_numbers, min_count=0).as_py()
        if 2 * n_numbers <= self.n_filled:
            return False
        return n_numbers == self.n_filled or self.n_distinct > min(_MOST_GRADES, self.n_filled / 2)

    @cached_property
    def _are_numbers(self) -> pa.ChunkedArray:
        return pc.match_substring_regex(self.texts, _NUMBER, ignore_case=True)

    @property
    def width(self) -> int:
        return self.numbers.shape[1] if self.kind == Kind.LISTS else 1

    @property
    def longest(self) -> int:
        """Of its lists, which unlike for `width` may differ in length."""
        return int(self._lengths.max(initial=0))

    @property
    def is_ragged(self) -> bool:
        """Whether no length of list has a majority, as with token ids. A few others are faults."""
        return 2 * np.bincount(self._lengths)[1:].max(initial=0) <= self.n_filled

    @property
    def part_names(self) -> list[str]:
        if self.kind != Kind.LISTS:
            return [self.name]
        return [f"{self.name}[{index}]" for index in range(self.width)]

    @cached_property
    def n_distinct(self) -> int:
        cells = self.cells if pa.types.is_integer(self.cells.type) else self.texts
        return pc.count_distinct(cells).as_py()

    @cached_property
    def n_filled(self) -> int:
        if self.kind == Kind.LISTS:
            return int(np.count_nonzero(self._lengths))
        cells = self.texts if self.kind == Kind.TEXT else self.cells
        return len(cells) - (pc.sum(pc.is_null(cells, nan_is_null=True)).as_py() or 0)

    def holds_no(self, wanted: str) -> TableError:
        return TableError(
            f"Column {self.name!r} holds no {wanted}: its type is {excerpt(str(self.cells.type))}."
        )

    @cached_property
    def _lengths(self) -> np.ndarray:
        return pc.list_value_length(self.cells).fill_null(0).to_numpy()

    def _vectors(self) -> np.ndarray:
        is_filled = self._lengths > 0
        width = int(np.bincount(self._lengths[is_filled], minlength=1).argmax())
        if len(odd := np.flatnonzero(is_filled & (self._lengths != width))):
            found = counted(int(self._lengths[odd[0]]), "number")
            raise TableError(
                f"column {self.name!r} holds {found}, where most rows have {width:,}. {MEND}",
                int(odd[0]),
            )
        filled = _as_floats(pc.list_flatten(self.cells)).reshape(self.n_filled, width)
        if is_filled.all():
            return filled
        vectors = np.full((len(is_filled), width), np.nan, filled.dtype)
        vectors[is_filled] = filled
        return vectors


def has_names(table: Any) -> bool:
    """Whether this is a frame or a table, and not a bare matrix."""
    is_arrow = hasattr(table, "__arrow_c_stream__") and not hasattr(table, "dtype")
    return type(table) is dict or is_pandas(table) or is_arrow


def is_pandas(table: Any) -> bool:
    return hasattr(table, "iloc") and hasattr(table, "columns")


def columns_of(table: Any, wanted: list[str] | None = None) -> dict[str, Column]:
    """The columns by name, or those of `wanted` that are there. A matrix's are x0, x1 and so on."""
    if is_dask(table) or hasattr(type(table), "collect"):
        raise TableError("The table is lazy. Fit on a sample in memory, and transform in batches.")
    if is_pandas(table) and hasattr(table, "to_arrow"):  # cuDF
        table = table.to_arrow()
    if is_pandas(table):
        named = [(str(name), series) for name, series in table.items()]
        columns = [_from_pandas(*pair) for pair in named if wanted is None or pair[0] in wanted]
    else:
        arrow = pa.table(table) if has_names(table) else _from_matrix(table)
        pairs = zip(_with_pandas_roles(arrow.schema), arrow.columns, strict=True)
        columns = [Column(*pair) for pair in pairs if wanted is None or pair[0].name in wanted]
    for name, count in Counter(column.name for column in columns).items():
        if count > 1:
            raise TableError(f"The table has {count} columns named {name!r}. Rename them.")
    return {column.name: column for column in columns}


def length_of(columns: dict[str, Column]) -> int:
    return next((len(column.stored) for column in columns.values()), 0)


def renamed(columns: dict[str, Column], names: list[str]) -> dict[str, Column]:
    """A matrix's columns are matched by position."""
    if len(columns) != len(names):
        raise TableError(
            f"X has {len(columns)} features, but TablePreparer is expecting {len(names)} features "
            "as input."
        )
    pairs = zip(names, columns.values(), strict=True)
    return {name: Column(column.field.with_name(name), column.stored) for name, column in pairs}


def require_names(table: dict[str, Column], given: Any, parameter: str) -> list[str]:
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


def _from_pandas(name: str, series: Any) -> Column:
    if hasattr(series, "sparse"):
        series = series.sparse.to_dense()
    if series.dtype.name.startswith("period"):
        series = series.dt.start_time
    if hasattr(series, "cat") and series.cat.categories.dtype.kind == "O":  # As from pandas.cut.
        series = series.astype("string").astype("category")
    try:
        cells = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # Objects of several types, as from a spreadsheet.
        cells = pa.array(series.astype("string"))
    stored = cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])
    return Column(pa.field(name, stored.type), stored)


def _from_matrix(rows: Any) -> pa.Table:
    matrix = check_array(rows, dtype=[np.float64, np.float32], ensure_all_finite=False, order="F")
    kind = pa.from_numpy_dtype(matrix.dtype)
    fields = [marks.marked(pa.field(f"x{i}", kind), unnamed=True) for i in range(matrix.shape[1])]
    return pa.table(list(matrix.T), schema=pa.schema(fields))


def _with_pandas_roles(schema: pa.Schema) -> list[pa.Field]:
    """Parquet keeps pandas' index as a column, and its categories of numbers as plain numbers."""
    written = schema.pandas_metadata or {}
    roles = {
        column.get("field_name"): marks.CATEGORIES
        for column in written.get("columns", [])
        if column.get("pandas_type") == "categorical"
    }
    indices = [name for name in written.get("index_columns", []) if isinstance(name, str)]
    roles |= dict.fromkeys(indices, marks.STORED_INDEX)
    return [marks.marked(f, marks.reason_of(f) or roles.get(f.name)) for f in schema]


def _is(stored: pa.DataType, tests: tuple) -> bool:
    return any(test(stored) for test in tests)


def _plain(stored: pa.DataType) -> pa.DataType:
    """Arrow cannot take from string views, which Polars uses."""
    return pa.large_string() if pa.types.is_string_view(stored) else stored


def _as_floats(cells: pa.ChunkedArray) -> np.ndarray:
    """Single precision stays so, which halves an embedding's memory."""
    is_narrow = cells.type in (pa.float16(), pa.float32())
    return cells.cast(pa.float32() if is_narrow else pa.float64(), safe=False).to_numpy()
