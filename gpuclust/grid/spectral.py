"""The spectral techniques: embed the cells by two modes of a graph, then gather them."""

from typing import NamedTuple

import numpy as np

from gpuclust.backends.cpu.grid_sight import lowest_bit
from gpuclust.backends.cpu.jit import compiled
from gpuclust.backends.grid_protocol import WORD_BITS
from gpuclust.ensemble import NOISE
from gpuclust.grid.evidence import NOTABLE_SHARE
from gpuclust.grid.gather import Gatherer
from gpuclust.grid.graph import CellGraph
from gpuclust.grid.modes import Modes, Product, graph_modes, radial_modes
from gpuclust.grid.nearest import fill_noise

GRAPHS = ("nn1", "los", "rad")
EMBEDDINGS = ("random_walk", "symmetric")

# Rounding the coordinates hides the solver's last digits, and makes equal positions equal.
DECIMALS = 6

# A coordinate whose spread is under this share of its size is constant but for rounding.
CONSTANT_SPREAD = 1e-9


class Embedding(NamedTuple):
    members: np.ndarray
    """The cells that take part."""

    coordinates: np.ndarray
    """A column for each mode, scaled to [0, 1]."""


def embed(graph: CellGraph, kind: str, embedding: str) -> Embedding:
    """Embed the cells by the modes of one of the GRAPHS."""
    weights = graph.populations / graph.populations.max()
    if kind == "rad":
        modes = radial_modes(graph.cells.astype(np.float64), weights)
        return Embedding(np.arange(len(graph)), _coordinates(modes, embedding))
    # Adjacent cells always see each other, so NN1 and LOS have the same components.
    held = np.bincount(graph.components, graph.populations)
    is_notable = (held >= NOTABLE_SHARE * held.sum()) | (np.arange(len(held)) == 0)
    members = np.flatnonzero(is_notable[graph.components])
    product = _nn1_product(graph, members) if kind == "nn1" else _los_product(graph, members)
    modes = graph_modes(product, weights[members], graph.components[members])
    return Embedding(members, _coordinates(modes, embedding))


def gather_embedded(
    graph: CellGraph, embedding: Embedding, first_mode: int, gatherer: Gatherer, k: int
) -> np.ndarray:
    """Gather on two consecutive modes. Cells that took no part follow the nearest that did."""
    points = embedding.coordinates[:, first_mode : first_mode + 2]
    labels = np.full(len(graph), NOISE, np.int32)
    labels[embedding.members] = gatherer(points, graph.populations[embedding.members], k)
    return fill_noise(graph.cells, labels)


def _coordinates(modes: Modes, embedding: str) -> np.ndarray:
    vectors = modes.vectors
    if embedding == "random_walk":
        vectors = vectors / np.sqrt(modes.degrees)[:, None]
    spreads = np.ptp(vectors, axis=0)
    spreads[spreads <= CONSTANT_SPREAD * np.abs(vectors).max(axis=0)] = np.inf
    return np.round((vectors - vectors.min(axis=0)) / spreads, DECIMALS)


def _nn1_product(graph: CellGraph, members: np.ndarray) -> Product:
    adjacency = graph.adjacency[members][:, members].astype(np.float64)
    return lambda columns: adjacency @ columns + columns


def _los_product(graph: CellGraph, members: np.ndarray) -> Product:
    bits = graph.backend.xp.to_host(graph.sight)

    def product(columns: np.ndarray) -> np.ndarray:
        padded = np.zeros(bits.shape[1] * WORD_BITS)
        running = np.zeros((bits.shape[1], WORD_BITS + 1))
        results = np.empty(columns.shape[::-1])
        for column, result in zip(columns.T, results, strict=True):
            padded[members] = column
            running[:, 1:] = np.cumsum(padded.reshape(-1, WORD_BITS), axis=1)
            _sum_visible(bits, members, running, result)
        return results.T

    return product


@compiled
def _sum_visible(bits: np.ndarray, rows: np.ndarray, running: np.ndarray, sums: np.ndarray) -> None:
    """The bit matrix times a vector, given the vector's running totals within each word.

    Visible cells come in runs, and a run is one subtraction.
    """
    one = np.uint64(1)
    for place in range(len(rows)):
        total = 0.0
        for word in range(bits.shape[1]):
            seen = bits[rows[place], word]
            firsts = seen & ~(seen << one)
            lasts = seen & ~(seen >> one)
            while firsts:
                total += running[word, lowest_bit(lasts) + 1] - running[word, lowest_bit(firsts)]
                firsts &= firsts - one
                lasts &= lasts - one
        sums[place] = total
