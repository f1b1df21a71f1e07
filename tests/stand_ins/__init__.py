"""Real CuPy with no card. See docs/testing-kernels.md."""

from tests.stand_ins.driver import install

__all__ = ["install"]
