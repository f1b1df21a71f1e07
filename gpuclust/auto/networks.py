"""The five trained networks. docs/training.md says how networks.npz is made."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from gpuclust.backends import Arrays
from gpuclust.backends.cpu.layers import apply_layers
from gpuclust.backends.graph_protocol import LAYER_BLOCK, Layer


@dataclass(frozen=True)
class Network:
    """Dense layers with rectifiers between them. Each output is the logarithm of some odds."""

    layers: tuple[Layer, ...]

    @classmethod
    def of(cls, matrices: list[np.ndarray]) -> Self:
        """Each matrix is a layer's weights, with its biases as a last row."""
        return cls(tuple(dense(one, one is not matrices[-1]) for one in matrices))

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """On the host. Columns beyond the network's outputs are 0."""
        return apply_layers(features, self.layers)

    def on_device(self, xp: Arrays) -> list[Layer]:
        return [
            Layer(xp.to_device(one.weights), xp.to_device(one.biases), one.least)
            for one in self.layers
        ]

    def given(self, context: np.ndarray) -> Self:
        """The network whose last inputs are always the float32 `context`."""
        (weights, biases, least), free = self.layers[0], len(self.layers[0].weights) - len(context)
        fixed = Layer(weights[free:], biases, np.float32(-np.inf))
        first = Layer(weights[:free], apply_layers(context[None], [fixed])[0], least)
        return type(self)((first, *self.layers[1:]))


class Networks(NamedTuple):
    border: Network
    """That two pieces lie in one cluster."""

    join: Network
    """The same for a join of a finished tree, with hindsight."""

    point: Network
    """That a point is noise, and that it belongs to its rival's cluster."""

    ellipsoid: Network
    """That a point belongs to its rival's cluster, given the shapes of the two."""

    judge: Network
    """A whole result's expected ARI, and its merit beside the unbiased candidate."""

    def given(self, overall: np.ndarray) -> Self:
        return type(self)(*(network.given(overall) for network in self))


def dense(matrix: np.ndarray, is_rectified: bool) -> Layer:
    padded = np.pad(matrix.astype(np.float32), [(0, 0), (0, -matrix.shape[1] % LAYER_BLOCK)])
    padded = np.ascontiguousarray(padded)
    return Layer(padded[:-1], padded[-1], np.float32(0 if is_rectified else -np.inf))


def read_networks(path: Path) -> Networks:
    """The arrays are named as "border 0", "border 1" and so on."""
    with np.load(path) as saved:
        names = [sorted(key for key in saved if key.startswith(name)) for name in Networks._fields]
        return Networks(*(Network.of([saved[key] for key in keys]) for keys in names))


@cache
def shipped_networks() -> Networks:
    return read_networks(Path(str(files("gpuclust.auto") / "networks.npz")))
