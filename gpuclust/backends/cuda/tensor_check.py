"""Proving a GPU's tensor cores before trusting them. Their rounding is not fully documented."""

import threading
import warnings

import numpy as np

from gpuclust.backends.coordinates import Coordinates
from gpuclust.backends.cuda.device import TURING, Device
from gpuclust.backends.cuda.tensor import TensorSearch
from gpuclust.backends.cuda.tensor_cells import CellSearch
from gpuclust.backends.cuda.tiles import TileIndex

# Three tiles, the last not full, and columns that do not fill their last step.
CHECK_SHAPE = (380, 72)
CHECK_K = 12

# Two groups lie this many deviations from their centre in each column. That is about as far as
# the filter can tell their points apart, so sums a few bits coarser than float32 lose neighbours.
CHECK_OFFSET = 16

_lock = threading.Lock()


def tensor_cores_work(device: Device) -> bool:
    """Checks each GPU once in a process, and warns if it fails."""
    if device.architecture() < TURING:
        return False
    with _lock:
        ordinal = device.ordinal()
        if ordinal not in device.tensor_verdicts:
            fault = tensor_fault(device)
            device.tensor_verdicts[ordinal] = fault is None
            if fault is not None:
                warnings.warn(
                    f"The search on tensor cores {fault} on this GPU, so a slower one is used. "
                    "Results are exact. Please report this, with the output of `gpuclust info`.",
                    RuntimeWarning,
                    stacklevel=2,
                )
        return device.tensor_verdicts[ordinal]


def tensor_fault(device: Device) -> str | None:
    """What goes wrong when the tensor searches are held against the plain one, if anything."""
    xp = device.xp
    rows = np.random.default_rng(0).normal(size=CHECK_SHAPE)
    rows += np.resize([CHECK_OFFSET, -CHECK_OFFSET], (len(rows), 1))
    everyone = xp.arange(len(rows))
    values = xp.to_device(rows)
    index = TileIndex.build(device, Coordinates(values, everyone), everyone, everyone % 2)
    no_limits = xp.full(len(rows), np.inf, np.float64)
    _, expected = index.nearest(xp.take(values, index.order), CHECK_K, everyone, no_limits)
    both_cells = xp.to_device(np.tile(np.arange(2, dtype=np.int32), (len(rows), 1)))
    try:
        exact = TensorSearch.build(index)
        answers = (
            exact.nearest_of_all(CHECK_K),
            CellSearch.build(exact).nearest_of_all(CHECK_K, both_cells),
        )
    except MemoryError:
        raise
    except Exception as error:
        return f"failed ({type(error).__name__}: {error})"
    is_wrong = any(xp.any(answer.found != expected) for answer in answers)
    return "gave wrong neighbours in a test" if is_wrong else None
