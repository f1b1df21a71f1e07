"""Loops that compare the labels in rows of a neighbour table. graph_protocol.py has the results."""

import numpy as np

from gpuclust.backends.cpu.jit import compiled, inlined


@inlined
def _occurrences(row: np.ndarray, labels: np.ndarray, label: int) -> int:
    count = 0
    for other in row:
        count += labels[np.uint32(other)] == label
    return count


@compiled
def count_alike(
    indices: np.ndarray, k: int, labels: np.ndarray, counts: np.ndarray, start: int, stop: int
) -> None:
    for point in range(start, stop):
        counts[point] = _occurrences(indices[point, :k], labels, labels[point])


@compiled
def neighbor_modes(
    indices: np.ndarray, k: int, labels: np.ndarray, modes: np.ndarray, start: int, stop: int
) -> None:
    for point in range(start, stop):
        mode = labels[point]
        most = 1 + _occurrences(indices[point, :k], labels, mode) if mode >= 0 else 0
        for column in range(k):
            if most >= k - column:
                break
            label = labels[np.uint32(indices[point, column])]
            if label >= 0 and label != mode:
                # Counting onward is enough: a label's first column gives its whole count.
                votes = _occurrences(indices[point, column:k], labels, label)
                if votes > most:
                    mode, most = label, votes
        modes[point] = mode
