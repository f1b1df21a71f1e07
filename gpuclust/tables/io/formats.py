"""Which reader a file needs."""

import encodings
import re
from pathlib import Path

from gpuclust.tables.decimals import named_mark
from gpuclust.tables.errors import TableError
from gpuclust.tables.io.annotated import open_h5ad
from gpuclust.tables.io.arrays import open_numpy
from gpuclust.tables.io.options import ReadOptions
from gpuclust.tables.io.parquet import ParquetSource
from gpuclust.tables.io.records import open_json
from gpuclust.tables.io.source import Source
from gpuclust.tables.io.text import TextSource
from gpuclust.tables.io.workbooks import open_workbook

PARQUET_SUFFIXES = (".parquet", ".pq", ".geoparquet")
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_FOREIGN_SUFFIXES = (".numbers", ".zip", ".h5", ".hdf5", ".feather", ".arrow", ".pkl", ".pt")
_JSON_NAME = re.compile(r"\.(jsonl?|ndjson)(\.(gz|bz2|xz))?$")


def open_source(path: Path, options: ReadOptions) -> Source:
    """Open a file by its suffix. An unknown suffix means text."""
    suffix, decimal = path.suffix.lower(), named_mark(options.decimal)
    if suffix in _FOREIGN_SUFFIXES:
        raise TableError(f"{suffix} files are not read. Save the table as CSV, Parquet or .npy.")
    if path.stat().st_size == 0:
        raise TableError("The file is empty.")
    if options.encoding is not None and encodings.search_function(options.encoding.lower()) is None:
        raise TableError(f"`encoding` takes a name such as cp1251, not {options.encoding!r}.")
    if options.part is not None and suffix not in (".npz", ".h5ad", *_WORKBOOK_SUFFIXES):
        raise TableError("`array` and `sheet` apply to .npz files, .h5ad files and workbooks.")
    source = _open(path, suffix, options)
    source.habits = source.habits._replace(decimal=decimal, part=options.part or "")
    return source


def _open(path: Path, suffix: str, options: ReadOptions) -> Source:
    if suffix in _WORKBOOK_SUFFIXES:
        return open_workbook(path, options)
    if suffix in PARQUET_SUFFIXES:
        return ParquetSource(path)
    if suffix in (".npy", ".npz"):
        return open_numpy(path, options)
    if suffix == ".h5ad":
        return open_h5ad(path, options)
    if _JSON_NAME.search(path.name.lower()):
        return open_json(path, options)
    return TextSource(path, options)
