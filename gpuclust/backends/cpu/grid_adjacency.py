"""Adjacent cells, by a walk along the sorted cells that skips whole branches of their trie."""

import numpy as np

from gpuclust.backends.cpu.jit import compiled, inlined


@inlined
def _last_axis_apart(cells: np.ndarray, source: int, cell: int) -> int:
    """The most significant axis on which the cells differ by more than 1, or -1."""
    axis = cells.shape[1] - 1
    while axis >= 0 and abs(cells[cell, axis] - cells[source, axis]) <= 1:
        axis -= 1
    return axis


@inlined
def _first_at_least(cells: np.ndarray, axis: int, least: int, start: int, stop: int) -> int:
    while start < stop:
        middle = (start + stop) >> 1
        is_below = cells[middle, axis] < least
        start = middle + 1 if is_below else start
        stop = stop if is_below else middle
    return start


@compiled
def walk_adjacent(
    cells: np.ndarray,
    run_ends: np.ndarray,
    sources: np.ndarray,
    counts: np.ndarray,
    adjacent: np.ndarray,
) -> None:
    """Count each source's adjacent cells; unless `adjacent` is empty, list them all there."""
    total = 0
    for place in range(len(sources)):
        source = sources[place]
        before = total
        cell = 0
        while cell < len(cells):
            axis = _last_axis_apart(cells, source, cell)
            if axis < 0:
                if cell != source:
                    if len(adjacent):
                        adjacent[total] = cell
                    total += 1
                cell += 1
            elif cells[cell, axis] > cells[source, axis]:
                cell = run_ends[cell, axis]
            else:
                least = cells[source, axis] - 1
                cell = _first_at_least(cells, axis, least, cell + 1, run_ends[cell, axis])
        counts[place] = total - before
