"""A `Device` that runs the shipped kernels on the CPU."""

from collections import Counter
from typing import NamedTuple

from gpuclust.backends.cuda.device import Device
from tests.emulator.arrays import DeviceArray, contents
from tests.emulator.kernel import Traffic, load_kernel
from tests.emulator.module import StrictArrays, Transfers

# That of a small GPU.
DEFAULT_FREE_BYTES = 4 << 30


class LaunchTraffic(NamedTuple):
    """What one launch of `kernel` read, by the position of each array among its arguments."""

    kernel: str
    arguments: dict[int, Traffic]


class EmulatedDevice(Device):
    """See docs/testing-kernels.md.

    Parameters
    ----------
    checked : bool
        Whether to check every memory access, which is far slower.
    seed : int
        The order of blocks and threads: 0 is forward, 1 is backward, and others are random.
        It also sets which way the matrix instruction rounds.
    free_bytes : int
        What `free_bytes()` reports until `set_free_bytes` changes it.
    measure_traffic : bool
        Whether to fill `traffic`. It needs `checked`.

    Attributes
    ----------
    launches : Counter
        The number of launches, by kernel name.
    uploads, downloads : Transfers
        The `count` and `bytes` of copies to and from the device, scalar results included.
    waits : int
        How often the host waited for the device: once for each download and each `wait()`.
    scanned : Counter
        The entries that went through the array operations that gather, scatter, scan or sort.
    traffic : list of LaunchTraffic
    """

    name = "Emulated GPU"

    def __init__(self, checked=True, seed=2, free_bytes=DEFAULT_FREE_BYTES, measure_traffic=False):
        if measure_traffic and not checked:
            raise ValueError("Only checked mode sees the reads that measure_traffic counts.")
        super().__init__()
        self.tensor_verdicts[0] = True  # Proving them again in every test would be slow.
        self.checked = checked
        self.seed = seed
        self.launches = Counter()
        self.uploads = Transfers()
        self.downloads = Transfers()
        self.scanned = Counter()
        self.traffic = []
        self.xp = StrictArrays(self.uploads, self.downloads, self.scanned)
        self._explicit_waits = 0
        self._free_bytes = free_bytes
        self._measure_traffic = measure_traffic

    def ordinal(self):
        return 0

    def architecture(self):
        return 75 if self.checked else 90

    def free_bytes(self):
        return self._free_bytes

    def set_free_bytes(self, count):
        self._free_bytes = count

    def adopt(self, foreign):
        return DeviceArray(contents(foreign))

    @property
    def waits(self):
        return self.downloads.count + self._explicit_waits

    def wait(self):
        """Emulated launches have finished by the time they return."""
        self._explicit_waits += 1

    def _is_kernel_array(self, argument):
        return isinstance(argument, DeviceArray) and contents(argument).flags.c_contiguous

    def _run(self, file, name, blocks, threads, arguments):
        kernel = load_kernel(file.source, name, self.checked)
        values = [contents(each) if isinstance(each, DeviceArray) else each for each in arguments]
        traffic = kernel.run(blocks, threads, values, self.seed, self._measure_traffic)
        self.launches[name] += 1
        if self._measure_traffic:
            self.traffic.append(LaunchTraffic(name, traffic))
