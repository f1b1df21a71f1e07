"""Save small fitted models, with what they answer, as the fixtures of a file format.

`python -m tests.stored.record_files tests/stored/format-N`, once, when the format is new.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
from scipy import sparse

import gpuclust
from gpuclust.storage import renumber_like
from tests.stored.record import answers, cases

KEPT_CASES = ("auto-weighted", "auto-haversine", "auto-precomputed", "rnn-ldh", "mst-dc-global")


def file_cases():
    """Between them they have every entry of the format."""
    released = {case[0]: case for case in cases()}
    yield from (released[name] for name in KEPT_CASES)
    _, _, X, _, new = released["auto"]
    gappy = np.vstack([X, [np.nan, 0]])
    yield "hdbscan", gpuclust.HDBSCAN(10, store_centers="both"), gappy, None, new
    yield "dbscan-sparse", gpuclust.DBSCAN(1.5, metric="manhattan"), sparse.csr_array(X), None, new
    grid = gpuclust.PathLengthClustering(16, range=(-9, 70), techniques=("conn", "los_maxvis"))
    yield "path-length", grid, X, None, new


def flat_answers(model, new):
    levels = answers(model, new)
    return {f"{at}.{name}": found for at, one in enumerate(levels) for name, found in one.items()}


if __name__ == "__main__":
    warnings.simplefilter("ignore", gpuclust.WeakAgreementWarning)
    folder = Path(sys.argv[1])
    folder.mkdir()
    for name, model, X, weights, new in file_cases():
        model.fit(X, sample_weight=weights)
        if name == "rnn-ldh":
            renumber_like(model, model, np.where(model.labels_ == 1, -1, model.labels_))
        model.save(folder / f"{name}.gpuclust")
        np.savez_compressed(folder / f"{name}.npz", **flat_answers(model, new))
