"""Launcher of kernels/convert.cu."""

import math

import numpy as np

from gpuclust.backends.arrays import Array
from gpuclust.backends.cuda.device import Device
from gpuclust.backends.cuda.sources import KernelFile

KERNELS = KernelFile("convert.cu", "widen")


def widen(device: Device, array: Array) -> Array:
    """Return `array` as C-contiguous float64, keeping the subnormals that CuPy would flush."""
    if array.dtype != np.float32:
        return device.xp.contiguous(array.astype(np.float64, copy=False))
    count = math.prod(array.shape)
    bits = device.xp.contiguous(array.view(np.uint32))
    wide = device.xp.empty(array.shape, np.float64)
    device.launch_threads(KERNELS, "widen", count, bits, np.int64(count), wide)
    return wide
