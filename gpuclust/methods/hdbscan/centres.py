"""The centres of HDBSCAN's clusters, from host rows, their labels and their masses."""

from typing import Any

import numpy as np
from scipy import sparse

from gpuclust.neighbors.host_distances import FeatureDistances
from gpuclust.neighbors.host_metric import HostMetric


def centroids(rows: Any, labels: np.ndarray, masses: np.ndarray) -> np.ndarray:
    members = np.flatnonzero(labels >= 0)
    shape = (labels.max() + 1, len(labels))
    shares = sparse.csr_array((masses[members], (labels[members], members)), shape=shape)
    sums = shares @ rows.astype(np.float64, copy=False)
    return (sums.toarray() if sparse.issparse(sums) else sums) / shares.sum(axis=1)[:, None]


def medoids(rows: Any, labels: np.ndarray, masses: np.ndarray, metric: HostMetric) -> np.ndarray:
    """Each cluster's row with the least total distance to the others' masses."""
    order = np.argsort(labels, kind="stable")
    chosen = []
    for members in np.split(order, np.searchsorted(labels[order], range(labels.max() + 1)))[1:]:
        distances = FeatureDistances(rows[members].astype(np.float64), metric)
        totals = [distances.from_points(some) @ masses[members] for some in distances.chunks()]
        chosen.append(members[np.concatenate(totals).argmin()])
    found = rows[np.array(chosen, np.int64)]
    return np.asarray(found.toarray() if sparse.issparse(found) else found, np.float64)
