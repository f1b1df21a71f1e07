"""Approximate neighbours: an exact search within each point's nearest cells.

The cells follow from the points' content, and every step is an exact search or a sum in a fixed
order. So the neighbours are the same on every device and in any row order.
"""

import math
from dataclasses import replace

import numpy as np

from gpuclust import progress
from gpuclust.backends import Array, Backend
from gpuclust.backends.search_protocol import MOST_TREE_COLUMNS
from gpuclust.neighbors.arithmetic import inverse_permutation
from gpuclust.neighbors.space import Probes, Space

NEIGHBORS = ("auto", "exact", "approximate")

# An exact search of this many rows² × columns takes about five seconds on two cores.
AFFORDABLE_PRODUCTS = 1 << 39

# This many times √n cells make finding a point's cells cost about as much as scanning them. A cell
# much smaller than SMALLEST_CELL would not repay a visit.
CELLS_PER_ROOT = 3
SMALLEST_CELL = 64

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


def index_points(backend: Backend, coordinates: Array, ranks: Array, neighbors: str) -> Space:
    """Index distinct points, whose `ranks` follow from their content."""
    if not is_approximate(neighbors, *coordinates.shape):
        return Space.build(backend, coordinates, ranks)
    return approximate_space(backend, coordinates, ranks, inverse_permutation(backend.xp, ranks))


def approximate_space(
    backend: Backend, coordinates: Array, ranks: Array, by_content: Array
) -> Space:
    """A space whose own points search only their nearest cells.

    `by_content` lists the rows of `coordinates` in an order that their content decides.
    """
    xp, count = backend.xp, len(coordinates)
    n_cells = min(round(CELLS_PER_ROOT * math.sqrt(count)), count // SMALLEST_CELL)
    with progress.stage("Placing cells"):
        sample = xp.take(coordinates, _evenly(backend, by_content, SAMPLED_PER_CELL * n_cells))
        centres = _place_centres(backend, sample, n_cells)
        most_probes = min(n_cells, math.ceil(MOST_SCANNED * n_cells / count))
        nearest_cells = _nearest_centres(backend, centres, coordinates, most_probes)
    with progress.stage("Indexing points"):
        index = backend.search.build_cell_index(coordinates, ranks, nearest_cells[:, 0].copy())
    space = Space(backend, coordinates, index, xp.arange(count))

    with progress.stage("Measuring recall"):
        sampled = _evenly(backend, by_content, RECALL_SAMPLE)
        recalls = _recalls(space, nearest_cells, sampled)
    reaches = recalls[::2].mean(axis=0) >= WANTED_RECALL
    width = int(reaches.argmax()) + 1 if reaches.any() else most_probes
    cells = xp.take(xp.contiguous(nearest_cells[:, :width]), index.order)
    return replace(space, probes=Probes(index, cells, float(recalls[1::2, width - 1].mean())))


def _evenly(backend: Backend, rows: Array, size: int) -> Array:
    size = min(size, len(rows))
    return backend.xp.take(rows, backend.xp.arange(size, np.int64) * len(rows) // size)


def _place_centres(backend: Backend, sample: Array, n_cells: int) -> Array:
    """k-means. The host takes the means, so that they round alike everywhere."""
    xp = backend.xp
    rows = xp.to_host(sample)
    centres = rows[np.arange(n_cells) * len(rows) // n_cells].astype(np.float64)
    for _ in range(LLOYD_STEPS):
        cells = xp.to_host(_nearest_centres(backend, xp.to_device(centres), sample, 1))[:, 0]
        order = np.argsort(cells, kind="stable")
        for cell, members in enumerate(np.split(order, np.cumsum(np.bincount(cells))[:-1])):
            if len(members):
                centres[cell] = rows[members].astype(np.float64).mean(axis=0)
    return xp.to_device(centres)


def _nearest_centres(backend: Backend, centres: Array, queries: Array, k: int) -> Array:
    """int32 (queries, k): the numbers of the centres, nearest first."""
    xp = backend.xp
    space = Space.build(backend, centres, xp.arange(len(centres)))
    nearest = xp.empty((len(queries), k), np.int32)

    def receive(rows: slice, _: Array, found: Array) -> None:
        nearest[rows] = xp.take(space.index.ranks, found)

    space.search_others(queries, xp.arange(len(queries)), k, receive)
    return nearest


def _recalls(space: Space, nearest_cells: Array, sampled: Array) -> np.ndarray:
    """For each sampled row, the share of its true neighbours in its first 1, 2, … cells."""
    xp = space.backend.xp
    positions = xp.take(inverse_permutation(xp, space.index.order), sampled)
    ascending = xp.argsort(positions)
    _, found = space.table(xp.take(positions, ascending), RECALL_K)
    rows = xp.take(space.index.order, xp.take(found, inverse_permutation(xp, ascending)))
    homes = xp.to_host(xp.take(nearest_cells[:, 0], rows))
    probed = xp.to_host(xp.take(nearest_cells, sampled))
    return (homes[:, :, None] == probed[:, None, :]).sum(axis=1).cumsum(axis=1) / RECALL_K
