"""Undoing what rounding does to neighbours, before the table is searched.

Rows that differ only by rounding error, such as one text embedded in two batches, would be each
other's only neighbours, so they become one point. A column rounded to whole steps lays the points
out in strips, so each value is spread over the step that it stands for.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from gpuclust.backends import Array
from gpuclust.heaping import usual_values
from gpuclust.neighbors.arithmetic import evenly, inverse_permutation, scrambled
from gpuclust.neighbors.points import Points
from gpuclust.neighbors.space import Searchable
from gpuclust.neighbors.store import CoordinateStore

# Both faults do harm only if common, so this many points decide whether to look further.
PROBES = 200

# Copies are this many times closer than the last of WIDTH neighbours: both their own, and that of
# the median point. No density varies so abruptly.
COPY_RATIO = 1e4
WIDTH = 64
FEWEST_COPIES = 10

# With fewer clumps of copies than this, the clumps are the clusters.
FEWEST_CLUMPS = 2 * WIDTH

# If the average point's clump is larger than this, the clumps may be clusters too, as bursts in
# time are. The default method, which is the one that spreads columns, weighs that itself.
MOST_COPIES = 3

# A column with this many values on an even step is a measurement. With fewer it names categories.
FEWEST_LEVELS = 5

# This share of its gaps are whole steps, to within the tolerance. The rest leaves room for imputed
# values, and the tolerance for float32.
WHOLE_SHARE = 0.8
STEP_TOLERANCE = 0.02


def mend_rounding(
    points: Points, store: CoordinateStore, space: Searchable, spread: bool
) -> tuple[Points, CoordinateStore] | None:
    """Merge near copies or, if `spread`, spread rounded columns. `points` are in rank order.

    None if a sample of the points shows neither fault.
    """
    if len(space) < FEWEST_LEVELS:
        return None
    xp = space.backend.xp
    probes = xp.sort(evenly(xp, inverse_permutation(xp, space.ranks), PROBES))
    squared, found = space.table(probes, min(WIDTH, len(space) - 1))
    squared = xp.to_host(squared)

    typical = float(np.median(squared[:, -1]))
    copies = squared[:, 0] * COPY_RATIO**2 < np.minimum(squared[:, -1], typical)
    if len(space) > FEWEST_CLUMPS and copies.sum() >= FEWEST_COPIES:
        originals = _originals(space, typical)
        sizes = xp.bincount(originals, len(space))
        if spread and xp.sum(sizes * sizes) > MOST_COPIES * len(space):
            return None
        return _merged(points, store, originals)
    if spread and points.metric == "euclidean":
        # Probes alone are evenly spaced in the first column, whatever it holds.
        sampled = xp.concatenate([probes, found[:, 0], found[:, 3]])
        columns = xp.to_host(space.at(sampled)).T
        steps = np.array([_step(usual_values(column)) or _step(column) for column in columns])
        # A step well below the distance between neighbours does not show in the table.
        steps[2 * steps < (1 - STEP_TOLERANCE) * np.sqrt(np.median(squared[:, 1]))] = 0
        if steps.any():
            return replace(points, is_spread=True), store.moved(partial(_spread, steps))
    return None


def _originals(space: Searchable, typical: float) -> Array:
    """For each rank, the lowest in its clump of near copies."""
    xp = space.backend.xp
    links: list[tuple[Array, Array]] = []

    def receive(rows: slice, squared: Array, found: Array) -> None:
        limits = xp.minimum(squared[:, -1], typical) / COPY_RATIO**2
        entries = xp.flatnonzero((squared < limits[:, None]).reshape(-1))
        others = xp.take(space.ranks, xp.take(found.reshape(-1), entries))
        links.append((xp.take(space.ranks[rows], entries // WIDTH), others))

    space.search_own(xp.arange(len(space)), WIDTH, receive)
    return space.backend.graph.components(
        len(space), *map(xp.concatenate, zip(*links, strict=True))
    )


def _merged(
    points: Points, store: CoordinateStore, originals: Array
) -> tuple[Points, CoordinateStore] | None:
    """Make one point of each clump of near copies, at the place of its lowest rank."""
    xp = store.backend.xp
    is_kept = originals == xp.arange(len(store))
    kept = xp.flatnonzero(is_kept)
    if len(kept) < FEWEST_CLUMPS:
        return None
    new_ranks = xp.take((xp.cumsum(is_kept) - 1).astype(np.int32), originals)
    return points.merged(new_ranks, kept), store.among(xp.take(store.by_content, kept))


def _step(values: np.ndarray) -> float:
    """What nearly all gaps between a column's values are multiples of, or 0."""
    gaps = np.diff(np.unique(values))
    if len(gaps) + 1 < FEWEST_LEVELS:
        return 0.0
    step = np.quantile(gaps, 0.25, method="higher")
    multiples = np.minimum(gaps, PROBES * step) / step
    is_whole = abs(multiples - np.clip(multiples.round(), 1, PROBES - 1)) <= STEP_TOLERANCE
    return float(step) if is_whole.mean() >= WHOLE_SHARE else 0.0


def _spread(steps: np.ndarray, coordinates: Array, ranks: Array) -> None:
    for column in np.flatnonzero(steps).tolist():
        coordinates[:, column] += (scrambled(ranks, column) - 0.5) * float(steps[column])
