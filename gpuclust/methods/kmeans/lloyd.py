"""Lloyd's steps, which measure only the rows whose nearest centre may have changed.

A row's *lead* is how much farther its second centre is than its first. A step shrinks that by at
most the move of its own centre plus the largest move of another (Hamerly 2010). Those are added up
for each cluster, as its *drift*, and a row is measured again when the drift has used up its lead.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from gpuclust import progress
from gpuclust.backends import Array, Arrays, Coordinates
from gpuclust.methods.kmeans.rows import DenseRows, Rows
from gpuclust.methods.kmeans.sampling import dense, draw
from gpuclust.methods.kmeans.sums import Digits, Totals
from gpuclust.methods.kmeans.table import Notes, Table

# Far above the relative rounding of a distance, and what its squares can lose to underflow.
MARGIN = 2.0**-30
TINY_LENGTH = 2.0**-500

# The mean cost is summed to this share of the largest, which is at most 2⁴⁴ times that mean.
COST_PRECISION = 2.0**-96

# An importance of 1 is this many whole steps.
IMPORTANCE_STEPS = 8


class Solution(NamedTuple):
    centres: np.ndarray

    sizes: np.ndarray
    """int64: the weight that is nearest to each centre."""

    cost: float
    """The weighted mean of the squared distances to the nearest centres."""

    steps: int = 0


def lloyd(
    table: Table,
    centres: np.ndarray,
    most_steps: int,
    tolerance: float,
    random: np.random.RandomState,
    stage: str | None = None,
) -> Solution:
    """Step until the squares of the centres' moves add up to at most `tolerance`."""
    totals, drifts, steps = None, np.zeros(len(centres)), 0
    with progress.stage(stage, most_steps) as advance:
        while steps < most_steps:
            steps += 1
            reassign = partial(_reassign, centres, drifts, table.digits, totals is None)
            change = table.reduce(reassign, Totals.plus)
            totals = change if totals is None else totals.plus(change)
            moved = totals.means(table.digits)
            if len(empty := np.flatnonzero(totals.weights == 0)):
                moved[empty] = centres[empty]
                moved, totals = _refilled(table, moved, empty, random), None
            moves = np.square(moved - centres).sum(axis=1)
            centres, drifts = moved, _drifted(drifts, np.sqrt(moves))
            advance(1)
            if moves.sum() <= (0 if len(empty) else tolerance):
                break
    return measure(table, centres)._replace(steps=steps)


def measure(table: Table, centres: np.ndarray) -> Solution:
    """It notes each row's "labels", and its "first" and "second" squared distances."""
    sizes, largest = table.reduce(partial(_measure, centres), _joined_measures)
    digits = Digits.spanning(largest, max(largest * COST_PRECISION, 5e-324), int(sizes.sum()))
    cost = table.reduce(partial(_add_costs, digits), Totals.plus).means(digits)
    return Solution(centres, sizes, float(cost[0, 0]))


def by_cost(cost: float, xp: Arrays, notes: Notes) -> Array:
    """An `Importance` of measured rows: their share of the mean `cost`, which is not zero."""
    return xp.floor(notes["first"] / cost * IMPORTANCE_STEPS).astype(np.int64)


def _reassign(
    centres: np.ndarray,
    drifts: np.ndarray,
    digits: Digits,
    is_first: bool,
    rows: Rows,
    notes: Notes,
) -> Totals:
    """What the rows that change their label add to the clusters' totals, and take from them."""
    xp, finder = rows.backend.xp, rows.finder(centres)
    if is_first:
        notes["labels"] = xp.full(len(rows), 0, np.int32)
        notes["limits"] = xp.full(len(rows), 0.0, np.float64)
    labels, limits, placed = notes["labels"], notes["limits"], xp.to_device(drifts)
    reached = xp.to_device(drifts * (1 + MARGIN))

    def update(start: int, stop: int) -> tuple[Array, Array, Array]:
        is_due = limits[start:stop] <= xp.take(reached, labels[start:stop])
        due = xp.flatnonzero(is_due) + start
        old = xp.take(labels, due)
        if len(due) == 0:
            return due, old, old
        new, first, second = finder.find(due)
        leads = xp.sqrt(second) * (1 - MARGIN) - (xp.sqrt(first) + TINY_LENGTH)
        xp.put(limits, due, leads + xp.take(placed, new))
        changed = xp.arange(len(due)) if is_first else xp.flatnonzero(new != old)
        due, old, new = (xp.take(values, changed) for values in (due, old, new))
        xp.put(labels, due, new)
        return due, old, new

    terms = {"item_bytes": finder.item_bytes, "most": finder.most}
    parts = rows.backend.map_chunks(update, len(rows), **terms)  # type: ignore[arg-type]
    movers, old, new = map(xp.concatenate, zip(*parts, strict=True))
    weights = xp.take(rows.weights, movers)
    if not is_first:
        pairs = (movers, movers), (new, old), (weights, 0 - weights)
        movers, new, weights = map(xp.concatenate, pairs)
    return rows.totals(movers, new, weights, len(centres), digits)


def _drifted(drifts: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """Rounded up, so that no move is lost beside a large drift."""
    farthest = moves.argmax()
    others = np.full(len(moves), moves[farthest])
    others[farthest] = np.delete(moves, farthest).max(initial=0)
    return np.nextafter(drifts + (moves + others) * (1 + MARGIN) + TINY_LENGTH, np.inf)


def _refilled(
    table: Table, centres: np.ndarray, empty: np.ndarray, random: np.random.RandomState
) -> np.ndarray:
    """Move centres that have no rows onto rows that are far from theirs, if any are."""
    if cost := measure(table, centres).cost:
        rows = dense(draw(table, len(empty), random.uniform(), partial(by_cost, cost)).rows)
        centres[empty[: len(rows)]] = rows
    return centres


def _measure(centres: np.ndarray, rows: Rows, notes: Notes) -> tuple[np.ndarray, float]:
    xp = rows.backend.xp
    notes.pop("limits", None)
    notes.update(rows.nearest(centres)._asdict())
    sizes = xp.full(len(centres), 0, np.int64)
    xp.add_at(sizes, notes["labels"], rows.weights)
    return xp.to_host(sizes), xp.max(notes["first"])


def _joined_measures(
    one: tuple[np.ndarray, float], other: tuple[np.ndarray, float]
) -> tuple[np.ndarray, float]:
    return one[0] + other[0], max(one[1], other[1])


def _add_costs(digits: Digits, rows: Rows, notes: Notes) -> Totals:
    xp = rows.backend.xp
    costs = DenseRows(rows.backend, Coordinates.of(xp, notes["first"].reshape(-1, 1)), rows.weights)
    together = xp.full(len(rows), 0, np.int32)
    return costs.totals(costs.values.rows, together, rows.weights, 1, digits)
