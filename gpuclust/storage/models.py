"""A model file: the plain state of an estimator and of its preparer. See docs/model-file.md."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from gpuclust import __version__
from gpuclust.storage.archive import ModelFileError, damaged, read_archive, write_archive
from gpuclust.storage.atomic import AnyPath
from gpuclust.storage.fields import ANYTHING, TEXT, ByName, MisfitError, OrNone, Record, check_whole

FORMAT = 2
"""Of files and of pickles. It rises whenever an earlier release would misread what is stored."""

_SIGNATURE = "gpuclust model"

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
    estimator = _step(model, "estimators", "fit_predict")
    document = {
        "type": _SIGNATURE,
        "format": FORMAT,
        "written_by": __version__,
        "preparer": None if preparer is None else _preparer_step(preparer, model),
        "estimator": estimator,
    }
    write_archive(path, document)


def read_steps(path: AnyPath) -> dict[str, Any]:
    """The `estimator` and any `preparer` of a model file, each as plain values."""
    document = read_archive(path, partial(_require_known_format, path))
    try:
        check_whole(_STEPS, document, "the model")
    except MisfitError as error:
        raise damaged(path, error) from error
    return document


def restored(
    step: dict[str, Any], classes: Mapping[str, Callable[[], Any]], path: AnyPath, **lengths: int
) -> Any:
    """The fitted object of a step. A file's name for a class is looked up only in `classes`."""
    if step["class"] not in classes:
        raise _from_later_release(path, f"this one has no {step['class']}")
    model = classes[step["class"]]()
    if unknown := step["parameters"].keys() - model.get_params().keys():
        raise _from_later_release(path, f"this one has no parameter {unknown.pop()}")
    model.set_params(**step["parameters"])
    try:
        check_whole(model._record(), step["fitted"], step["class"], **lengths)
    except MisfitError as error:
        raise damaged(path, error) from error
    vars(model).update(model._record().restored(step["fitted"]))
    return model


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


def _step(fitted: Any, role: str, method: str) -> dict[str, Any]:
    """A subclass has code of its own, which a file cannot hold."""
    kind = type(fitted)
    if not (kind.__module__.startswith("gpuclust.") and hasattr(fitted, method)):
        raise TypeError(
            f"A model file can hold gpuclust's own {role} here, but not {kind.__name__}. "
            "Pickle this model instead."
        )
    check_is_fitted(fitted)
    state = fitted._fitted_state()
    try:
        check_whole(fitted._record(), state, "it")
    except MisfitError as error:
        raise ValueError(f"This model is not as fit left it: {error}. Fit it again.") from None
    return {"class": kind.__name__, "parameters": fitted.get_params(deep=False), "fitted": state}


def _preparer_step(preparer: Any, model: Any) -> dict[str, Any]:
    step = _step(preparer, "TablePreparer", "prepare")
    if (width := len(preparer.get_feature_names_out())) != model.n_features_in_:
        raise ValueError(
            f"The preparer gives {width} columns, but the model was fitted on "
            f"{model.n_features_in_}."
        )
    return step
