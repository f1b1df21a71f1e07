"""A metric that the host computes: one of scikit-learn's, or a callable.

scikit-learn imports its modules as they are first named, so most fits never wait for these.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
import sklearn
from scipy import sparse
from threadpoolctl import threadpool_limits

from gpuclust.neighbors.coordinates import METRICS
from gpuclust.neighbors.tolerances import last_bits

# With less than this share of a column's variance, a direction holds only rounding.
LEAST_VARIANCE = 1e-10

# A callable may work in float32.
LEAST_DISTANCE = -last_bits(np.float32)


def is_known(name: object) -> bool:
    return name in METRICS or any(name in some for some in sklearn.neighbors.VALID_METRICS.values())


class UndefinedDistanceError(ValueError):
    """A callable gave NaN or a negative number. Its arguments are that, and the two rows."""

    def __str__(self) -> str:
        return f"The metric gives {self.args[0]} for {self.args[1]} and {self.args[2]}."


@dataclass(frozen=True)
class HostMetric:
    """The metric, with the options of its search."""

    metric: str | Callable[..., float]
    params: dict[str, Any] = field(default_factory=dict)
    search: dict[str, Any] = field(default_factory=dict)

    def searcher(self, rows: Any) -> Any:
        params = dict(self.params)
        options = {**self.search, "p": params.pop("p")} if "p" in params else self.search
        searcher = sklearn.neighbors.NearestNeighbors(
            metric=self._checked(), metric_params=params or None, **options
        )
        return searcher.fit(rows)

    def engine_name(self) -> str:
        """What the neighbour engine calls this metric, or "" if it does not compute it."""
        if self.metric == "l2" or (self.metric == "minkowski" and self.params in ({}, {"p": 2})):
            return "euclidean"
        return self.metric if isinstance(self.metric, str) and self.metric in METRICS else ""

    def between(self, first: Any, second: Any) -> np.ndarray:
        if sparse.issparse(first) and self.engine_name() == "euclidean":
            return sklearn.metrics.pairwise_distances(first, second)
        # Some names, and a covariance as a parameter, are known only to scikit-learn's trees.
        is_for_trees = (
            "V" in self.params or self.metric not in sklearn.neighbors.VALID_METRICS["brute"]
        )
        if isinstance(self.metric, str) and is_for_trees:
            return sklearn.metrics.DistanceMetric.get_metric(self.metric, **self.params).pairwise(
                first, second
            )
        return sklearn.metrics.pairwise_distances(
            first, second, metric=self._checked(), **self.params
        )

    def with_variances(self, rows: Any, weights: np.ndarray) -> Self:
        """Take from distinct rows, which weigh so many rows each, what the parameters leave out."""
        is_given = "V" in self.params or "VI" in self.params
        if self.metric not in ("seuclidean", "mahalanobis") or is_given or sparse.issparse(rows):
            return self
        offsets = rows.astype(np.float64) - rows[0]  # A constant column is now exactly 0.
        offsets -= np.average(offsets, axis=0, weights=weights)
        # The sample variance. Where weights are fractions, the lightest counts as one row.
        freedom = weights.sum() - min(1, weights.min()) or 1
        offsets *= np.sqrt(weights / freedom)[:, None]
        variances = np.square(offsets).sum(axis=0)
        variances[variances == 0] = 1
        if self.metric == "seuclidean":
            return replace(self, params={**self.params, "V": variances})
        return replace(self, params={**self.params, "VI": _inverse_covariance(offsets, variances)})

    def _checked(self) -> str | Callable[..., float]:
        """A search would put NaN last, and so hide it."""
        return partial(_defined, self.metric) if callable(self.metric) else self.metric


def _inverse_covariance(offsets: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Columns that follow from others add nothing to the distances among the rows."""
    deviations = np.sqrt(variances)
    standard = offsets / deviations
    with threadpool_limits(1):
        spreads, directions = np.linalg.eigh(standard.T @ standard)
        whitening = directions / np.sqrt(np.maximum(spreads, LEAST_VARIANCE)) / deviations[:, None]
        return np.asarray(whitening @ whitening.T)


def _defined(metric: Callable[..., float], first: Any, second: Any, /, **params: Any) -> float:
    distance = metric(first, second, **params)
    if distance >= LEAST_DISTANCE:
        return max(distance, 0.0)
    if are_same_rows(first, second):
        return 0.0
    raise UndefinedDistanceError(distance, first.copy(), second.copy())


def are_same_rows(first: Any, second: Any) -> bool:
    return not (first != second).sum()
