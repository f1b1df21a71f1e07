"""What the families of data sets draw with."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.spatial import cKDTree
from scipy.stats import qmc

NOISE = -1

# How evenly rows are placed: by chance, as by a hand, or as by a scanner.
BY_CHANCE, BY_HAND, ON_GRID = range(3)


class Labelled(NamedTuple):
    rows: np.ndarray
    labels: np.ndarray

    def extended(self, rows: np.ndarray, labels: np.ndarray | int = NOISE) -> "Labelled":
        labels = np.broadcast_to(labels, len(rows))
        return Labelled(np.vstack([self.rows, rows]), np.append(self.labels, labels))


def stacked(parts: list[np.ndarray]) -> Labelled:
    return Labelled(np.vstack(parts), np.repeat(np.arange(len(parts)), list(map(len, parts))))


def between(rng: Generator, low: float, high: float) -> float:
    """Uniform in the logarithm."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def count_between(rng: Generator, low: int, high: float) -> int:
    return int(between(rng, low, max(high, low + 0.1)))


def rotation(rng: Generator, columns: int) -> np.ndarray:
    return np.linalg.qr(rng.normal(size=(columns, columns)))[0]


def unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)


def spectrum(rng: Generator, columns: int, low: float, high: float) -> np.ndarray:
    """Scales of columns that fall as a power between `low` and `high`."""
    return np.arange(1, columns + 1) ** -rng.uniform(low, high)


def draw_sizes(rng: Generator, count: int, rows: float, least: int) -> np.ndarray:
    """Equal, unequal, or after Zipf's law."""
    kind = rng.random()
    shares: np.ndarray = (
        np.ones(count) if kind < 0.4 else rng.lognormal(0, rng.uniform(0.2, 1.3), count)
    )
    if kind > 0.88:
        shares = np.arange(1, count + 1) ** -rng.uniform(0.6, 1.8)
    return np.maximum(least, rng.permutation(shares) / shares.sum() * rows).astype(int)


def lattice(side: int, columns: int) -> np.ndarray:
    return np.argwhere(np.ones((side,) * columns))


def in_cube(rng: Generator, rows: int, columns: int, evenness: int) -> np.ndarray:
    """Uniform in the unit cube. A grid may have a few more rows."""
    if evenness == BY_CHANCE or columns > 3:
        return rng.random((rows, columns))
    if evenness == BY_HAND:
        jitter = rng.normal(0, 0.1 * rows ** (-1 / columns), (rows, columns))
        return (qmc.Halton(columns, seed=rng).random(rows) + jitter) % 1
    side = int(np.ceil(rows ** (1 / columns)))
    grid = lattice(side, columns) + 0.5
    return (grid + rng.normal(0, between(rng, 0.003, 0.25), grid.shape)) / side


def search_tree(rows: np.ndarray) -> cKDTree:
    return cKDTree(rows, balanced_tree=False, compact_nodes=False)


def spacing(rows: np.ndarray) -> float:
    """The width of a gap that chance would leave within a shape."""
    distances = search_tree(rows).query(rows[:: 1 + len(rows) // 300], [min(5, len(rows))])[0]
    return float(np.quantile(distances, 0.7))
