"""Finding a GPU that works, or the reason why there is none and its cure."""

import ctypes
import os
import sys
import threading
from typing import Any

import numpy as np

from gpuclust.backends.cuda.convert import widen
from gpuclust.backends.cuda.device import TURING, VOLTA, Device

_DLPACK_CUDA_KINDS = (2, 13)  # Device memory and managed memory.
_DRIVER_LIBRARY = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
_CUDA_ERROR_NOT_INITIALIZED = 3  # What the driver answers in the child of a fork.
_CUDA_ERROR_NO_DEVICE = 100
_COMPUTE_CAPABILITY_MAJOR = 75
_COMPUTE_CAPABILITY_MINOR = 76

_FORKED = (
    "CUDA cannot be used in a process that was forked after CUDA had started. Start worker "
    "processes with the 'spawn' method, as in multiprocessing.get_context('spawn')."
)


class GpuUnavailableError(RuntimeError):
    """No GPU can be used. `gpu_present` tells a broken set-up from a machine without one."""

    def __init__(self, message: str, gpu_present: bool = False) -> None:
        super().__init__(message)
        self.gpu_present = gpu_present


_lock = threading.Lock()
_outcome: Device | GpuUnavailableError | None = None


def is_on_gpu(data: Any) -> bool:
    """Whether `data` is a GPU array, tensor or cuDF frame. Imports nothing."""
    # Ask the type: a pandas frame would answer for a column of the same name.
    kind = type(data)
    if hasattr(kind, "__dlpack_device__"):
        return data.__dlpack_device__()[0] in _DLPACK_CUDA_KINDS
    return hasattr(kind, "to_cupy") or hasattr(kind, "__cuda_array_interface__")


def open_device() -> Device:
    """Return the GPU, or raise GpuUnavailableError. A process looks only once."""
    global _outcome
    with _lock:
        if _outcome is None:
            try:
                _outcome = _probe()
            except GpuUnavailableError as error:
                _outcome = error
        if isinstance(_outcome, GpuUnavailableError):
            raise GpuUnavailableError(str(_outcome), _outcome.gpu_present)
        return _outcome


def _probe() -> Device:
    cure = _cure(_start_driver())
    try:
        from gpuclust.backends.cuda.cupy_device import CupyDevice
    except ImportError as error:
        message = f"A GPU is present, but CuPy cannot be imported ({error}). {cure}"
        raise GpuUnavailableError(message, gpu_present=True) from error
    try:
        # Counting devices proves nothing: CuPy's plain wheel cannot compile without NVRTC.
        device = CupyDevice()
        device.xp.to_host(widen(device, device.xp.to_device(np.ones(1, np.float32))))
    except Exception as error:
        message = (
            f"A GPU is present, but a test kernel failed ({type(error).__name__}: {error}). "
            f"CuPy and NVRTC must match the driver. {cure}"
        )
        raise GpuUnavailableError(message, gpu_present=True) from error
    return device


def _cure(driver: Any) -> str:
    """What to install, for this driver and the first GPU."""
    version, gpu, major, minor = (ctypes.c_int() for _ in range(4))
    driver.cuDriverGetVersion(ctypes.byref(version))
    driver.cuDeviceGet(ctypes.byref(gpu), 0)
    driver.cuDeviceGetAttribute(ctypes.byref(major), _COMPUTE_CAPABILITY_MAJOR, gpu)
    driver.cuDeviceGetAttribute(ctypes.byref(minor), _COMPUTE_CAPABILITY_MINOR, gpu)
    architecture = 10 * major.value + minor.value
    if architecture < VOLTA:
        raise GpuUnavailableError(
            f"The GPU is sm_{architecture}, and gpuclust needs sm_{VOLTA} (Volta) or later. Use "
            "device 'cpu', or choose another GPU with CUDA_VISIBLE_DEVICES.",
            gpu_present=True,
        )
    if architecture < TURING:
        return (
            f"CUDA 13 does not compile for this GPU (sm_{architecture}). Uninstall cupy-cuda13x if "
            'it is there, and in a clone of gpuclust run: pip install ".[cuda12]"'
        )
    extra = "cuda13" if version.value >= 13000 else "cuda12"
    return f'In a clone of gpuclust, run: pip install ".[{extra}]"'


def _start_driver() -> Any:
    """Start the driver directly, which finds a GPU even where CuPy is not installed."""
    try:
        driver = ctypes.CDLL(_DRIVER_LIBRARY)
    except OSError as error:
        raise GpuUnavailableError(
            "No GPU can be used, because no NVIDIA driver is installed. Use device 'cpu' or "
            "'auto', or install the driver (in Docker, pass --gpus all)."
        ) from error
    status = driver.cuInit(0)
    if status == _CUDA_ERROR_NO_DEVICE:
        raise GpuUnavailableError(
            "No GPU can be used, because the NVIDIA driver sees none. Use device 'cpu' or "
            "'auto', or check nvidia-smi and CUDA_VISIBLE_DEVICES."
        )
    if status == _CUDA_ERROR_NOT_INITIALIZED:
        raise GpuUnavailableError(_FORKED, gpu_present=True)
    if status != 0:
        raise GpuUnavailableError(
            f"The NVIDIA driver failed to start (CUDA error {status}). Check that nvidia-smi "
            "works; after a driver update, reboot.",
            gpu_present=True,
        )
    return driver


def _forget_device_after_fork() -> None:
    global _lock, _outcome
    _lock = threading.Lock()
    if isinstance(_outcome, Device):
        _outcome = GpuUnavailableError(_FORKED, gpu_present=True)


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_forget_device_after_fork)
