"""Host metrics that the engine can search, as a norm of the rows or of a linear map of them."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from gpuclust.backends import Backend
from gpuclust.backends.search_protocol import Norm
from gpuclust.neighbors.coordinates import extent, load_coordinates, safe_scale
from gpuclust.neighbors.host_metric import HostMetric
from gpuclust.neighbors.locator import CoordinateLocator

_NORMS = {
    **dict.fromkeys(("manhattan", "cityblock", "l1"), Norm.MANHATTAN),
    **dict.fromkeys(("chebyshev", "infinity"), Norm.CHEBYSHEV),
}
_POWERS = {1: Norm.MANHATTAN, math.inf: Norm.CHEBYSHEV}

# A column's factor has so few bits that its products with whole numbers and with float32 values
# are exact. Distances that tie in the rows then tie in the search too. It is rounded down, so
# that a row exactly at a radius stays within it.
FACTOR_BITS = 29


class NormForm(NamedTuple):
    norm: Norm = Norm.EUCLIDEAN

    units: str = "euclidean"
    """What `load_coordinates` and `in_metric_units` are to take the mapped rows for."""

    mapped: Callable[[np.ndarray], np.ndarray] = np.asarray
    """A row's result does not depend on the other rows."""

    def locator(self, backend: Backend, rows: np.ndarray) -> CoordinateLocator:
        """It takes mapped rows."""
        mapped = self.mapped(rows)
        scale = safe_scale(extent(backend, load_coordinates(backend, mapped, self.units)))
        return CoordinateLocator(mapped, self.units, scale, self.units, self.norm)


def norm_form(metric: HostMetric, rows: Any) -> NormForm | None:
    """None if the metric is none of those, or the rows are sparse."""
    name, params, columns = metric.metric, metric.params, rows.shape[1]
    if sparse.issparse(rows) or not isinstance(name, str):
        return None
    if name in ("minkowski", "p") and params.keys() == {"p"} and params["p"] in _POWERS:
        return NormForm(_POWERS[params["p"]])
    if name == "seuclidean" and params.keys() == {"V"}:
        return _standardised(np.asarray(params["V"], np.float64), columns)
    if name == "mahalanobis" and params.keys() == {"VI"}:
        return _whitened(np.asarray(params["VI"], np.float64), columns)
    if params:
        return None
    if name == "correlation":
        return NormForm(units="cosine", mapped=_centred)
    return NormForm(_NORMS[name]) if name in _NORMS else None


def _standardised(variances: np.ndarray, columns: int) -> NormForm | None:
    if variances.shape != (columns,) or not np.all(variances > 0):
        return None
    fractions, exponents = np.frexp(1 / np.sqrt(variances))
    factors = np.ldexp(np.floor(fractions * 2**FACTOR_BITS), exponents - FACTOR_BITS)
    return NormForm(mapped=partial(np.multiply, factors))


def _whitened(inverse: np.ndarray, columns: int) -> NormForm | None:
    if inverse.shape != (columns, columns):
        return None
    try:
        with threadpool_limits(1):
            factor = np.linalg.cholesky((inverse + inverse.T) / 2)
    except np.linalg.LinAlgError:
        return None
    # SciPy's product adds each row's terms in one order, which a BLAS does not promise.
    return NormForm(mapped=partial(_product, sparse.csr_array(factor.T)))


def _product(matrix: sparse.csr_array, rows: np.ndarray) -> np.ndarray:
    return np.asarray((matrix @ rows.T.astype(np.float64)).T)


def _centred(rows: np.ndarray) -> np.ndarray:
    wide = np.ascontiguousarray(rows, np.float64)
    return wide - wide.mean(axis=1, keepdims=True)
