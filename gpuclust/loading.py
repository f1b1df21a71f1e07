"""From a model file to the public classes that it names."""

from typing import Any

import gpuclust
from gpuclust.storage.atomic import AnyPath
from gpuclust.storage.models import read_steps, restored
from gpuclust.storage.pipeline import TablePipeline

ESTIMATORS = (
    "AutoCluster",
    "DBSCAN",
    "HDBSCAN",
    "KMeans",
    "MSTDC",
    "PathLengthClustering",
    "RNNLDH",
)


def load(path: AnyPath) -> Any:
    """Read a model that `save` wrote. No code in the file is run, since it can hold none.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    estimator or sklearn.pipeline.Pipeline
        If it was saved with a preparer, a pipeline of the steps "prepare" and "cluster".

    Raises
    ------
    gpuclust.storage.ModelFileError
        A `ValueError`: the file is damaged, comes from a later release, or holds no model.

    Examples
    --------
    >>> import gpuclust
    >>> gpuclust.DBSCAN(eps=1.5, min_samples=2).fit([[1], [2], [8], [9]]).save("sites.gpuclust")
    >>> gpuclust.load("sites.gpuclust").predict([[10], [20]]).tolist()
    [1, -1]
    """
    steps = read_steps(path)
    model = restored(
        steps["estimator"], {name: getattr(gpuclust, name) for name in ESTIMATORS}, path
    )
    if steps["preparer"] is None:
        return model
    preparers = {"TablePreparer": gpuclust.TablePreparer}
    preparer = restored(steps["preparer"], preparers, path, columns=model.n_features_in_)
    return TablePipeline([("prepare", preparer), ("cluster", model)])
