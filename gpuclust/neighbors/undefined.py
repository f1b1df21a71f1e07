"""Naming the rows whose distance a host metric leaves undefined."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy import sparse

from gpuclust.neighbors.host_metric import HostMetric, UndefinedDistanceError, are_same_rows

# scikit-learn's other metrics are defined between any two rows that differ.
PARTIAL_METRICS = ("correlation", "mahalanobis", "seuclidean")

# Under those, a row without a distance has none to most other rows, so a few show it.
PROBES = 3


def require_defined(metric: HostMetric, matrix: Any, fitted: Any) -> None:
    """Raise ValueError for a row of `matrix` that has no distance to the `fitted` rows."""
    if metric.metric not in PARTIAL_METRICS or sparse.issparse(matrix):
        return
    # Rounding in a constant row's mean can make its correlations arbitrary instead of NaN.
    is_centred = metric.metric == "correlation"
    if is_centred and len(flat := np.flatnonzero(matrix.min(axis=1) == matrix.max(axis=1))):
        raise _undefined(f"Row {flat[0]} of X has one value in all its columns", metric)
    probes = fitted[np.unique(np.linspace(0, fitted.shape[0] - 1, PROBES).astype(np.int64))]
    if len(faulty := np.flatnonzero(np.isnan(metric.between(matrix, probes)).any(axis=1))):
        raise _undefined(f"Row {faulty[0]} of X is at distance NaN from another", metric)


@contextmanager
def naming_rows(matrix: Any) -> Iterator[None]:
    """Say which rows of `matrix` a callable failed on."""
    try:
        yield
    except UndefinedDistanceError as error:
        distance, *pair = error.args
        rows = sorted(row for values in pair if (row := _find(matrix, values)) is not None)
        if not rows:
            raise
        which = f"rows {rows[0]} and {rows[1]}" if len(rows) == 2 else f"row {rows[0]}"
        raise ValueError(
            f"The metric gives {distance} for {which} of X (counting from 0). A distance is not "
            "NaN and not negative: remove such rows, or have the metric give a number for them."
        ) from None


def _undefined(finding: str, metric: HostMetric) -> ValueError:
    return ValueError(
        f"{finding} (counting from 0), so its {metric.metric} distance is undefined. Remove such "
        "rows, or use another metric."
    )


def _find(matrix: Any, values: Any) -> int | None:
    """The first row with these values. A search tree also measures from its nodes' centres."""
    values = values.reshape(1, -1)
    rows = (row for row in range(matrix.shape[0]) if are_same_rows(matrix[[row]], values))
    return next(rows, None)
