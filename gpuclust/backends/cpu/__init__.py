"""The primitives as Numba loops, run over chunks by a pool of threads."""
