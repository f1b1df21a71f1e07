"""Users' files as Arrow tables. A library reads each format."""

import encodings
import re
from pathlib import Path

from gpuclust.cli.errors import UserError
from gpuclust.cli.formats import arrays, records
from gpuclust.cli.formats.parquet import ParquetSource
from gpuclust.cli.formats.source import Source
from gpuclust.cli.formats.text import open_text
from gpuclust.cli.formats.workbooks import open_workbook
from gpuclust.cli.options import Reading

__all__ = ["Source", "open_source"]

PARQUET_SUFFIXES = (".parquet", ".pq")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_FOREIGN_SUFFIXES = (".numbers", ".zip", ".h5", ".hdf5", ".feather", ".arrow", ".pkl", ".pt")
_JSON_NAME = re.compile(r"\.(jsonl?|ndjson)(\.(gz|bz2|xz))?$")


def open_source(path: Path, options: Reading) -> Source:
    """Open a file by its suffix. An unknown suffix means text."""
    suffix = path.suffix.lower()
    if suffix in _FOREIGN_SUFFIXES:
        raise UserError(f"{suffix} files are not read. Save the table as CSV, Parquet or .npy.")
    if path.stat().st_size == 0:
        raise UserError("The file is empty.")
    if options.encoding is not None and encodings.search_function(options.encoding.lower()) is None:
        raise UserError(f"--encoding takes a name such as cp1251, not {options.encoding!r}.")
    if options.part is not None and suffix not in (".npz", ".h5ad", *WORKBOOK_SUFFIXES):
        raise UserError("--array and --sheet apply to .npz files, .h5ad files and workbooks.")
    if suffix in WORKBOOK_SUFFIXES:
        return open_workbook(path, options)
    if suffix in PARQUET_SUFFIXES:
        return ParquetSource(path)
    if suffix in (".npy", ".npz"):
        return arrays.open_numpy(path, options.part)
    if suffix == ".h5ad":
        return arrays.open_h5ad(path, options.part)
    if _JSON_NAME.search(path.name.lower()):
        return records.JsonSource(path, options)
    return open_text(path, options)
