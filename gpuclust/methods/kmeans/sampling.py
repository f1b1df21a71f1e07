"""Samples of rows that depend on their content, and not on their order or how they are divided.

The rows lie on a line in the order of their hashed keys, each as long as its *mass*: its weight
times its importance. A sample is the rows under evenly spaced marks. Equal rows lie together, so
they count as one row with their total weight. Nothing is sorted but the buckets that a mark hits.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from gpuclust.backends import Array, Arrays
from gpuclust.methods.kmeans.rows import Rows
from gpuclust.methods.kmeans.table import Notes, Table

KEY_BITS = 63

# A part's counts then take 8 MB.
MOST_BUCKET_BITS = 20

Importance = Callable[[Arrays, Notes], Array]
"""int64 for each row, with a weighted mean below 2¹⁸."""


class Sample(NamedTuple):
    """Distinct rows on the host, by key."""

    rows: Any

    weights: np.ndarray
    """float64: how much of the table's weight each stands for."""

    is_whole: bool
    """Whether it has every row."""

    population: float
    """About how many distinct rows the table has."""


def draw(table: Table, count: int, offset: float, importance: Importance | None = None) -> Sample:
    """Up to `count` rows. `offset`, from 0 to 1, places the first mark."""
    bits = min(math.isqrt(4 * count * table.facts.rows).bit_length(), MOST_BUCKET_BITS)
    masses = table.reduce(partial(_bucket_masses, bits, importance), np.add)
    ends = np.cumsum(masses)
    spacing = int(ends[-1]) / count
    marks = np.minimum((np.arange(count) + offset) * spacing, ends[-1] - 1).astype(np.int64)
    is_hit = np.bincount(np.searchsorted(ends, marks, "right"), minlength=len(ends)) > 0

    keys, (own_masses, weights) = table.reduce(partial(_members, bits, is_hit), _joined_members)
    passed_over = np.cumsum(np.where(is_hit, 0, masses))[keys >> KEY_BITS - bits]
    chosen = np.unique(np.searchsorted(np.cumsum(own_masses) + passed_over, marks, "right"))
    is_whole = weights[chosen].sum() == table.facts.weight
    chances = np.where(is_whole, 1, np.minimum(own_masses[chosen] / spacing, 1))

    _, rows = table.reduce(partial(_rows_with, keys[chosen]), _joined_rows)
    return Sample(rows, weights[chosen] / chances, is_whole, float(np.sum(1 / chances)))


def dense(rows: Any) -> np.ndarray:
    return np.asarray(rows.toarray() if sparse.issparse(rows) else rows)


def _bucket_masses(bits: int, importance: Importance | None, rows: Rows, notes: Notes) -> Any:
    xp = rows.backend.xp
    notes["masses"] = rows.weights if importance is None else rows.weights * importance(xp, notes)
    totals = xp.full(1 << bits, 0, np.int64)
    xp.add_at(totals, notes["keys"] >> KEY_BITS - bits, notes["masses"])
    return xp.to_host(totals)


def _members(bits: int, is_hit: np.ndarray, rows: Rows, notes: Notes) -> tuple[Any, Any]:
    """The distinct keys in the buckets that are hit, and their masses above their weights."""
    xp, masses = rows.backend.xp, notes.pop("masses")
    notes["is_hit"] = xp.take(xp.to_device(is_hit), notes["keys"] >> KEY_BITS - bits)
    members = xp.flatnonzero(notes["is_hit"])
    parts = [xp.take(values, members) for values in (notes["keys"], masses, rows.weights)]
    keys, *amounts = xp.all_to_host(parts)
    return _joined_members((keys, np.stack(amounts)))


def _joined_members(*parts: tuple[Any, Any]) -> tuple[Any, Any]:
    keys, places = np.unique(np.concatenate([keys for keys, _ in parts]), return_inverse=True)
    totals = np.zeros((2, len(keys)), np.int64)
    for total, amounts in zip(totals, np.hstack([some for _, some in parts]), strict=True):
        np.add.at(total, places, amounts)
    return keys, totals


def _rows_with(wanted: np.ndarray, rows: Rows, notes: Notes) -> tuple[np.ndarray, Any]:
    xp = rows.backend.xp
    members = xp.flatnonzero(notes.pop("is_hit"))
    keys = xp.to_host(xp.take(notes["keys"], members))
    keys, places, _ = np.intersect1d(keys, wanted, return_indices=True)
    return keys, rows.on_host(xp.take(members, xp.to_device(places)))


def _joined_rows(*parts: tuple[np.ndarray, Any]) -> tuple[np.ndarray, Any]:
    keys, places = np.unique(np.concatenate([keys for keys, _ in parts]), return_index=True)
    return keys, np.concatenate([rows for _, rows in parts])[places]
