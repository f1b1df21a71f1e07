"""The `gpuclust` command. NumPy and all that is heavier load only once a command runs."""

from gpuclust.cli.app import main

__all__ = ["main"]
