"""One compiled kernel: checking its arguments and running it."""

import ctypes
import itertools
import threading
from dataclasses import dataclass
from functools import cache

import numpy as np

from tests.emulator import compiler

# The runtime keeps the launch in progress in globals.
_LOCK = threading.Lock()

# As in runtime/interface.h.
_MOST_ARGUMENTS = 64

_MOST_STATIC_SHARED_BYTES = 48 << 10


class KernelError(RuntimeError):
    """A kernel did something that is undefined or fatal on a GPU."""


@dataclass(frozen=True)
class Traffic:
    """What one launch read from one array."""

    bytes_read: int
    sectors_touched: int
    fewest_sectors: int

    @property
    def coalescing(self) -> float:
        """The fewest 32-byte sectors that could serve the reads, as a share of those touched."""
        return self.fewest_sectors / self.sectors_touched if self.sectors_touched else 1.0


class _Parameter(ctypes.Structure):
    """As in shim/export.h."""

    _fields_ = (
        ("kind", ctypes.c_char),
        ("item_size", ctypes.c_int),
        ("is_array", ctypes.c_bool),
        ("is_writable", ctypes.c_bool),
    )


class _Argument(ctypes.Structure):
    """As in runtime/state.h."""

    _fields_ = (
        ("address", ctypes.c_void_p),
        ("size", ctypes.c_size_t),
        ("item_size", ctypes.c_size_t),
        ("is_array", ctypes.c_bool),
        ("is_writable", ctypes.c_bool),
        ("bytes_read", ctypes.c_size_t),
        ("sectors_touched", ctypes.c_size_t),
        ("fewest_sectors", ctypes.c_size_t),
    )


class _Launch(ctypes.Structure):
    """As in runtime/state.h."""

    _fields_ = (
        ("entry", ctypes.c_void_p),
        ("arguments", ctypes.POINTER(_Argument)),
        ("is_shared_byte", ctypes.c_char_p),
        ("shared_size", ctypes.c_size_t),
        ("argument_count", ctypes.c_int),
        ("blocks", ctypes.c_int),
        ("threads", ctypes.c_int),
        ("seed", ctypes.c_uint),
        ("is_checked", ctypes.c_bool),
        ("measures_traffic", ctypes.c_bool),
        ("fault_offset", ctypes.c_size_t),
        ("fault", ctypes.c_char * 400),
    )


class Kernel:
    """Takes NumPy arrays for pointers and NumPy scalars for values."""

    def __init__(self, source: str, name: str, checked: bool) -> None:
        self._name = name
        self._checked = checked
        self._path = compiler.build_kernel(source, name, checked)
        self._library = ctypes.CDLL(str(self._path))
        self._is_shared_byte = self._map_shared_memory()
        described = (_Parameter * _MOST_ARGUMENTS)()
        self._parameters = described[: self._library.emulator_describe(described)]

    def run(self, blocks, threads, arguments, seed, measure_traffic) -> dict[int, Traffic]:
        """Return the traffic of each array, by its position among the arguments."""
        self._check_types(arguments)
        self._check_aliases(arguments)
        buffers = [np.asarray(argument) for argument in arguments]
        packed = (_Argument * len(buffers))(*map(_pack, buffers, self._parameters))
        self._launch(blocks, threads, packed, seed, measure_traffic)
        return {
            position: Traffic(used.bytes_read, used.sectors_touched, used.fewest_sectors)
            for position, used in enumerate(packed)
            if measure_traffic and used.is_array
        }

    def run_packed(self, blocks, threads, table: int, seed) -> None:
        """Take arguments as the driver does: `table` is the address of their addresses."""
        addresses = (ctypes.c_void_p * len(self._parameters)).from_address(table)
        packed = (_Argument * len(addresses))(*map(_Argument, addresses))
        self._launch(blocks, threads, packed, seed, False)

    def _launch(self, blocks, threads, packed, seed, measure_traffic) -> None:
        launch = _Launch(
            entry=ctypes.cast(self._library.emulator_entry, ctypes.c_void_p),
            arguments=packed,
            argument_count=len(packed),
            is_shared_byte=self._is_shared_byte,
            shared_size=len(self._is_shared_byte),
            blocks=blocks,
            threads=threads,
            seed=seed,
            is_checked=self._checked,
            measures_traffic=measure_traffic,
        )
        with _LOCK:
            self._library.launch_grid(ctypes.byref(launch))
        if launch.fault:
            raise KernelError(self._describe_fault(launch))

    def _map_shared_memory(self) -> bytes:
        variables = compiler.shared_variables(self._path)
        if (size := sum(map(len, variables))) > _MOST_STATIC_SHARED_BYTES:
            raise KernelError(f"{self._name}: {size} bytes of static shared memory exceed 48 kB")
        is_used = np.zeros(max((variable.stop for variable in variables), default=0), bool)
        for variable in variables:
            is_used[variable] = True
        return is_used.tobytes()

    def _check_types(self, arguments) -> None:
        if len(arguments) != len(self._parameters):
            raise TypeError(
                f"{self._name} takes {len(self._parameters)} arguments, not {len(arguments)}."
            )
        for position, argument in enumerate(arguments):
            parameter = self._parameters[position]
            given = (argument.dtype, isinstance(argument, np.ndarray))
            wanted = (
                np.dtype(f"{parameter.kind.decode()}{parameter.item_size}"),
                parameter.is_array,
            )
            if given != wanted:
                raise TypeError(
                    f"{self._name}: argument {position} is {_spell(*given)}, "
                    f"but the kernel takes {_spell(*wanted)}."
                )

    def _check_aliases(self, arguments) -> None:
        arrays = [place for place, parameter in enumerate(self._parameters) if parameter.is_array]
        outputs = [place for place in arrays if self._parameters[place].is_writable]
        for output, other in itertools.product(outputs, arrays):
            if output != other and np.may_share_memory(arguments[output], arguments[other]):
                raise TypeError(f"{self._name}: output {output} overlaps argument {other}.")

    def _describe_fault(self, launch: _Launch) -> str:
        message = f"{self._name}: {launch.fault.decode()}"
        lines = compiler.source_lines(self._path, launch.fault_offset)
        return f"{message} ({', '.join(lines)})" if lines else message


load_kernel = cache(Kernel)


def _pack(buffer: np.ndarray, parameter: _Parameter) -> _Argument:
    address = buffer.ctypes.data
    return _Argument(
        address, buffer.nbytes, buffer.itemsize, parameter.is_array, parameter.is_writable
    )


def _spell(dtype: np.dtype, is_array: bool) -> str:
    return f"an array of {dtype}" if is_array else f"a scalar {dtype}"
