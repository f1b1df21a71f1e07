"""The input: one file, or those that a pattern matches."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from gpuclust.tables.errors import NoRowsError, TableError
from gpuclust.tables.io.formats import open_source
from gpuclust.tables.io.options import ReadOptions
from gpuclust.tables.io.source import HeldSource, Source
from gpuclust.wording import listed


class InputFile:
    """`path` is absolute, since a worker has its own working folder."""

    def __init__(
        self, path: Path, shared_folder: str, options: ReadOptions, is_alone: bool
    ) -> None:
        self.path, self.name = path, str(path.relative_to(shared_folder))
        self.size, self._modified = path.stat().st_size, path.stat().st_mtime_ns
        self.options, self._is_alone = options, is_alone
        self._source: Source | None = None
        """A lone file stays open, since a workbook or an archive is slow to open for each pass."""

    def keep(self, source: Source) -> None:
        """Hold the rows of this file's source, so that it is parsed only once."""
        source.keep_rows()
        if source.is_text or isinstance(source, HeldSource):
            self._source = source

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_source": None}

    def unless_empty(self) -> AbstractContextManager[Any]:
        """Among other files, one with no rows is no mistake, and only ends the block."""
        return nullcontext() if self._is_alone else suppress(NoRowsError)

    @contextmanager
    def opened(self) -> Iterator[Source]:
        """An error in the block names the file, and the line of its row."""
        try:
            self._require_unchanged()
            try:
                source = self._source or open_source(self.path, self.options)
                self._source = source if self._is_alone else self._source
                yield source
            except TableError as error:
                raise (
                    error if error.row is None else error.in_place(source.place(error.row))
                ) from None
            finally:  # A file that changes as it is read can fail in any way. This is the cause.
                self._require_unchanged()
        except TableError as error:
            name = "" if self._is_alone else f"{self.name}: "
            raise type(error)(name + error.problem, None, error.when_fitting) from error.__cause__

    def _require_unchanged(self) -> None:
        """Labels belong to the rows that were read."""
        if not os.access(self.path, os.R_OK):
            raise TableError(f"{self.path} cannot be read. Any workers need it at that path too.")
        status = self.path.stat()
        if (status.st_size, status.st_mtime_ns) != (self.size, self._modified):
            raise TableError("The file changed while it was being read. Start again.")


def require_same_names(whose: str, names: Iterable[str], other: str, others: Iterable[str]) -> None:
    if differing := sorted(set(names) ^ set(others)):
        raise TableError(f"{whose} differ from {other}'s in {listed(differing)}.")


def is_pattern(name: Path) -> bool:
    return not name.exists() and glob.escape(str(name)) != str(name)


def matching_files(name: Path, options: ReadOptions) -> list[InputFile]:
    """In the order of their names, with part-2 before part-10."""
    found = [str(name)]
    if is_pattern(name):
        found = glob.glob(str(name.expanduser()), recursive=True)
    elif not name.exists():
        raise TableError("There is no such file.")
    elif name.is_dir():
        raise TableError(f"This is a folder. Name its files, as in '{name / '*.parquet'}'.")
    elif not name.is_file():
        raise TableError("This is a pipe or a device, which cannot be read twice. Save it first.")
    names = sorted({os.path.abspath(one) for one in found if os.path.isfile(one)})
    paths = [Path(one) for one in sorted(names, key=_with_numbers)]
    if not paths:
        raise TableError("No file matches this name.")
    shared = os.path.commonpath([path.parent for path in paths])
    return [InputFile(path, shared, options, len(paths) == 1) for path in paths]


def _with_numbers(name: str) -> list[int | str]:
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]
