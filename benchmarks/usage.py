"""The CPU time and the peak memory of some processes, from a moment on. Needs glibc."""

import ctypes
import gc
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np


class Cost(NamedTuple):
    seconds: float
    peak: int


class Meter:
    """`run` calls a function in each of some processes, and gives a dict of the results."""

    def __init__(self, run: Callable[[Callable[[], Any]], dict[str, Any]]) -> None:
        self._run = run
        run(_forget_peak)
        self._start = run(_usage)

    @classmethod
    def here(cls) -> Self:
        return cls(lambda task: {"": task()})

    def read(self) -> Cost:
        rises = np.array(
            [np.subtract(now, self._start[at]) for at, now in self._run(_usage).items()]
        )
        return Cost(rises[:, 0].sum(), rises[:, 1].max())


def _forget_peak() -> None:
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # Freed memory that is kept would hide a rise.
    Path("/proc/self/clear_refs").write_text("5")


def _usage() -> tuple[float, int]:
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return time.process_time(), 1024 * int(status["VmHWM"].split()[0])
