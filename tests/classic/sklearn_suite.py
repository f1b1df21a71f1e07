"""Run scikit-learn's installed tests of HDBSCAN and DBSCAN against ours.

`python -m tests.classic.sklearn_suite` lists those that fail; docs/coming-from.md says why they do.
"""

import os
import sys

import pytest
from sklearn import cluster

import gpuclust


def dbscan(X, eps=0.5, *, sample_weight=None, metric="minkowski", **options):
    model = gpuclust.DBSCAN(eps, metric=metric, **options).fit(X, sample_weight=sample_weight)
    return model.core_sample_indices_, model.labels_


if __name__ == "__main__":
    cluster.HDBSCAN, cluster.DBSCAN, cluster.dbscan = gpuclust.HDBSCAN, gpuclust.DBSCAN, dbscan
    modules = [f"sklearn.cluster.tests.test_{name}" for name in ("hdbscan", "dbscan")]
    quiet = ["-q", "--tb=no", "-W", "ignore", "-c", os.devnull, "-p", "no:cacheprovider"]
    sys.exit(pytest.main([*quiet, "--pyargs", *modules]))
