"""Approximate neighbours: an exact search within each point's nearest cells.

The cells follow from the points' content, and every step is an exact search or a sum in a fixed
order. So the neighbours are the same on every device and in any row order.
"""

import math
from dataclasses import replace
from typing import TypeVar

import numpy as np

from gpuclust import progress
from gpuclust.backends import Array, Backend, Coordinates
from gpuclust.backends.search_protocol import MOST_TREE_COLUMNS
from gpuclust.neighbors.arithmetic import evenly, inverse_permutation
from gpuclust.neighbors.space import Searchable
from gpuclust.neighbors.store import CoordinateStore, nearest_centres

AnyStore = TypeVar("AnyStore", bound=CoordinateStore)
AnySpace = TypeVar("AnySpace", bound=Searchable)

NEIGHBORS = ("auto", "exact", "approximate")

# An exact search of this many rows² × columns takes about five seconds on two cores.
AFFORDABLE_PRODUCTS = 1 << 39

# This many times √n cells make finding a point's cells cost about as much as scanning them. A cell
# much smaller than SMALLEST_CELL would not repay a visit.
CELLS_PER_ROOT = 3
SMALLEST_CELL = 64

# Thinned points keep up to this many times the cells that suit them. With more they would probe too
# few points, and they are then so few that new cells cost little beside the first.
MOST_SPARE_CELLS = 1.25

# The centres take this many Lloyd steps, on a sample of this many points for each.
LLOYD_STEPS = 3
SAMPLED_PER_CELL = 24

# Points probe the fewest cells that give a sample this recall, up to about MOST_SCANNED points.
WANTED_RECALL = 0.98
MOST_SCANNED = 8192

# Recall is that of the RECALL_K nearest. Half of the sample sets the probes, and half measures.
RECALL_K = 32
RECALL_SAMPLE = 400


def check_neighbors(neighbors: object) -> None:
    if not isinstance(neighbors, str) or neighbors not in NEIGHBORS:
        raise ValueError(f"neighbors must be 'auto', 'exact' or 'approximate', not {neighbors!r}.")


def is_approximate(neighbors: str, count: int, columns: int) -> bool:
    """Depends on the data alone. In few columns, or with few points, cells would gain nothing."""
    if neighbors == "exact" or columns <= MOST_TREE_COLUMNS or count <= 2 * SMALLEST_CELL:
        return False
    return neighbors == "approximate" or count * count * columns > AFFORDABLE_PRODUCTS


def partitioned(store: AnyStore, neighbors: str) -> AnyStore:
    """The points with cells if their search is approximate, and otherwise with none.

    Points that have been moved or thinned keep their cells, unless those are now far too many.
    """
    count = len(store)
    if not is_approximate(neighbors, count, store.columns):
        return replace(store, n_cells=0)
    n_cells = min(round(CELLS_PER_ROOT * math.sqrt(count)), count // SMALLEST_CELL)
    if 0 < store.n_cells <= MOST_SPARE_CELLS * n_cells:
        return store
    with progress.stage("Placing cells"):
        sample = store.take(evenly(store.backend.xp, store.by_content, SAMPLED_PER_CELL * n_cells))
        centres = _place_centres(store.backend, sample, n_cells)
        return store.with_cells(centres, most_probes(count, n_cells))


def most_probes(count: int, n_cells: int) -> int:
    return min(n_cells, math.ceil(MOST_SCANNED * n_cells / count))


def index_points(store: CoordinateStore) -> Searchable:
    """If the points have cells, a space in which they search only the nearest of those."""
    space = store.indexed()
    return with_probes(space, store.by_content) if store.n_cells else space


def with_probes(space: AnySpace, by_content: Array) -> AnySpace:
    """Choose how many cells the points of an exact space probe, and measure the recall."""
    with progress.stage("Measuring recall"):
        recalls = _recalls(space, evenly(space.backend.xp, by_content, RECALL_SAMPLE))
    reaches = recalls[::2].mean(axis=0) >= WANTED_RECALL
    width = int(reaches.argmax()) + 1 if reaches.any() else len(reaches)
    return space.probing(width, float(recalls[1::2, width - 1].mean()))


def _place_centres(backend: Backend, sample: Coordinates, n_cells: int) -> np.ndarray:
    """k-means. A cell that loses all its points keeps its centre."""
    xp = backend.xp
    centres = backend.search.widened(sample.take(xp, evenly(xp, xp.arange(len(sample)), n_cells)))
    for _ in range(LLOYD_STEPS):
        cells = nearest_centres(backend, centres, sample, 1)[:, 0]
        ends = xp.cumsum(xp.bincount(cells, n_cells))
        backend.search.store_means(sample.take(xp, xp.argsort(cells)), ends, centres)
    return xp.to_host(centres)


def _recalls(space: Searchable, sampled: Array) -> np.ndarray:
    """For each sampled point, the share of its true neighbours in its first 1, 2, … cells."""
    xp = space.backend.xp
    positions = xp.take(inverse_permutation(xp, space.order), sampled)
    ascending = xp.argsort(positions)
    _, found = space.table(xp.take(positions, ascending), RECALL_K)
    found = xp.take(found, inverse_permutation(xp, ascending))
    homes = xp.to_host(space.cells_at(found.reshape(-1))[:, 0].copy()).reshape(found.shape)
    probed = xp.to_host(space.cells_at(positions))
    return (homes[:, :, None] == probed[:, None, :]).sum(axis=1).cumsum(axis=1) / RECALL_K
