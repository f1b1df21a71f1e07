"""Where the work on each file runs. `cli/cluster.py` has the same on Dask."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from gpuclust import progress
from gpuclust.tables.io.background import watch


class Runner:
    """Runs a function for each file, in this process. A column has an argument for each file."""

    is_local = True

    def __init__(self, n_threads: int) -> None:
        self._n_threads = n_threads

    def hold(self, stage: str | None, function: Callable, *columns: Sequence) -> list[Any]:
        """The results stay where they arise, and serve only as a column for this runner."""
        with progress.stage(stage, len(columns[0])) as advance:
            # Ctrl-C reaches only the main thread, so that does the work where one is enough.
            is_serial = min(len(columns[0]), self._n_threads) == 1
            results = []
            abandoned = threading.Event()
            with ThreadPoolExecutor(
                self._n_threads, initializer=watch, initargs=(abandoned,)
            ) as pool:
                try:
                    for result in (map if is_serial else pool.map)(function, *columns):
                        results.append(result)
                        advance(1)
                finally:
                    abandoned.set()
                    pool.shutdown(cancel_futures=True)
            return results

    def fetch(self, stage: str | None, function: Callable, *columns: Sequence) -> list[Any]:
        """Like `hold`, but bring the results here."""
        return self.hold(stage, function, *columns)

    def joined(self, held: list[Any], lengths: Sequence[int], empty: np.ndarray) -> Any:
        """Held arrays, whose rows are like those of `empty`, as one that an estimator takes."""
        return held[0] if len(held) == 1 else np.concatenate(held)

    def split(self, values: Any, lengths: Sequence[int]) -> list[Any]:
        """An estimator's value for each row, held as an array for each file."""
        return np.split(values, np.cumsum(lengths)[:-1])

    def on_each_worker(self, function: Callable[[], object]) -> None:
        function()
