"""From labels of cells to labels of rows, fitted or new."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpuclust.backends import Array, Backend
from gpuclust.backends.grid_protocol import EMPTY
from gpuclust.ensemble import NOISE
from gpuclust.grid.binning import Grid
from gpuclust.grid.nearest import NearestCells
from gpuclust.grid.rows import Chunk
from gpuclust.inputs import require_finite


@dataclass
class RowLabeller:
    """Labels a chunk of rows on any backend. It holds host arrays only, and can be pickled."""

    grid: Grid

    cells: np.ndarray
    """Every cell that a fitted row occupies, so that such a row always gets its fitted label."""

    table: np.ndarray
    labels: np.ndarray
    assign_noise: bool

    def __call__(self, backend: Backend, chunk: Chunk) -> Array:
        xp, primitives = backend.xp, backend.grid
        require_finite(xp, chunk.values, first_row=chunk.first_row)
        cells = self.grid.cells_of(backend, chunk.values)
        found = primitives.find_cells(xp.to_device(self.cells), xp.to_device(self.table), cells)
        labels = xp.take(xp.to_device(self.labels), xp.maximum(found, 0))
        rows = xp.flatnonzero(found == EMPTY)
        if len(rows):
            queries = xp.take(cells, rows)
            unseen, _ = primitives.count_cells(queries, None)
            places = primitives.find_cells(unseen, primitives.index_cells(unseen), queries)
            unseen_labels = xp.to_device(self._label_unseen(xp.to_host(unseen)))
            xp.put(labels, rows, xp.take(unseen_labels, places))
        return labels

    def __getstate__(self) -> dict[str, object]:
        """Leave out the search tree, which is quick to build again."""
        return {name: value for name, value in vars(self).items() if name != "_nearest"}

    @cached_property
    def _nearest(self) -> NearestCells:
        return NearestCells(self.cells)

    def _label_unseen(self, unseen: np.ndarray) -> np.ndarray:
        """An empty cell follows the nearest occupied one, if they touch or nothing is noise."""
        nearest = self._nearest.query(unseen)
        if self.assign_noise:
            return self.labels[nearest]
        touches = np.abs(unseen - self.cells[nearest]).max(axis=1) <= 1
        return np.where(touches, self.labels[nearest], np.int32(NOISE))
