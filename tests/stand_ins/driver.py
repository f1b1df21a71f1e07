"""Answers to CuPy's calls into CUDA: device memory is host memory, and the emulator runs kernels.

All above that is CuPy's own: arrays, views, pools, NVRTC, and the passing of arguments.
"""

import ctypes
import os
import sys
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from gpuclust.backends.cuda import discovery
from tests.emulator.arrays import POISON_BYTE
from tests.emulator.device import DEFAULT_FREE_BYTES
from tests.emulator.kernel import load_kernel
from tests.stand_ins import capsules, libraries

_ALIGNMENT = 256
_ATTRIBUTES = {75: 9, 76: 0}  # The compute capability, as the fast emulator has it.
_HOST_MEMORY, _UNREGISTERED_MEMORY = 1, 0
_SEED = 2


@dataclass
class Driver:
    """The state behind the answers, which tests read."""

    blocks: dict[int, np.ndarray] = field(default_factory=dict)
    pinned: dict[int, np.ndarray] = field(default_factory=dict)
    functions: list[str] = field(default_factory=list)
    """The name of each kernel that CuPy has loaded. Its handle is its place plus one."""
    ours: dict[int, tuple[str, str]] = field(default_factory=dict)
    """By handle: the source and the name."""

    @property
    def cupy_kernels(self):
        """Those that CuPy compiled for itself. Launching one does nothing."""
        return [name for handle, name in enumerate(self.functions, 1) if handle not in self.ours]

    def runtime_answers(self):
        return {
            **dict.fromkeys(
                ("setDevice", "_ensure_context", "eventRecord", "eventDestroy"), _ignore
            ),
            **dict.fromkeys(("streamSynchronize", "deviceSynchronize"), _ignore),
            **dict.fromkeys(("getDevice", "streamIsCapturing", "eventQuery"), lambda *_: 0),
            **dict.fromkeys(("getDeviceCount", "eventCreateWithFlags"), lambda *_: 1),
            **dict.fromkeys(("memcpy", "memcpyAsync"), _copy),
            **dict.fromkeys(("memset", "memsetAsync"), _fill),
            "deviceGetAttribute": lambda attribute, _: _ATTRIBUTES.get(attribute, 0),
            "getDeviceProperties": lambda _: {"name": b"Stand-in"},
            "memGetInfo": lambda: (DEFAULT_FREE_BYTES - held(self.blocks), DEFAULT_FREE_BYTES),
            "malloc": lambda size: _allocate(self.blocks, size),
            "hostAlloc": lambda size, _: _allocate(self.pinned, size),
            "free": self.blocks.__delitem__,
            "freeHost": self.pinned.__delitem__,
            "pointerGetMemoryType": lambda address: (
                _HOST_MEMORY if address in self.pinned else _UNREGISTERED_MEMORY
            ),
        }

    def driver_answers(self):
        return {
            "moduleLoadData": lambda _: 1,
            "moduleUnload": _ignore,
            "moduleGetFunction": self._load_function,
            "launchKernel": self._launch,
        }

    def _load_function(self, module, name):
        self.functions.append(name)
        return len(self.functions)

    def _launch(self, handle, blocks, _y, _z, threads, *others):
        if handle in self.ours:
            kernel = load_kernel(*self.ours[handle], False)
            kernel.run_packed(blocks, threads, others[-2], _SEED)


def held(blocks):
    return sum(len(block) - _ALIGNMENT for block in blocks.values())


@cache
def install():
    """Make CuPy, over the stand-ins, this process's GPU for good. Returns the `Driver`."""
    if "cupy" in sys.modules:
        raise RuntimeError("The stand-ins must be installed before CuPy is imported.")
    os.environ["CUPY_CACHE_IN_MEMORY"] = "1"  # So that every kernel is really compiled.
    from cupy_backends.cuda.api import driver, runtime

    state = Driver()
    for module, answers in ((runtime, state.runtime_answers()), (driver, state.driver_answers())):
        for name, function in answers.items():
            capsules.replace(module, name, function)

    import cupy

    from gpuclust.backends.cuda.cupy_device import CupyDevice

    class NotedModule(cupy.RawModule):
        def get_function(self, name):
            function = super().get_function(name)
            state.ours[function.kernel.ptr] = (self.code, name)
            return function

    cupy.RawModule = NotedModule
    libraries.replace_in(cupy)
    discovery._outcome = CupyDevice()
    return state


def _ignore(*_):
    pass


def _allocate(blocks, size):
    block = np.full(size + _ALIGNMENT, POISON_BYTE, np.uint8)
    address = -(-block.ctypes.data // _ALIGNMENT) * _ALIGNMENT
    blocks[address] = block
    return address


def _copy(target, source, size, *_):
    ctypes.memmove(target, source, size)


def _fill(target, value, size, *_):
    ctypes.memset(target, value, size)
