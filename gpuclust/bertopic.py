"""An HDBSCAN from which BERTopic takes probabilities. It needs the hdbscan package, as that does.

BERTopic asks for them only if its model is of that package's class, and then calls that package's
functions on it. So this is that class, with our fit.
"""

from typing import Any, Self

import hdbscan
from sklearn.utils import check_array

import gpuclust.hdbscan


class HDBSCAN(hdbscan.HDBSCAN):
    """The hdbscan package's class, for BERTopic's `hdbscan_model`. `model_` is gpuclust's own."""

    def fit(self, X: Any, y: Any = None) -> Self:
        options = {**self.get_params(), "metric_params": self._metric_kwargs}
        self.model_ = model = gpuclust.hdbscan.HDBSCAN(**options).fit(X)
        self.labels_, self.probabilities_ = model.labels_, model.probabilities_
        self.cluster_persistence_ = model.cluster_persistence_
        self.outlier_scores_, self.relative_validity_ = model.outlier_scores_, None
        self.condensed_tree_ = model.condensed_tree_.to_numpy()
        self.single_linkage_tree_ = model.single_linkage_tree_.to_numpy()
        self.minimum_spanning_tree_ = model.minimum_spanning_tree_.to_numpy()
        self.prediction_data_ = None
        if self.metric != "precomputed":
            self._raw_data = check_array(X, accept_sparse="csr", ensure_all_finite=False)
        if self.prediction_data:
            self.generate_prediction_data()
        return self
