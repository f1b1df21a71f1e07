"""The primitives that methods are written over, and the choice of device."""

from gpuclust.backends.arrays import Array, Arrays
from gpuclust.backends.coordinates import Coordinates
from gpuclust.backends.protocol import Backend
from gpuclust.backends.selection import select_backend

__all__ = ["Array", "Arrays", "Backend", "Coordinates", "select_backend"]
