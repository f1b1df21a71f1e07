"""One order of joins that leads from the pieces to a single cluster. It lives on the host."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from gpuclust.steps.labels import NOISE


class Hierarchy(NamedTuple):
    joins: np.ndarray
    """int32 (joins, 2): pieces that hold more than noise. Each join leaves one cluster fewer."""

    twigs: np.ndarray
    """int32: for each piece, its column of `readings`."""

    readings: np.ndarray
    """int32: a row of labels for each of some equally likely clusterings."""

    def cut(self, steps: int) -> np.ndarray:
        """int32 labels of the pieces after so many joins."""
        shape = len(self.twigs), len(self.twigs)
        edges = sparse.coo_array((np.ones(steps, np.bool_), self.joins[:steps].T), shape=shape)
        return np.asarray(connected_components(edges, directed=False)[1], np.int32)

    def counts(self, weights: np.ndarray, least: float) -> np.ndarray:
        """After 0, 1, 2, ... joins: how many clusters weigh `least`, given the pieces' weights."""
        counts = [int(np.sum(weights >= least))]
        if counts[0] == np.count_nonzero(weights) == len(self.joins) + 1:
            return np.arange(counts[0], 0, -1)
        parents, totals = list(range(len(weights))), weights.tolist()
        for ends in self.joins.tolist():
            mover, host = (_root(parents, end) for end in ends)
            before = (totals[mover] >= least) + (totals[host] >= least)
            parents[mover] = host
            totals[host] += totals[mover]
            counts.append(counts[-1] - before + (totals[host] >= least))
        return np.array(counts)

    def halves(self, pieces: np.ndarray) -> np.ndarray | None:
        """A mask of one side of the last join among `pieces`. None if they are all one."""
        is_asked = np.bincount(pieces, minlength=len(self.twigs)) > 0
        counts = self.counts(is_asked.astype(np.int64), 1)
        if counts[0] < 2:
            return None
        labels = self.cut(int(np.flatnonzero(counts > 1)[-1]))[pieces]
        return np.asarray(labels != labels[0])

    def steadiness(self, pieces: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """For each label, its mean Jaccard index with the closest cluster of a reading.

        Both arguments have an entry for each point that is not noise.
        """
        shape = labels.max(initial=0) + 1, self.readings.shape[1]
        shared = sparse.csr_array((np.ones(len(labels)), (labels, self.twigs[pieces])), shape=shape)
        own, total = shared.sum(axis=1), np.zeros(shape[0])
        for reading in self.readings:
            both = sparse.csr_array(
                (shared.data, reading[shared.indices], shared.indptr), shape, copy=True
            )
            both.sum_duplicates()
            both = both.tocoo()
            rows, columns = both.coords
            best = np.zeros(shape[0])
            np.maximum.at(
                best, rows, both.data / (own[rows] + both.sum(axis=0)[columns] - both.data)
            )
            total += best
        return total / len(self.readings)


def joins_among(joins: np.ndarray, is_live: np.ndarray) -> np.ndarray:
    """The same tree over the live pieces alone. In `joins`, a mover is never named again."""
    heads, kept = np.where(is_live, np.arange(len(is_live)), NOISE).tolist(), []
    for mover, host in joins.tolist():
        if heads[host] == NOISE:
            heads[host] = heads[mover]
        elif heads[mover] != NOISE:
            kept.append((heads[mover], heads[host]))
    return np.array(kept, np.int32).reshape(-1, 2)


def _root(parents: list[int], node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node
