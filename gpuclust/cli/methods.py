"""From --method and its options to an estimator, and its errors back in the options' words."""

import re
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import fields
from typing import Any

from numba.core import event
from sklearn.exceptions import ConvergenceWarning

import gpuclust
from gpuclust import progress
from gpuclust.backends.cuda.discovery import GpuUnavailableError, open_device
from gpuclust.cli.errors import UserError, tell
from gpuclust.cli.options import Parameters
from gpuclust.tables import TableError

ESTIMATORS = {
    "auto": "AutoCluster",
    "rnn-ldh": "RNNLDH",
    "mst-dc": "MSTDC",
    "path-length": "PathLengthClustering",
    "hdbscan": "HDBSCAN",
    "dbscan": "DBSCAN",
    "k-means": "KMeans",
}


def build_estimator(method: str, parameters: Mapping[str, Any], is_on_dask: bool = False) -> Any:
    """Refuse now, before any file is read, an option that the method lacks or a missing GPU."""
    estimator = _default_estimator(method)
    parameters = dict(parameters)
    if parameters.get("metric") == "euclidean":  # The grid has no other, and so no such option.
        del parameters["metric"]
    for name in sorted(parameters.keys() - estimator.get_params().keys()):
        takers = [other for other in ESTIMATORS if name in _default_estimator(other).get_params()]
        raise UserError(f"{_flag(name)} needs --method {' or '.join(takers)}.")
    if "n_std" in parameters and parameters.get("cut") != "global":
        raise UserError("--n-std needs --cut global.")
    estimator.set_params(**{name: _parsed(name, value) for name, value in parameters.items()})
    with clustering():
        estimator._check_parameters()
        if estimator.device == "cuda" and not is_on_dask:  # There, the workers say.
            open_device()
    return estimator


@contextmanager
def clustering(offered: type = Parameters) -> Iterator[None]:
    """Say so if loops are being compiled, and word an estimator's errors in `offered` options."""
    try:
        with compiling_notice(), warnings.catch_warnings():
            warnings.simplefilter("ignore", gpuclust.WeakAgreementWarning)  # The summary says so.
            warnings.simplefilter("ignore", ConvergenceWarning)
            yield
    except TableError:
        raise
    except (ValueError, GpuUnavailableError) as error:
        names = "|".join(one.name for one in fields(offered) if "_" in one.name)
        raise UserError(re.sub(rf"\b({names})\b", lambda m: _flag(m[0]), str(error))) from error


def compiling_notice() -> AbstractContextManager[None]:
    return event.install_listener("numba:compile", _CompilingNotice())


def progress_on_terminal() -> AbstractContextManager[None]:
    return progress.bar(sys.stderr.isatty())


class _CompilingNotice(event.Listener):
    """Numba announces a compilation, but not a load from its cache."""

    def __init__(self) -> None:
        self._told = False

    def on_start(self, _: event.Event) -> None:
        if not self._told:
            self._told = True
            tell("Compiling for this machine. Later runs skip this and start quickly.")

    def on_end(self, _: event.Event) -> None:
        """Nothing more to say."""


def _default_estimator(method: str) -> Any:
    return getattr(gpuclust, ESTIMATORS[method])()


def _flag(parameter: str) -> str:
    return "--" + parameter.replace("_", "-")


def _limits(text: str) -> tuple[float, float]:
    low, high = text.split(":")
    return float(low), float(high)


# How to read each item of an option that takes one or several, and an example.
_LISTS: dict[str, tuple[Callable[[str], Any], str]] = {
    "bins": (int, "20 or 20,10"),
    "range": (_limits, "0:1,-5:5"),
    "techniques": (str.strip, "maxpathl,conn"),
}


def _parsed(name: str, value: Any) -> Any:
    if name not in _LISTS or value == "auto":
        return value
    parse, example = _LISTS[name]
    try:
        return [*map(parse, value.split(","))] if "," in value else parse(value)
    except ValueError as error:
        raise UserError(f"{_flag(name)} takes a value like {example}, not {value!r}.") from error
