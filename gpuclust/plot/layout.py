"""Flattening rows of more than two columns to a plane."""

import numpy as np
from sklearn.manifold import TSNE, trustworthiness
from sklearn.metrics import pairwise_distances_argmin
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

# Rows this many times farther out than the bulk is wide would shrink it to a dot.
_FAR = 3

# A plane is faithful if the rows beside each row in it are, on average, among about its nearest
# fortieth in all columns. Judging that takes a distance for each pair, and so only a sample.
_FAITHFUL = 0.95
_JUDGED_ROWS = 600
_JUDGED_NEIGHBORS = 5

# How many neighbours t-SNE keeps beside each row. Fewer rows than this have no neighbourhoods.
_PERPLEXITY = 30
# The clusters have formed by then, and further steps only widen the gaps.
_STEPS = 450
# Rows are pulled in to this many times the usual distance from the centre.
_FARTHEST = 1e6


def is_near(points: np.ndarray) -> np.ndarray:
    """Whether each point is within sight of the bulk."""
    low, high = np.quantile(points, [0.01, 0.99], axis=0, method="nearest")
    margin = np.where(high > low, _FAR * (high - low), np.inf)
    return np.all((low - margin <= points) & (points <= high + margin), axis=1)


class PrincipalPlane:
    """The first two principal axes of a sample, in which far rows have no say."""

    def __init__(self, sample: np.ndarray) -> None:
        sample = sample[is_near(_extents(sample - np.median(sample, axis=0))[:, None])]
        self._center = sample.mean(axis=0)
        offsets = sample - self._center
        self._bulk = offsets / (np.abs(offsets).max() or 1.0)
        # One row alone has no second axis.
        padded = np.vstack([self._bulk, np.zeros_like(self._center)])
        _, lengths, axes = randomized_svd(padded, 2, random_state=0)
        self._axes = axes.T
        self.shares = lengths**2 / (np.square(self._bulk).sum() or 1.0)

    def place(self, rows: np.ndarray) -> np.ndarray:
        return (rows - self._center) @ self._axes

    def keeps_neighbors(self) -> bool:
        rows = np.unique(self._bulk, axis=0)
        if len(rows) <= _PERPLEXITY:
            return True
        rows = np.random.default_rng(0).permutation(rows)[:_JUDGED_ROWS]
        score = trustworthiness(rows, rows @ self._axes, n_neighbors=_JUDGED_NEIGHBORS)
        return bool(score >= _FAITHFUL)


class NeighborLayout:
    """t-SNE of a sample. Any other row stands where the nearest row of the sample does."""

    def __init__(self, sample: np.ndarray) -> None:
        distinct = np.unique(sample, axis=0)  # Repeats would be each other's only neighbours.
        self._center = np.median(distinct, axis=0)
        self._unit = np.median(_extents(distinct - self._center))
        self._sample = self._normalised(distinct)
        perplexity = min(_PERPLEXITY, len(distinct) / 4)
        method = TSNE(perplexity=perplexity, max_iter=_STEPS, angle=0.8, random_state=0)
        # Threads would add its sums in varying order, and so give varying pictures.
        with threadpool_limits(1):
            self._points = method.fit_transform(self._sample).astype(np.float64)

    def place(self, rows: np.ndarray) -> np.ndarray:
        return self._points[pairwise_distances_argmin(self._normalised(rows), self._sample)]

    def _normalised(self, rows: np.ndarray) -> np.ndarray:
        """t-SNE works in single precision, which a far row or an odd unit would overflow."""
        offsets = rows - self._center
        sizes = np.maximum(self._unit, _extents(offsets) / _FARTHEST)
        return offsets / sizes[:, None]


def _extents(offsets: np.ndarray) -> np.ndarray:
    return np.abs(offsets).max(axis=1)
