"""Writing the input's rows with their clusters, so that a failure never leaves half a file."""

import csv
import gzip
import io
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np

from gpuclust.cli.drafts import hidden_folder, naming_errors, replacing
from gpuclust.cli.errors import UserError
from gpuclust.cli.tables import PARQUET_SUFFIXES, Column, Table
from gpuclust.cli.tables.base import unused_name

TABLE_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", *PARQUET_SUFFIXES, ".npy")
PICTURE_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")

# Row groups of about this size keep Parquet quick to read and the writer lean.
_ROW_GROUP_BYTES = 64 * 2**20
# gzip's own default; Python's 9 takes several times as long for a few per cent.
_GZIP_LEVEL = 6


def check_destination(path: Path, suffixes: Sequence[str], source: Path | None = None) -> None:
    """Raise UserError now for whatever would stop the write later."""
    problem = None
    if not path.name.lower().endswith(tuple(suffixes)):
        problem = f"its name must end in {', '.join(suffixes[:-1])} or {suffixes[-1]}"
    elif path.exists() and not path.is_file():
        problem = "it is a folder or a device"
    elif source is not None and path.exists() and source.exists() and path.samefile(source):
        problem = "it is the input, which is never replaced"
    elif not path.resolve().parent.is_dir():
        problem = f"there is no folder {path.parent}"
    elif path.exists() and not os.access(path, os.W_OK):
        problem = "it is read-only"
    if problem is not None:
        raise UserError(f"Cannot write {path}: {problem}.")
    with hidden_folder(path) as folder, naming_errors(path):
        (folder / path.name).touch()


def cluster_column(names: Sequence[str]) -> str:
    """The name of the new column: 'cluster', unless the table has one already."""
    return unused_name("cluster", {name.lower() for name in names})


def write_labelled(
    path: Path, table: Table, used: Sequence[Column], labels: np.ma.MaskedArray
) -> None:
    """Write the table's rows and `labels`, in the format that the suffix of `path` names."""
    table.require_unchanged()
    suffix = path.suffix.lower()
    with replacing(path) as file:
        if suffix == ".npy":
            np.save(file, labels.data)
        elif suffix in PARQUET_SUFFIXES:
            _write_parquet(file, table, used, labels)
        else:
            _write_text(file, path.name.lower(), table, labels)


def _write_text(raw: BinaryIO, name: str, table: Table, labels: np.ma.MaskedArray) -> None:
    separator = "\t" if name.endswith((".tsv", ".tsv.gz")) else table.separator
    with (
        gzip.open(raw, "wt", _GZIP_LEVEL, encoding=table.encoding, newline="")
        if name.endswith(".gz")
        else io.TextIOWrapper(raw, table.encoding, newline="")
    ) as file:
        header = [[name] for name in [*table.header, cluster_column(table.names)]]
        file.write(_as_lines(header, separator))
        start = 0
        for columns in table.read_runs(range(len(table.names))):
            stop = start + len(columns[0])
            file.write(_as_lines([*columns, labels[start:stop].tolist()], separator))
            start = stop


def _as_lines(columns: Sequence[Sequence], separator: str) -> str:
    """Spell a run of rows. None, which a masked label becomes, is an empty cell."""
    # A writer that ends lines with LF may not quote a cell for holding a CR.
    has_return = any("\r" in "".join(texts) for texts in columns[:-1])
    text = io.StringIO()
    writer = csv.writer(
        text,
        delimiter=separator,
        lineterminator="\n",
        quoting=csv.QUOTE_ALL if has_return else csv.QUOTE_MINIMAL,
    )
    writer.writerows(zip(*columns, strict=True))
    return text.getvalue()


def _write_parquet(
    file: BinaryIO, table: Table, used: Sequence[Column], labels: np.ma.MaskedArray
) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def labelled() -> Iterator[pa.RecordBatch]:
        start = 0
        for batch in table.read_batches(used):
            part = labels[start : start + len(batch)]
            yield batch.append_column(name, pa.array(part.data, mask=np.ma.getmaskarray(part)))
            start += len(batch)

    name = cluster_column(table.names)
    batches = labelled()
    group = [next(batches)]
    size = group[0].nbytes
    with pq.ParquetWriter(file, group[0].schema) as writer:
        for batch in batches:
            if size >= _ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(group))
                group, size = [], 0
            group.append(batch)
            size += batch.nbytes
        writer.write_table(pa.Table.from_batches(group))
