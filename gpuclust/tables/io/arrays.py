"""Matrices with a few columns beside them, as in NumPy's .npy and .npz."""

import errno
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gpuclust.tables.errors import NoRowsError, TableError
from gpuclust.tables.frames import from_sequence
from gpuclust.tables.io.options import ReadOptions
from gpuclust.tables.io.source import Size, Source, require_room_for
from gpuclust.wording import listed

# Turning rows into columns is quickest in pieces that the CPU's cache holds.
_RUN_VALUES = 2**21
SPARSE = "The matrix is sparse. Save it dense, or first reduce it, for example with"


class ArraySource(Source):
    """Columns of NumPy's or of Arrow's. Those `beside` the others stay out for a `reason`."""

    def __init__(
        self, own: Sequence[Any], header: Sequence[str], beside: Mapping[str, Any], reason: str
    ) -> None:
        super().__init__([*(header or [""] * len(own)), *beside])
        self.has_header, self.header = bool(header), self.header if header else self.names
        self._columns = dict(zip(self.names, [*own, *beside.values()], strict=True))
        self._n_rows = len(own[0])
        self.reasons = dict.fromkeys(self.names[len(own) :], reason)

    def read(self, names: Sequence[str]) -> Iterator[pa.Table]:
        size = max(1 + _RUN_VALUES // len(self.names), len(self.names))
        for start in range(0, self._n_rows, size):
            parts = [self._columns[name][start : start + size] for name in names]
            yield pa.table(list(map(from_sequence, parts)), list(names))

    def size(self, names: Sequence[str]) -> Size:
        n_bytes = sum(self._columns[name].nbytes for name in names)
        return Size(n_bytes, n_bytes)


def open_numpy(path: Path, options: ReadOptions) -> Source:
    arrays = _load(path)
    if "format" in arrays and {"indptr", "row"} & set(arrays):
        raise TableError(f"{SPARSE} sklearn.decomposition.TruncatedSVD.")
    matrices = [key for key, values in arrays.items() if values.ndim == 2] or list(arrays)
    name = chosen(arrays, options, matrices[0] if len(matrices) == 1 else None)
    main = arrays.pop(name)
    beside = {key: values for key, values in arrays.items() if values.shape == main.shape[:1]}
    source = ArraySource(columns_in(main), main.dtype.names or (), beside, "another array")
    source.notes += [f"Read the array {name!r}."] if arrays else []
    return source


def chosen(arrays: Mapping[str, Any], options: ReadOptions, usual: str | None) -> str:
    """The array that is named, or else the one that the model was fitted on, or the usual one."""
    name = options.part or (options.fitted.part if options.fitted.part in arrays else usual)
    if name is not None and name in arrays:
        return name
    choices = [f"{key} {getattr(values, 'shape', '')}".strip() for key, values in arrays.items()]
    raise TableError(f"Name the array with `array`. The file has: {listed(choices) or 'none'}.")


def columns_in(values: np.ndarray) -> list[np.ndarray]:
    """Of a matrix or a record array."""
    if values.ndim not in ((1,) if values.dtype.names else (1, 2)):
        raise TableError(
            f"The array has shape {values.shape}, and rows and columns are needed. Save it again "
            "after X.reshape(len(X), -1)."
        )
    if values.size == 0:
        raise NoRowsError("The array has no rows, or no columns.")
    if values.dtype.names:
        return [values[name] for name in values.dtype.names]
    if values.dtype.kind not in "biuf":
        raise TableError(f"The array holds {values.dtype}, and real numbers are needed.")
    return list(values.reshape(len(values), -1).T)


def _load(path: Path) -> dict[str, np.ndarray]:
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {path.stem: loaded}
        with loaded:
            require_room_for(sum(member.file_size for member in loaded.zip.infolist()))
            return {key: np.asarray(loaded[key]) for key in loaded}
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise TableError("The file is damaged, or holds Python objects, not numbers.") from error
    except OSError as error:
        if error.errno == errno.ENOMEM:  # Under `ulimit -v`, a map counts like memory.
            require_room_for(path.stat().st_size)
        raise
