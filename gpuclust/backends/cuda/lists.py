"""The sorted lists that searches fill: kernels/neighbor_lists.cuh."""

import numpy as np

from gpuclust.backends.arrays import Array
from gpuclust.backends.cuda.device import WARP_SIZE, Device
from gpuclust.backends.search_protocol import NOT_FOUND

# Each size of list that fits in registers, and the list for any k.
_REGISTER_LISTS = {WARP_SIZE * slots: f"RegisterList<{slots}>" for slots in (1, 2, 4, 8)}
_MEMORY_LIST = "MemoryList"


def every_instance(kernel: str) -> list[str]:
    """The names of a kernel that is a template over the kind of list."""
    return [f"{kernel}<{kind}>" for kind in (*_REGISTER_LISTS.values(), _MEMORY_LIST)]


def instance_for(kernel: str, k: int) -> str:
    kind = next((kind for most, kind in _REGISTER_LISTS.items() if k <= most), _MEMORY_LIST)
    return f"{kernel}<{kind}>"


def empty_lists(device: Device, count: int, k: int) -> tuple[Array, Array]:
    """A search's results before it has found anything."""
    shape = (count, k)
    return device.xp.full(shape, np.inf, np.float64), device.xp.full(shape, NOT_FOUND, np.int32)
