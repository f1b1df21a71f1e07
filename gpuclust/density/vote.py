"""Choosing among the members. Real structure outlasts a change of scale or method."""

from typing import NamedTuple

import numpy as np

from gpuclust.backends import Array, Arrays
from gpuclust.density.agreement import pairwise_ari
from gpuclust.density.labels import cluster_sizes, drop_small
from gpuclust.density.members import COMMUNITIES, MANY_DIMENSIONS, MST_DC, RNN_LDH, Pool, Run
from gpuclust.density.mst_dc_adaptive import is_narrow

# Agreement is measured on this many points, chosen by content.
AGREEMENT_SAMPLE = 10_000

# A high power lets only near-identical results support each other.
SUPPORT_POWER = 4

# RNN-LDH has the most rungs where k only fragments, and it never mends a gap in a thin curve.
METHOD_WEIGHTS = {RNN_LDH: 0.5, MST_DC: 1.0, COMMUNITIES: 1.0}

# In many dimensions the two density methods have this much of their say.
DENSITY_WEIGHT = 0.15

# A member's vote and its score both fall with its number of clusters, to this power. There are
# many more rungs that cut a cluster by chance than rungs that see all of it.
PARSIMONY = 0.15

# The most that the estimate gives for a surface, whatever the number of columns that it lies in.
SURFACE_DIMENSION = 2.25

# A split leaves outside its largest cluster this share of the points, or a neighbourhood of them.
SPECK_SHARE = 0.1

# Without structure, the best support stays under 1 + CHANCE_SLOPE / dimension: the fewer the
# directions in which to cut, the more often members cut alike.
CHANCE_SLOPE = 5.3
LEAST_CHANCE = 1.5

# In many dimensions the slope also falls with the number of points, to this power, in this range.
CHANCE_FADING = 0.2
CHANCE_FADES_BETWEEN = (300, 3000)

# A curve or a single column of this many points has chance gaps too long for the communities' few
# links, so they cut there at every resolution. The density methods must then give a member more
# support than they give to chance.
LONG_CURVE = 1000
LONG_COLUMN = 100
CHANCE_BY_DENSITY = 4.0

# MST-DC needs no second opinion from this many times its usual k. Along a curve, where one gap
# is enough to part two pieces, it takes more.
TRUSTED_SCALE = 1.1
TRUSTED_SCALE_ON_CURVES = 2.5

# A result's agreement is its mean ARI with the closest members that hold this share of the vote.
# The others are mostly at scales where nothing should be expected of them.
AGREEING_SHARE = 0.25


class Outline(NamedTuple):
    """What the vote needs of a run."""

    sampled: np.ndarray
    cluster_count: int
    rest: float
    """The share of the points that are in clusters other than the largest."""
    large_count: int
    """The clusters that reach `min_cluster_size`."""
    mostly_large: bool
    """Whether those hold most of the clustered points."""


