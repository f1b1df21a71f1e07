"""The members of a vote: three methods, each run at many scales on one neighbour graph."""

from dataclasses import dataclass
from functools import cached_property

from gpuclust import progress
from gpuclust.backends import Array
from gpuclust.density.communities import Communities
from gpuclust.density.labels import fill_noise
from gpuclust.density.ladder import ladder_for, resolutions_for
from gpuclust.density.mst_dc_adaptive import (
    adaptive_forest,
    default_k,
    estimate_dimension,
    is_narrow,
)
from gpuclust.density.rnn_ldh import RnnLdh
from gpuclust.neighbors.points import Points

RNN_LDH = "rnn-ldh"
MST_DC = "mst-dc"
COMMUNITIES = "communities"

# Below this, MST-DC's cores fall apart in any data.
SMALLEST_FOREST_K = 6

# Above this intrinsic dimension, a neighbourhood spans so much of a cluster that density hardly
# dips between two. It leaves room for the error of an estimate of 3.
MANY_DIMENSIONS = 3.2

# Halfway from a line to a surface.
CURVE_DIMENSION = 1.5

# In few dimensions, modularity cuts any shape of more points than this into tiles. It is then
# needed only if a precomputed graph is too narrow for the other methods.
MOST_POINTS_FOR_FLAT_COMMUNITIES = 50_000


def has_curves(points: Points, k: int) -> bool:
    """Whether the points lie mostly along lines, at the scale of k neighbours."""
    return estimate_dimension(points, k) < CURVE_DIMENSION


@dataclass(frozen=True)
class Run:
    """One method at one scale."""

    method: str
    k: int
    resolution: float | None
    labels: Array

    def __str__(self) -> str:
        if self.method == COMMUNITIES:
            return f"graph communities at resolution {self.resolution:g}"
        return f"{self.method.upper()} at k={self.k}"


class Pool:
    """Runs every member."""

    def __init__(self, points: Points) -> None:
        self.points = points
        self.usual_k = default_k(points)
        widest = max(ladder_for(points)[0][-1], self.usual_k)
        self.has_curves = has_curves(points, widest) or has_curves(points, self.usual_k)
        self.ladder, self.ladder_step = ladder_for(points, self.has_curves)
        self.dimension = estimate_dimension(points, self.usual_k)
        self.is_flat = self.dimension <= MANY_DIMENSIONS
        self.rnn_ldh = RnnLdh(points, self.ladder[-1])
        self.runs = self._run_members()

    def partition(self, run: Run) -> Array:
        """The run's labels, with a cluster for every point."""
        if run.method == COMMUNITIES:
            return self._communities.settle(run.labels)
        return fill_noise(self.points, run.labels)

    def widened(self, run: Run) -> Array:
        """A quick stand-in for `partition`: noise takes the first label in its row, if any."""
        return self.points.backend.graph.first_labels(self.points.graph(1).indices, run.labels)

    @cached_property
    def _communities(self) -> Communities:
        return Communities(self.points)

    def _run_members(self) -> list[Run]:
        resolutions = resolutions_for(self.points)
        is_large = len(self.points) > MOST_POINTS_FOR_FLAT_COMMUNITIES
        if self.is_flat and is_large and not is_narrow(self.points):
            resolutions = []
        runs = []
        with progress.stage("Trying scales", len(self.ladder) + len(resolutions)) as advance:
            for k in self.ladder:
                runs.append(Run(RNN_LDH, k, None, self.rnn_ldh.cluster(k).labels))
                if k >= SMALLEST_FOREST_K:
                    runs.append(Run(MST_DC, k, None, adaptive_forest(self.points, k).labels))
                advance(1)
            for resolution in resolutions:
                labels = self._communities.cluster(resolution)
                runs.append(Run(COMMUNITIES, self._communities.k, resolution, labels))
                advance(1)
        return runs
