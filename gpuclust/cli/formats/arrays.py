"""Matrices with a few columns beside them: NumPy's .npy and .npz, and AnnData's .h5ad."""

import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gpuclust.cli.errors import NoRowsError, UserError
from gpuclust.cli.formats.source import Source
from gpuclust.wording import listed

# Turning rows into columns is quickest in pieces that the CPU's cache holds.
_RUN_VALUES = 2**21
_SPARSE = "The matrix is sparse. Save it dense, or first reduce it, for example with"


class ArraySource(Source):
    """A matrix or a record array. The arrays `beside` it have a value for each of its rows."""

    def __init__(
        self, main: np.ndarray, beside: Mapping[str, np.ndarray], header: Sequence[str] = ()
    ) -> None:
        _require_table(main)
        header = main.dtype.names or header
        own = [main[f] for f in main.dtype.names or ()] or list(main.reshape(len(main), -1).T)
        super().__init__([*(header or [""] * len(own)), *beside], has_header=bool(header))
        self._columns = dict(zip(self.names, [*own, *beside.values()], strict=True))
        self._n_rows = len(main)
        self.reasons = dict.fromkeys(self.names[len(own) :], "another array")

    def read(self, names: Sequence[str]) -> Iterator[pa.Table]:
        size = 1 + _RUN_VALUES // len(self.names)
        for start in range(0, self._n_rows, size):
            parts = [self._columns[name][start : start + size] for name in names]
            yield pa.table(list(map(_as_arrow, parts)), list(names))


def open_numpy(path: Path, name: str | None) -> Source:
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return ArraySource(loaded, {})
        with loaded:
            arrays = {key: np.asarray(loaded[key]) for key in loaded}
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise UserError("The file is damaged, or holds Python objects, not numbers.") from error
    if "format" in arrays and {"indptr", "row"} & set(arrays):
        raise UserError(f"{_SPARSE} sklearn.decomposition.TruncatedSVD.")
    matrices = [key for key, values in arrays.items() if values.ndim == 2] or list(arrays)
    name = _chosen(arrays, name or (matrices[0] if len(matrices) == 1 else None))
    main = arrays.pop(name)
    source = ArraySource(main, {key: a for key, a in arrays.items() if a.shape == main.shape[:1]})
    source.notes += [f"Read the array {name!r}."] if arrays else []
    return source


def open_h5ad(path: Path, name: str | None) -> Source:
    """The principal components if they are there, or else X, beside the columns of `obs`."""
    try:
        import h5py
    except ImportError as error:
        raise UserError('This needs h5py. In a clone, run: pip install ".[h5ad]"') from error
    try:
        with h5py.File(path) as file:
            matrices = {**file.get("obsm", {}), **({"X": file["X"]} if "X" in file else {})}
            name = _chosen(matrices, name or ("X_pca" if "X_pca" in matrices else "X"))
            if not isinstance(matrices[name], h5py.Dataset):
                raise UserError(f"{_SPARSE} scanpy.pp.pca.")
            main = matrices[name][()]
            obs, var = file["obs"], file["var"]
            keys = [obs.attrs["_index"], *obs.attrs["column-order"]]
            beside = {key: _annotation(obs[key]) for key in keys}
            numbered = [f"{name}_{number}" for number in range(1, main.shape[1] + 1)]
            header = list(_annotation(var[var.attrs["_index"]])) if name == "X" else numbered
    except (OSError, KeyError) as error:
        raise UserError(f"The file cannot be read as AnnData 0.8 or later: {error}.") from error
    source = ArraySource(main, beside, header)
    source.reasons = dict.fromkeys(source.reasons, "annotations")
    source.notes.append(f"Read the array {name!r}.")
    return source


def _annotation(stored: Any) -> np.ndarray:
    """A column of an AnnData frame: an array, or a group for categories or for empty cells."""
    if hasattr(stored, "dtype"):
        return (stored.asstr() if stored.dtype.kind in "OS" else stored)[()]
    if "codes" in stored:
        return np.array([*map(str, _annotation(stored["categories"])), None])[stored["codes"][()]]
    return np.ma.MaskedArray(_annotation(stored["values"]), stored["mask"][()])


def _chosen(arrays: Mapping[str, Any], name: str | None) -> str:
    if name is not None and name in arrays:
        return name
    choices = [f"{key} {getattr(values, 'shape', '')}".strip() for key, values in arrays.items()]
    raise UserError(f"Name the array with --array. The file has: {listed(choices) or 'none'}.")


def _require_table(values: np.ndarray) -> None:
    if values.ndim not in ((1,) if values.dtype.names else (1, 2)):
        raise UserError(
            f"The array has shape {values.shape}, and rows and columns are needed. Save it again "
            "after X.reshape(len(X), -1)."
        )
    if values.size == 0:
        raise NoRowsError("The array has no rows, or no columns.")
    if not values.dtype.names and values.dtype.kind not in "biuf":
        raise UserError(f"The array holds {values.dtype}, and real numbers are needed.")


def _as_arrow(values: np.ndarray) -> pa.Array:
    if values.ndim > 1:
        return pa.FixedSizeListArray.from_arrays(_as_arrow(values.reshape(-1)), values[0].size)
    try:
        native = values.astype(values.dtype.newbyteorder("="))
        return pa.array(native, pa.string() if values.dtype.kind in "OS" else None)
    except pa.ArrowException:  # Complex numbers, long doubles, or times in months.
        return pa.array(values.astype(str))
