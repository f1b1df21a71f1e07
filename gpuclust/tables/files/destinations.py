"""Refusing now, before any work, a path that could not or should not be written later."""

import os
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from gpuclust.storage.atomic import hidden_folder
from gpuclust.tables.errors import TableError

TABLE_SUFFIXES = (
    ".csv",
    ".tsv",
    ".csv.gz",
    ".tsv.gz",
    ".parquet",
    ".pq",
    ".geoparquet",
    ".h5ad",
    ".npy",
)
PICTURE_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


@contextmanager
def writing() -> Iterator[None]:
    """The atomic writer's errors name their destination."""
    try:
        yield
    except OSError as error:
        raise TableError(f"Cannot write {error.filename}: {error.strerror}.") from error


def is_table_name(path: Path | str) -> bool:
    return str(path).lower().endswith(TABLE_SUFFIXES)


def copy_name(name: str) -> str:
    """The same name, with a suffix added if its format cannot be written."""
    if is_table_name(name):
        return name
    return name + (".npy" if name.lower().endswith(".npz") else ".csv")


def check_file(path: Path | None, suffixes: Sequence[str], inputs: Sequence[Path] = ()) -> None:
    """With no `suffixes` it is a model, which may have any name but replaces only a model."""
    if path is None:
        return
    if suffixes and not path.name.lower().endswith(tuple(suffixes)):
        raise _refusal(path, f"its name must end in {', '.join(suffixes[:-1])} or {suffixes[-1]}")
    if path.exists():
        if not path.is_file():
            raise _refusal(path, "it is a folder or a device")
        if any(other.exists() and path.samefile(other) for other in inputs):
            raise _refusal(path, "it is the input, which is never replaced")
        if not os.access(path, os.W_OK):
            raise _refusal(path, "it is read-only")
        if not suffixes and path.stat().st_size and not _is_model(path):
            raise _refusal(path, "it holds something other than a model")
    _try_writing(path)


def check_folder(folder: Path, names: Sequence[str]) -> None:
    """`names` are those of the files whose copies it is to hold."""
    problem = None
    if folder.is_dir() and any(folder.iterdir()):
        problem = "the folder is not empty, and is never replaced. Name a new one"
    elif folder.exists() and not folder.is_dir():
        problem = "it is a file, and a folder is needed"
    elif not folder.exists() and is_table_name(folder) and folder.suffix.lower() != ".parquet":
        problem = f"each of the {len(names):,} files gets its own copy. Name a folder, such as out/"
    elif os.path.ismount(folder) or folder.resolve() == Path.cwd():
        problem = f"it cannot be replaced in one step. Name a new folder, such as {folder / 'out'}"
    elif len(set(map(copy_name, names))) < len(names):
        problem = "the copies of two files would have the same name"
    if problem is not None:
        raise _refusal(folder, problem)
    _try_writing(folder)


def check_apart(paths: Sequence[Path]) -> None:
    for index, path in enumerate(paths):
        for other in paths[:index]:
            if path.resolve().is_relative_to(other.resolve()):
                raise _refusal(path, f"{other} is written too, and appears in one step")


def _try_writing(path: Path) -> None:
    if not path.resolve().parent.is_dir():
        raise _refusal(path, f"there is no folder {path.parent}")
    with writing(), hidden_folder(path) as folder:
        (folder / path.name).touch()


def _is_model(path: Path) -> bool:
    return zipfile.is_zipfile(path) and zipfile.Path(path, "model.json").exists()


def _refusal(path: Path, problem: str) -> TableError:
    return TableError(f"Cannot write {path}: {problem}.")
