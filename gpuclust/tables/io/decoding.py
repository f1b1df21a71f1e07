"""From a file's bytes, compressed or not, to text."""

import bz2
import codecs
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import chardet

from gpuclust.tables.errors import TableError
from gpuclust.tables.io.options import ReadOptions

UTF_8, WINDOWS = "utf-8", "cp1252"

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}

# A table has too few words to tell one code page from another, so the others need a name.
_ENCODINGS = ("ascii", UTF_8, "utf-8-sig", "utf-16", "utf-16-le", "utf-32", WINDOWS)
_SHOWN_BYTES = 2**25
_WEIGHED_BYTES = 2**22


def encoding_of(path: Path, options: ReadOptions) -> str:
    """The one that is named, or chardet's verdict. A model's code page replaces Windows-1252."""
    if options.encoding is not None:
        return codecs.lookup(options.encoding).name
    with opened(path) as file:
        found = chardet.detect(
            file.read(_SHOWN_BYTES),
            max_bytes=_SHOWN_BYTES,
            include_encodings=_ENCODINGS,
            compat_names=False,
        )["encoding"]
    if found is None:
        raise TableError("The file does not look like text. If it is, pass `encoding`, as utf-8.")
    return {"ascii": UTF_8, WINDOWS: options.fitted.code_page or WINDOWS}.get(found, found)


def named_code_page(options: ReadOptions) -> str:
    name = codecs.lookup(options.encoding or UTF_8).name
    return "" if name.startswith(("utf", "ascii")) else name


@contextmanager
def opened(path: Path, encoding: str | None = None) -> Iterator[IO[Any]]:
    """As text with its line ends as they are or, with no encoding, as bytes."""
    mode = {"mode": "rt", "encoding": encoding, "newline": ""} if encoding else {"mode": "rb"}
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, **mode) as file:
            yield file
    except UnicodeError as error:
        raise TableError(
            f"The file is not {encoding} text throughout. Name its encoding with `encoding`."
        ) from error
    except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error) as error:
        raise TableError(f"The file cannot be decompressed: {error}.") from error


def unpacked_size(path: Path) -> int:
    """About how many bytes the file holds, judging by how its start is compressed."""
    size = path.stat().st_size
    if (opener := _OPENERS.get(path.suffix.lower())) is None:
        return size
    with opened(path), path.open("rb", buffering=0) as packed, opener(packed) as file:
        return len(file.read(_WEIGHED_BYTES)) * size // packed.tell()
