"""Runs the shipped CUDA kernels on a CPU, and checks them. See docs/testing-kernels.md."""

from tests.emulator.arrays import DeviceArray, NotPortableError
from tests.emulator.compiler import CompileError, is_available
from tests.emulator.device import EmulatedDevice
from tests.emulator.kernel import KernelError

__all__ = [
    "CompileError",
    "DeviceArray",
    "EmulatedDevice",
    "KernelError",
    "NotPortableError",
    "is_available",
]
