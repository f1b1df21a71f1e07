"""Named stages of work, for whoever listens: a progress bar, or a benchmark's stopwatch."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[int], None]
Listener = Callable[[str, int | None], AbstractContextManager[Advance]]

_listener: ContextVar[Listener | None] = ContextVar("gpuclust_progress", default=None)


def is_reported(name: str | None) -> bool:
    return name is not None and _listener.get() is not None


def stage(name: str | None, total: int | None = None) -> AbstractContextManager[Advance]:
    """Enter a stage of `total` steps; yields a function that takes the steps just done.

    A stage with no name is not reported.
    """
    listener = _listener.get()
    if listener is None or name is None:
        return nullcontext(lambda steps: None)
    return listener(name, total)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send the stages that this thread enters to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def bar(shown: bool = True) -> Iterator[None]:
    """Draw the stages on standard error, unless something already listens."""
    if not shown or _listener.get() is not None:
        yield
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns = ("{task.description}", BarColumn(), TimeElapsedColumn())
    display = Progress(*columns, console=Console(stderr=True), redirect_stdout=False)
    depth = 0

    @contextmanager
    def draw(name: str, total: int | None) -> Iterator[Advance]:
        nonlocal depth
        task = display.add_task("  " * depth + name, total=total)
        depth += 1
        try:
            yield lambda steps: display.advance(task, steps)
        finally:
            depth -= 1
        if depth:
            display.remove_task(task)
        else:
            display.update(task, total=1, completed=1)

    with display, listening(draw):
        yield
