"""The first pass: the columns' limits, the total weight, and a sample chosen by content.

The sample is the distinct rows of lowest hash, each with the weight of all its repeats. So it is
the same for any order or chunking of the rows, and for integer weights as for repeats.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from gpuclust.backends import Arrays, Backend
from gpuclust.grid.rows import Chunk, RowSource
from gpuclust.inputs import WEIGHT_BITS, require_finite

# Enough to place a column's outer percentiles, and to tell a share of 90% to within 1%.
SAMPLE_ROWS = 2048

HASH_RANGE = 2**63 - 1

# Squared weights total less than 2**(2 × WEIGHT_BITS), and in these units they fit an int64.
SQUARE_UNIT = 2 ** (2 * WEIGHT_BITS - 62)


@dataclass(frozen=True)
class Survey:
    """What is known of the rows of positive weight. Weights are in the source's fixed point."""

    limits: np.ndarray
    """Each column's least and greatest value."""

    total_weight: int

    squared_weight: int
    """The sum of the squared weights, each rounded up to a multiple of SQUARE_UNIT."""

    whole_weights: bool
    """Whether every weight is an integer, and so can be read as a count."""

    hashes: np.ndarray
    sample: np.ndarray
    sample_weights: np.ndarray


def survey_rows(rows: RowSource) -> Survey:
    """Survey the rows. Raises ValueError for a NaN or an infinity."""
    return rows.reduce(partial(_survey_chunk, unit=rows.weight_unit), _merge, "Surveying rows")


def limits_within(rows: RowSource, fences: np.ndarray) -> np.ndarray:
    """Each column's least and greatest value between its two fences."""
    return rows.reduce(partial(_chunk_limits, fences=fences), _merge_limits, "Finding the range")


def _chunk_limits(backend: Backend, chunk: Chunk, fences: np.ndarray) -> np.ndarray:
    values = chunk.weighted_part(backend).values
    return backend.grid.column_limits(values, backend.xp.to_device(fences))


def _merge_limits(parts: Sequence[np.ndarray]) -> np.ndarray:
    stacked = np.stack(parts)
    return np.column_stack([stacked[:, :, 0].min(axis=0), stacked[:, :, 1].max(axis=0)])


def _survey_chunk(backend: Backend, chunk: Chunk, unit: float) -> Survey:
    xp = backend.xp
    require_finite(xp, chunk.values, first_row=chunk.first_row)
    limits = _chunk_limits(backend, chunk, np.tile([-np.inf, np.inf], (chunk.values.shape[1], 1)))
    totals = _weight_totals(xp, chunk, unit)
    return Survey(limits, *totals, *_sample(backend, chunk.weighted_part(backend)))


def _weight_totals(xp: Arrays, chunk: Chunk, unit: float) -> tuple[int, int, bool]:
    if chunk.weights is None:
        return len(chunk.values), len(chunk.values), True
    fixed = chunk.weights.astype(np.float64)
    squares = -xp.sum(xp.floor(fixed * fixed / -SQUARE_UNIT).astype(np.int64))
    are_whole = not xp.any(xp.floor(fixed / unit) != fixed / unit)
    return xp.sum(chunk.weights), squares * SQUARE_UNIT, are_whole


def _sample(backend: Backend, chunk: Chunk) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    xp, grid = backend.xp, backend.grid
    # A row's bits serve as a cell. Adding zero turns -0.0 into 0.0.
    bits = (chunk.values + 0.0).view(np.int32)
    hashes = grid.hash_cells(bits)
    share = 1.25 * SAMPLE_ROWS / max(1, len(hashes))
    while True:
        rows = xp.flatnonzero(hashes <= min(HASH_RANGE, int(share * HASH_RANGE)))
        weights = None if chunk.weights is None else xp.take(chunk.weights, rows)
        distinct, totals = grid.count_cells(xp.take(bits, rows), weights)
        if share >= 1 or len(distinct) >= SAMPLE_ROWS:
            break
        share *= max(2, 1.25 * SAMPLE_ROWS / max(1, len(distinct)))
    sample = xp.to_host(distinct).view(np.float64)
    return _lowest(xp.to_host(grid.hash_cells(distinct)), sample, xp.to_host(totals))


def _lowest(
    hashes: np.ndarray, sample: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    hashes, first, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    totals = np.bincount(inverse, weights)  # Exact: all the weights total less than 2**53.
    return hashes[:SAMPLE_ROWS], sample[first[:SAMPLE_ROWS]], totals[:SAMPLE_ROWS]


def _merge(parts: Sequence[Survey]) -> Survey:
    return Survey(
        _merge_limits([part.limits for part in parts]),
        sum(part.total_weight for part in parts),
        sum(part.squared_weight for part in parts),
        all(part.whole_weights for part in parts),
        *_lowest(
            np.concatenate([part.hashes for part in parts]),
            np.concatenate([part.sample for part in parts]),
            np.concatenate([part.sample_weights for part in parts]),
        ),
    )
