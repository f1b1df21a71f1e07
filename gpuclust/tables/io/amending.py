"""An .h5ad file's own bytes with more columns in `obs`, so that nothing else can change."""

import io
import shutil
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def write_h5ad(sink: BinaryIO, original: Path, added: pa.Table) -> None:
    import h5py

    with original.open("rb") as file:
        amended = _Amended(file)
        with h5py.File(amended, "r+") as copy:
            _add_columns(copy["obs"], added, h5py.string_dtype())
        file.seek(0)
        shutil.copyfileobj(file, sink)
    for start, data in amended.changes:
        sink.seek(start)
        sink.write(data)
    sink.truncate(amended.size)


class _Amended(io.RawIOBase):
    """A file whose changes stay in memory. HDF5 can crash once a full disk fails a write."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._place = file, 0
        self.size = file.seek(0, io.SEEK_END)
        self.changes: list[tuple[int, bytes]] = []

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._place = offset + (0, self._place, self.size)[whence]
        return self._place

    def truncate(self, size: int | None = None) -> int:
        self.size = self._place if size is None else size
        return self.size

    def write(self, data: Any) -> int:
        self.changes.append((self._place, written := bytes(data)))
        self.size = max(self.size, self.seek(len(written), io.SEEK_CUR))
        return len(written)

    def readinto(self, buffer: Any) -> int:
        view, first = memoryview(buffer).cast("B"), self._place
        self._file.seek(first)
        view[:] = self._file.read(len(view)).ljust(len(view), b"\0")
        for start, data in self.changes:
            low, high = max(start, first), min(start + len(data), first + len(view))
            if low < high:
                view[low - first : high - first] = data[low - start : high - start]
        self._place += len(view)
        return len(view)


def _add_columns(cells: Any, added: pa.Table, strings: np.dtype) -> None:
    for name, column in zip(added.column_names, added.columns, strict=True):
        if pa.types.is_integer(column.type) or pa.types.is_string(column.type):
            # scanpy takes only text for a group's name.
            levels = column.unique().drop_null().sort()
            group = _tagged(cells.create_group(name), "categorical")
            group.attrs["ordered"] = False
            codes = pc.index_in(column, levels).fill_null(-1).to_numpy()
            _tagged(group.create_dataset("codes", data=codes), "array")
            texts = np.array(levels.cast(pa.string()).to_pylist(), strings)
            _tagged(group.create_dataset("categories", data=texts), "string-array")
        else:
            filled = column.fill_null(False) if pa.types.is_boolean(column.type) else column
            _tagged(cells.create_dataset(name, data=filled.to_numpy()), "array")
    order = [*cells.attrs["column-order"], *added.column_names]
    cells.attrs["column-order"] = np.array(order, strings)


def _tagged(element: Any, encoding: str) -> Any:
    element.attrs.update({"encoding-type": encoding, "encoding-version": "0.2.0"})
    return element
