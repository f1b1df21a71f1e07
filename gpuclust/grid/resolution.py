"""bins="auto": a first guess, made coarser or finer by what the counts show."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.stats import entropy

from gpuclust.ensemble import NOISE
from gpuclust.grid.axes import Axes
from gpuclust.grid.binning import MOST_BINS
from gpuclust.grid.evidence import block_counts, confirmed_groups
from gpuclust.grid.graph import CellGraph
from gpuclust.grid.layout import Counter, Layout

# With two bins on an axis, every cell would touch every other.
COARSEST = 3

# The first guess is this times n^(1 / (D + 2)), the rate at which a histogram converges.
RESOLUTION_FACTOR = 3

# It is too fine if the mean cell holds fewer observations than this.
LEAST_MEAN_COUNT = 4

# It is too coarse if it has under this times √n cells, fewer than clusters in a plane would
# fill, unless refining would leave the mean cell under REFINED_MEAN_COUNT observations.
CELLS_PER_ROOT = 2
REFINED_MEAN_COUNT = 10
MOST_REFINEMENTS = 4

# An automatic grid stays within these, which keeps the work on its cells under about 1 GB. They do
# not depend on the free memory, since the labels must not.
MOST_COORDINATES = 1 << 23
MOST_EDGES = 60_000_000

# Finer grids are tried at this many steps of this ratio. With more observations than this they
# would be slow, and the grid is already fine.
TRIALS = 4
TRIAL_RATIO = 1.25
MOST_TRIAL_OBSERVATIONS = 1_000_000

# The trials together may list this many edges, or as many as the first grid has.
TRIAL_EDGES = 30_000_000

# If the median row has fewer observations than this in and around its cell, gaps open by chance.
LEAST_BLOCK_COUNT = 14

# A finer grid must raise the entropy of the cluster sizes by this much, which a new cluster of 1%
# just does, and may turn at most this much more of the rows into noise.
LEAST_ENTROPY_GAIN = 0.05
MOST_ADDED_NOISE = 0.05

DENSITY_METHODS = "Use a density method (AutoCluster, RNNLDH or MSTDC), or fewer columns."


@dataclass(frozen=True)
class ResolutionSearch:
    """A *resolution* is the number of bins on an axis with no long tail or wide gap."""

    counter: Counter
    axes: Axes
    observations: float

    def best_layout(self) -> Layout:
        n_axes = max(1, int(np.count_nonzero(self.axes.widths)))
        guess = round(RESOLUTION_FACTOR * self.observations ** (1 / (n_axes + 2)))
        guess = min(max(guess, COARSEST), MOST_BINS)
        resolution, layout = self._coarsened(guess)
        if n_axes > 1 and resolution == guess:
            resolution, layout = self._refined(resolution, layout)
        if n_axes > 1 and self.observations <= MOST_TRIAL_OBSERVATIONS:
            layout = self._sharpest(resolution, layout)
        return layout

    def _try(self, resolution: int, most_cells: float, most_edges: int) -> Layout | None:
        most_cells = min(most_cells, MOST_COORDINATES / len(self.axes.limits))
        return self.counter.count_within(self.axes.grid(resolution), int(most_cells), most_edges)

    def _coarsened(self, resolution: int) -> tuple[int, Layout]:
        while resolution > COARSEST:
            layout = self._try(resolution, self.observations / LEAST_MEAN_COUNT, MOST_EDGES)
            if layout is not None:
                return resolution, layout
            resolution -= max(1, resolution // 10)
        return COARSEST, self.counter.count_or_refuse(self.axes.grid(COARSEST), DENSITY_METHODS)

    def _refined(self, resolution: int, layout: Layout) -> tuple[int, Layout]:
        """For rows that fill fewer dimensions than they have columns, or little of their range."""
        most_cells = self.observations / REFINED_MEAN_COUNT
        wanted = min(CELLS_PER_ROOT * math.sqrt(self.observations), most_cells / 2)
        for _ in range(MOST_REFINEMENTS):
            if len(layout.graph) >= wanted:
                break
            raised = math.ceil(resolution * min(2, math.sqrt(wanted / len(layout.graph))))
            finer = self._try(raised, most_cells, MOST_EDGES)
            if finer is None:
                break
            resolution, layout = raised, finer
        return resolution, layout

    def _sharpest(self, resolution: int, layout: Layout) -> Layout:
        """Take a finer grid if it confirms more clusters, and is not so fine that they crumble."""
        edges_left = max(TRIAL_EDGES, min(MOST_EDGES, layout.graph.estimated_edges))
        best_entropy, first_noise = _entropy_and_noise(layout.graph)
        for _ in range(TRIALS):
            resolution = max(resolution + 1, round(resolution * TRIAL_RATIO))
            finer = self._try(resolution, self.observations, edges_left)
            if finer is None:
                continue  # In many dimensions, a still finer grid has fewer edges.
            if _median_block_count(finer.graph) < LEAST_BLOCK_COUNT:
                break
            edges_left -= finer.graph.estimated_edges
            new_entropy, noise = _entropy_and_noise(finer.graph)
            is_richer = new_entropy > best_entropy + LEAST_ENTROPY_GAIN
            if is_richer and noise < first_noise + MOST_ADDED_NOISE:
                layout, best_entropy = finer, new_entropy
        return layout


def _median_block_count(graph: CellGraph) -> float:
    counts = block_counts(graph)
    return float(np.quantile(counts, 0.5, weights=graph.populations, method="inverted_cdf"))


def _entropy_and_noise(graph: CellGraph) -> tuple[float, float]:
    """The entropy of the confirmed groups' sizes, and the share of the rows in none."""
    groups = graph.numbered(confirmed_groups(graph, np.ones(len(graph), bool)))
    held = np.bincount(groups - NOISE, graph.populations)
    return float(entropy(held[1:])), float(held[0] / held.sum())
