"""Loops over rows `start` to `stop` of a neighbour table. graph_protocol.py defines the results.

Indices are cast to unsigned, which spares Numba its test for negative ones.
"""

import numpy as np

from gpuclust.backends.cpu.jit import compiled, inlined
from gpuclust.backends.cpu.prefetch import prefetch_row, row_ahead
from gpuclust.backends.graph_protocol import NO_COLUMN


@compiled
def count_reverse(
    indices: np.ndarray, first_column: int, last_column: int, counts: np.ndarray
) -> None:
    for point in range(len(indices)):
        prefetch_row(indices, row_ahead(point, len(indices)), first_column, last_column)
        for other in indices[point, first_column:last_column]:
            counts[np.uint32(other)] += 1


@compiled
def mutual_ranks(indices: np.ndarray, mutual: np.ndarray, start: int, stop: int) -> None:
    """`mutual` starts as all absent. Each pair is looked up once, and both its entries are set."""
    width = indices.shape[1]
    for point in range(start, stop):
        for column in range(width):
            other = np.uint32(indices[point, column])
            if other < point:
                back = _column_of(indices[other], np.int32(point))
                if back >= 0:
                    mutual[point, column] = back
                    mutual[other, back] = column


@inlined
def _column_of(row: np.ndarray, point: np.int32) -> int:
    # A row holds a point at most once, and a sum with no early exit becomes vector code.
    found = np.int32(0)
    for column in range(len(row)):
        found = np.int32(found + (np.int32(column + 1) if row[column] == point else np.int32(0)))
    return int(found) - 1


@compiled
def first_higher(
    indices: np.ndarray,
    k: int,
    major: np.ndarray,
    minor: np.ndarray,
    columns: np.ndarray,
    start: int,
    stop: int,
) -> None:
    for point in range(start, stop):
        prefetch_row(indices, row_ahead(point, stop), np.int64(0), np.int64(1))
        columns[point] = NO_COLUMN
        for column in range(k):
            other = np.uint32(indices[point, column])
            if (major[other], minor[other]) > (major[point], minor[point]):
                columns[point] = column
                break


@compiled
def first_labels(
    indices: np.ndarray, labels: np.ndarray, firsts: np.ndarray, start: int, stop: int
) -> None:
    for point in range(start, stop):
        firsts[point] = labels[point]
        for column in range(indices.shape[1]):
            if firsts[point] >= 0:
                break
            firsts[point] = labels[np.uint32(indices[point, column])]


@compiled
def neighbor_sums(
    indices: np.ndarray, k: int, values: np.ndarray, sums: np.ndarray, start: int, stop: int
) -> None:
    for point in range(start, stop):
        total = 0
        for column in range(k):
            total += values[np.uint32(indices[point, column])]
        sums[point] = total


@compiled
def neighbor_medians(
    indices: np.ndarray, k: int, values: np.ndarray, medians: np.ndarray, start: int, stop: int
) -> None:
    """Bisects on the value, snapping both ends to values that occur, so few passes are needed."""
    for point in range(start, stop):
        low = 0
        high = np.iinfo(np.int64).max
        middle = values[point]
        while low < high:
            below = 0
            at_most = 0
            next_lower = low
            next_higher = high
            for column in range(k + 1):
                value = values[np.uint32(indices[point, column] if column < k else point)]
                below += value < middle
                at_most += value <= middle
                next_lower = max(next_lower, value if value < middle else low)
                next_higher = min(next_higher, value if value > middle else high)
            if below > k // 2:
                high = next_lower
            elif at_most <= k // 2:
                low = next_higher
            else:
                low = high = middle
            middle = low + (high - low) // 2
        medians[point] = low


@compiled
def count_alike(
    indices: np.ndarray, k: int, labels: np.ndarray, counts: np.ndarray, start: int, stop: int
) -> None:
    for point in range(start, stop):
        alike = 0
        for column in range(k):
            alike += labels[np.uint32(indices[point, column])] == labels[point]
        counts[point] = alike
