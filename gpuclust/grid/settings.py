"""The checked parameters of a path-length clustering."""

import math
import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuclust.grid.binning import MOST_BINS
from gpuclust.inputs import as_count


@dataclass(frozen=True)
class Settings:
    """See `PathLengthClustering`. None stands for "auto" bins and for no range."""

    bins: np.ndarray | None
    range: np.ndarray | None
    min_population: float
    drop_fraction: float
    techniques: tuple[str, ...]
    consensus: str
    consensus_threshold: float
    embedding: str
    n_clusters: int | str
    assign_noise: bool


def as_bins(bins: Any, n_columns: int) -> np.ndarray | None:
    if isinstance(bins, str) and bins == "auto":
        return None
    given = list(bins) if np.iterable(bins) and not isinstance(bins, str) else [bins] * n_columns
    counts = [as_count(count, "bins", 1, "'auto' or, for all or each column, ") for count in given]
    if len(counts) != n_columns:
        raise ValueError(f"bins has {len(counts)} entries, but X has {n_columns} columns.")
    if max(counts) > MOST_BINS:
        raise ValueError(f"bins must be at most {MOST_BINS:,}, not {max(counts):,}.")
    return np.array(counts, np.int32)


def as_range(limits: Any, n_columns: int) -> np.ndarray | None:
    if limits is None:
        return None
    message = (
        "range must be None, or a pair of finite numbers (low, high) with low ≤ high, for all or "
        f"for each of the {n_columns} columns; not {limits!r}."
    )
    try:
        pairs = np.array(limits, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(message) from error
    if pairs.shape == (2,):
        pairs = np.tile(pairs, (n_columns, 1))
    if pairs.shape != (n_columns, 2) or not np.isfinite(pairs).all():
        raise ValueError(message)
    if np.any(pairs[:, 0] > pairs[:, 1]):
        raise ValueError(message)
    return np.ascontiguousarray(pairs)


def as_number_below(value: Any, name: str, bound: float = math.inf) -> float:
    if not isinstance(value, numbers.Real) or not 0 <= float(value) < bound:
        upper = "" if math.isinf(bound) else f" and less than {bound:g}"
        raise ValueError(f"{name} must be a number of at least 0{upper}, not {value!r}.")
    return float(value)
