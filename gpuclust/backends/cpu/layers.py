"""Dense layers whose sums run in a fixed order, so that no processor changes a bit of them."""

from collections.abc import Sequence

import numpy as np

from gpuclust.backends.cpu.jit import compiled
from gpuclust.backends.cpu.lanes import add, load, maximum, multiply, store
from gpuclust.backends.graph_protocol import LAYER_BLOCK, Layer


def apply_layers(features: np.ndarray, layers: Sequence[Layer]) -> np.ndarray:
    for layer in layers:
        outputs = np.empty((len(features), len(layer.biases)), np.float32)
        _apply_layer(features, *layer, outputs)
        features = outputs
    return features


@compiled
def _apply_layer(
    inputs: np.ndarray, weights: np.ndarray, biases: np.ndarray, least: float, outputs: np.ndarray
) -> None:
    """Each lane is an output. Three rows share each load of weights, and fit AVX2's registers."""
    width, last = len(biases), len(inputs) - 1
    for first in range(0, len(inputs), 3):
        second, third = min(first + 1, last), min(first + 2, last)
        for block in range(0, width, LAYER_BLOCK):
            first_sums = second_sums = third_sums = load(biases, block, LAYER_BLOCK)
            for column in range(len(weights)):
                factors = load(weights, column * width + block, LAYER_BLOCK)
                first_sums = add(first_sums, multiply(factors, inputs[first, column]))
                second_sums = add(second_sums, multiply(factors, inputs[second, column]))
                third_sums = add(third_sums, multiply(factors, inputs[third, column]))
            store(outputs, first * width + block, maximum(first_sums, least))
            store(outputs, second * width + block, maximum(second_sums, least))
            store(outputs, third * width + block, maximum(third_sums, least))
