"""Laying a grid over the rows: its range, its resolution, and the cells that they occupy."""

import math
from typing import NamedTuple

import numpy as np

from gpuclust.backends import Backend
from gpuclust.backends.memory import format_bytes
from gpuclust.grid.axes import TAIL_SHARE, Axes, default_limits, describe_axes
from gpuclust.grid.binning import MOST_BINS, Census, Grid, TooManyCellsError, count_rows
from gpuclust.grid.graph import CellGraph
from gpuclust.grid.rows import RowSource
from gpuclust.grid.settings import Settings
from gpuclust.grid.survey import SAMPLE_ROWS, Survey, limits_within, survey_rows

# With two bins on an axis, every cell would touch every other.
COARSEST = 3

# The first resolution is this times n^(1 / (D + 2)), the rate at which a histogram converges.
RESOLUTION_FACTOR = 3

# A grid is too fine if the mean cell holds fewer observations than this.
LEAST_MEAN_COUNT = 4

# It is too coarse if it has under this times √n cells, fewer than clusters in a plane would
# fill, unless refining would leave the mean cell under REFINED_MEAN_COUNT observations.
CELLS_PER_ROOT = 2
REFINED_MEAN_COUNT = 10
MOST_REFINEMENTS = 4

# An automatic grid stays within these, which keeps the work on its cells under about 1 GB. They do
# not depend on the free memory, since the labels must not.
MOST_AUTO_COORDINATES = 1 << 23
MOST_AUTO_EDGES = 60_000_000

# A grid cannot resolve this many distinct rows, if more than this share are alone in their cell.
RESOLVED_FROM_ROWS = 1000
MOST_ALONE_SHARE = 0.9

# With this many distinct rows, the usual number of repeats says how much a count is worth.
ROWS_TO_JUDGE_REPEATS = 100

DENSITY_METHODS = "Use a density method (AutoCluster, RNNLDH or MSTDC), or fewer columns."


class Layout(NamedTuple):
    """A grid, all the cells that rows occupy, and the graph of those inside the grid."""

    grid: Grid
    census: Census
    graph: CellGraph


def lay_grid(backend: Backend, rows: RowSource, settings: Settings) -> Layout:
    """Choose whatever the settings leave open, and count the rows."""
    survey = survey_rows(rows)
    limits = _limits(rows, survey, settings)
    axes = describe_axes(survey, limits, settings.range)
    observation = _observation_weight(survey, axes, settings.bins is None, rows.weight_unit)
    counter = _Counter(backend, rows, observation)
    if settings.bins is not None:
        return counter.count_or_refuse(Grid(limits, settings.bins, settings.range), "Lower bins.")
    layout = _automatic(counter, axes, survey.total_weight / rows.weight_unit / observation)
    _require_resolved(backend, layout, survey, rows.weight_unit)
    return layout


def _limits(rows: RowSource, survey: Survey, settings: Settings) -> np.ndarray:
    if settings.range is None:
        limits = default_limits(rows, survey)
    else:
        limits = limits_within(rows, settings.range) if settings.bins is None else settings.range
    if np.any(limits[:, 0] > limits[:, 1]):
        raise ValueError("No row lies within range.")
    with np.errstate(over="ignore"):
        is_too_wide = np.isinf((limits[:, 1] - limits[:, 0]) * (2.0 * MOST_BINS))
    if is_too_wide.any():
        raise ValueError(
            f"Column {is_too_wide.argmax()} spans too much to bin in float64. Scale it down."
        )
    return limits


def _observation_weight(survey: Survey, axes: Axes, is_automatic: bool, unit: float) -> float:
    """The population that is worth one independent observation.

    Whole weights are counts. But other weights have no natural scale, and rows that repeat though
    they are not rounded are copies. Then sums vary like counts of Σw² / Σw.
    """
    weights = np.sort(survey.sample_weights) / unit
    is_rounded = np.all((axes.steps > 0) | (axes.widths == 0))
    has_copies = is_automatic and not is_rounded and len(weights) >= ROWS_TO_JUDGE_REPEATS
    if survey.whole_weights and not has_copies:
        return 1.0
    usual = weights[: len(weights) - int(TAIL_SHARE * len(weights))]
    return float(usual[-1] * np.square(usual / usual[-1]).sum() / (usual / usual[-1]).sum())


