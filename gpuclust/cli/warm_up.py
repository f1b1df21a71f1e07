"""On a first run, a second process compiles the default's loops while this one compiles a search.

Numba compiles one loop at a time in a process. The two meet in its cache on disk.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event

from gpuclust.backends.cpu.backend import CpuBackend

_REHEARSAL = "gpuclust.auto.rehearsal"


@contextmanager
def compiling_ahead(estimator: Any) -> Iterator[None]:
    helper = _Helper(hasattr(estimator, "select") and CpuBackend(estimator.n_jobs).threads > 1)
    try:
        with event.install_listener("numba:compile", helper):
            yield
    finally:
        if helper.process is not None:
            helper.process.kill()
            helper.process.wait()


class _Helper(event.Listener):
    def __init__(self, is_wanted: bool) -> None:
        self._is_wanted = is_wanted
        self.process: subprocess.Popen | None = None

    def on_start(self, _: event.Event) -> None:
        if self._is_wanted and self.process is None:
            # -P keeps the user's folder off the path. If it fails, this process does the work.
            command, nowhere = [sys.executable, "-P", "-m", _REHEARSAL], subprocess.DEVNULL
            self.process = subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere)

    def on_end(self, _: event.Event) -> None:
        """It runs on until the fit ends."""
