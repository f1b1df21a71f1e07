"""Parquet files, whose types pass through to the output."""

import base64
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from gpuclust.cli.errors import NoRowsError, UserError
from gpuclust.cli.formats import int96
from gpuclust.cli.formats.source import Source
from gpuclust.cli.formats.spelling import period_frequency
from gpuclust.tables.marks import CATEGORIES

_RUN_BYTES = 2**24
_MOST_RUN_ROWS = 65_536
_READ_BUFFER_BYTES = 2**20


class ParquetSource(Source):
    def __init__(self, path: Path) -> None:
        self._open = partial(pq.ParquetFile, path, buffer_size=_READ_BUFFER_BYTES, pre_buffer=False)
        try:
            self._file = self._open(coerce_int96_timestamp_unit="us")
        except pa.ArrowException as error:
            raise UserError(f"The file cannot be read as Parquet: {error}") from error
        metadata, self._schema = self._file.metadata, self._file.schema_arrow
        if metadata.num_rows == 0:
            raise NoRowsError("The file has no rows.")
        super().__init__(self._schema.names)
        n_filling = 1 + _RUN_BYTES * metadata.num_rows // path.stat().st_size
        self._run_rows = min(_MOST_RUN_ROWS, n_filling)
        roles = _other_roles(self._file)
        pairs = zip(self.names, self.header, strict=True)
        self.reasons = {name: roles[stored] for name, stored in pairs if stored in roles}

    def read(self, names: Sequence[str]) -> Iterator[pa.Table]:
        positions = [self.names.index(name) for name in names]
        fields = map(pa.Field.with_name, map(self._schema.field, positions), names)
        plain = (f.with_type(pa.string()) if f.type == pa.string_view() else f for f in fields)
        schema = pa.schema(plain, self._schema.metadata)  # Arrow cannot take rows from views.
        return (pa.table(parts, schema=schema) for parts in self._read(self._file, positions))

    def read_for_copy(self) -> Iterator[pa.Table]:
        """Under the stored names, with each column of INT96 times in a type that holds them."""
        fine = self._open()
        types = zip(self._schema.types, fine.schema_arrow.types, strict=True)
        times = [position for position, (one, other) in enumerate(types) if one != other]
        readings = [self._choose_reading(position, fine) for position in times]
        fine_runs = self._read(fine, times)
        for parts in self._read(self._file, range(len(self.names))):
            fine_parts = next(fine_runs) if times else []
            for position, reading, part in zip(times, readings, fine_parts, strict=True):
                parts[position] = reading(parts[position], part)
            fields = map(pa.Field.with_type, self._schema, (part.type for part in parts))
            yield pa.table(parts, schema=pa.schema(fields, self._schema.metadata))

    def _read(self, file: pq.ParquetFile, positions: Sequence[int]) -> Iterator[list[pa.Array]]:
        """Parquet selects columns by name, and a name may be there more than once."""
        names = [self.header[position] for position in positions]
        repeats = [self.header[:p].count(name) for p, name in zip(positions, names, strict=True)]
        for batch in file.iter_batches(self._run_rows, columns=list(dict.fromkeys(names))):
            places = map(batch.schema.get_all_field_indices, names)
            yield [batch.column(same[repeat]) for same, repeat in zip(places, repeats, strict=True)]

    def _choose_reading(self, position: int, fine: pq.ParquetFile) -> int96.Reading:
        runs = zip(self._read(self._file, [position]), self._read(fine, [position]), strict=True)
        pairs = ((one, other) for (one,), (other,) in runs)
        return int96.choose_reading(self.names[position], pairs, fine.metadata.created_by or "")


def _other_roles(file: pq.ParquetFile) -> dict[str, str]:
    """What the file's writer recorded about columns that Arrow reads as plain numbers."""
    roles = {field.name: "dates" for field in file.schema_arrow if period_frequency(field)}
    if written := (file.metadata.metadata or {}).get(b"ARROW:schema"):
        fields = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(written)))
        roles |= {field.name: CATEGORIES for field in fields if pa.types.is_dictionary(field.type)}
    return roles