class _Counter(NamedTuple):
    backend: Backend
    rows: RowSource
    observation_weight: float

    def count(self, grid: Grid, most_cells: int) -> Layout:
        census = count_rows(self.rows, grid, most_cells)
        inside = grid.contains(census.cells)
        if not inside.any():
            raise ValueError("No row lies within range.")
        parts = (census.cells[inside], census.populations[inside], grid.bins)
        return Layout(grid, census, CellGraph(self.backend, *parts, self.observation_weight))

    def count_or_refuse(self, grid: Grid, remedy: str) -> Layout:
        # Coordinates and a population, in each of up to eight summaries and their merged copy.
        cell_bytes = 16 * (4 * len(grid.bins) + 8)
        free = self.backend.free_bytes()
        try:
            return self.count(grid, free // cell_bytes)
        except TooManyCellsError as error:
            raise MemoryError(
                f"{error} Counting them needs more than the {format_bytes(free)} of memory that "
                f"is free. {remedy}"
            ) from None

    def count_if_within(self, grid: Grid, most_cells: float) -> Layout | None:
        most = int(min(most_cells, MOST_AUTO_COORDINATES / len(grid.bins)))
        try:
            layout = self.count(grid, most)
        except TooManyCellsError:
            return None
        return layout if layout.graph.estimated_edges <= MOST_AUTO_EDGES else None


def _automatic(counter: _Counter, axes: Axes, observations: float) -> Layout:
    n_axes = max(1, int(np.count_nonzero(axes.widths)))
    first = max(COARSEST, round(RESOLUTION_FACTOR * observations ** (1 / (n_axes + 2))))
    resolution = first
    while resolution > COARSEST:
        layout = counter.count_if_within(axes.grid(resolution), observations / LEAST_MEAN_COUNT)
        if layout is not None:
            break
        resolution -= max(1, resolution // 10)
    else:
        layout = counter.count_or_refuse(axes.grid(COARSEST), DENSITY_METHODS)
    if resolution < first or n_axes == 1:
        return layout
    return _refined(counter, axes, observations, resolution, layout)


def _refined(
    counter: _Counter, axes: Axes, observations: float, resolution: int, layout: Layout
) -> Layout:
    """Refine for rows that fill fewer dimensions than they have columns, or little of the range."""
    most_cells = observations / REFINED_MEAN_COUNT
    wanted = min(CELLS_PER_ROOT * math.sqrt(observations), most_cells / 2)
    for _ in range(MOST_REFINEMENTS):
        if len(layout.graph) >= wanted:
            break
        resolution = math.ceil(resolution * min(2, math.sqrt(wanted / len(layout.graph))))
        finer = counter.count_if_within(axes.grid(resolution), most_cells)
        if finer is None:
            break
        layout = finer
    return layout


def _require_resolved(backend: Backend, layout: Layout, survey: Survey, unit: float) -> None:
    """Judge by the sample, in which a row is alone if its weight is all of its cell's."""
    if len(survey.sample) < min(RESOLVED_FROM_ROWS, SAMPLE_ROWS):
        return
    xp = backend.xp
    cells = xp.to_device(layout.census.cells)
    sampled = layout.grid.cells_of(backend, xp.to_device(survey.sample))
    found = xp.to_host(backend.grid.find_cells(cells, backend.grid.index_cells(cells), sampled))
    alone = np.mean(layout.census.populations[found] == survey.sample_weights / unit)
    if alone > MOST_ALONE_SHARE and len(layout.graph) >= MOST_ALONE_SHARE * RESOLVED_FROM_ROWS:
        raise ValueError(
            f"A grid cannot resolve these {len(layout.grid.bins)} columns: even on the coarsest "
            f"one, {alone:.0%} of the distinct rows are alone in their cell. {DENSITY_METHODS}"
        )
