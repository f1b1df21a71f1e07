"""Checking what users pass in: matrices, weights and counts."""

import math
import numbers
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from gpuclust.backends import Array, Arrays, Backend
from gpuclust.backends.cuda import discovery

# Weights total less than this, which leaves 19 bits of an int64 for multiplying them by counts.
WEIGHT_BITS = 44


def is_dask(data: Any) -> bool:
    """Whether `data` is a Dask array, frame or series. Imports nothing."""
    # An xarray object has Dask's methods even when it holds a NumPy array.
    return hasattr(type(data), "__dask_graph__") and hasattr(type(data), "npartitions")


def is_plain_matrix(X: Any) -> bool:
    """Whether `X` needs none of scikit-learn's checks, which take longer than a row's search."""
    is_table = type(X) is np.ndarray and X.ndim == 2 and X.size > 0
    return is_table and X.dtype.kind in "biuf" and X.itemsize <= 8


def as_matrix(X: Any, name: str = "X") -> Any:
    """Return `X` as a 2-D array of real numbers, on the host or the GPU where it already is.

    Arrays are neither copied nor read, so a memory map stays one. See `require_finite`.
    """
    if is_plain_matrix(X):
        return X
    if scipy.sparse.issparse(X):
        raise TypeError(
            f"{name} is a sparse matrix, and dense features are needed. Pass {name}.toarray(), "
            "or first reduce it, for example with sklearn.decomposition.TruncatedSVD."
        )
    if discovery.is_on_gpu(X):
        matrix = discovery.open_device().adopt(X)
    else:
        from sklearn.utils import check_array

        _require_number_columns(X, name)
        if np.ma.isMaskedArray(X):
            X = np.ma.filled(X.astype(np.float64), np.nan)
        matrix = check_array(
            X, ensure_all_finite=False, ensure_2d=False, allow_nd=True, ensure_min_samples=0
        )
        # Objects come from a list that holds None or decimals. A GPU has no long doubles.
        if matrix.dtype in (object, np.longdouble) and matrix.dtype != np.float64:
            matrix = matrix.astype(np.float64)
    require_matrix_shape(matrix.shape, name)
    if matrix.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {matrix.dtype}.")
    return matrix


