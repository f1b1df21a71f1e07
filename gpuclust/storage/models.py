"""Saving and loading an estimator, with the preparation of its tables. See docs/model-file.md."""

from functools import partial
from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

import gpuclust
from gpuclust.storage.archive import ModelFileError, damaged, read_archive, write_archive
from gpuclust.storage.atomic import AnyPath
from gpuclust.storage.fields import ANYTHING, TEXT, ByName, MisfitError, OrNone, Record, check_whole
from gpuclust.storage.pipeline import TablePipeline
from gpuclust.storage.preparers import PREPARER

FORMAT = 1
"""Of files and of pickles. It rises whenever an earlier release would misread what is stored."""

_SIGNATURE = "gpuclust model"

# A file names its classes by their public names, and no other is ever looked up.
_ESTIMATORS = ("AutoCluster", "DBSCAN", "HDBSCAN", "MSTDC", "PathLengthClustering", "RNNLDH")
_PREPARERS = ("TablePreparer",)

_STEP = Record(dict, {"class": TEXT, "parameters": ByName(ANYTHING), "fitted": ByName(ANYTHING)})
_STEPS = Record(dict, {"preparer": OrNone(_STEP), "estimator": _STEP})


def save(model: Any, path: AnyPath, preparer: Any = None) -> None:
    """Write a fitted model to one file, which holds data and no code.

    An earlier file at `path` is replaced only once the new one is whole.

    Parameters
    ----------
    model : estimator of gpuclust's, or Pipeline
        A pipeline has a `TablePreparer` and then the estimator.
    path : str or path-like
    preparer : TablePreparer, optional
        The fitted preparer whose matrix `model` was fitted on.
    """
    if isinstance(model, Pipeline):
        if len(model) > 2 or preparer is not None:
            raise TypeError("A model file holds one TablePreparer and one estimator, and no more.")
        preparer, model = model[0] if len(model) == 2 else None, model[-1]
    estimator = _step(model, _ESTIMATORS)
    estimator["fitted"] = model._fitted_state()
    try:
        check_whole(model._record(), estimator["fitted"], "it")
    except MisfitError as error:
        raise ValueError(f"This model is not as fit left it: {error}. Fit it again.") from None
    document = {
        "type": _SIGNATURE,
        "format": FORMAT,
        "written_by": gpuclust.__version__,
        "preparer": None if preparer is None else _preparer_step(preparer, model),
        "estimator": estimator,
    }
    write_archive(path, document)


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
    document = read_archive(path, partial(_require_known_format, path))
    try:
        check_whole(_STEPS, document, "the model")
        model = _restored_estimator(document["estimator"], path)
        if document["preparer"] is None:
            return model
        preparer = _restored_preparer(document["preparer"], model, path)
    except MisfitError as error:
        raise damaged(path, error) from error
    return TablePipeline([("prepare", preparer), ("cluster", model)])


def _require_known_format(path: AnyPath, document: Any) -> None:
    if not isinstance(document, dict) or document.get("type") != _SIGNATURE:
        raise ModelFileError(f"{path} is not a gpuclust model file.")
    if not isinstance(found := document.get("format"), int) or found < 1:
        raise damaged(path, "it has no format number")
    require_readable(found, str(path))


def require_readable(found: int, what: str) -> None:
    if found > FORMAT:
        raise _from_later_release(what, f"format {found}, and this one reads up to {FORMAT}")


def _from_later_release(what: object, sign: str) -> ModelFileError:
    return ModelFileError(
        f"{what} comes from a later release of gpuclust ({sign}). Upgrade gpuclust to load it."
    )


def _step(fitted: Any, classes: tuple[str, ...]) -> dict[str, Any]:
    name = type(fitted).__name__
    if name not in classes or type(fitted) is not getattr(gpuclust, name):
        raise TypeError(
            f"A model file can hold gpuclust's own {', '.join(classes)} here, but not {name}. "
            "Pickle this model instead."
        )
    check_is_fitted(fitted)
    return {"class": name, "parameters": fitted.get_params(deep=False)}


def _preparer_step(preparer: Any, model: Any) -> dict[str, Any]:
    step = _step(preparer, _PREPARERS)
    if (width := len(preparer.get_feature_names_out())) != model.n_features_in_:
        raise ValueError(
            f"The preparer gives {width} columns, but the model was fitted on "
            f"{model.n_features_in_}."
        )
    return {**step, "fitted": PREPARER.stored(preparer)}


def _unfitted(step: dict[str, Any], classes: tuple[str, ...], path: AnyPath) -> Any:
    if step["class"] not in classes:
        raise _from_later_release(path, f"this one has no {step['class']}")
    unfitted = getattr(gpuclust, step["class"])()
    if unknown := step["parameters"].keys() - unfitted.get_params().keys():
        raise _from_later_release(path, f"this one has no parameter {unknown.pop()}")
    return unfitted.set_params(**step["parameters"])


def _restored_estimator(step: dict[str, Any], path: AnyPath) -> Any:
    model = _unfitted(step, _ESTIMATORS, path)
    check_whole(model._record(), step["fitted"], step["class"])
    vars(model).update(model._record().restored(step["fitted"]))
    return model


def _restored_preparer(step: dict[str, Any], model: Any, path: AnyPath) -> Any:
    preparer = _unfitted(step, _PREPARERS, path)
    check_whole(PREPARER, step["fitted"], step["class"], columns=model.n_features_in_)
    vars(preparer).update(PREPARER.restored(step["fitted"]))
    return preparer
