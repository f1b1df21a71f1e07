"""AnnData's .h5ad: one of its matrices, beside the annotations of its rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gpuclust.tables.errors import NoRowsError, TableError
from gpuclust.tables.frames import from_sequence
from gpuclust.tables.io.arrays import SPARSE, ArraySource, chosen, columns_in
from gpuclust.tables.io.options import ReadOptions
from gpuclust.tables.io.source import Source, require_room_for
from gpuclust.wording import listed

_OLD = (
    "The file is from an anndata before 0.8. Save it again with a current one: "
    'anndata.read_h5ad("old.h5ad").write_h5ad("new.h5ad").'
)


def is_h5ad(path: Path | str) -> bool:
    return str(path).lower().endswith(".h5ad")


@contextmanager
def opened_h5ad(path: Path) -> Iterator[Any]:
    try:
        import h5py
    except ImportError as error:
        raise TableError('This needs h5py. In a clone, run: pip install ".[h5ad]"') from error
    try:
        with h5py.File(path) as file:
            if isinstance(file["obs"], h5py.Dataset) or "__categories" in file["obs"]:
                raise TableError(_OLD)
            yield file
    except (OSError, KeyError) as error:
        raise TableError(f"The file cannot be read as AnnData: {error}.") from error


def open_h5ad(path: Path, options: ReadOptions) -> Source:
    """The principal components if they are there, or else X, beside the columns of `obs`."""
    with opened_h5ad(path) as file:
        matrices = {**file.get("obsm", {}), **({"X": file["X"]} if "X" in file else {})}
        matrices = {name: one for name, one in matrices.items() if getattr(one, "shape", True)}
        name = chosen(matrices, options, "X_pca" if "X_pca" in matrices else "X")
        own, header = _own_columns(file, name, matrices)
        beside = _frame(file["obs"], with_index=True)
    source = ArraySource(own, header, beside, "annotations")
    source.notes.append(f"Read the array {name!r}.")
    return source


def _own_columns(file: Any, name: str, matrices: dict[str, Any]) -> tuple[list[Any], list[str]]:
    """With their names."""
    stored = matrices[name]
    if _is_sparse(stored):
        dense = [key for key, other in matrices.items() if not _is_sparse(other)]
        others = f" Or pass `array` with one of: {listed(dense)}." if dense else ""
        raise TableError(f"{SPARSE} scanpy.pp.pca.{others}")
    if "column-order" in stored.attrs:
        if not (frame := _frame(stored, with_index=False)):
            raise NoRowsError(f"{name} has no columns.")
        return list(frame.values()), list(frame)
    require_room_for(stored.nbytes)
    columns = columns_in(stored[()])
    if name == "X":
        return columns, annotation(file["var"][file["var"].attrs["_index"]]).to_pylist()
    return columns, [f"{name}_{number}" for number in range(1, len(columns) + 1)]


def _is_sparse(stored: Any) -> bool:
    return not hasattr(stored, "dtype") and "column-order" not in stored.attrs


def _frame(group: Any, with_index: bool) -> dict[str, Any]:
    keys = [group.attrs["_index"]] * with_index + list(group.attrs["column-order"])
    return {key: annotation(group[key]) for key in keys}


def annotation(stored: Any) -> Any:
    """A column of a frame: an array, or a group for categories or for empty cells."""
    if hasattr(stored, "dtype"):
        return from_sequence((stored.asstr() if stored.dtype.kind in "OS" else stored)[()])
    if "codes" in stored:
        codes, levels = stored["codes"][()], pa.chunked_array([annotation(stored["categories"])])
        is_ordered = bool(stored.attrs.get("ordered", False))
        return pa.DictionaryArray.from_arrays(codes, levels.combine_chunks(), codes < 0, is_ordered)
    values = annotation(stored["values"])
    return values.take(pa.array(np.arange(len(values)), mask=stored["mask"][()]))
