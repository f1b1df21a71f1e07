"""Writing a file so that its name holds either the old content or all of the new."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

AnyPath = str | os.PathLike[str]


@contextmanager
def written_whole(path: AnyPath) -> Iterator[BinaryIO]:
    """Yield a hidden file beside `path`, which takes its place once the block has succeeded."""
    target = Path(path).resolve()  # A link stays, and its file is replaced.
    if target.exists() and not target.is_file():
        raise FileExistsError(errno.EEXIST, "Not a regular file", os.fspath(path))
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), os.fspath(path))
    draft = target.with_name(f".gpuclust-unfinished-{uuid.uuid4().hex[:8]}")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename == str(draft):
            raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        with suppress(OSError):  # It is gone, or could not be made.
            draft.unlink()
