"""Points that each worker holds once and indexes once, for all its shares of a search."""

import threading
import uuid
from dataclasses import replace
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from gpuclust.backends import Array, Coordinates
from gpuclust.backends.search_protocol import NO_GROUP
from gpuclust.distributed.cluster import Cluster
from gpuclust.distributed.scattered import HOST
from gpuclust.distributed.tasks import Tasks, each
from gpuclust.distributed.worker import DeviceChoice
from gpuclust.neighbors.space import Space


class Indexed(NamedTuple):
    """Positions differ between devices, so tasks exchange only ranks."""

    space: Space
    """On one thread."""

    positions: Array
    """int32: the position of each rank, or NO_GROUP if no point has it."""


class SharedPoints:
    """Host coordinates with their ranks, which lie below `n_ranks`.

    The index is never sent, and lives for as long as Dask keeps the points on the worker. Make
    them with `share_points`.
    """

    def __init__(
        self, token: str, coordinates: Coordinates, ranks: np.ndarray, n_ranks: int
    ) -> None:
        self.coordinates = coordinates
        self.ranks = ranks
        self.n_ranks = n_ranks
        self._token = token
        self._lock = threading.Lock()
        self._indexed: Indexed | None = None

    def __len__(self) -> int:
        return len(self.coordinates)

    def __reduce__(self) -> tuple[Any, ...]:
        points = self.coordinates
        sent = points.copied(HOST) if len(points) < len(points.values) else points
        return share_points, (self._token, sent, self.ranks, self.n_ranks)

    def __sizeof__(self) -> int:
        return self.coordinates.__sizeof__() + self.ranks.nbytes

    def indexed(self, choice: DeviceChoice) -> Indexed:
        with self._lock:
            if self._indexed is None:
                self._indexed = self._build(choice)
            return self._indexed

    def _build(self, choice: DeviceChoice) -> Indexed:
        backend = choice.backend(whole_worker=True)
        xp = backend.xp
        space = Space.build(backend, self.coordinates.moved(xp.to_device), xp.to_device(self.ranks))
        positions = xp.full(self.n_ranks, NO_GROUP, np.int32)
        xp.put(positions, space.ranks, xp.arange(len(space)))
        return Indexed(replace(space, backend=choice.backend()), positions)


_in_this_process: WeakValueDictionary[str, SharedPoints] = WeakValueDictionary()


def new_token() -> str:
    """The caller names the points, so that they keep the name if a worker's death redoes them."""
    return uuid.uuid4().hex


def share_points(
    token: str, coordinates: Coordinates, ranks: np.ndarray, n_ranks: int
) -> SharedPoints:
    """Points that reach a process a second time turn into its first copy, with the index."""
    return _in_this_process.setdefault(token, SharedPoints(token, coordinates, ranks, n_ranks))


def index_everywhere(cluster: Cluster, points: Tasks, choice: DeviceChoice) -> Tasks:
    """Build every worker's index. Hold the result, or Dask may drop copies between searches."""
    return cluster.run_on_each_worker(lambda: each(_Keeper, points, [choice]), "Indexing points")


class _Keeper:
    """Keeps indexed points alive. Dask has counted their size already, and need not move them."""

    def __init__(self, points: SharedPoints, choice: DeviceChoice) -> None:
        points.indexed(choice)
        self._points = points

    def __reduce__(self) -> tuple[Any, ...]:
        return object, ()
