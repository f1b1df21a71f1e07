"""Which cluster has which colour."""

import heapq
from collections.abc import Mapping
from typing import Self

import numpy as np
from matplotlib.colors import to_rgb

NOISE = -1
NOISE_COLOR = "#b4b4b4"

# Tableau's colours without its grey, then dark ones, each the farthest from all before it.
_STRONG = (
    *("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b", "#e377c2"),
    *("#bcbd22", "#17becf", "#003d24", "#610049", "#616100", "#003161", "#3d796d"),
    *("#c2006d", "#6d0000", "#4924aa", "#aa9261", "#3d310c", "#db7979"),
)
_PALE = ("#9ee7aa", "#dbc2ff", "#ffce9e", "#9edbff", "#ffc2ce", "#dbdb92", "#6de7db")
_RGB = np.array([to_rgb(color) for color in (*_STRONG, *_PALE, NOISE_COLOR)])


class Palette:
    """The twenty largest clusters each have a strong colour to themselves.

    The eye tells no more apart. The other clusters share pale ones, which stand for none of them
    and only show where one ends.
    """

    def __init__(self, sizes: Mapping[int, int]) -> None:
        """`sizes` has the rows with each label."""
        self.n_rows = sum(sizes.values())
        self.n_noise = sizes.get(NOISE, 0)
        self.sizes = {label: size for label, size in sizes.items() if label >= 0 and size}
        self.listed = sorted(self.largest(len(_STRONG)))
        # A low number always has the same colour, so that two fits can be compared.
        spare = (slot for slot in range(len(_STRONG)) if slot not in self.listed)
        self._slots = [label if label < len(_STRONG) else next(spare) for label in self.listed]

    @classmethod
    def of(cls, labels: np.ndarray) -> Self:
        values, counts = np.unique(labels, return_counts=True)
        return cls(dict(zip(values.tolist(), counts.tolist(), strict=True)))

    def largest(self, count: int) -> list[int]:
        """The labels of so many clusters, by falling size."""
        return heapq.nsmallest(count, self.sizes, key=lambda label: (-self.sizes[label], label))

    def colors(self, labels: np.ndarray) -> np.ndarray:
        """An RGB colour for each label."""
        slots = np.where(labels < 0, len(_RGB) - 1, len(_STRONG) + labels % len(_PALE))
        for label, slot in zip(self.listed, self._slots, strict=True):
            slots[labels == label] = slot
        return _RGB[slots]
