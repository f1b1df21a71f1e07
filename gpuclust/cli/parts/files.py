"""The files that a pattern matches, and the folder that takes their labelled copies."""

import glob
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from dask.utils import natural_sort_key

from gpuclust.cli import drafts, output
from gpuclust.cli.errors import UserError


class PartFile(NamedTuple):
    path: Path
    """Absolute, since a worker has its own working folder."""

    name: str
    """The path below the folder that all the files share."""

    size: int
    modified: int

    def require_unchanged(self) -> None:
        status = self.path.stat()
        if (status.st_size, status.st_mtime_ns) != (self.size, self.modified):
            raise UserError("The file changed while it was being clustered. Run the command again.")

    @property
    def output_name(self) -> str:
        """The same name, with a suffix added if its format cannot be written."""
        if is_table_name(self.name):
            return self.name
        return self.name + (".npy" if self.name.lower().endswith(".npz") else ".csv")


def is_table_name(path: Path | str) -> bool:
    return str(path).lower().endswith(output.TABLE_SUFFIXES)


def matching_files(pattern: Path) -> list[PartFile]:
    """The files in the order of their names, with part-2 before part-10."""
    if pattern.is_dir():
        raise UserError(f"This is a folder. Name its files, as in '{pattern / '*.parquet'}'.")
    found = [pattern] if pattern.exists() else glob.glob(str(pattern.expanduser()), recursive=True)
    names = {os.path.abspath(name) for name in found if not os.path.isdir(name)}
    paths = [Path(name) for name in sorted(sorted(names), key=natural_sort_key)]
    if not paths:
        raise UserError("No file matches this name.")
    shared = os.path.commonpath([path.parent for path in paths])
    return [
        PartFile(path, str(path.relative_to(shared)), status.st_size, status.st_mtime_ns)
        for path, status in zip(paths, map(Path.stat, paths), strict=True)
    ]


class Draft(NamedTuple):
    """A hidden folder that stands in for the output until every file is written."""

    folder: Path

    paths: dict[str, Path]
    """Where to write the copy of each input, by the input's name."""


@contextmanager
def drafting(destination: Path, files: Sequence[PartFile]) -> Iterator[Draft]:
    """Check `destination` now, and make it appear in one step once the block has succeeded."""
    is_one_file = len(files) == 1 and is_table_name(destination)
    if is_one_file:
        output.check_destination(destination, output.TABLE_SUFFIXES, files[0].path)
    else:
        _check_folder(destination, files)
    target = destination.resolve()
    with drafts.hidden_folder(destination) as hidden:
        folder = hidden / "files"
        names = {file.name: target.name if is_one_file else file.output_name for file in files}
        draft = Draft(folder, {name: folder / new_name for name, new_name in names.items()})
        for path in draft.paths.values():
            path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        for leftover in list(folder.rglob(f"{drafts.HIDDEN_PREFIX}*")):
            shutil.rmtree(leftover)  # From a worker that died as it wrote.
        drafts.publish(folder / target.name if is_one_file else folder, destination)


def _check_folder(folder: Path, files: Sequence[PartFile]) -> None:
    problem = None
    if folder.is_dir() and any(folder.iterdir()):
        problem = "the folder is not empty, and is never replaced. Name a new one"
    elif folder.exists() and not folder.is_dir():
        problem = "it is a file, and a folder is needed"
    elif not folder.exists() and is_table_name(folder) and folder.suffix.lower() != ".parquet":
        problem = f"each of the {len(files):,} files gets its own copy. Name a folder, such as out/"
    elif os.path.ismount(folder) or folder.resolve() == Path.cwd():
        problem = f"it cannot be replaced in one step. Name a new folder, such as {folder / 'out'}"
    elif not folder.resolve().parent.is_dir():
        problem = f"there is no folder {folder.parent}"
    elif len({file.output_name for file in files}) < len(files):
        problem = "the copies of two files would have the same name"
    if problem is not None:
        raise UserError(f"Cannot write {folder}: {problem}.")
