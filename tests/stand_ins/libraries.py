"""NumPy in place of Thrust and CUB, which CuPy's wheel holds ready compiled.

Only their entry points are replaced, so CuPy still decides whether an array suits them.
"""

import ctypes
import math

import numpy as np


def replace_in(cupy):
    from cupy.cuda import cub, thrust

    reductions = {cub.CUPY_CUB_SUM: np.sum, cub.CUPY_CUB_MIN: np.min, cub.CUPY_CUB_MAX: np.max}

    def reduce(array, operation, *_):
        result = cupy.empty((), array.dtype)
        _contents(result)[0] = reductions[operation](_contents(array))
        return result

    def scan(array, operation):
        assert operation == cub.CUPY_CUB_CUMSUM
        _contents(array)[:] = np.cumsum(_contents(array))
        return array

    cub.device_reduce, cub.device_scan = reduce, scan
    thrust.sort, thrust.argsort = _sort, _argsort


def _sort(dtype, values, _keys, shape, *_):
    _at(values, shape, dtype).sort()


def _argsort(dtype, order, values, _keys, shape, *_):
    _at(order, shape, np.int64)[:] = np.argsort(_at(values, shape, dtype), kind="stable")
    _at(values, shape, dtype).sort()


def _contents(array):
    assert array.flags.forc
    return _at(array.data.ptr, array.shape, array.dtype)


def _at(address, shape, dtype):
    size = math.prod(shape) * np.dtype(dtype).itemsize
    return np.frombuffer((ctypes.c_char * size).from_address(address), dtype)
