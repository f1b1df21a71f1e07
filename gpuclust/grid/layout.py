"""A grid with its counts, and counting under a limit on the cells."""

from dataclasses import dataclass
from typing import NamedTuple

from gpuclust.backends import Backend
from gpuclust.backends.memory import format_bytes
from gpuclust.grid.binning import Census, Grid, TooManyCellsError, count_rows
from gpuclust.grid.graph import CellGraph
from gpuclust.grid.rows import MERGE_BATCH, RowSource

NO_ROW_IN_RANGE = "No row lies within range."


class Layout(NamedTuple):
    """A grid, all the cells that rows occupy, and the graph of those inside the grid."""

    grid: Grid
    census: Census
    graph: CellGraph


@dataclass(frozen=True)
class Counter:
    """Counts one source's rows on any grid. Each count is a pass over the rows."""

    backend: Backend
    rows: RowSource
    observation_weight: float

    def count_within(self, grid: Grid, most_cells: int, most_edges: int) -> Layout | None:
        """None if the cells exceed either limit."""
        try:
            layout = self._count(grid, most_cells)
        except TooManyCellsError:
            return None
        return layout if layout.graph.estimated_edges <= most_edges else None

    def count_or_refuse(self, grid: Grid, remedy: str) -> Layout:
        """Raise MemoryError if the cells do not fit. `remedy` is a whole sentence."""
        # Coordinates and a population, in each waiting summary and again in their merge.
        cell_bytes = 2 * MERGE_BATCH * (4 * len(grid.bins) + 8)
        free = self.backend.free_bytes()
        try:
            return self._count(grid, free // cell_bytes)
        except TooManyCellsError as error:
            raise MemoryError(
                f"{error} Counting them needs more than the {format_bytes(free)} of memory that "
                f"is free. {remedy}"
            ) from None

    def _count(self, grid: Grid, most_cells: int) -> Layout:
        census = count_rows(self.rows, grid, most_cells)
        inside = grid.contains(census.cells)
        if not inside.any():
            raise ValueError(NO_ROW_IN_RANGE)
        parts = (census.cells[inside], census.populations[inside], grid.bins)
        return Layout(grid, census, CellGraph(self.backend, *parts, self.observation_weight))
