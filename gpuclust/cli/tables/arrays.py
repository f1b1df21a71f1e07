"""NumPy's .npy and .npz files."""

from __future__ import annotations

import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gpuclust.cli.errors import NoRowsError, UserError
from gpuclust.cli.tables.base import Column, Table, chunk_rows
from gpuclust.cli.wording import listed

if TYPE_CHECKING:
    import pyarrow as pa

_NUMBER_KINDS = "biuf"


class ArrayTable(Table):
    """A matrix or a record array. An archive's other 1-D arrays of that length are columns too."""

    def __init__(self, path: Path, name: str | None) -> None:
        try:
            loaded = np.load(path, mmap_mode="r", allow_pickle=False)
            arrays = {"": loaded} if isinstance(loaded, np.ndarray) else _unpack(loaded)
        except (ValueError, EOFError, zipfile.BadZipFile) as error:
            raise UserError(
                "The file is damaged, or holds Python objects. Save an array of numbers with "
                "numpy.save."
            ) from error
        name = _choose_array(arrays, name)
        main = _checked(arrays.pop(name))
        beside = {key: other for key, other in arrays.items() if other.shape == (len(main),)}
        if main.dtype.names:
            self._matrix = None
            header = list(main.dtype.names)
            self._columns = [main[field] for field in header]
        else:
            self._matrix = main.reshape(len(main), -1)
            header = [""] * self._matrix.shape[1]
            self._columns = list(self._matrix.T)
        self._n_main = len(header)
        self._columns += beside.values()
        super().__init__(path, [*header, *beside], len(self._columns))
        self.header = self.names
        self.has_header = self._matrix is None
        if arrays:
            self.notes.append(f"Read the array {name!r}.")

    def read_columns(self, positions: Sequence[int]) -> list[Column]:
        return [self._read_column(position) for position in positions]

    def _read_column(self, position: int) -> Column:
        values = self._columns[position]
        column = Column(position, self.names[position])
        if values.dtype.kind not in _NUMBER_KINDS or values.ndim > 2:
            column.unsuitable = "dates" if values.dtype.kind in "Mm" else "text"
        else:
            column.values = values
            column.unsuitable = "another array" if position >= self._n_main else None
        return column

    def stack(self, columns: Sequence[Column]) -> np.ndarray:
        positions = [column.position for column in columns]
        if self._matrix is None or max(positions) >= self._n_main:
            return super().stack(columns)
        if positions == list(range(self._n_main)):
            return self._matrix
        return self._matrix.take(positions, axis=1)

    def read_runs(self, positions: Sequence[int]) -> Iterator[list[Sequence[str]]]:
        for rows in self._runs():
            yield [_as_texts(self._columns[position][rows]) for position in positions]

    def read_batches(self, used: Sequence[Column]) -> Iterator[pa.RecordBatch]:
        import pyarrow as pa

        for rows in self._runs():
            parts = [
                values[rows].astype(values.dtype.newbyteorder("=")) for values in self._columns
            ]
            arrays = [pa.array(part if part.ndim == 1 else part.tolist()) for part in parts]
            yield pa.record_batch(arrays, names=self.names)

    def _runs(self) -> Iterator[slice]:
        size = chunk_rows(len(self._columns))
        return (slice(start, start + size) for start in range(0, len(self._columns[0]), size))


def _unpack(archive: np.lib.npyio.NpzFile) -> dict[str, np.ndarray]:
    with archive:
        if {"indptr", "format"} <= set(archive) or {"row", "col", "format"} <= set(archive):
            raise UserError(
                "This is a sparse matrix. Save it dense, or first reduce it, for example with "
                "sklearn.decomposition.TruncatedSVD."
            )
        return {name: np.asarray(archive[name]) for name in archive}


def _choose_array(arrays: dict[str, np.ndarray], name: str | None) -> str:
    if name in arrays:
        return name
    matrices = [key for key, values in arrays.items() if values.ndim == 2] or list(arrays)
    if name is None and len(matrices) == 1:
        return matrices[0]
    choices = listed([f"{key} {values.shape}" for key, values in arrays.items()]) or "none"
    raise UserError(f"Name the array to cluster with --array. The file's arrays are: {choices}.")


def _checked(values: np.ndarray) -> np.ndarray:
    if values.ndim not in ((1,) if values.dtype.names else (1, 2)):
        raise UserError(
            f"The array has shape {values.shape}, and rows and columns are needed. Save it again "
            "after X.reshape(len(X), -1)."
        )
    if len(values) == 0:
        raise NoRowsError("The array has no rows.")
    if values.size == 0:
        raise UserError("The array has no columns.")
    if not values.dtype.names and values.dtype.kind not in _NUMBER_KINDS:
        raise UserError(f"The array holds {values.dtype}, and real numbers are needed.")
    return values


def _as_texts(values: np.ndarray) -> list[str]:
    if values.ndim > 1:
        return [f"[{', '.join(_as_texts(row.reshape(-1)))}]" for row in values]
    # The width that NumPy allows for a duration cuts its unit short.
    return list(map(str, values)) if values.dtype.kind == "m" else values.astype(str).tolist()
