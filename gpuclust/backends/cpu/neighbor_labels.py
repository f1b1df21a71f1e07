"""Loops that compare the labels in rows of a neighbour table. graph_protocol.py has the results."""

import numpy as np

from gpuclust.backends.cpu.jit import compiled, inlined

# More than all the other votes in a row.
_MUTUAL_VOTE = 32


@inlined
def _occurrences(row: np.ndarray, labels: np.ndarray, label: int) -> int:
    count = 0
    for other in row:
        count += labels[np.uint32(other)] == label
    return count


@inlined
def _votes(row: np.ndarray, mutual: np.ndarray, labels: np.ndarray, label: int, k: int) -> int:
    votes = 0
    for column in range(k):
        if labels[np.uint32(row[column])] == label:
            votes += 1 + _MUTUAL_VOTE * (mutual[column] < len(row))
    return votes


@compiled
def count_alike(
    indices: np.ndarray, k: int, labels: np.ndarray, counts: np.ndarray, start: int, stop: int
) -> None:
    for point in range(start, stop):
        counts[point] = _occurrences(indices[point, :k], labels, labels[point])


@compiled
def neighbor_modes(
    indices: np.ndarray,
    mutual: np.ndarray,
    k: int,
    labels: np.ndarray,
    modes: np.ndarray,
    start: int,
    stop: int,
) -> None:
    for point in range(start, stop):
        row, mode = indices[point], labels[point]
        modes[point] = mode
        if _occurrences(row[:k], labels, mode) == k:
            continue
        most = 1 + _MUTUAL_VOTE + _votes(row, mutual[point], labels, mode, k) if mode >= 0 else 0
        for column in range(k):
            # A label that has not yet come up has only the remaining columns.
            if most >= (k - column) * (1 + _MUTUAL_VOTE):
                break
            label = labels[np.uint32(row[column])]
            if label >= 0 and label != mode:
                votes = _votes(row, mutual[point], labels, label, k)
                if votes > most:
                    mode, most = label, votes
        modes[point] = mode
