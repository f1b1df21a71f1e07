"""JSON with an object for each row. PyArrow's own reader refuses NaN and columns of mixed types."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from gpuclust.cli.errors import NoRowsError, UserError
from gpuclust.cli.formats import decoding
from gpuclust.cli.formats.joining import concatenated
from gpuclust.cli.formats.source import Source
from gpuclust.cli.options import Reading

_PARSED_ROWS = 4096
_RUN_ROWS = 65_536


class JsonSource(Source):
    """Held whole, since any row may bring a new key. {"a": {"b": 1}} has the column a.b."""

    has_text = True

    def __init__(self, path: Path, options: Reading) -> None:
        with decoding.opened(path, options.encoding or decoding.encoding_of(path)) as file:
            rows = _objects(file)
            runs = list(map(_as_table, iter(lambda: list(islice(rows, _PARSED_ROWS)), [])))
        if not sum(map(len, runs)):
            raise NoRowsError("The file has no rows.")
        table = concatenated(runs)
        super().__init__(table.column_names)
        self._table = table.rename_columns(self.names)

    def read(self, names: Sequence[str]) -> Iterator[pa.Table]:
        table = self._table.select(names)
        return (table.slice(start, _RUN_ROWS) for start in range(0, len(table), _RUN_ROWS))


def _objects(file: Any) -> Iterator[dict]:
    """One on each line, or all in one list."""
    for line, text in filter(lambda pair: pair[1].strip(), enumerate(file, 1)):
        is_list = text.lstrip().startswith("[")
        try:
            rows = json.loads(text + file.read()) if is_list else [json.loads(text)]
            yield from ({**row} for row in rows)
        except json.JSONDecodeError as error:
            place = line + is_list * (error.lineno - 1)
            raise UserError(f"Line {place:,} is not valid JSON: {error.msg}.") from error
        except TypeError as error:
            raise UserError(f"From line {line:,} on, each row must be a JSON object.") from error


def _as_table(rows: list[dict]) -> pa.Table:
    keys = dict.fromkeys(chain(*rows))
    table = pa.table({key: _as_column([row.get(key) for row in rows]) for key in keys})
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _as_column(values: list) -> pa.Array:
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError):  # Mixed types, or an id of many digits.
        return pa.array([v if v is None or isinstance(v, str) else json.dumps(v) for v in values])
