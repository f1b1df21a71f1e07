"""What a Parquet file's writer recorded about columns that Arrow reads as plain numbers."""

import base64
import json

import pyarrow as pa
import pyarrow.parquet as pq

from gpuclust.cli.tables.base import STORED_INDEX


def other_roles(file: pq.ParquetFile) -> dict[str, str]:
    """The reason against each column that its writer knew to be no measurement, by name."""
    schema = file.schema_arrow
    pandas = schema.pandas_metadata or {}
    categories = [
        column.get("field_name", column.get("name"))
        for column in pandas.get("columns", [])
        if column.get("pandas_type") == "categorical"
    ]
    if written := (file.metadata.metadata or {}).get(b"ARROW:schema"):
        fields = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(written)))
        categories += [field.name for field in fields if pa.types.is_dictionary(field.type)]
    # A range of row numbers is described by a dictionary, and has no column.
    indexes = [name for name in pandas.get("index_columns", []) if isinstance(name, str)]
    return dict.fromkeys(categories, "categories") | dict.fromkeys(indexes, STORED_INDEX)


def period_frequency(field: pa.Field) -> str | None:
    """Such as "M", for pandas periods. Arrow knows their type only once pandas has used it."""
    if getattr(field.type, "extension_name", None) == "pandas.period":
        return field.type.freq
    notes = field.metadata or {}
    if notes.get(b"ARROW:extension:name") == b"pandas.period":
        return json.loads(notes[b"ARROW:extension:metadata"])["freq"]
    return None
