"""Choosing among the members. Real structure outlasts a change of scale or method."""

import numpy as np

from gpuclust.backends import Array
from gpuclust.density.agreement import pairwise_ari
from gpuclust.density.labels import drop_small
from gpuclust.density.members import COMMUNITIES, MST_DC, RNN_LDH, Pool, Run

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

# Without structure, the best support stays under 1 + this / dimension: the fewer the directions
# in which to cut, the more often members cut alike.
CHANCE_SUPPORT = 5.0

# MST-DC needs no second opinion from this many times its usual k. Along a curve, where one gap
# is enough to part two pieces, it takes twice as many.
TRUSTED_SCALE = 1.1

# A result's agreement is its mean ARI with the closest members that hold this share of the vote.
# The others are mostly at scales where nothing should be expected of them.
AGREEING_SHARE = 0.25


class Vote:
    """How much each run of a pool is supported by the others. Arrays are on the host, by run."""

    def __init__(self, pool: Pool, min_cluster_size: int | None) -> None:
        self.pool = pool
        self._sample = pool.points.sample(AGREEMENT_SAMPLE)
        self._sampled, counts, rests, kept = zip(
            *(self._summarize(run, min_cluster_size) for run in pool.runs), strict=True
        )
        self.counts = np.array(counts)
        self.similarity = pairwise_ari(list(self._sampled))
        self._weights = np.array([self._weight(run) for run in pool.runs])

        # A speck beside one giant cluster is no split, however many members share it.
        rest = np.array(rests) / len(pool.points)
        self.splits = (rest >= min(0.1, pool.usual_k / len(pool.points))) & (self.counts > 0)
        closeness = self.similarity**SUPPORT_POWER * self.splits * self._weights
        self.supports = self.splits * (1 + closeness.sum(axis=1) - closeness.diagonal())

        merit = np.array(kept) * np.maximum(self.counts, 1) ** -PARSIMONY
        if not pool.is_flat:  # Here members tend to one giant cluster, and so to agree.
            merit *= np.sqrt(rest)
        self.scores = self.splits * merit * (closeness * merit).sum(axis=1)

        beats_chance = self.supports > 1 + CHANCE_SUPPORT / pool.dimension
        trusted = np.array([self._is_trusted(run) for run in pool.runs])
        self.credible = self.splits & (beats_chance | trusted)

    def best(self, among: np.ndarray) -> int:
        """The run with the highest score of those that a mask marks. Ties go to the earlier."""
        return int(np.where(among, self.scores, -1).argmax())

    def winner(self) -> int | None:
        """The best run, or None if no split is more than chance."""
        return self.best(self.credible) if self.credible.any() else None

    def finest_trusted(self) -> Run | None:
        """The run with the smallest k whose every cluster is real, if there is one."""
        return next(filter(self._is_trusted, self.pool.runs), None)

    def closest(self, winner: int | None, method: str) -> int:
        """The run of `method` that is most like the winner; ties go to the higher score."""
        likeness = ~self.splits if winner is None else self.similarity[winner]
        is_method = [run.method == method for run in self.pool.runs]
        return int(np.lexsort((self.scores, likeness, is_method))[-1])

    def agreements(self, partitions: list[tuple[Array, int | None]]) -> list[float]:
        """From 0 to 1, how well the members agree with each partition, its source run aside."""
        xp = self.pool.points.backend.xp
        sampled = [xp.to_host(xp.take(labels, self._sample)) for labels, _ in partitions]
        likenesses = pairwise_ari([*sampled, *self._sampled])[: len(sampled), len(sampled) :]
        quota = AGREEING_SHARE * self._weights.sum()
        results = []
        for likeness, (_, source) in zip(likenesses, partitions, strict=True):
            order = np.argsort(-likeness, kind="stable")
            order = order[order != source]
            heard = np.diff(np.minimum(np.cumsum(self._weights[order]), quota), prepend=0)
            results.append(float(np.average(likeness[order], weights=heard)))
        return results

    def _summarize(
        self, run: Run, min_cluster_size: int | None
    ) -> tuple[np.ndarray, int, int, float]:
        """Sampled labels; clusters; points outside the largest; share in large enough ones."""
        points, xp = self.pool.points, self.pool.points.backend.xp
        widened = self.pool.widened(run)
        labels = drop_small(points, widened, min_cluster_size)
        sizes = xp.bincount(widened + 1, len(points) + 1)[1:]
        kept = sizes if min_cluster_size is None else xp.bincount(labels + 1, len(points) + 1)[1:]
        clustered = xp.sum(sizes)
        sampled = xp.to_host(xp.take(labels, self._sample))
        compact = np.where(sampled < 0, sampled, np.unique(sampled, return_inverse=True)[1])
        return (
            compact,
            xp.sum(kept > 0),
            clustered - xp.max(sizes),
            xp.sum(kept) / max(1, clustered),
        )

    def _weight(self, run: Run) -> float:
        weight = METHOD_WEIGHTS[run.method]
        if run.method == COMMUNITIES:
            return weight
        return weight * self.pool.ladder_step * (1 if self.pool.is_flat else DENSITY_WEIGHT)

    def _is_trusted(self, run: Run) -> bool:
        pool = self.pool
        scale = TRUSTED_SCALE * (2 if pool.has_curves else 1)
        return pool.is_flat and run.method == MST_DC and run.k >= scale * pool.usual_k
