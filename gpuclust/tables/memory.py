"""Refusing a table that cannot fit, before it is read or prepared."""

from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.backends.memory import require_memory

# Asking the system takes longer than work of this size.
_TRIFLE_BYTES = 2**23


def require_room(needed: float, what: str, remedy: str) -> None:
    """Raise MemoryError, with the amount, unless so many bytes are free."""
    if needed > _TRIFLE_BYTES:
        require_memory(CpuBackend(), int(needed), what, remedy)


def has_room(needed: float) -> bool:
    return needed <= _TRIFLE_BYTES or needed <= CpuBackend().free_bytes()
