"""Points that each worker holds once and indexes once, while chunks of queries stream past."""

import threading
import uuid
from dataclasses import replace
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from gpuclust.backends import Coordinates
from gpuclust.backends.memory import require_memory
from gpuclust.distributed import limits
from gpuclust.distributed.scattered import HOST
from gpuclust.distributed.worker import DeviceChoice
from gpuclust.neighbors.space import Space


class SharedPoints:
    """Host coordinates with their ranks. Make them with `share_points`.

    The index is never sent, and lives for as long as Dask keeps the points on the worker.
    """

    def __init__(self, token: str, coordinates: Coordinates, ranks: np.ndarray) -> None:
        self.coordinates = coordinates
        self.ranks = ranks
        self._token = token
        self._lock = threading.Lock()
        self._space: Space | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        points = self.coordinates
        sent = points.copied(HOST) if len(points) < len(points.values) else points
        return share_points, (self._token, sent, self.ranks)

    def __sizeof__(self) -> int:
        return self.coordinates.__sizeof__() + self.ranks.nbytes

    def indexed(self, choice: DeviceChoice) -> Space:
        """It searches on one thread."""
        with self._lock:
            if self._space is None:
                self._space = replace(self._build(choice), backend=choice.backend())
            return self._space

    def _build(self, choice: DeviceChoice) -> Space:
        backend, points = choice.backend(whole_worker=True), self.coordinates
        needed = len(points) * limits.search_bytes(backend.name, points.columns, points.value_bytes)
        what = f"Searching {len(points):,} fitted rows on every worker"
        require_memory(backend, needed, what, "Give the workers more memory.")
        xp = backend.xp
        return Space.build(backend, points.moved(xp.to_device), xp.to_device(self.ranks))


_in_this_process: WeakValueDictionary[str, SharedPoints] = WeakValueDictionary()


def new_token() -> str:
    """The caller names the points, so that they keep the name if a worker's death redoes them."""
    return uuid.uuid4().hex


def share_points(token: str, coordinates: Coordinates, ranks: np.ndarray) -> SharedPoints:
    """Points that reach a process a second time turn into its first copy, with the index."""
    return _in_this_process.setdefault(token, SharedPoints(token, coordinates, ranks))
