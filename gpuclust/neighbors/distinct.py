"""Finding equal rows, and ranking rows by their content."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from gpuclust.backends import Array, Arrays, Backend, Coordinates


class Distinct(NamedTuple):
    ranks: Array
    """int32: each row's place among the distinct rows in lexicographic order. -0 equals 0."""

    first_rows: Array
    """int32: for each rank, the first row that has it."""


ReadColumn = Callable[[int, Array | None], Array]
"""Gives one column's values in some rows, or in all. A later call asks for no further rows."""


def distinct_rows(xp: Arrays, matrix: Array) -> Distinct:
    def read(column: int, rows: Array | None) -> Array:
        if rows is None:
            return matrix[:, column]
        return xp.take(matrix.reshape(-1), rows * matrix.shape[1] + column)

    return distinct_by_column(xp, matrix.shape[1], read)


def distinct_points(backend: Backend, points: Coordinates) -> Distinct:
    return distinct_by_column(backend.xp, points.columns, partial(_column, backend, points))


def _column(backend: Backend, points: Coordinates, column: int, rows: Array | None) -> Array:
    chosen = points if rows is None else points.take(backend.xp, rows)
    return backend.search.widened(chosen, range(column, column + 1))[:, 0]


def distinct_by_column(xp: Arrays, columns: int, read: ReadColumn) -> Distinct:
    """Sort by the first column, then by each later one only the rows that are still tied."""
    order, starts = _sort_values(xp, read(0, None) + 0.0)
    count = len(order)
    tied = xp.flatnonzero(_is_tied(xp, starts))
    for column in range(1, columns):
        if len(tied) == 0:
            break
        tied = _refine(xp, partial(read, column), order, starts, tied)

    sorted_ranks = (xp.cumsum(starts) - 1).astype(np.int32)
    ranks = xp.empty(count, np.int32)
    xp.put(ranks, order, sorted_ranks)
    first_rows = xp.take(order, xp.flatnonzero(starts)).astype(np.int32)
    xp.minimum_at(first_rows, xp.take(sorted_ranks, tied), xp.take(order, tied))
    return Distinct(ranks, first_rows)


def _sort_values(xp: Arrays, values: Array) -> tuple[Array, Array]:
    """An order of the values, and a mask of the places in it where a new value starts."""
    order = xp.quick_argsort(values)
    ordered = xp.take(values, order)
    starts = xp.full(len(values), True, np.bool_)
    starts[1:] = ordered[1:] != ordered[:-1]
    return order, starts


def _is_tied(xp: Arrays, starts: Array) -> Array:
    tied = ~starts
    tied[:-1] |= ~starts[1:]
    return tied


def _refine(
    xp: Arrays, read: Callable[[Array], Array], order: Array, starts: Array, tied: Array
) -> Array:
    """Sort the runs at the places `tied` by one column. Returns the places that remain tied."""
    rows = xp.take(order, tied)
    values = read(rows) + 0.0
    run_starts = xp.take(starts, tied)
    if not xp.any((values[1:] != values[:-1]) & ~run_starts[1:]):
        return tied

    value_order, value_starts = _sort_values(xp, values)
    value_ranks = xp.empty(len(values), np.int64)
    xp.put(value_ranks, value_order, xp.cumsum(value_starts))
    new_order, new_starts = _sort_values(xp, xp.cumsum(run_starts) << 32 | value_ranks)
    xp.put(order, tied, xp.take(rows, new_order))
    xp.put(starts, tied, new_starts)
    return xp.take(tied, xp.flatnonzero(_is_tied(xp, new_starts)))


def repeats_seldom(backend: Backend, matrix: Coordinates, copies: int) -> bool:
    """A quick proof, for most data, that no row comes more than `copies` times."""
    xp, columns = backend.xp, matrix.columns
    for column in {0, columns // 2, columns - 1}:
        ordered = xp.sort(_column(backend, matrix, column, None) + 0.0)
        if len(ordered) <= copies or not xp.any(ordered[copies:] == ordered[:-copies]):
            return True
    return False


def first_copies(backend: Backend, matrix: Coordinates, copies: int) -> Array | None:
    """The rows that are among the first `copies` of their kind, or None if that is all of them."""
    xp = backend.xp
    if repeats_seldom(backend, matrix, copies):
        return None
    ranks = distinct_points(backend, matrix).ranks
    order = xp.argsort(ranks)
    ordered = xp.take(ranks, order)
    surplus = xp.take(order[copies:], xp.flatnonzero(ordered[copies:] == ordered[:-copies]))
    if len(surplus) == 0:
        return None
    kept = xp.full(len(matrix), True, np.bool_)
    xp.put(kept, surplus, False)
    return xp.flatnonzero(kept).astype(np.int32)
