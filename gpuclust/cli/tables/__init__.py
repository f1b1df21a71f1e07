"""Users' files as tables: delimited text, Parquet and NumPy arrays."""

from pathlib import Path

from gpuclust.cli.errors import UserError
from gpuclust.cli.tables.arrays import ArrayTable
from gpuclust.cli.tables.base import Column, Table
from gpuclust.cli.tables.layout import TextOptions
from gpuclust.cli.tables.text import TextTable

__all__ = ["Column", "Table", "TextOptions", "open_table"]

PARQUET_SUFFIXES = (".parquet", ".pq")
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers")
_FOREIGN_SUFFIXES = (".json", ".jsonl", ".zip", ".h5", ".hdf5", ".feather", ".arrow", ".pkl", ".pt")


def open_table(path: Path, options: TextOptions | None = None, array: str | None = None) -> Table:
    """Open a file by its suffix; an unknown suffix means text. `array` picks from an .npz."""
    _require_readable(path)
    suffix = path.suffix.lower()
    if array is not None and suffix != ".npz":
        raise UserError("--array applies to .npz files only.")
    if suffix in (".npy", ".npz"):
        return ArrayTable(path, array)
    if suffix in PARQUET_SUFFIXES:
        from gpuclust.cli.tables.parquet import ParquetTable  # PyArrow is slow to import.

        return ParquetTable(path)
    return TextTable(path, options or TextOptions())


def _require_readable(path: Path) -> None:
    suffix = path.suffix.lower()
    if not path.exists():
        raise UserError("There is no such file.")
    if path.is_dir():
        raise UserError("This is a folder. Name one file.")
    if not path.is_file():
        raise UserError("This is a pipe or a device, which cannot be read twice. Save it first.")
    if suffix in _WORKBOOK_SUFFIXES:
        raise UserError("This is a workbook. Save the sheet as CSV (UTF-8), and pass that file.")
    if suffix in _FOREIGN_SUFFIXES:
        raise UserError(f"{suffix} files are not read. Save the table as CSV, Parquet or .npy.")
    if path.stat().st_size == 0:
        raise UserError("The file is empty.")
