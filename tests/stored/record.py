"""Pickle small fitted estimators, with what they answer, as fixtures of a release.

Run it with that release first on the path: `python tests/stored/record.py FOLDER`.
"""

import gzip
import pickle
import sys
import warnings
from pathlib import Path

import numpy as np
from sklearn.neighbors import KNeighborsTransformer

import gpuclust


def cases():
    """Each case's name, estimator, rows, weights and new rows."""
    random = np.random.default_rng(0)
    centres = np.array([[0, 9], [9, 0], [9, 9], [60, 60]])
    X = (centres.repeat(40, axis=0) + random.normal(size=(160, 2))).round(1).astype(np.float32)
    new = np.vstack([X[::8] + 0.3, [[-40, 25], [4.5, 4.5]]])
    weights = np.arange(len(X)) % 3
    graph = KNeighborsTransformer(n_neighbors=20).fit(X)

    yield "auto", gpuclust.AutoCluster(), X, None, new
    yield "auto-weighted", gpuclust.AutoCluster(assign_noise=True), X, weights, new
    yield "auto-cosine", gpuclust.AutoCluster(metric="cosine"), X, None, new
    yield "auto-haversine", gpuclust.AutoCluster(metric="haversine"), X / 99, None, new / 99
    precomputed = gpuclust.AutoCluster(metric="precomputed")
    yield "auto-precomputed", precomputed, graph.transform(X), None, graph.transform(new)
    yield "rnn-ldh", gpuclust.RNNLDH(), X, None, new
    yield "rnn-ldh-tiny", gpuclust.RNNLDH(10), X * np.float64(1e-150), None, new * 1e-150
    yield "mst-dc", gpuclust.MSTDC(), X, None, new
    yield "mst-dc-global", gpuclust.MSTDC("global"), X, weights, new
    yield "path-length", gpuclust.PathLengthClustering(), X, None, new
    every_technique = gpuclust.PathLengthClustering(bins=16, techniques="all")
    yield "path-length-all", every_technique, X, None, new


def answers(model, new):
    """What a user can read from a model, with each alternative selected in turn."""
    found = []
    for index in range(len(getattr(model, "alternatives_", [None]))):
        if hasattr(model, "select"):
            model.select(index)
        arrays = {"labels_": model.labels_, "predict": model.predict(new)}
        if hasattr(model, "probabilities_"):
            arrays["probabilities_"] = model.probabilities_
        found.append(arrays)
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore", gpuclust.WeakAgreementWarning)
    for name, model, X, weights, new in cases():
        pickled = pickle.dumps(model.fit(X, sample_weight=weights))
        public = [key for key in vars(model) if key.endswith("_") and not key.startswith("_")]
        record = {"model": pickled, "new": new, "public": public, "answers": answers(model, new)}
        packed = gzip.compress(pickle.dumps(record), mtime=0)
        Path(sys.argv[1], f"{name}.pickle.gz").write_bytes(packed)
