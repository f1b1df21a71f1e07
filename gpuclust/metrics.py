"""Scores of a clustering against reference labels that scikit-learn lacks.

Labels are numbers or strings. A negative number marks noise, on either side.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from sklearn.metrics import adjusted_rand_score

__all__ = ["f_measure", "matched_accuracy", "noise_aware_ari", "noise_ratio"]

_NOISE = -1


def noise_aware_ari(labels_true: ArrayLike, labels_pred: ArrayLike) -> float:
    """Adjusted Rand index in which every noise row, on either side, is a cluster of its own.

    The plain index takes all noise for one cluster, and so rewards a method for lumping together
    the rows that it gave up on.

    Parameters
    ----------
    labels_true, labels_pred : array-like of shape (n_rows,)

    Returns
    -------
    float
        1 for the same partition, and about 0 for unrelated ones.

    Examples
    --------
    >>> from gpuclust.metrics import noise_aware_ari
    >>> noise_aware_ari([0, 0, 1, 1], [1, 1, 0, 0])
    1.0
    >>> round(noise_aware_ari([0, 0, 1, 1], [0, 0, -1, -1]), 2)
    0.57
    """
    classes, clusters = _encode_both(labels_true, labels_pred)
    return float(adjusted_rand_score(_isolate_noise(classes), _isolate_noise(clusters)))


def matched_accuracy(labels_true: ArrayLike, labels_pred: ArrayLike) -> float:
    """Share of rows that agree under the best one-to-one matching of clusters to classes.

    Noise is matched only to noise.

    Parameters
    ----------
    labels_true, labels_pred : array-like of shape (n_rows,)

    Returns
    -------
    float
        Between 0 and 1.

    Examples
    --------
    >>> from gpuclust.metrics import matched_accuracy
    >>> matched_accuracy(["a", "a", "b", "b"], [1, 1, 1, 0])
    0.75
    """
    classes, clusters = _encode_both(labels_true, labels_pred)
    overlaps = _overlaps(classes, clusters)
    # The solver must match every class, so each gets a spare partner. It also needs positive
    # weights, so every pair counts one more than its overlap.
    spares = sparse.eye_array(overlaps.shape[0], dtype=np.int64)
    graph = sparse.hstack([overlaps + overlaps.sign(), spares], format="csr")
    rows, columns = min_weight_full_bipartite_matching(graph, maximize=True)
    return float((graph[rows, columns].sum() - len(rows)) / len(classes))


def f_measure(labels_true: ArrayLike, labels_pred: ArrayLike) -> float:
    """F1 score of each class with the cluster that suits it best, averaged by class size.

    Noise is compared only with noise.

    Parameters
    ----------
    labels_true, labels_pred : array-like of shape (n_rows,)

    Returns
    -------
    float
        Between 0 and 1.

    Examples
    --------
    >>> from gpuclust.metrics import f_measure
    >>> round(f_measure([0, 0, 1, 1], [0, 0, 0, 1]), 3)
    0.733
    """
    classes, clusters = _encode_both(labels_true, labels_pred)
    overlaps = _overlaps(classes, clusters).tocoo()
    class_sizes = np.bincount(classes - _NOISE)
    cluster_sizes = np.bincount(clusters - _NOISE)
    scores = 2 * overlaps.data / (class_sizes[overlaps.row] + cluster_sizes[overlaps.col])
    best = np.zeros(len(class_sizes))
    np.maximum.at(best, overlaps.row, scores)
    return float(np.average(best, weights=class_sizes))


def noise_ratio(labels: ArrayLike) -> float:
    """Share of rows that are labelled as noise.

    Parameters
    ----------
    labels : array-like of shape (n_rows,)

    Returns
    -------
    float
        Between 0 and 1.

    Examples
    --------
    >>> from gpuclust.metrics import noise_ratio
    >>> noise_ratio([0, 0, 1, -1])
    0.25
    """
    return float(np.mean(_encode(labels, "labels") == _NOISE))


def _encode(labels: ArrayLike, name: str) -> np.ndarray:
    """Number the labels from 0, with -1 for noise."""
    values = np.asarray(labels)
    if values.dtype == object:
        values = np.array(values.tolist())
    if values.ndim != 1 or len(values) == 0:
        raise ValueError(f"{name} must hold one label for each row, not shape {values.shape}.")
    if values.dtype == object or (values.dtype.kind == "f" and np.isnan(values).any()):
        raise ValueError(f"{name} has missing values. Mark rows that have no class with -1.")
    codes = np.unique(values, return_inverse=True)[1]
    return np.where(values < 0, _NOISE, codes) if values.dtype.kind in "if" else codes


def _encode_both(labels_true: ArrayLike, labels_pred: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    classes = _encode(labels_true, "labels_true")
    clusters = _encode(labels_pred, "labels_pred")
    if len(classes) != len(clusters):
        raise ValueError(f"labels_true has {len(classes)} rows and labels_pred {len(clusters)}.")
    return classes, clusters


def _isolate_noise(codes: np.ndarray) -> np.ndarray:
    return np.where(codes == _NOISE, len(codes) + np.arange(len(codes)), codes)


def _overlaps(classes: np.ndarray, clusters: np.ndarray) -> sparse.csr_array:
    """Count the rows of each class in each cluster. Noise comes first, and meets only noise."""
    alike = (classes == _NOISE) == (clusters == _NOISE)
    cells = (classes[alike] - _NOISE, clusters[alike] - _NOISE)
    shape = (classes.max() + 1 - _NOISE, clusters.max() + 1 - _NOISE)
    return sparse.csr_array((np.ones(len(cells[0]), np.int64), cells), shape=shape)
