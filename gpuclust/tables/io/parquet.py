"""Parquet files, whose types pass through to the output."""

import base64
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from gpuclust.tables.column import without_views
from gpuclust.tables.errors import NoRowsError, TableError
from gpuclust.tables.frames import with_roles
from gpuclust.tables.io import int96
from gpuclust.tables.io.background import stop_if_abandoned
from gpuclust.tables.io.source import Size, Source
from gpuclust.tables.io.spelling import period_frequency
from gpuclust.tables.marks import CATEGORIES
from gpuclust.tables.parsing import is_number_type

_RUN_BYTES = 2**24
_MOST_RUN_ROWS = 65_536
_WEIGHED_ROWS = 256
_READ_BUFFER_BYTES = 2**20


class ParquetSource(Source):
    def __init__(self, path: Path) -> None:
        self._open = partial(pq.ParquetFile, path, buffer_size=_READ_BUFFER_BYTES, pre_buffer=False)
        try:
            self._file = self._open(coerce_int96_timestamp_unit="us")
        except pa.ArrowException as error:
            raise TableError(f"The file cannot be read as Parquet: {error}") from error
        metadata, self._schema = self._file.metadata, self._file.schema_arrow
        if metadata.num_rows == 0:
            raise NoRowsError("The file has no rows.")
        super().__init__(self._schema.names)
        counters: dict[str, Iterator[int]] = defaultdict(count)
        self._repeats = [next(counters[name]) for name in self.header]
        n_filling = 1 + _RUN_BYTES * metadata.num_rows // path.stat().st_size
        self._run_rows = min(_MOST_RUN_ROWS, n_filling)
        self._marked = with_roles(self._schema)
        roles = _other_roles(self._file)
        pairs = zip(self.names, self.header, strict=True)
        self.reasons = {name: roles[stored] for name, stored in pairs if stored in roles}

    def read(self, names: Sequence[str]) -> Iterator[pa.Table]:
        positions = self.positions(names)
        fields = map(pa.Field.with_name, map(self._marked.__getitem__, positions), names)
        schema = pa.schema([field.with_type(without_views(field.type)) for field in fields])
        return (pa.table(parts, schema=schema) for parts in self._read(self._file, positions))

    def size(self, names: Sequence[str]) -> Size:
        """Judging by the first rows, since the file's own sizes are those of packed values."""
        wanted = list(dict.fromkeys(self.header[position] for position in self.positions(names)))
        first = next(self._file.iter_batches(_WEIGHED_ROWS, columns=wanted))
        scale = self._file.metadata.num_rows / len(first)
        plain = [c for c in first.columns if not pa.types.is_dictionary(c.type)]
        numeric = (c for c in plain if is_number_type(getattr(c.type, "value_type", c.type)))
        return Size(*(int(scale * sum(c.nbytes for c in some)) for some in (plain, numeric)))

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
        repeats = [self._repeats[position] for position in positions]
        for batch in file.iter_batches(self._run_rows, columns=list(dict.fromkeys(names))):
            stop_if_abandoned()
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
