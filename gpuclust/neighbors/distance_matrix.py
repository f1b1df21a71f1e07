"""Points known only by a dense matrix of their distances."""

import numpy as np

from gpuclust.backends import Backend
from gpuclust.inputs import RowWeights
from gpuclust.neighbors.host_distances import MatrixDistances
from gpuclust.neighbors.host_source import HostSource
from gpuclust.neighbors.points import Points, weighted_rows
from gpuclust.neighbors.tolerances import SHARE_OF_SCALE, are_equal, last_bits


def matrix_points(backend: Backend, matrix: np.ndarray, weights: RowWeights | None) -> Points:
    """Equal rows are one point. Ranks follow the points' first rows."""
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"A matrix of distances must be square to fit, not {matrix.shape}.")
    xp = backend.xp
    rows = xp.to_host(weighted_rows(xp, len(matrix), weights))
    everyone = MatrixDistances(matrix, rows)
    originals = np.concatenate([_originals(everyone, chunk) for chunk in everyone.chunks()])
    ranks = np.unique(originals, return_inverse=True)[1]
    points = Points.from_host_ranks(backend, len(matrix), weights, ranks)
    points.source = HostSource(MatrixDistances(matrix, xp.to_host(points.first_rows)))
    return points


def _originals(everyone: MatrixDistances, chunk: np.ndarray) -> np.ndarray:
    """For each row, the first that is no farther from it than it is itself, if the two are equal.

    A distance of zero alone does not show that: rounded or partial distances are not transitive.
    """
    distances = everyone.from_points(chunk)
    own = distances[np.arange(len(chunk)), chunk]
    _require_distances(everyone, chunk, distances, own)
    firsts = (distances <= own[:, None]).argmax(axis=1)
    later = np.flatnonzero(firsts != chunk)
    alike = are_equal(distances[later], everyone.from_points(firsts[later]), everyone.matrix.dtype)
    unequal = later[~alike.all(axis=1)]
    firsts[unequal] = chunk[unequal]
    return firsts


def _require_distances(
    everyone: MatrixDistances, chunk: np.ndarray, block: np.ndarray, own: np.ndarray
) -> None:
    """A table of similarities or of features would otherwise pass for distances."""
    matrix, rows, columns = everyone.matrix, everyone.numbers[chunk], everyone.numbers
    largest = np.max(block, where=np.isfinite(block), initial=0)
    rounding = last_bits(matrix.dtype)
    if len(faulty := np.flatnonzero(own > max(rounding, np.sqrt(SHARE_OF_SCALE) * largest))):
        raise ValueError(
            f"X[{rows[faulty[0]]}, {rows[faulty[0]]}] is {own[faulty[0]]:g}, but a row's distance "
            "from itself is 0. If X holds similarities, turn them into distances first."
        )
    mirrored, slack = everyone.to_points(chunk), max(rounding, SHARE_OF_SCALE * largest)
    with np.errstate(invalid="ignore"):
        if np.all(abs(block - mirrored) <= slack):  # Much quicker than the full test.
            return
    is_alike = np.isclose(block, mirrored, SHARE_OF_SCALE, slack)
    if not is_alike.all():
        row, column = np.unravel_index(is_alike.argmin(), block.shape)
        raise ValueError(
            f"A matrix of distances must be symmetric, but X[{rows[row]}, {columns[column]}] is "
            f"{block[row, column]:g} and its mirror is {mirrored[row, column]:g}."
        )
