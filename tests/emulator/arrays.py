"""The emulator's arrays, which offer what gpuclust/backends/arrays.py lists and nothing else."""

import numpy as np

# As in runtime/launch.cpp. It reads as a huge negative float, or as a wild negative index.
POISON_BYTE = 0xFB

_DLPACK_CUDA = 2
_DTYPE_CODES = "?bhilqBHILQefd"
_SCALARS = (bool, int, float, np.bool_, np.number)


class NotPortableError(TypeError):
    """On a GPU this would raise, or would give another result than on the CPU."""


def require(condition, message: str) -> None:
    if not condition:
        raise NotPortableError(message)


def contents(array) -> np.ndarray:
    """The memory behind a device array."""
    if not isinstance(array, DeviceArray):
        raise NotPortableError(f"Expected a device array, not {type(array)}.")
    return array._contents


def operand(value):
    """The NumPy form of a device array or a host scalar."""
    return value if isinstance(value, _SCALARS) else contents(value)


def flushed(values):
    """`values` as a GPU's arithmetic sees them: with float32 subnormals as zero."""
    if getattr(values, "dtype", None) != np.float32:
        return values
    is_subnormal = np.abs(values) < np.finfo(np.float32).smallest_normal
    return np.where(is_subnormal, np.copysign(np.float32(0), values), values)


def converted(values, dtype):
    """`values`, ready to be stored as `dtype`."""
    source = np.asarray(values)
    if source.dtype.kind != "f" or source.dtype == dtype:
        return values
    if np.dtype(dtype).kind in "iu":
        limits = np.iinfo(dtype)
        whole = np.trunc(source.astype(np.float64))
        fits = (whole >= limits.min) & (whole < float(limits.max + 1))
        require(fits.all(), f"A float does not fit {limits.dtype}; CPU and GPU would differ.")
    with np.errstate(over="ignore"):
        return flushed(flushed(source).astype(dtype))


def elementwise(function, *values) -> "DeviceArray":
    """Apply a NumPy function as CuPy would: without warnings, and into C order."""
    require(any(isinstance(value, DeviceArray) for value in values), "No operand is an array.")
    operands = [flushed(operand(value)) for value in values]
    if function in (np.floor_divide, np.remainder):
        require(np.result_type(*operands).kind in "iu", "CuPy rounds // and % of floats otherwise.")
        require(np.all(operands[1]), "Integer division by zero.")
    if function in (np.left_shift, np.right_shift):
        width = 8 * np.result_type(*operands).itemsize
        require(np.all((operands[1] >= 0) & (operands[1] < width)), "Shift beyond the width.")
    with np.errstate(all="ignore"):
        return DeviceArray(np.ascontiguousarray(flushed(function(*operands))))


def _require_no_partial_overlap(target: np.ndarray, source) -> None:
    if isinstance(source, np.ndarray) and np.shares_memory(target, source):
        is_same = target.__array_interface__ == source.__array_interface__
        require(is_same, "An assignment reads memory that it also writes; copy the source.")


def _require_plain_index(index) -> None:
    for part in index if isinstance(index, tuple) else (index,):
        is_plain = part is None or part is ... or isinstance(part, slice | int | np.integer)
        require(is_plain and not isinstance(part, bool), "Index by slices, or use xp.take or put.")


def _unary(function):
    return lambda self: elementwise(function, self)


def _binary(function):
    return lambda self, other: elementwise(function, self, other)


def _operators(function):
    """The plain, reflected and in-place forms of an operator."""

    def reflected(self, other):
        return elementwise(function, other, self)

    def in_place(self, other):
        _require_no_partial_overlap(self._contents, operand(other))
        result = contents(elementwise(function, self, other))
        require(result.shape == self.shape, "An in-place operator cannot change the shape.")
        require(np.can_cast(result.dtype, self.dtype, "same_kind"), "The result's kind differs.")
        self._contents[...] = converted(result, self.dtype)
        return self

    return _binary(function), reflected, in_place


def _refused(what: str):
    def refuse(self, *arguments, **options):
        raise NotPortableError(f"A device array cannot be {what}; use xp.to_host or xp.item.")

    return refuse


class DeviceArray:
    """Stands for `cupy.ndarray`."""

    __slots__ = ("_contents",)

    # Makes NumPy's operators defer to ours, which refuse host arrays, and its functions raise.
    __array_ufunc__ = None

    def __init__(self, contents: np.ndarray) -> None:
        if contents.dtype.char not in _DTYPE_CODES:
            raise NotPortableError(f"A GPU has no arrays of {contents.dtype}.")
        self._contents = contents

    def __repr__(self) -> str:
        return f"DeviceArray({self._contents!r})"

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CUDA, 0

    @property
    def shape(self) -> tuple[int, ...]:
        return self._contents.shape

    @property
    def ndim(self) -> int:
        return self._contents.ndim

    @property
    def dtype(self) -> np.dtype:
        return self._contents.dtype

    def __len__(self) -> int:
        return len(self._contents)

    def astype(self, dtype, *, copy: bool = True) -> "DeviceArray":
        return DeviceArray(converted(self._contents, dtype).astype(dtype, copy=copy))

    def reshape(self, *shape) -> "DeviceArray":
        return DeviceArray(self._contents.reshape(*shape))

    def copy(self) -> "DeviceArray":
        return DeviceArray(self._contents.copy())

    def view(self, dtype) -> "DeviceArray":
        keeps_size = np.dtype(dtype).itemsize == self.dtype.itemsize
        require(keeps_size or self._contents.flags.c_contiguous, "This view needs C order.")
        return DeviceArray(self._contents.view(dtype))

    def __getitem__(self, index) -> "DeviceArray":
        _require_plain_index(index)
        part = self._contents[index]
        require(part.ndim > 0, "An index must leave an axis; use a slice or xp.item.")
        return DeviceArray(part)

    def __setitem__(self, index, values) -> None:
        target = contents(self[index])
        _require_no_partial_overlap(target, operand(values))
        target[...] = converted(operand(values), self.dtype)

    __add__, __radd__, __iadd__ = _operators(np.add)
    __sub__, __rsub__, __isub__ = _operators(np.subtract)
    __mul__, __rmul__, __imul__ = _operators(np.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _operators(np.true_divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators(np.floor_divide)
    __mod__, __rmod__, __imod__ = _operators(np.remainder)
    __and__, __rand__, __iand__ = _operators(np.bitwise_and)
    __or__, __ror__, __ior__ = _operators(np.bitwise_or)
    __xor__, __rxor__, __ixor__ = _operators(np.bitwise_xor)
    __lshift__, __rlshift__, __ilshift__ = _operators(np.left_shift)
    __rshift__, __rrshift__, __irshift__ = _operators(np.right_shift)

    __eq__ = _binary(np.equal)
    __ne__ = _binary(np.not_equal)
    __lt__ = _binary(np.less)
    __le__ = _binary(np.less_equal)
    __gt__ = _binary(np.greater)
    __ge__ = _binary(np.greater_equal)

    __neg__ = _unary(np.negative)
    __abs__ = _unary(np.absolute)
    __invert__ = _unary(np.invert)

    __bool__ = __int__ = __float__ = __index__ = _refused("used as a number")
    __iter__ = _refused("iterated")
    __array__ = _refused("converted by NumPy")
