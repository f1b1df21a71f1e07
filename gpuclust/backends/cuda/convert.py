"""Launcher of kernels/convert.cu."""

import math
from typing import Any

import numpy as np

from gpuclust.backends.arrays import Array
from gpuclust.backends.coordinates import Coordinates
from gpuclust.backends.cuda.device import Device
from gpuclust.backends.cuda.sources import KernelFile

KERNELS = KernelFile("convert.cu", "widen", "widen_points", "run_means")


def widen(device: Device, array: Array) -> Array:
    """Return `array` as C-contiguous float64, keeping the subnormals that CuPy would flush."""
    if array.dtype != np.float32:
        return device.xp.contiguous(array.astype(np.float64, copy=False))
    count = math.prod(array.shape)
    bits = device.xp.contiguous(array.view(np.uint32))
    wide = device.xp.empty(array.shape, np.float64)
    device.launch_threads(KERNELS, "widen", count, bits, np.int64(count), wide)
    return wide


def widen_points(device: Device, points: Coordinates, columns: range) -> Array:
    wide = device.xp.empty((len(points), len(columns)), np.float64)
    shape = (np.int64(len(points)), np.int32(columns.start), np.int32(len(columns)))
    device.launch_threads(
        KERNELS,
        "widen_points",
        len(points) * len(columns),
        *as_arguments(device, points),
        *shape,
        wide,
    )
    return wide


def store_means(device: Device, points: Coordinates, ends: Array, means: Array) -> None:
    runs, columns = means.shape
    arguments = (*as_arguments(device, points), ends, np.int64(runs), np.int32(columns), means)
    device.launch_threads(KERNELS, "run_means", runs * columns, *arguments)


def as_arguments(device: Device, points: Coordinates) -> tuple[Any, ...]:
    """What a kernel's COORDINATE_PARAMETERS take."""
    return (
        points.values.view(np.uint8),
        np.int64(points.value_bytes),
        np.int32(points.format),
        points.rows,
        *as_optional(device, points.lengths),
    )


def as_optional(device: Device, values: Array | None) -> tuple[Array, np.bool_]:
    """The two arguments of a kernel that takes float64 `values`, or none."""
    is_given = values is not None
    return values if is_given else device.xp.empty(1, np.float64), np.bool_(is_given)
