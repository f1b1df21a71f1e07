"""Failures that the command line reports as one message, with no traceback."""

import os
import re
import sys
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import typer

# How the library's messages name a parameter, which has an option of the same name.
_PARAMETER = re.compile(
    r"`(columns|exclude|text|embedder|truth|weights|scale|metric|latitude|longitude|probabilities|"
    r'separator|decimal|header|skip_lines|no_quotes|encoding|sheet|array)(?:="?(\w+)"?)?`'
)


class UserError(Exception):
    """Something to mend in the file or the options. The message says what, and how."""


@contextmanager
def reporting_errors(file: Path | None = None, is_fitting: bool = True) -> Iterator[None]:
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
            place = "" if file is None else f"{file}: "
            tell(f"error: {place}{with_flags(_explain(error, is_fitting))}")
            raise typer.Exit(1) from error


def with_flags(message: str) -> str:
    """Name the library's parameters as the options that set them."""

    def flag(named: re.Match[str]) -> str:
        name, value = named[1].replace("_", "-"), named[2] or "True"
        return {"True": f"--{name}", "False": f"--no-{name}"}.get(value, f"--{name} {value}")

    return _PARAMETER.sub(flag, message)


def tell(message: str) -> None:
    print(printable(message, sys.stderr), file=sys.stderr)


def printable(text: str, stream: TextIO) -> str:
    """Escape what the stream cannot encode, and control characters, which a terminal would obey."""
    shown = "".join(repr(c)[1:-1] if unicodedata.category(c) == "Cc" else c for c in text)
    encoding = stream.encoding or "utf-8"
    return shown.encode(encoding, "backslashreplace").decode(encoding)


def _explain(error: Exception, is_fitting: bool) -> str:
    from gpuclust.tables.errors import TableError

    if isinstance(error, TableError):
        return str(error if is_fitting else TableError(error.problem, error.row))
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, MemoryError):  # NumPy and Arrow have their own kinds, for one allocation.
        is_refusal = type(error) is MemoryError and error.args
        return str(error) if is_refusal else "The memory ran out. Use fewer rows or columns."
    if isinstance(error, OSError):
        return f"{error.strerror or error}."
    return f"{type(error).__name__}: {error} (set GPUCLUST_TRACEBACK=1 to see where)"
