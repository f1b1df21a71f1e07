"""From the borders that were found to the results: the chosen one, and coarser and finer ones."""

from collections.abc import Iterator
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from gpuclust.auto.findings import SUPPORT_POWER, Proposal, Split, find_borders
from gpuclust.auto.gaps import Groups
from gpuclust.auto.joining import JoinTree
from gpuclust.backends import Array
from gpuclust.neighbors.graph import NeighborGraph
from gpuclust.steps.agreement import pairwise_ari
from gpuclust.steps.labels import NOISE, drop_small, fill_noise, first_points, number_by_size

MOST_ALTERNATIVES = 5

# A result whose ARI with one already listed is above this adds nothing to the list.
DISTINCT_ARI = 0.9

# A neck is *doubtful* if it passes its test only when the waists are taken as this much wider.
LENIENCY = 1.4

# Where no proposal is fine enough, each wanted cluster is joined from this many small ones.
SEEDS_FOR_CLUSTER = 4

_TESTED, _DOUBTFUL, _UNTESTED = "necks", "doubtful necks", "untested communities"


class Result(NamedTuple):
    """A cluster for each point but the strays, before any background is marked."""

    labels: Array
    n_clusters: int
    description: str
    agreement: float


class Results:
    """Finds the borders, and gives each way of reading them."""

    def __init__(self, graph: NeighborGraph, groups: Groups, caution: float = 1.0) -> None:
        self.graph = graph
        self.findings, self._others = find_borders(graph, groups, caution)
        self._splits = self.findings.tested()
        self._tested = self.findings.proposals(self._splits)

    @property
    def proposals(self) -> list[Proposal]:
        return [*self._others, *self._tested]

    def supports(self) -> np.ndarray:
        """For each proposal, roughly how many give the same split; 0 if it splits nothing."""
        splits = np.array([one.n_clusters > 1 for one in self.proposals])
        likeness = pairwise_ari([one.seed_labels for one in self.proposals]) ** SUPPORT_POWER
        return np.asarray(splits * (likeness * splits).sum(axis=1))

    @cached_property
    def automatic(self) -> Result:
        best = self.findings.best(self._splits)
        return self._without_necks if best is None else self._split_at(best, _TESTED)

    def with_count(self, wanted: int, min_cluster_size: int | None) -> Result:
        """Exactly `wanted` clusters, if there are as many points and `min_cluster_size` allows."""
        result = self.automatic
        labels, count = self._large(result, min_cluster_size)
        if count < wanted:
            finer = self._with_at_least(wanted)
            finer_labels, finer_count = self._large(finer, min_cluster_size)
            if finer_count > count:
                result, labels, count = finer, finer_labels, finer_count
        if count <= wanted:
            return result
        return self._joined(result, JoinTree(self.graph, labels), wanted)

    def alternatives(self) -> list[Result]:
        """Coarser and finer results than the automatic one, the most important first."""
        listed = [self.automatic, self._without_necks]
        if self.automatic.n_clusters > 2:
            tree = JoinTree(self.graph, self.automatic.labels)
            listed += [self._joined(self.automatic, tree, count) for count in tree.levels()]
        listed = list({result.n_clusters: result for result in listed[::-1]}.values())[::-1]

        seen = [self._at_seeds(result.labels) for result in listed]
        for proposal, evidence in self._other_splits():
            has_finer = max(result.n_clusters for result in listed) > self.automatic.n_clusters
            if len(listed) > MOST_ALTERNATIVES or (has_finer and evidence != _TESTED):
                break
            if pairwise_ari([proposal.seed_labels, *seen])[0, 1:].max() <= DISTINCT_ARI:
                listed.append(self._split_at(proposal, evidence))
                seen.append(proposal.seed_labels)
        return [
            result for result in listed if result.n_clusters not in (1, self.automatic.n_clusters)
        ]

    def _other_splits(self) -> Iterator[tuple[Proposal, str]]:
        """Tested splits from both ends inwards, and then finer ones with less evidence."""
        tested = [one for one in self._tested if one.n_clusters > self.findings.n_clusters]
        tested.sort(key=lambda one: one.n_clusters)
        while tested:
            yield tested.pop(), _TESTED
            tested.reverse()
        for splits, evidence in ((self._doubtful, _DOUBTFUL), (self._untested, _UNTESTED)):
            counts = (one.n_clusters for one in self.findings.proposals(splits))
            is_finer = (count > self.automatic.n_clusters for count in counts)
            if best := self.findings.best(list(compress(splits, is_finer))):
                yield best, evidence

    @cached_property
    def _doubtful(self) -> list[Split]:
        return self.findings.tested(LENIENCY)

    @cached_property
    def _untested(self) -> list[Split]:
        return self.findings.untested()

    def _with_at_least(self, count: int) -> Result:
        """The coarsest proposal with that many clusters, or else small ones to be joined."""
        options = [(one, _TESTED) for one in self._tested]
        options += [(one, _UNTESTED) for one in self.findings.proposals(self._untested)]
        for proposal, evidence in sorted(options, key=lambda option: option[0].n_clusters):
            if proposal.n_clusters >= count:
                result = self._split_at(proposal, evidence)
                if result.n_clusters >= count:  # Settling the borders can empty a community.
                    return result
        xp, points = self.graph.xp, self.graph.points
        firsts = first_points(points, self.automatic.labels)
        is_seed = xp.full(len(points), False, np.bool_)
        xp.put(is_seed, xp.concatenate([firsts, points.sample(SEEDS_FOR_CLUSTER * count)]), True)
        labels = fill_noise(self.graph, xp.where(is_seed, points.ranks, NOISE))
        return self._result(labels, "rows grouped by nearness alone")

    @cached_property
    def _without_necks(self) -> Result:
        findings = self.findings
        kinds = findings.kinds if findings.n_clusters > 1 else ["no split that beats chance"]
        return self._result(findings.labels, " and ".join(kinds))

    def _split_at(self, proposal: Proposal, evidence: str) -> Result:
        if proposal.resolution is not None:
            evidence += f" at resolution {proposal.resolution:.3g}"
        kinds = [*self.findings.kinds, evidence]
        return self._result(self.findings.labels_of(proposal), " and ".join(kinds))

    def _result(self, labels: Array, description: str) -> Result:
        labels, count = number_by_size(self.graph.points, labels)
        return Result(labels, count, description, self._agreement(labels, count))

    def _joined(self, result: Result, tree: JoinTree, count: int) -> Result:
        labels = self.graph.xp.where(result.labels == NOISE, NOISE, tree.cut(count))
        return self._result(labels, f"{result.description}, with near clusters joined")

    def _large(self, result: Result, min_cluster_size: int | None) -> tuple[Array, int]:
        points = self.graph.points
        return number_by_size(points, drop_small(points, result.labels, min_cluster_size))

    def _at_seeds(self, labels: Array) -> np.ndarray:
        return self.graph.xp.to_host(self.graph.xp.take(labels, self.findings.cells.seeds))

    def _agreement(self, labels: Array, count: int) -> float:
        """The mean ARI with the closer half of the proposals; the rest are mostly at other scales.

        That there is no split is a claim about every scale, so even a doubtful neck counts against
        it, and it is only as sure as the points are many.
        """
        if count == 1:
            doubtful = self.findings.proposals(self._doubtful)
            unsplit = np.mean([one.n_clusters == 1 for one in (*self.proposals, *doubtful)])
            doubt = len(self.graph) ** -0.5 if len(self.graph) > 1 else 0
            return float(unsplit * (1 - doubt))
        labelings = [self._at_seeds(labels), *(one.seed_labels for one in self.proposals)]
        likeness = np.sort(pairwise_ari(labelings)[0, 1:])
        return float(likeness[len(likeness) // 2 :].mean())
