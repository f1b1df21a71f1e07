"""Keeping Ctrl-C quick and sure while a file is read."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from typing import Any, TypeVar

T = TypeVar("T")

_this_thread = threading.local()


def in_background(call: Callable[[], T], is_long: bool = False) -> T:
    """Wait for `call` on a thread of its own, while this one stays free to take signals.

    On the main thread PyArrow swaps the handler of SIGINT for its own, and drops a
    KeyboardInterrupt that arises in a callback. The process can end before a long call does.
    """
    stop_if_abandoned()
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="gpuclust-reader", daemon=is_long).start()
    return outcome.result()


def watch(abandoned: threading.Event) -> None:
    """Signals reach only the main thread. Any other learns from this that it should stop."""
    _this_thread.abandoned = abandoned


def stop_if_abandoned() -> None:
    abandoned: Any = getattr(_this_thread, "abandoned", None)
    if abandoned is not None and abandoned.is_set():
        raise CancelledError
