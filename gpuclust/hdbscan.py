"""The hdbscan package's names, so that its users change only their import.

>>> from sklearn.datasets import make_moons
>>> from gpuclust import hdbscan  # was: import hdbscan
>>> X, _ = make_moons(2000, noise=0.06, random_state=0)
>>> clusterer = hdbscan.HDBSCAN(min_cluster_size=20, prediction_data=True).fit(X)
>>> hdbscan.all_points_membership_vectors(clusterer).shape
(2000, 2)
"""

from dataclasses import dataclass
from functools import partialmethod
from typing import Any

import numpy as np

import gpuclust
from gpuclust.estimators import hdbscan as own
from gpuclust.methods.hdbscan.row_trees import TreeTable


@dataclass(frozen=True)
class _CondensedTable(TreeTable):
    _model: own.HDBSCAN

    def plot(self, axis: Any = None, **style: Any) -> Any:
        """`gpuclust.plot.condensed_tree`, which has one style and always marks the selection."""
        return gpuclust.plot.condensed_tree(self._model, ax=axis)


class HDBSCAN(own.HDBSCAN):
    """`gpuclust.HDBSCAN` with `convention="hdbscan"`: `min_samples` leaves out the row itself."""

    __init__ = partialmethod(own.HDBSCAN.__init__, convention="hdbscan")  # type: ignore[assignment]

    @property
    def condensed_tree_(self) -> Any:
        return _CondensedTable(super().condensed_tree_.to_numpy(), self)


def approximate_predict(
    clusterer: own.HDBSCAN, points_to_predict: Any
) -> tuple[np.ndarray, np.ndarray]:
    """The labels and strengths that new rows would have, if they changed no cluster."""
    return clusterer._attached(points_to_predict)[:2]


def approximate_predict_scores(clusterer: own.HDBSCAN, points_to_predict: Any) -> np.ndarray:
    """The `outlier_scores_` that new rows would have."""
    return clusterer._attached(points_to_predict)[2]


def membership_vector(clusterer: own.HDBSCAN, points_to_predict: Any) -> np.ndarray:
    """How much each new row belongs to each cluster."""
    return clusterer.membership_vectors(points_to_predict)


def all_points_membership_vectors(clusterer: own.HDBSCAN) -> np.ndarray:
    """How much each fitted row belongs to each cluster."""
    return clusterer.membership_vectors()