def as_sparse_rows(X: Any) -> scipy.sparse.csr_array:
    """A float64 copy in which equal rows are stored alike."""
    require_matrix_shape(X.shape)
    if X.dtype.kind not in "biuf":
        raise ValueError(f"X must hold real numbers, not {X.dtype}.")
    rows = scipy.sparse.csr_array(X, dtype=np.float64, copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    return rows


def host_rows(matrix: Any, numbers: np.ndarray) -> Any:
    """A host copy of some rows of a matrix that is dense, sparse or on a GPU."""
    if not discovery.is_on_gpu(matrix):
        return matrix[numbers]
    xp = discovery.open_device().xp
    return xp.to_host(xp.take(matrix, xp.to_device(numbers)))


def _require_number_columns(X: Any, name: str) -> None:
    """Name the first column of a pandas or Polars frame that holds dates or text."""
    if not (hasattr(type(X), "columns") and hasattr(type(X), "dtypes")):
        return
    for place, (heading, dtype) in enumerate(zip(X.columns, X.dtypes, strict=True)):
        if getattr(dtype, "kind", "O") in "biuf":
            continue
        values = np.asarray(getattr(X, "iloc", X)[:, place])
        with suppress(TypeError, ValueError):
            if values.dtype.kind not in "Mm":
                values.astype(np.float64, copy=False)
                continue
        raise ValueError(
            f"Column {heading!r} of {name} holds {dtype}, not numbers. Leave it out, or convert it."
        )


def require_matrix_shape(shape: tuple[int, ...], name: str = "X") -> None:
    if len(shape) > 0 and shape[0] == 0:
        raise ValueError(f"{name} has no rows: 0 sample(s), while a minimum of 1 is required.")
    if len(shape) != 2 or shape[1] == 0:
        raise ValueError(
            f"{name} must be a 2D array of rows and columns, but its shape is {shape}. "
            f"Reshape your data with {name}.reshape(-1, 1) if it is a single column."
        )


def require_finite(xp: Arrays, rows: Array, name: str = "X", first_row: int = 0) -> None:
    """Name the first NaN or infinity in `rows`, a part of the input that starts at `first_row`."""
    faulty = ~xp.isfinite(rows).reshape(-1)
    if xp.any(faulty):
        place = xp.item(xp.flatnonzero(faulty), 0)
        row, column = divmod(place, rows.shape[1])
        raise not_finite_error(xp.item(rows[row], column), name, first_row + row, column)


def require_finite_entries(matrix: scipy.sparse.csr_array) -> None:
    """`require_finite` for sparse rows."""
    if len(faulty := np.flatnonzero(~np.isfinite(matrix.data))):
        row = int(np.searchsorted(matrix.indptr, faulty[0], side="right")) - 1
        raise not_finite_error(matrix.data[faulty[0]], "X", row, matrix.indices[faulty[0]])


def not_finite_error(value: float, name: str, row: int, column: int) -> ValueError:
    return ValueError(
        f"{name} contains {'NaN' if math.isnan(value) else 'infinity'} at row {row}, column "
        f"{column} (counting from 0). Remove or fill such rows."
    )


def as_count(value: Any, name: str, least: int = 1, alternatives: str = "") -> int:
    """Return an integer parameter. `alternatives` words what else is allowed: "'auto' or "."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise ValueError(
            f"{name} must be {alternatives}an integer of at least {least}, not {value!r}."
        )
    return int(value)


def as_length(value: Any, name: str, allows_zero: bool = False) -> float:
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not is_number or not 0 <= float(value) < math.inf or (value == 0 and not allows_zero):
        least = "at least 0" if allows_zero else "above 0"
        raise ValueError(f"{name} must be a finite number {least}, not {value!r}.")
    return float(value)


@dataclass(frozen=True)
class RowWeights:
    """Sample weights in fixed point, whose sums do not depend on the order of the rows."""

    values: Array
    """int64. Zero only where the given weight is zero."""

    unit: float
    """What a weight of 1 became."""


def as_weights(backend: Backend, sample_weight: Any, n_rows: int) -> RowWeights | None:
    """Check `sample_weight` and turn it into fixed point. None stays None."""
    if sample_weight is None:
        return None
    weights = checked_weights(backend, sample_weight, n_rows)
    unit = weight_unit(backend.xp.max(weights), n_rows)
    return RowWeights(fixed_point(backend.xp, weights, unit), unit)


def checked_weights(backend: Backend, sample_weight: Any, n_rows: int) -> Array:
    """float64, on the backend."""
    if not discovery.is_on_gpu(sample_weight):
        sample_weight = np.asarray(sample_weight, dtype=np.float64)
        if sample_weight.ndim == 0:
            sample_weight = np.full(n_rows, sample_weight)
    weights = backend.as_float64(sample_weight)
    require_weight_shape(weights.shape, n_rows)
    require_valid_weights(backend.xp, weights)
    return weights


def require_weight_shape(shape: tuple[int, ...], n_rows: int) -> None:
    if shape != (n_rows,):
        raise ValueError(
            f"sample_weight must hold one number for each of the {n_rows} rows, "
            f"but its shape is {shape}."
        )


def require_valid_weights(xp: Arrays, weights: Array, first_row: int = 0) -> None:
    faulty = ~xp.isfinite(weights) | (weights < 0)
    if xp.any(faulty):
        row = xp.item(xp.flatnonzero(faulty), 0)
        raise ValueError(
            f"sample_weight must be finite and not negative, but is {xp.item(weights, row)} "
            f"at row {first_row + row}."
        )


def weight_unit(heaviest: float, n_rows: int) -> float:
    """The largest power of two that keeps the total of `n_rows` weights within WEIGHT_BITS."""
    if heaviest == 0:
        raise ValueError(
            "sample_weight is zero for every row; at least one weight must be positive."
        )
    exponent = WEIGHT_BITS - math.frexp(heaviest)[1] - n_rows.bit_length()
    return math.ldexp(1.0, min(exponent, np.finfo(np.float64).maxexp - 1))


def fixed_point(xp: Arrays, weights: Array, unit: float) -> Array:
    """Round weights to multiples of 1 / `unit`; a positive weight stays positive."""
    rounded = xp.floor(weights * unit + 0.5).astype(np.int64)
    return xp.maximum(rounded, (weights > 0).astype(np.int64))
