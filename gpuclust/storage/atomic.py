"""Results are written out of sight, and take their name only once they are whole."""

import errno
import io
import os
import shutil
import signal
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NoReturn

AnyPath = str | os.PathLike[str]

HIDDEN_PREFIX = ".gpuclust-unfinished-"

# What `kill`, job schedulers and a closing terminal send. Windows has no SIGHUP.
_ENDING_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


@contextmanager
def written_whole(path: AnyPath) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` once the block has succeeded."""
    destination = Path(path)
    if destination.exists() and not destination.is_file():
        raise FileExistsError(errno.EEXIST, "Not a regular file", os.fspath(path))
    if destination.exists() and not os.access(destination, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), os.fspath(path))
    with drafted(destination) as draft, written(draft) as file:
        yield file


@contextmanager
def drafted(destination: Path) -> Iterator[Path]:
    """Yield a path for a file or a folder, which takes its name once the block has succeeded."""
    with hidden_folder(destination) as folder:
        draft = folder / destination.name
        yield draft
        publish(draft, destination)


@contextmanager
def written(draft: Path) -> Iterator[BinaryIO]:
    """Yield a file that is on the disk after the block, or else raise OSError."""
    with _CheckedFile(io.FileIO(draft, "w")) as file:
        yield file
    with draft.open("rb+") as whole:
        os.fsync(whole.fileno())


@contextmanager
def hidden_folder(destination: Path) -> Iterator[Path]:
    """A new folder beside `destination`, which goes with the block, or with the process.

    An OSError in the block is raised again under the name of `destination`, not the draft's.
    """
    folder = destination.resolve().with_name(HIDDEN_PREFIX + _token())

    def remove() -> None:
        doomed = folder
        # Workers may still be writing. Once their paths lead nowhere, the removal can finish.
        with suppress(OSError):
            doomed = folder.rename(f"{folder}-abandoned")
        shutil.rmtree(doomed, ignore_errors=True)

    with _before_termination(remove):
        try:
            folder.mkdir(mode=0o700)
            yield folder
        except OSError as error:
            raise OSError(error.errno, error.strerror or str(error), str(destination)) from error
        finally:
            remove()


def publish(finished: Path, destination: Path) -> None:
    """Give a file or a folder its name. If that cannot be done, keep it under another."""
    target = destination.resolve()  # A link stays, and its file is replaced.
    try:
        if target.exists():
            shutil.copymode(target, finished)
        if finished.is_dir() and target.is_dir():
            target.rmdir()  # Windows renames nothing over a folder. This fails unless it is empty.
        finished.replace(target)
    except OSError as error:
        kept = finished.rename(target.with_name(f"{_token()}-{target.name}"))
        raise OSError(error.errno, f"{error.strerror}. The result is kept as {kept}") from error


class _CheckedFile(io.BufferedWriter):
    """Given a descriptor, NumPy and Pillow write to it in C, and miss a failure near the end."""

    def fileno(self) -> NoReturn:
        raise io.UnsupportedOperation("fileno")


@contextmanager
def _before_termination(action: Callable[[], None]) -> Iterator[None]:
    """If a signal ends the process within the block, call `action` first.

    The handler acts at once, since an exception raised from it can be lost in a callback from C.
    """

    def end(number: int, _: object) -> None:
        action()
        signal.signal(number, earlier[number])
        signal.raise_signal(number)
        raise SystemExit(128 + number)  # A container's first process survives the signal.

    # Only the main thread may handle signals.
    numbers = _ENDING_SIGNALS if threading.current_thread() is threading.main_thread() else []
    earlier = {
        int(number): handler
        for number in numbers
        if (handler := signal.getsignal(number)) not in (signal.SIG_IGN, None)
    }
    for number in earlier:
        signal.signal(number, end)
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _token() -> str:
    return uuid.uuid4().hex[:8]
