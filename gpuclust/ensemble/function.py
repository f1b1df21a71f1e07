"""The public face of the consensus rules."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gpuclust.backends import Array, Backend, select_backend
from gpuclust.backends.cuda.discovery import is_on_gpu
from gpuclust.ensemble.numbering import NOISE
from gpuclust.ensemble.rules import check_rule, combine


def consensus(
    labelings: Any, rule: str = "coassociation", threshold: float = 0.5, *, device: str = "auto"
) -> Array:
    """Combine several labellings of the same items into one.

    Parameters
    ----------
    labelings : array-like of shape (n_labelings, n_items)
        One labelling a row (or a dict of them), from any source, as integers. Negative labels
        mean noise, and an item that is noise in more than half of the labellings stays noise.
    rule : {"coassociation", "fractured", "majority", "all_changed", "no_overlap"}
        "coassociation" merges groups while, on average, more than `threshold` of the labellings
        put their items together. The others are the rules of McIlhany and Wiggins (2018); all but
        "fractured" depend on the order and the numbering of the labellings.
    threshold : float from 0 to 1
        The share of the labellings to exceed, for "coassociation" and "majority".
    device : {"auto", "cpu", "cuda"}

    Returns
    -------
    labels : int32 array of shape (n_items,)
        Clusters numbered from 0 by falling size, and -1 for noise. It is a CuPy array if the
        labellings are on a GPU.

    Examples
    --------
    >>> import gpuclust
    >>> gpuclust.consensus([[0, 0, 0, 1, 1], [5, 5, 5, 2, 2], [0, 0, 1, 1, 1]]).tolist()
    [0, 0, 0, 1, 1]
    """
    check_rule(rule, threshold)
    rows = _as_rows(labelings)
    backend = select_backend(device, data=rows[0])
    labels = combine(backend.xp, [_as_labels(backend, row) for row in rows], rule, threshold)
    if is_on_gpu(rows[0]):
        gpu = select_backend("cuda")
        return gpu.export(gpu.move(labels))
    return backend.xp.to_host(labels)


def _as_rows(labelings: Any) -> list[Any]:
    if is_on_gpu(labelings):
        matrix = select_backend("cuda").move(labelings)
        labelings = [matrix[number] for number in range(len(matrix))]
    elif isinstance(labelings, Mapping):
        labelings = labelings.values()
    elif hasattr(labelings, "__array__"):  # Iterating over a data frame would give its columns.
        labelings = np.asarray(labelings)
    rows = [row if is_on_gpu(row) else np.asarray(row) for row in labelings]
    shapes = sorted({tuple(row.shape) for row in rows})
    if len(shapes) != 1 or len(shapes[0]) != 1 or shapes[0] == (0,):
        raise ValueError(
            "labelings must hold one or more labellings of the same, non-zero length, one a row, "
            f"but its rows have the shapes {shapes}."
        )
    return rows


def _as_labels(backend: Backend, row: Any) -> Array:
    xp = backend.xp
    if not is_on_gpu(row) and row.dtype.kind not in "biuf":
        raise ValueError(
            f"labelings must hold integers, not {row.dtype}. Number other labels first, for "
            "example with numpy.unique(labels, return_inverse=True)."
        )
    labels = backend.move(row)
    if labels.dtype.kind == "f" and xp.any(~xp.isfinite(labels) | (xp.floor(labels) != labels)):
        raise ValueError("labelings must hold integers, with -1 for noise, not fractions or NaN.")
    if labels.dtype.kind != "b" and max(xp.max(labels), -xp.min(labels)) >= 2**63:
        raise ValueError("labelings must hold integers that fit int64.")
    return xp.maximum(labels.astype(np.int64), NOISE)
