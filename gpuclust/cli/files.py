"""The input: one file, or those that a pattern matches."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from gpuclust.cli.errors import NoRowsError, UserError
from gpuclust.cli.formats import Source, open_source
from gpuclust.cli.options import Reading
from gpuclust.tables import TableError

_PARAMETER = re.compile(r"`(columns|exclude|scale|metric|latitude|longitude)`")


class InputFile:
    """`path` is absolute, since a worker has its own working folder."""

    def __init__(self, path: Path, shared_folder: str, options: Reading, is_alone: bool) -> None:
        self.path, self.name = path, str(path.relative_to(shared_folder))
        self.size, self._modified = path.stat().st_size, path.stat().st_mtime_ns
        self._options, self._is_alone = options, is_alone
        self._source: Source | None = None
        """A lone file stays open, since a workbook or an archive is slow to open for each pass."""

    def unless_empty(self) -> AbstractContextManager[Any]:
        """Among other files, one with no rows is no mistake, and only ends the block."""
        return nullcontext() if self._is_alone else suppress(NoRowsError)

    @contextmanager
    def opened(self) -> Iterator[Source]:
        """An error in the block names the file, and the line of its row."""
        try:
            self._require_unchanged()
            try:
                source = self._source or open_source(self.path, self._options)
                source.decimal = self._options.decimal
                self._source = source if self._is_alone else None
                yield source
            except TableError as error:
                place = "" if error.row is None else source.place(error.row)
                raise UserError(with_flags(error.worded(place))) from error
            finally:  # A file that changes as it is read can fail in any way. This is the cause.
                self._require_unchanged()
        except UserError as error:
            raise error if self._is_alone else type(error)(f"{self.name}: {error}") from None

    def _require_unchanged(self) -> None:
        """Labels belong to the rows that were read."""
        if not os.access(self.path, os.R_OK):
            raise UserError(f"{self.path} cannot be read. Any workers need it at that path too.")
        status = self.path.stat()
        if (status.st_size, status.st_mtime_ns) != (self.size, self._modified):
            raise UserError("The file changed while it was being clustered. Run the command again.")


def with_flags(message: str) -> str:
    """Name TablePreparer's parameters as the options that set them."""
    return _PARAMETER.sub(r"--\1", message)


def is_pattern(name: Path) -> bool:
    return not name.exists() and glob.escape(str(name)) != str(name)


def matching_files(name: Path, options: Reading) -> list[InputFile]:
    """In the order of their names, with part-2 before part-10."""
    found = [str(name)]
    if is_pattern(name):
        found = glob.glob(str(name.expanduser()), recursive=True)
    elif not name.exists():
        raise UserError("There is no such file.")
    elif name.is_dir():
        raise UserError(f"This is a folder. Name its files, as in '{name / '*.parquet'}'.")
    elif not name.is_file():
        raise UserError("This is a pipe or a device, which cannot be read twice. Save it first.")
    names = sorted({os.path.abspath(one) for one in found if os.path.isfile(one)})
    paths = [Path(one) for one in sorted(names, key=_with_numbers)]
    if not paths:
        raise UserError("No file matches this name.")
    shared = os.path.commonpath([path.parent for path in paths])
    return [InputFile(path, shared, options, len(paths) == 1) for path in paths]


def _with_numbers(name: str) -> list[int | str]:
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]
