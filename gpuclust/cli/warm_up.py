"""On a first run, a second process compiles the default's loops while this one compiles a search.

Numba compiles one loop at a time in a process. The two meet in its cache on disk.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from gpuclust.auto import rehearsal
from gpuclust.backends.cpu.backend import CpuBackend


@contextmanager
def compiling_ahead(n_jobs: int | None = None) -> Iterator[None]:
    if CpuBackend(n_jobs).threads == 1 or not rehearsal.is_needed():
        yield
        return
    # -P keeps the user's folder off the path. If it fails, this process does the work.
    command, nowhere = [sys.executable, "-P", "-m", rehearsal.__name__], subprocess.DEVNULL
    with subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere) as helper:
        try:
            yield
        finally:
            helper.kill()
