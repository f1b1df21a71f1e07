"""Choosing between the CPU and a GPU, with no silent fallback."""

import math
import numbers
import warnings
from typing import Any

from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.backends.cuda import discovery
from gpuclust.backends.cuda.backend import CudaBackend
from gpuclust.backends.protocol import Backend

DEVICES = ("auto", "cpu", "cuda")

# Below this many values, a fit's thousands of launches cost more than the CPU's whole work.
SMALLEST_GPU_INPUT = 20_000

_warned: set[str] = set()


def check_device(device: str, n_jobs: int | None) -> None:
    if not isinstance(device, str) or device not in DEVICES:
        raise ValueError(f"device must be 'auto', 'cpu' or 'cuda', not {device!r}.")
    if n_jobs is not None and (not isinstance(n_jobs, numbers.Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or an integer other than 0, not {n_jobs!r}.")


def select_backend(device: str = "auto", n_jobs: int | None = None, data: Any = None) -> Backend:
    """Return the backend for `device`. With "auto", small host `data` stays on the CPU."""
    check_device(device, n_jobs)
    if device == "cpu" or (device == "auto" and _is_small_and_on_host(data)):
        return CpuBackend(n_jobs)
    try:
        return CudaBackend(discovery.open_device(), CpuBackend(n_jobs).threads)
    except discovery.GpuUnavailableError as error:
        if device == "cuda":
            raise
        if error.gpu_present and str(error) not in _warned:
            _warned.add(str(error))
            warnings.warn(f"Using the CPU. {error}", RuntimeWarning, stacklevel=3)
        return CpuBackend(n_jobs)


def _is_small_and_on_host(data: Any) -> bool:
    if data is None or discovery.is_on_gpu(data):
        return False
    return math.prod(data.shape) < SMALLEST_GPU_INPUT
