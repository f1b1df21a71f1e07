"""Coils and ribbons in space."""

import numpy as np
from numpy.random import Generator

from training.simulator.curves import path
from training.simulator.sampling import Labelled, between, count_between, draw_sizes, stacked


def ribbons(rng: Generator, rows: int, count: int = 0) -> Labelled:
    count = count or count_between(rng, 2, min(5, rows / 300))
    sizes = draw_sizes(rng, count, rows, max(200, rows // (2 * count)))
    return stacked((_coils if rng.random() < 0.4 else _strips)(rng, sizes))


def _coils(rng: Generator, sizes: np.ndarray) -> list[np.ndarray]:
    """Wires that wind round one axis."""
    span = between(rng, 3, min(45, sizes.min() / 25))
    step = span / sizes.min()
    noise, flare = between(rng, 2 * step, 0.15), rng.choice([0, rng.uniform(0, 1.5)])
    pitch = len(sizes) * max(20 * step, noise * between(rng, 9, 50))
    parts = []
    for index, size in enumerate(sizes):
        turn = span * rng.random(size)
        ring = (1 + flare * turn / span) * np.exp(1j * (turn + 2 * np.pi * index / len(sizes)))
        rise = turn * pitch / (2 * np.pi)
        parts.append(rng.normal(np.column_stack([ring.real, ring.imag, rise]), noise))
    return parts


def _strips(rng: Generator, sizes: np.ndarray) -> list[np.ndarray]:
    """Curves drawn out sideways, edge to edge with a gap. A spiral is densest inside."""
    vertices = path(rng)
    length = np.linalg.norm(np.diff(vertices, axis=0), axis=1).sum()
    width = length * between(rng, 0.04, 0.6)
    step = np.sqrt(length * width / sizes.min())
    noise, gap = step * between(rng, 0.02, 1), step * between(rng, 4, 15)
    parts = []
    for index, size in enumerate(sizes):
        places = rng.uniform(0, len(vertices) - 1, size)
        flat = [np.interp(places, np.arange(len(vertices)), column) for column in vertices.T]
        heights = index * (width + gap + 4 * noise) + rng.uniform(0, width, size)
        parts.append(rng.normal(np.column_stack([*flat, heights]), noise))
    return parts
