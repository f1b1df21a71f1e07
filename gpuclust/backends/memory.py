"""Refusing work that cannot fit, before it starts."""

from gpuclust.backends.protocol import Backend

# Finding out how much is free reads several files, which takes more memory than this, and longer
# than a prediction for one row.
NEGLIGIBLE_BYTES = 1 << 14


def format_bytes(count: float) -> str:
    """Spell a size in decimal units, such as '1.2 GB'."""
    for unit in ("bytes", "kB", "MB", "GB"):
        if count < 1000:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:,.1f} TB"


def require_memory(backend: Backend, needed: int, what: str, remedy: str) -> None:
    """Raise MemoryError unless `needed` bytes are free. `remedy` is a whole sentence."""
    if needed > NEGLIGIBLE_BYTES and needed > (free := backend.free_bytes()):
        kind = "GPU memory" if backend.name == "cuda" else "memory"
        raise MemoryError(
            f"{what} needs {format_bytes(needed)} of {kind}, and {format_bytes(free)} is free. "
            f"{remedy}"
        )
