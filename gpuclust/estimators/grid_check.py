"""Refusing a grid that is too coarse for clusters which a sample of the rows plainly shows."""

import numpy as np

from gpuclust.auto.default import find_clusters
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.grid.labelling import RowLabeller
from gpuclust.grid.placement import RESOLVED_FROM_ROWS
from gpuclust.grid.resolution import DENSITY_METHODS
from gpuclust.grid.rows import Chunk
from gpuclust.neighbors.graph import NeighborGraph
from gpuclust.neighbors.indexing import mended_points
from gpuclust.steps.labels import FEWEST_POINTS

# With up to this many columns a grid has bins enough. Beyond, a cell touches so many others that
# clusters well apart can be adjacent.
SAFE_COLUMNS = 4

# Of the pairs of rows that the grid puts together, this share must be together in the sample.
LEAST_PRECISION = 0.75


def require_parted(sample: np.ndarray, labeller: RowLabeller) -> None:
    """Raise ValueError if the grid joins clusters that the default method finds in `sample`."""
    columns = int(np.count_nonzero(labeller.grid.bins > 1))
    if columns <= SAFE_COLUMNS or len(sample) < RESOLVED_FROM_ROWS:
        return
    host = CpuBackend(1)
    points = mended_points(host, sample, spread=True, neighbors="exact")
    if len(points) < FEWEST_POINTS:
        return
    shown = points.for_rows(find_clusters(NeighborGraph.search(points)).point_labels(host.xp), -1)
    found = labeller(host, Chunk(sample, None, 0))

    both = np.stack([found, shown])[:, (found >= 0) & (shown >= 0)]
    together = np.square(np.bincount(both[0])).sum()
    if np.square(np.unique(both, axis=1, return_counts=True)[1]).sum() < LEAST_PRECISION * together:
        raise ValueError(
            f"A grid cannot resolve these {columns} columns: a sample of the rows shows "
            f"{len(np.unique(both[1]))} clusters, and the grid joins them into "
            f"{len(np.unique(both[0]))}. {DENSITY_METHODS} To cluster on a grid anyway, set bins."
        )