class Vote:
    """How much each run of a pool is supported by the others. Arrays are on the host, by run."""

    def __init__(self, pool: Pool, min_cluster_size: int | None) -> None:
        self.pool = pool
        self._sample = pool.points.sample(AGREEMENT_SAMPLE)
        outlines = self._outlines(min_cluster_size)
        self._sampled = [outline.sampled for outline in outlines]
        self.counts = np.array([outline.large_count for outline in outlines])
        self.similarity = pairwise_ari(self._sampled)
        self._mostly_large = np.array([outline.mostly_large for outline in outlines])
        self._weights = np.array([self._weight(run) for run in pool.runs])

        # A speck beside one giant cluster is no split, however many members share it.
        rest = np.array([outline.rest for outline in outlines])
        self.splits = rest >= min(SPECK_SHARE, pool.usual_k / len(pool.points))
        closeness = self.similarity**SUPPORT_POWER * self.splits * self._weights
        self.supports = self.splits * (1 + closeness.sum(axis=1) - closeness.diagonal())

        merit = np.array([max(1, outline.cluster_count) for outline in outlines]) ** -PARSIMONY
        if _tends_to_a_giant(pool):
            merit *= np.sqrt(rest)
        self.scores = self.splits * merit * (closeness * merit).sum(axis=1)

        trusted = np.array([self._is_trusted(run) for run in pool.runs])
        beats_chance = self.supports > _chance_support(pool)
        if _has_long_gaps(pool):
            by_density = closeness[:, [run.method != COMMUNITIES for run in pool.runs]]
            beats_chance &= by_density.sum(axis=1) > CHANCE_BY_DENSITY
        self.credible = self.splits & (trusted | beats_chance)

    def best(self, among: np.ndarray) -> int:
        """The run with the highest score of those that a mask marks. Ties go to the earlier."""
        return int(np.where(among, self.scores, -1).argmax())

    def winner(self) -> int | None:
        """The best run, or None if no split is more than chance.

        A run that `min_cluster_size` would turn mostly into noise wins only if all would.
        """
        for among in (self.credible & self._mostly_large, self.credible):
            if among.any():
                return self.best(among)
        return None

    def finest_trusted(self) -> Run | None:
        """The run with the smallest k whose every cluster is real, if there is one."""
        return next(filter(self._is_trusted, self.pool.runs), None)

    def closest(self, winner: int | None, method: str) -> int:
        """The run of `method` that is most like the winner; ties go to the higher score."""
        likeness = ~self.splits if winner is None else self.similarity[winner]
        is_method = np.array([run.method == method for run in self.pool.runs])
        return int(np.lexsort((self.scores, likeness, is_method))[-1])

    def agreements(self, partitions: list[tuple[Array, int | None]]) -> list[float]:
        """From 0 to 1, how well the members agree with each partition, its source run aside."""
        xp = self.pool.points.backend.xp
        sampled = xp.all_to_host([xp.take(labels, self._sample) for labels, _ in partitions])
        likenesses = pairwise_ari([*sampled, *self._sampled])[: len(sampled), len(sampled) :]
        quota = AGREEING_SHARE * self._weights.sum()
        results = []
        for likeness, (_, source) in zip(likenesses, partitions, strict=True):
            order = np.argsort(-likeness, kind="stable")
            order = order[order != source]
            heard = np.diff(np.minimum(np.cumsum(self._weights[order]), quota), prepend=0)
            results.append(float(np.average(likeness[order], weights=heard)))
        return results

    def _outlines(self, min_cluster_size: int | None) -> list[Outline]:
        points, xp = self.pool.points, self.pool.points.backend.xp
        sampled, sizes, large_sizes = [], [], []
        for run in self.pool.runs:
            labels = self.pool.widened(run)
            sampled.append(xp.take(labels, self._sample))
            sizes.append(_sizes_in_use(xp, labels))
            large = drop_small(points, labels, min_cluster_size)
            large_sizes.append(sizes[-1] if large is labels else _sizes_in_use(xp, large))
        on_host = map(xp.all_to_host, (sampled, sizes, large_sizes))
        return [_outline(len(points), *parts) for parts in zip(*on_host, strict=True)]

    def _weight(self, run: Run) -> float:
        weight = METHOD_WEIGHTS[run.method]
        if run.method == COMMUNITIES:
            return weight
        return weight * self.pool.ladder_step * (1 if self.pool.is_flat else DENSITY_WEIGHT)

    def _is_trusted(self, run: Run) -> bool:
        pool = self.pool
        scale = TRUSTED_SCALE_ON_CURVES if pool.has_curves else TRUSTED_SCALE
        return pool.is_flat and run.method == MST_DC and run.k >= scale * pool.usual_k


def _sizes_in_use(xp: Arrays, labels: Array) -> Array:
    sizes = cluster_sizes(xp, labels)
    return xp.take(sizes, xp.flatnonzero(sizes))


def _outline(count: int, sampled: np.ndarray, sizes: np.ndarray, large: np.ndarray) -> Outline:
    return Outline(
        sampled=np.where(sampled < 0, sampled, np.unique(sampled, return_inverse=True)[1]),
        cluster_count=len(sizes),
        rest=(sizes.sum() - sizes.max(initial=0)) / count,
        large_count=len(large),
        mostly_large=2 * large.sum() > sizes.sum(),
    )


def _has_long_gaps(pool: Pool) -> bool:
    points = pool.points
    is_long = len(points) > (LONG_COLUMN if points.most_dimensions == 1 else LONG_CURVE)
    return pool.has_curves and is_long and not is_narrow(points)


def _tends_to_a_giant(pool: Pool) -> bool:
    """In tables of many columns, members agree on one giant cluster and a few far small ones."""
    return pool.dimension > SURFACE_DIMENSION and pool.points.most_dimensions > MANY_DIMENSIONS


def _chance_support(pool: Pool) -> float:
    slope = CHANCE_SLOPE
    if not pool.is_flat:
        fewest, most = CHANCE_FADES_BETWEEN
        slope *= (fewest / np.clip(len(pool.points), fewest, most)) ** CHANCE_FADING
    return max(LEAST_CHANCE, 1 + slope / pool.dimension)
