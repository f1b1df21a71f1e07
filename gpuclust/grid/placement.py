"""Laying a grid over the rows, with whatever the settings leave open chosen from the data."""

import math

import numpy as np

from gpuclust.backends import Backend
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.grid.axes import TAIL_SHARE, Axes, default_limits, describe_axes
from gpuclust.grid.binning import MOST_BINS, Grid, populations_in
from gpuclust.grid.layout import NO_ROW_IN_RANGE, Counter, Layout
from gpuclust.grid.resolution import COARSEST, DENSITY_METHODS, ResolutionSearch
from gpuclust.grid.rows import RowSource
from gpuclust.grid.settings import Settings
from gpuclust.grid.survey import Survey, limits_within

# A grid cannot resolve this many distinct rows, if more than this share are alone in their cell.
RESOLVED_FROM_ROWS = 1000
MOST_ALONE_SHARE = 0.9

# With this many distinct rows, the usual number of repeats says how much a count is worth.
ROWS_TO_JUDGE_REPEATS = 100


def lay_grid(backend: Backend, rows: RowSource, survey: Survey, settings: Settings) -> Layout:
    """Choose the range and the bins, and count."""
    limits = _limits(rows, survey, settings)
    axes = describe_axes(survey, limits, settings.range)
    counter = Counter(backend, rows, _observation_weight(survey, axes, settings, rows.weight_unit))
    if settings.bins is not None:
        return counter.count_or_refuse(Grid(limits, settings.bins, settings.range), "Lower bins.")

    _require_resolved(rows, survey, axes.grid(COARSEST))
    observations = survey.total_weight / rows.weight_unit / counter.observation_weight
    return ResolutionSearch(counter, axes, observations).best_layout()


def _limits(rows: RowSource, survey: Survey, settings: Settings) -> np.ndarray:
    if settings.range is None:
        limits = default_limits(rows, survey)
    else:
        limits = limits_within(rows, settings.range) if settings.bins is None else settings.range
    if np.any(limits[:, 0] > limits[:, 1]):
        raise ValueError(NO_ROW_IN_RANGE)
    with np.errstate(over="ignore"):
        is_too_wide = np.isinf((limits[:, 1] - limits[:, 0]) * (2.0 * MOST_BINS))
    if is_too_wide.any():
        raise ValueError(
            f"Column {is_too_wide.argmax()} spans too much to bin in float64. Scale it down."
        )
    return limits


def _observation_weight(survey: Survey, axes: Axes, settings: Settings, unit: float) -> float:
    """The population that is worth one independent observation.

    Equal rows are copies of one observation, unless they are rounded and so coincide by chance.
    Weights that are not whole have no natural scale.
    """
    weights = np.sort(survey.sample_weights) / unit
    is_rounded = np.all((axes.steps > 0) | (axes.widths == 0))
    if not survey.whole_weights:
        by_row = survey.squared_weight / survey.total_weight / unit if is_rounded else np.inf
        return min(by_row, _dispersion(weights))
    if settings.bins is not None or len(weights) < ROWS_TO_JUDGE_REPEATS:
        return 1.0
    return float(math.gcd(*map(int, weights))) if is_rounded else _dispersion(weights)


def _dispersion(weights: np.ndarray) -> float:
    """Sums of sorted `weights` vary like counts of Σw² / Σw. The few heaviest are left out."""
    usual = weights[: len(weights) - int(TAIL_SHARE * len(weights))]
    shares = usual / usual[-1]
    return float(usual[-1] * np.square(shares).sum() / shares.sum())


def _require_resolved(rows: RowSource, survey: Survey, coarsest: Grid) -> None:
    """Judge by the sample, in which a row is alone if its weight is all of its cell's."""
    if len(survey.sample) < RESOLVED_FROM_ROWS:
        return
    host = CpuBackend(1)
    sampled = coarsest.cells_of(host, survey.sample)
    cells, _ = host.grid.count_cells(sampled, None)
    if len(cells) <= MOST_ALONE_SHARE * len(sampled):
        return  # The sampled rows keep each other company, which spares a pass.
    places = host.grid.find_cells(cells, host.grid.index_cells(cells), sampled)
    alone = np.mean(populations_in(rows, coarsest, cells)[places] == survey.sample_weights)
    if alone > MOST_ALONE_SHARE:
        raise ValueError(
            f"A grid cannot resolve these {rows.n_columns} columns: even on the coarsest one, "
            f"{alone:.0%} of the distinct rows are alone in their cell. {DENSITY_METHODS}"
        )
