"""Failures that the command line reports as one message, with no traceback."""

import os
import sys
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import typer


class UserError(Exception):
    """Something to mend in the file or the options. The message says what, and how."""


class NoRowsError(UserError):
    """A table with no rows, which is no mistake in one file among many."""


@contextmanager
def reporting_errors(file: Path | None = None) -> Iterator[None]:
    """Print warnings and an error as plain lines on standard error; an error exits with 1."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: tell(f"warning: {message}")
        try:
            yield
        except (BrokenPipeError, typer.Exit):
            raise
        except Exception as error:
            if os.environ.get("GPUCLUST_TRACEBACK"):
                raise
            tell(f"error: {'' if file is None else f'{file}: '}{_explain(error)}")
            raise typer.Exit(1) from error


@contextmanager
def writing() -> Iterator[None]:
    """The atomic writer's errors name their destination."""
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot write {error.filename}: {error.strerror}.") from error


def tell(message: str) -> None:
    print(printable(message, sys.stderr), file=sys.stderr)


def printable(text: str, stream: TextIO) -> str:
    """Escape what the stream cannot encode, and control characters, which a terminal would obey."""
    shown = "".join(repr(c)[1:-1] if unicodedata.category(c) == "Cc" else c for c in text)
    encoding = stream.encoding or "utf-8"
    return shown.encode(encoding, "backslashreplace").decode(encoding)


def _explain(error: Exception) -> str:
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, MemoryError):
        return str(error) or "There is not enough memory."
    if isinstance(error, OSError):
        return f"{error.strerror or error}."
    return f"{type(error).__name__}: {error} (set GPUCLUST_TRACEBACK=1 to see where)"
