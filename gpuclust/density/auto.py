"""AutoCluster's method: vote among the members, then finish the winner and a few alternatives.

docs/autocluster.md explains each step.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpuclust.backends import Array
from gpuclust.density.background import Background
from gpuclust.density.coarsening import JoinTree
from gpuclust.density.islands import find_islands, rare_clusters, split_off
from gpuclust.density.labels import NOISE, cluster_sizes, drop_small, fill_noise, one_cluster
from gpuclust.density.members import Pool
from gpuclust.density.vote import Vote
from gpuclust.neighbors.points import Points

# There are up to this many coarser alternatives, and as many finer.
ALTERNATIVES_EACH_WAY = 2

# A member whose ARI with one already listed is above this adds nothing to the list.
DISTINCT_ARI = 0.9


class Partition(NamedTuple):
    """A cluster for every point, before any is marked as noise."""

    labels: Array
    description: str
    source: int | None
    """The run that it came from."""


class Chooser:
    """Holds the vote, and turns its members into results."""

    def __init__(self, points: Points, min_cluster_size: int | None) -> None:
        self.points = points
        self.pool = Pool(points)
        self.vote = Vote(self.pool, min_cluster_size)
        self.winner = self.vote.winner()
        self.background = Background(points, self.pool.dimension)
        self.min_cluster_size = min_cluster_size

    @cached_property
    def automatic(self) -> Partition:
        """The winner, or one cluster if there is none, with the rare clusters that it missed."""
        if self.winner is None:
            partition = Partition(one_cluster(self.points), "no split that beats chance", None)
        else:
            partition = self._partition(self.winner)
        labels = partition.labels
        if (witness := self.vote.finest_trusted()) is not None:
            rare = rare_clusters(self.points, self.pool.widened(witness), labels)
            labels = split_off(self.points, labels, rare)
        return partition._replace(labels=split_off(self.points, labels, self.islands))

    @cached_property
    def islands(self) -> Array:
        return find_islands(self.points, self.pool.usual_k)

    def with_count(self, wanted: int) -> Partition:
        """The best result with `wanted` clusters, or as near to that from below as can be had."""
        vote, count = self.vote, self._count(self.automatic)
        if count == wanted:
            return self.automatic
        exact = vote.counts == wanted
        if count > wanted and not (exact & vote.credible).any():
            return self._limited(self.automatic, wanted)
        enough = vote.counts[vote.counts >= wanted]
        nearest = enough.min() if len(enough) else vote.counts.max()
        if nearest <= count < wanted:
            return self.automatic
        return self._limited(self._partition(vote.best(vote.counts == nearest)), wanted)

    def alternatives(self, chosen: Partition) -> list[Partition]:
        """Well-supported results that differ from `chosen`, and from each other."""
        vote, count = self.vote, self._count(chosen)
        listed = [] if chosen.source is None else [chosen.source]
        found = []
        for side in (vote.counts < count, vote.counts > count):
            for _ in range(ALTERNATIVES_EACH_WAY):
                alike = (vote.similarity[listed] > DISTINCT_ARI).any(axis=0)
                fresh = side & vote.splits & ~alike & ~np.isin(vote.counts, vote.counts[listed])
                if fresh.any():
                    listed.append(vote.best(fresh))
                    found.append(self._partition(listed[-1]))
        # No member joins clusters that share no neighbours, though some lie closer than others.
        if count > 2 and (groups := (tree := self._join_tree(chosen)).distant_groups()):
            found.append(_joined(chosen, tree, groups))
        return found

    def with_noise(self, partition: Partition, assign_noise: bool) -> Array:
        xp = self.points.backend.xp
        labels = xp.where(self.background.mask(partition.labels), NOISE, partition.labels)
        labels = drop_small(self.points, labels, self.min_cluster_size)
        return fill_noise(self.points, labels) if assign_noise else labels

    def _partition(self, index: int) -> Partition:
        run = self.pool.runs[index]
        return Partition(self.pool.partition(run), str(run), index)

    def _count(self, partition: Partition) -> int:
        xp = self.points.backend.xp
        large = drop_small(self.points, partition.labels, self.min_cluster_size)
        return xp.sum(cluster_sizes(xp, large) > 0)

    def _limited(self, partition: Partition, most: int) -> Partition:
        if self._count(partition) <= most:
            return partition
        return _joined(partition, self._join_tree(partition), most)

    def _join_tree(self, partition: Partition) -> JoinTree:
        return JoinTree(
            self.points, drop_small(self.points, partition.labels, self.min_cluster_size)
        )


def _joined(partition: Partition, tree: JoinTree, count: int) -> Partition:
    return Partition(tree.cut(count), f"{partition.description}, with near clusters joined", None)
