"""Soft membership, as the hdbscan package defines it. On the host.

A row's vector mixes its nearness to each cluster's *exemplars* with the λ at which its place in the
hierarchy meets that cluster. It adds up to the chance that the row is in any cluster.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpuclust.methods.hdbscan.condensing import NONE, CondensedTree
from gpuclust.methods.hdbscan.peaks import strengths
from gpuclust.methods.hdbscan.selection import topmost


class Places(NamedTuple):
    """Where some rows leave the hierarchy."""

    points: np.ndarray
    """The fitted point in whose last cluster each one is."""

    lambdas: np.ndarray


def attach(
    ranks: np.ndarray, distances: np.ndarray, weights: np.ndarray, cores: np.ndarray, needed: int
) -> Places:
    """Place new rows at the least mutual reachability among their nearest points, in order.

    `needed` is `min_samples` in fixed point, which the fitted rows must make up on their own.
    """
    rows = np.arange(len(ranks))
    columns = np.minimum(
        (np.cumsum(weights[ranks], axis=1) < needed).sum(axis=1), ranks.shape[1] - 1
    )
    reaches = np.maximum(np.maximum(distances, cores[ranks]), distances[rows, columns, None])
    best = reaches.argmin(axis=1)
    with np.errstate(divide="ignore"):
        return Places(ranks[rows, best], 1 / reaches[rows, best])


class Membership:
    """`selected` are the flat clusters in the order of the vectors, and `ends` are finite."""

    def __init__(self, tree: CondensedTree, selected: np.ndarray, ends: np.ndarray) -> None:
        self._tree, self._selected, self._ends = tree, selected, ends
        columns = np.full(len(tree.parents) + 1, NONE)
        columns[selected] = np.arange(len(selected))
        self._columns = columns[topmost(tree.parents, columns[:-1] != NONE)]

    @cached_property
    def exemplars(self) -> list[np.ndarray]:
        """For each flat cluster, the points that stay longest in each of its leaves."""
        tree = self._tree
        is_leaf = np.bincount(tree.parents[:-1], minlength=len(tree.parents)) == 0
        own = tree.point_clusters
        points = np.flatnonzero(is_leaf[own] & (tree.point_lambdas == tree.deaths[own]))
        order = np.argsort(columns := self._columns[own[points]], kind="stable")
        starts = np.searchsorted(columns[order], np.arange(len(self._selected)))
        return np.split(points[order], starts)[1:]

    def nearest_exemplars(self, distances: np.ndarray) -> np.ndarray:
        """From a column for each of the joined `exemplars` to one for each cluster."""
        starts = np.cumsum([0, *map(len, self.exemplars[:-1])])
        return np.asarray(np.minimum.reduceat(distances, starts, axis=1))

    def of_fitted(self, points: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """`distances` are those to each cluster's nearest exemplar."""
        places = Places(points, self._tree.point_lambdas[points])
        heights, ends, chances = self._meetings(places, distances)
        with np.errstate(divide="ignore"):
            likeness = np.exp(np.exp(-ends / heights))
        return _shares(_nearness(distances) * likeness) * chances

    def of_new(self, places: Places, distances: np.ndarray) -> np.ndarray:
        """The package weighs the two parts otherwise here, and so decides more sharply."""
        heights, ends, chances = self._meetings(places, distances)
        # A row at the very end of its cluster has an endless score there.
        scores = 1 / np.maximum(1 - heights / ends, np.finfo(float).eps)
        likeness = np.exp(2 * (scores - scores.max(axis=1, keepdims=True)))
        return _shares(np.sqrt(_nearness(distances)) * likeness) * chances

    def columns_of(self, places: Places, faintest: float) -> tuple[np.ndarray, np.ndarray]:
        """The flat cluster that holds each place, or NONE, and how firmly it does.

        The root, if it is the one cluster, holds nothing below the λ `faintest`.
        """
        tree, selected = self._tree, np.append(self._selected, NONE)
        columns = self._columns[tree.point_clusters[places.points]]
        births = np.append(tree.births[:-1], np.nextafter(faintest, 0))
        columns = np.where(places.lambdas > births[selected[columns]], columns, NONE)
        firmness = strengths(places.lambdas, self._ends[selected[columns]])
        return columns, np.where(columns == NONE, 0, firmness)

    def _meetings(
        self, places: Places, distances: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The λ up to which each row is with each cluster, its own one's end, and its chance."""
        tree = self._tree
        own = tree.point_clusters[places.points]
        ends = self._ends[own]
        lambdas = np.minimum(np.minimum(places.lambdas, tree.point_lambdas[places.points]), ends)
        clusters, rows = np.unique(own, return_inverse=True)
        partings = self._partings(clusters)[rows]
        heights = np.where(np.isnan(partings), lambdas[:, None], partings)
        # Noise is with several clusters equally long. The nearest of those sets its chance.
        longest = heights.max(axis=1, keepdims=True)
        nearest = self._selected[np.where(heights == longest, distances, np.inf).argmin(axis=1)]
        chances = strengths(longest[:, 0], np.maximum(self._ends[nearest], lambdas))
        return heights, ends[:, None], chances[:, None]

    def _partings(self, clusters: np.ndarray) -> np.ndarray:
        """The λ at which each parts from each flat cluster. NaN if one holds the other."""
        parents, births = self._tree.parents, self._tree.births
        starts, stops = self._spans
        partings = np.full((len(clusters), len(self._selected)), np.nan)
        for row, cluster in zip(partings, clusters, strict=True):
            start, stop = starts[cluster], stops[cluster]
            while (parent := parents[cluster]) != NONE:
                row[starts[parent] : start] = row[stop : stops[parent]] = births[cluster]
                cluster, start, stop = parent, starts[parent], stops[parent]
        return partings[:, starts[self._selected]]

    @cached_property
    def _spans(self) -> tuple[np.ndarray, np.ndarray]:
        """An order of the flat clusters in which those in or around each cluster are one run."""
        parents, is_inside = self._tree.parents, self._columns != NONE
        counts = np.zeros(len(parents), np.int64)
        counts[self._selected] = 1
        for cluster in range(len(parents) - 1):
            counts[parents[cluster]] += counts[cluster]
        starts, taken = np.zeros((2, len(parents)), np.int64)
        for cluster in range(len(parents) - 2, -1, -1):
            parent = parents[cluster]
            starts[cluster] = starts[parent] + taken[parent]
            taken[parent] += counts[cluster]
        return starts, starts + np.where(is_inside, 1, counts)


def _nearness(distances: np.ndarray) -> np.ndarray:
    """In proportion to 1 / distance. An exemplar is near its own cluster alone."""
    least = distances.min(axis=1, keepdims=True)
    return np.divide(least, distances, out=np.ones(distances.shape), where=distances > least)


def _shares(scores: np.ndarray) -> np.ndarray:
    totals = scores.sum(axis=1, keepdims=True)
    return np.divide(scores, totals, out=np.zeros(scores.shape), where=totals > 0)
