"""gpuclust and its peers behind one signature: (task, rows, k) to the task's answer.

The answer is a table of neighbours for knn, the edges for tree, and otherwise labels. A peer's
table may include each row itself. Peers run with their defaults, on all cores.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import gpuclust

US = "gpuclust"

# PyTorch holds a tile of this many distances at a time: 4 GB.
TORCH_TILE = 1 << 30


def run_gpuclust(task: str, X: Any, k: int, device: str) -> Any:
    if task == "knn":
        return gpuclust.knn(X, k, device=device)[1]
    if task == "approximate knn":
        return gpuclust.knn(X, k, neighbors="approximate", device=device)[1]
    if task == "tree":
        return gpuclust.minimum_spanning_tree(X, device=device)[0]
    if task == "command":
        return _run_command(X, device)
    return getattr(gpuclust, task)(device=device, **_options(task, X)).fit_predict(X)


def _options(task: str, X: Any) -> dict[str, float]:
    """DBSCAN's radius is small for the blobs in three columns, and wide for those in two."""
    return {"eps": 0.15 if X.shape[1] == 3 else 40, "min_samples": 10} if task == "DBSCAN" else {}


def _run_command(X: np.ndarray, device: str) -> np.ndarray:
    """`gpuclust fit` from CSV to CSV, in a process of its own. Includes making the input."""
    import pyarrow.csv

    with tempfile.TemporaryDirectory() as folder:
        source, result = str(Path(folder, "rows.csv")), str(Path(folder, "labelled.csv"))
        columns = {f"x{number}": column.copy() for number, column in enumerate(X.T)}
        pyarrow.csv.write_csv(pyarrow.table(columns), source)
        command = [
            sys.executable,
            "-m",
            "gpuclust",
            "fit",
            source,
            "-o",
            result,
            "--device",
            device,
        ]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return pyarrow.csv.read_csv(result)["cluster"].to_numpy()


def _quitefastmst(task: str, X: Any, k: int) -> Any:
    import quitefastmst

    return quitefastmst.knn_euclid(X, k)[1] if task == "knn" else quitefastmst.mst_euclid(X)[1]


def _scipy(task: str, X: Any, k: int) -> Any:
    from scipy.spatial import cKDTree

    return cKDTree(X).query(X, k + 1, workers=-1)[1]


def _faiss(task: str, X: Any, k: int) -> Any:
    import faiss

    index = faiss.IndexFlatL2(X.shape[1])
    index.add(X)
    return index.search(X, k + 1)[1]


def _fast_plscan(task: str, X: Any, k: int) -> Any:
    from fast_plscan import PLSCAN

    return PLSCAN().fit_predict(X)


def _fast_hdbscan(task: str, X: Any, k: int) -> Any:
    from fast_hdbscan import HDBSCAN

    return HDBSCAN().fit_predict(X)


def _hdbscan(task: str, X: Any, k: int) -> Any:
    from hdbscan import HDBSCAN

    return HDBSCAN().fit_predict(X)


def _evoc(task: str, X: Any, k: int) -> Any:
    from evoc import EVoC

    return EVoC().fit_predict(X)


def _sklearn_dbscan(task: str, X: Any, k: int) -> Any:
    from sklearn.cluster import DBSCAN

    return DBSCAN(n_jobs=-1, **_options(task, X)).fit_predict(X)


def _cuml_dbscan(task: str, X: Any, k: int) -> Any:
    from cuml.cluster import DBSCAN

    return DBSCAN(**_options(task, X)).fit_predict(X)


def _cuml_neighbors(task: str, X: Any, k: int) -> Any:
    from cuml.neighbors import NearestNeighbors

    return NearestNeighbors(n_neighbors=k + 1).fit(X).kneighbors(X)[1]


def _cuml_hdbscan(task: str, X: Any, k: int) -> Any:
    from cuml.cluster import HDBSCAN

    return HDBSCAN().fit_predict(X)


def _cupy_tree(task: str, X: Any, k: int) -> Any:
    from cupyx.scipy.spatial import KDTree

    return KDTree(X).query(X, k + 1)[1]


def _torch(task: str, X: Any, k: int) -> Any:
    import torch

    rows = torch.from_dlpack(X)
    tiles = rows.split(max(1, TORCH_TILE // len(rows)))
    return torch.cat([torch.cdist(tile, rows).topk(k + 1, largest=False).indices for tile in tiles])


class Peer(NamedTuple):
    module: str
    run: Callable[[str, Any, int], Any]


PEERS = {
    "quitefastmst": Peer("quitefastmst", _quitefastmst),
    "SciPy cKDTree": Peer("scipy", _scipy),
    "FAISS": Peer("faiss", _faiss),
    "fast_plscan": Peer("fast_plscan", _fast_plscan),
    "fast_hdbscan": Peer("fast_hdbscan", _fast_hdbscan),
    "cuML NearestNeighbors": Peer("cuml", _cuml_neighbors),
    "hdbscan": Peer("hdbscan", _hdbscan),
    "EVoC": Peer("evoc", _evoc),
    "scikit-learn": Peer("sklearn", _sklearn_dbscan),
    "cuML DBSCAN": Peer("cuml", _cuml_dbscan),
    "cuML HDBSCAN": Peer("cuml", _cuml_hdbscan),
    "CuPy KDTree": Peer("cupy", _cupy_tree),
    "PyTorch": Peer("torch", _torch),
}
