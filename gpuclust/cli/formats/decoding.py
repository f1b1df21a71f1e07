"""From a file's bytes, compressed or not, to text."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, filterfalse
from pathlib import Path
from typing import Any

import chardet

from gpuclust.cli.errors import UserError

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}

# A table has too few words to tell one code page from another, so the others need --encoding.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252")
_SHOWN_BYTES = 2**20


def encoding_of(path: Path) -> str:
    """chardet's verdict. A file may be huge, so it is shown the first stretch beyond ASCII."""
    with opened(path) as file:
        stretches = iter(partial(file.read, _SHOWN_BYTES), b"")
        first = next(stretches, b"")
        shown = next(filterfalse(bytes.isascii, chain([first], stretches)), first)
    found = chardet.detect(
        shown, max_bytes=_SHOWN_BYTES, include_encodings=_ENCODINGS, compat_names=False
    )
    if found["encoding"] is None:
        raise UserError("The file does not look like text. If it is, pass --encoding, as utf-8.")
    return found["encoding"]


@contextmanager
def opened(path: Path, encoding: str | None = None) -> Iterator[Any]:
    """As text with its line ends as they are or, with no encoding, as bytes."""
    mode = {"mode": "rt", "encoding": encoding, "newline": ""} if encoding else {"mode": "rb"}
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, **mode) as file:
            yield file
    except UnicodeError as error:
        raise UserError(
            f"The file is not {encoding} text throughout. Name its encoding with --encoding."
        ) from error
    except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error) as error:
        raise UserError(f"The file cannot be decompressed: {error}.") from error
