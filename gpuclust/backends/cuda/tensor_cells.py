"""Launcher of the approximate search on tensor cores: kernels/tensor_cells.cu."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from gpuclust import progress
from gpuclust.backends.arrays import Array
from gpuclust.backends.coordinates import Coordinates
from gpuclust.backends.cuda import tensor
from gpuclust.backends.cuda.device import WARP_SIZE, blocks_for
from gpuclust.backends.cuda.sources import KernelFile
from gpuclust.backends.cuda.tensor import Candidates, Found, Halves, TensorSearch

FILTER = KernelFile("tensor_cells.cu", "filter_cells")

# Repeats kernels/tensor_cells.cu.
CELL_THREADS = 128

# The scratch memory for each cell that a query probes, most of it for sorting them.
PROBE_BYTES = 48

# A cell's size shifted this far is 0.
_WHOLE_SHIFT = 31


class Bands(NamedTuple):
    """The queries that probe each cell, a warp's worth at a time. The arrays are int64."""

    starts: Array
    stops: Array
    cell_starts: Array
    cell_sizes: Array


@dataclass(frozen=True)
class CellSearch:
    """The points of a `TensorSearch` again, with each cell's rows together and shuffled."""

    exact: TensorSearch
    points: Halves

    sizes: Array
    """int64, for each cell. The last is empty, and stands for all later ones."""

    @classmethod
    def build(cls, exact: TensorSearch) -> Self:
        index, xp = exact.index, exact.index.device.xp
        shuffled = tensor.shuffle(xp, len(index.order))
        numbers = xp.take(shuffled, xp.argsort(xp.take(index.cells, shuffled)))
        points = exact.rounding.pack(index.points, index.order, numbers, whole_rows=True)
        return cls(exact, points, xp.bincount(index.cells, xp.item(index.cells, -1) + 2))

    def nearest(self, queries: Array, k: int, avoid: Array, limits: Array, cells: Array) -> Found:
        """As `CellIndex.nearest_in`, where each position is its own group."""
        index = self.exact.index
        whole = Coordinates.of(index.device.xp, queries)
        asked = self.exact.rounding.pack(whole, whole.rows, whole.rows, whole_rows=True)
        return self._filter(asked, k, avoid, cells, None).decide(whole, whole.rows, limits)

    def nearest_of_all(self, k: int, cells: Array, stage: str | None = None) -> Found:
        """Each position's k nearest others, in its row of `cells`."""
        index, xp = self.exact.index, self.exact.index.device.xp
        lists = self._filter(self.points, k, xp.arange(len(cells)), cells, stage)
        return lists.decide(index.points, index.order, xp.full(len(cells), np.inf, np.float64))

    def _filter(
        self, asked: Halves, k: int, avoid: Array, cells: Array, stage: str | None
    ) -> Candidates:
        """Each round doubles the share seen of every cell, which adds about k to a list.

        Taking the nearest cells first would add fewer as a rule. But all of a dense cell can be
        nearer than the k-th point of a query's own sparse one, and would overflow its list.
        """
        index, points = self.exact.index, self.points
        device, xp, columns = index.device, index.device.xp, index.points.columns
        probes = xp.minimum(xp.take(cells, asked.numbers), len(self.sizes) - 1)
        pairs, most_pairs = self._count_pairs(probes)
        visitors = (xp.argsort(probes.reshape(-1)) // probes.shape[1]).astype(np.int32)
        bands = self._bands(probes)
        lists = Candidates(index, asked, points, len(avoid), k)

        def multiply(part: slice, first_shift: int, last_shift: int) -> None:
            count = part.stop - part.start
            device.launch(
                FILTER,
                "filter_cells",
                blocks_for(count * WARP_SIZE, CELL_THREADS),
                CELL_THREADS,
                *(asked.packed, asked.starts, asked.numbers),
                *(points.packed, points.starts, points.numbers, np.int32(tensor.steps(columns))),
                *(visitors, np.int64(count), *(array[part] for array in bands)),
                *(np.int32(first_shift), np.int32(last_shift), avoid, lists.floors),
                *lists.arguments,
            )

        # The first round has no reach yet, so all its pairs must fit in the lists.
        halvings = (most_pairs // (lists.capacity + 1)).bit_length()
        shifts = [_WHOLE_SHIFT, *range(halvings, -1, -1)]
        with progress.stage(stage, 1 << halvings) as advance:
            for first, last in pairwise(shifts):
                share = ((1 << halvings) >> last) - ((1 << halvings) >> first)
                launches = 1 + (pairs * columns * share >> halvings) // tensor.LAUNCH_PRODUCTS
                count = len(bands.starts)
                for part in device.in_turns(count, blocks_for(count, launches)):
                    multiply(part, first, last)
                lists.tighten()
                advance(share)
        return lists

    def _count_pairs(self, probes: Array) -> tuple[int, int]:
        """How many points all queries meet, and the most that one does."""
        xp, width = self.exact.index.device.xp, probes.shape[1]
        ends = xp.cumsum(xp.take(self.sizes, probes.reshape(-1)))[width - 1 :: width]
        each = ends.copy()
        each[1:] -= ends[:-1]
        return xp.item(ends, -1), xp.max(each)

    def _bands(self, probes: Array) -> Bands:
        xp = self.exact.index.device.xp
        visits = xp.bincount(probes.reshape(-1), len(self.sizes))
        counts = (visits + WARP_SIZE - 1) // WARP_SIZE
        visit_ends, band_ends = xp.cumsum(visits), xp.cumsum(counts)
        bands = xp.arange(xp.item(band_ends, -1), np.int64)
        cells = xp.searchsorted(band_ends, bands + 1)
        origins = visit_ends - visits - (band_ends - counts) * WARP_SIZE
        return Bands(
            starts=xp.take(origins, cells) + bands * WARP_SIZE,
            stops=xp.take(visit_ends, cells),
            cell_starts=xp.take(xp.cumsum(self.sizes) - self.sizes, cells),
            cell_sizes=xp.take(self.sizes, cells),
        )
