"""Clusters of any shape in large data, with nothing to tune, on a GPU or a CPU."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that the command line answers before Numba is imported.
_HOMES = {
    "AutoCluster": "estimators.auto",
    "DBSCAN": "estimators.dbscan",
    "HDBSCAN": "estimators.hdbscan",
    "KMeans": "estimators.kmeans",
    "MSTDC": "estimators.mst_dc",
    "PathLengthClustering": "estimators.path_length",
    "RNNLDH": "estimators.rnn_ldh",
    "TablePreparer": "tables",
    "WeakAgreementWarning": "estimators.auto",
    "consensus": "ensemble.function",
    "describe": "tables",
    "knn": "functions",
    "load": "loading",
    "marker_genes": "tables.files.genes",
    "minimum_spanning_tree": "functions",
    "natural_neighbors": "functions",
    "pairwise_distances": "functions",
    "read_table": "tables.io.whole",
    "reverse_knn_counts": "functions",
}
_SUBMODULES = ("datasets", "hdbscan", "metrics", "plot", "report", "storage", "tables")
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from gpuclust.ensemble.function import consensus as consensus
    from gpuclust.estimators.auto import AutoCluster as AutoCluster
    from gpuclust.estimators.auto import WeakAgreementWarning as WeakAgreementWarning
    from gpuclust.estimators.dbscan import DBSCAN as DBSCAN
    from gpuclust.estimators.hdbscan import HDBSCAN as HDBSCAN
    from gpuclust.estimators.kmeans import KMeans as KMeans
    from gpuclust.estimators.mst_dc import MSTDC as MSTDC
    from gpuclust.estimators.path_length import PathLengthClustering as PathLengthClustering
    from gpuclust.estimators.rnn_ldh import RNNLDH as RNNLDH
    from gpuclust.functions import knn as knn
    from gpuclust.functions import minimum_spanning_tree as minimum_spanning_tree
    from gpuclust.functions import natural_neighbors as natural_neighbors
    from gpuclust.functions import pairwise_distances as pairwise_distances
    from gpuclust.functions import reverse_knn_counts as reverse_knn_counts
    from gpuclust.loading import load as load
    from gpuclust.tables import TablePreparer as TablePreparer
    from gpuclust.tables import describe as describe
    from gpuclust.tables.files.genes import marker_genes as marker_genes
    from gpuclust.tables.io.whole import read_table as read_table


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"gpuclust.{_HOMES[name]}"), name)
    if name in _SUBMODULES:
        return import_module(f"gpuclust.{name}")
    raise AttributeError(f"module 'gpuclust' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_HOMES, *_SUBMODULES, "__version__"]
