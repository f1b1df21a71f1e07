"""Choosing rows from among those that several tasks hold."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from gpuclust.backends import Arrays, Coordinates
from gpuclust.distributed.cluster import Cluster
from gpuclust.distributed.tasks import Tasks
from gpuclust.neighbors.arithmetic import inverse_permutation

HOST = Arrays(np)


class Choice(NamedTuple):
    """Some rows, grouped by the task that holds them."""

    holders: Tasks
    """Only those that hold any."""

    rows: list[np.ndarray]
    """For each holder, the places of its chosen rows within it."""

    targets: list[np.ndarray]
    """For each holder, the places of its chosen rows among the chosen."""

    @classmethod
    def of(cls, holders: Tasks, first_rows: Sequence[int], chosen: np.ndarray) -> Self:
        """`chosen` numbers the rows through all the holders, in any order."""
        owners = _owners(first_rows, chosen)
        order = np.argsort(owners, kind="stable")  # Small integers are sorted by counting.
        ends = np.cumsum(np.bincount(owners, minlength=len(first_rows)))
        targets = np.split(order.astype(np.int32), ends[:-1])
        used = [holder for holder, some in enumerate(targets) if len(some)]
        return cls(
            Tasks(holders.graph, [holders.keys[holder] for holder in used]),
            [chosen[targets[holder]] - np.int32(first_rows[holder]) for holder in used],
            [targets[holder] for holder in used],
        )

    @property
    def places(self) -> np.ndarray:
        """Where each chosen row is, once the holders' parts are put end to end."""
        return inverse_permutation(HOST, np.concatenate(self.targets))

    def filled(self, cluster: Cluster, parts: Tasks) -> np.ndarray:
        """Bring an array from each holder here, one at a time, and put its rows in their places."""
        whole = np.empty(0)
        for targets, finished in zip(self.targets, parts.one_by_one(), strict=True):
            (part,) = cluster.results(finished)
            if len(whole) == 0:
                whole = np.empty((sum(map(len, self.targets)), *part.shape[1:]), part.dtype)
            HOST.put(whole, targets, part)
        return whole


def _owners(first_rows: Sequence[int], chosen: np.ndarray) -> np.ndarray:
    """For many rows, a table of them all is several times quicker than a search for each."""
    holders = np.arange(len(first_rows), dtype=np.min_scalar_type(len(first_rows)))
    if 8 * len(chosen) <= first_rows[-1]:
        return holders[np.searchsorted(first_rows[1:], chosen, "right")]
    return holders.repeat(np.diff([*first_rows, first_rows[-1] + 1])).take(chosen, mode="clip")


def joined(places: np.ndarray, parts: list[Coordinates]) -> Coordinates:
    """Parts that `Coordinates.copied` has made, with their points in the order of `places`."""
    lengths = [part.lengths for part in parts if part.lengths is not None]
    values = np.concatenate([part.values for part in parts])
    return Coordinates(values, places, np.concatenate(lengths)[places] if lengths else None)
