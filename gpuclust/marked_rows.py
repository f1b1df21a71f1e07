"""Rows that say which distance they were prepared for.

A `Pipeline` hands its estimator nothing but the matrix, so that is where the metric must travel.
"""

from typing import Any

import numpy as np

_MARK = "_gpuclust_metric"


class MarkedRows(np.ndarray):
    """Some rows or a copy keep the mark. Some columns, or any arithmetic, lose it."""

    def __array_finalize__(self, source: Any) -> None:
        vars(self).update(getattr(source, "__dict__", {}))

    def __array_wrap__(self, result: Any, context: Any = None, return_scalar: bool = False) -> Any:
        plain = result.view(np.ndarray)
        return plain[()] if return_scalar else plain

    def __reduce_ex__(self, protocol: Any) -> Any:
        return with_metric, (self.view(np.ndarray), prepared_metric(self))


def with_metric(rows: Any, metric: str) -> Any:
    """The same matrix or frame, marked unless the metric is the estimators' default."""
    if metric == "euclidean":
        return rows
    marked = rows.view(MarkedRows) if isinstance(rows, np.ndarray) else rows
    vars(marked)[_MARK] = metric, marked.shape[1:]
    return marked


def prepared_metric(rows: Any) -> str:
    metric, width = getattr(rows, "__dict__", {}).get(_MARK, (None, None))
    return metric if metric and rows.shape[1:] == width else "euclidean"
