"""Parquet files, whose types pass through to the output."""

from collections.abc import Iterator, Sequence
from functools import partial
from operator import call
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gpuclust.cli.errors import NoRowsError, UserError
from gpuclust.cli.tables import cells, int96, times
from gpuclust.cli.tables.base import Column, Table, chunk_rows
from gpuclust.cli.tables.parquet_schema import other_roles, period_frequency
from gpuclust.cli.tables.parsing import ColumnParser, fill_with_vectors

# An embedding makes rows wide whatever the number of columns.
_BATCH_ROWS = 8192
_READ_BUFFER_BYTES = 2**20

_NUMBER_TYPES = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
_TEXT_TYPES = (pa.types.is_string, pa.types.is_large_string, pa.types.is_string_view)
_LIST_TYPES = (pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list)


class ParquetTable(Table):
    """Columns of numbers, and columns of lists of numbers such as embeddings."""

    def __init__(self, path: Path) -> None:
        self._open = partial(pq.ParquetFile, path, buffer_size=_READ_BUFFER_BYTES, pre_buffer=False)
        try:
            self._file = self._open(coerce_int96_timestamp_unit="us")
        except pa.ArrowException as error:
            raise UserError(f"The file cannot be read as Parquet: {error}") from error
        self._schema = self._file.schema_arrow
        self._n_rows = self._file.metadata.num_rows
        if self._n_rows == 0:
            raise NoRowsError("The file has no rows.")
        super().__init__(path, self._schema.names, len(self._schema))
        self._fine_schema = self._open(metadata=self._file.metadata).schema_arrow
        self._readings: dict[int, int96.Reading] = {}

    def read_columns(self, positions: Sequence[int]) -> list[Column]:
        columns = [self._read_column(position) for position in positions]
        roles = other_roles(self._file)
        for column in columns:
            column.unsuitable = column.unsuitable or roles.get(self.header[column.position])
        # Digits stored as text beside real numbers were made text on purpose: they are codes.
        suitable = [column for column in columns if column.unsuitable is None]
        as_text = [column for column in suitable if _is(self._type(column.position), _TEXT_TYPES)]
        for column in as_text if len(as_text) < len(suitable) else []:
            column.unsuitable = "text"
        pa.default_memory_pool().release_unused()
        return columns

    def read_runs(self, positions: Sequence[int]) -> Iterator[list[Sequence[str]]]:
        fields = [self._schema.field(position) for position in positions]
        for parts in self._read_exactly(positions, chunk_rows(len(positions))):
            yield list(map(_as_texts, parts, fields))

    def read_batches(self, used: Sequence[Column]) -> Iterator[pa.RecordBatch]:
        for parts in self._read_exactly(range(len(self._schema)), _BATCH_ROWS):
            fields = map(pa.Field.with_type, self._schema, (part.type for part in parts))
            yield pa.record_batch(parts, pa.schema(fields, self._schema.metadata))

    def _type(self, position: int) -> pa.DataType:
        kind = self._schema.field(position).type
        return kind.value_type if pa.types.is_dictionary(kind) else kind

    def _read(
        self, file: pq.ParquetFile, positions: Sequence[int], n_rows: int
    ) -> Iterator[list[pa.Array]]:
        """Parquet selects columns by name, and a name may be there more than once."""
        names = [self.header[position] for position in positions]
        repeats = [self.header[:p].count(name) for p, name in zip(positions, names, strict=True)]
        for batch in file.iter_batches(n_rows, columns=list(dict.fromkeys(names))):
            places = map(batch.schema.get_all_field_indices, names)
            yield [batch.column(same[repeat]) for same, repeat in zip(places, repeats, strict=True)]

    def _read_exactly(self, positions: Sequence[int], n_rows: int) -> Iterator[list[pa.Array]]:
        """Like `_read`, with each column of INT96 times in a type that holds all of them."""
        readings = [self._reading(position) for position in positions]
        runs = self._read(self._file, positions, n_rows)
        if set(readings) == {int96.as_coarse}:
            return runs
        pairs = zip(runs, self._read(self._open(), positions, n_rows), strict=True)
        return (list(map(call, readings, coarse, fine)) for coarse, fine in pairs)

    def _reading(self, position: int) -> int96.Reading:
        """Choosing one takes a pass over a column with INT96 times. Others have only one form."""
        has_int96 = self._fine_schema.field(position).type != self._schema.field(position).type
        if has_int96 and position not in self._readings:
            fine = (part for (part,) in self._read(self._open(), [position], _BATCH_ROWS))
            pairs = zip(self._parts(position), fine, strict=True)
            writer = self._file.metadata.created_by or ""
            self._readings[position] = int96.choose_reading(self.names[position], pairs, writer)
        return self._readings.get(position, int96.as_coarse)

    def _parts(self, position: int) -> Iterator[pa.Array]:
        return (part for (part,) in self._read(self._file, [position], _BATCH_ROWS))

    def _read_column(self, position: int) -> Column:
        kind = self._type(position)
        column = Column(position, self.names[position])
        if _is(kind, _TEXT_TYPES):
            return self._parse(position)
        if period_frequency(self._schema.field(position)):
            column.unsuitable = "dates"
        elif _is(kind, _NUMBER_TYPES) or pa.types.is_boolean(kind):
            column.values = np.concatenate([_as_floats(part) for part in self._parts(position)])
            column.unsuitable = cells.TRUTH_UNIT if pa.types.is_boolean(kind) else None
        elif _is(kind, _LIST_TYPES) and _is(kind.value_type, _NUMBER_TYPES):
            self._read_vectors(column)
        else:
            column.unsuitable = "dates" if pa.types.is_temporal(kind) else f"of type {kind}"
        return column

    def _read_vectors(self, column: Column) -> None:
        lengths = []
        flat = []
        for part in self._parts(column.position):
            lengths.append(pc.list_value_length(part).fill_null(0).to_numpy())
            flat.append(_as_floats(part.flatten()))
        fill_with_vectors(column, np.concatenate(flat), np.concatenate(lengths))

    def _parse(self, position: int) -> Column:
        try:
            decimal = cells.settle_decimal_mark(self.read_runs([position]), cells.POINT)
        except UserError:  # Not worth stopping for, in a column that the file calls text.
            return Column(position, self.names[position], unsuitable="text")
        parser = ColumnParser(
            position, self.names[position], decimal.mark if decimal else cells.POINT
        )
        for (texts,) in self.read_runs([position]):
            parser.add(texts)
        return parser.finish()


def _is(kind: pa.DataType, tests: tuple) -> bool:
    return any(test(kind) for test in tests)


def _as_floats(part: pa.Array) -> np.ndarray:
    """Nulls become NaN. Single precision stays so, which halves an embedding's memory."""
    is_narrow = part.type in (pa.float16(), pa.float32())
    floats = part.cast(pa.float32() if is_narrow else pa.float64(), safe=False)
    return floats.to_numpy(zero_copy_only=False)


def _as_texts(part: pa.Array, field: pa.Field) -> list[str]:
    if frequency := period_frequency(field):
        return times.spell_periods(part.cast(pa.int64()), frequency)
    if pa.types.is_duration(part.type):
        return times.spell_durations(part.cast(pa.int64()).to_pylist(), part.type.unit)
    if _is(part.type, _LIST_TYPES) and _is(part.type.value_type, _NUMBER_TYPES):
        items = part.cast(pa.large_list(pa.string())).to_pylist()
        return ["" if row is None else f"[{', '.join(x or 'nan' for x in row)}]" for row in items]
    try:
        values = part.cast(pa.string()).to_pylist()
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # Nested values, or raw bytes.
        values = part.to_pylist()
    return ["" if value is None else str(value) for value in values]
