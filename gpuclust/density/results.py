"""From the borders that were found to the results: the chosen one, and coarser and finer ones."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpuclust.backends import Array
from gpuclust.density.agreement import pairwise_ari
from gpuclust.density.auto import SUPPORT_POWER, Proposal, find_borders
from gpuclust.density.gaps import Groups
from gpuclust.density.joining import JoinTree
from gpuclust.density.labels import NOISE, drop_small, fill_noise, first_points, number_by_size
from gpuclust.neighbors.neighborhoods import Neighborhoods

MOST_ALTERNATIVES = 5

# A result whose ARI with one already listed is above this adds nothing to the list.
DISTINCT_ARI = 0.9

# A neck is *doubtful* if it passes its test only with the margin divided by this.
LENIENCY = 2.0


class Result(NamedTuple):
    """A cluster for each point but the strays, before any background is marked."""

    labels: Array
    count: int
    description: str
    agreement: float


class Results:
    """Finds the borders, and gives each way of reading them."""

    def __init__(self, hoods: Neighborhoods, groups: Groups, caution: float = 1.0) -> None:
        self.hoods = hoods
        self.findings, self._others = find_borders(hoods, groups, caution)
        self._tested = self.findings.tested()
        self._kinds = ["gaps"] * hoods.xp.any(groups.labels != NOISE)
        if max(one.count for one in self._others) > self._others[0].count or self._others[0].count > 1 and not self._kinds:
            self._kinds.append("dips in density")

    @property
    def proposals(self) -> list[Proposal]:
        return [*self._others, *self._tested]

    def supports(self) -> np.ndarray:
        """For each proposal, roughly how many give the same split; 0 if it splits nothing."""
        splits = np.array([one.count > 1 for one in self.proposals])
        likeness = pairwise_ari([one.seed_labels for one in self.proposals]) ** SUPPORT_POWER
        return np.asarray(splits * (likeness * splits).sum(axis=1))

    @cached_property
    def automatic(self) -> Result:
        best = self.findings.best(self._tested) if self._tested else None
        return self._unsplit() if best is None else self._split_at(best, "necks")

    def with_count(self, wanted: int, min_cluster_size: int | None) -> Result:
        """Exactly `wanted` clusters, if there are as many points and `min_cluster_size` allows."""
        result = self.automatic
        if self._large(result, min_cluster_size)[1] < wanted:
            result = self._finer_than(wanted - 1)
        labels, count = self._large(result, min_cluster_size)
        if count <= wanted:
            return result
        return self._joined(result, JoinTree(self.hoods, labels), wanted)

    def alternatives(self, chosen: Result) -> list[Result]:
        """Results that differ from `chosen` and each other. The coarsest and finest come first."""
        candidates = [self.automatic, self._unsplit()]
        if self.automatic.count > 2:
            tree = JoinTree(self.hoods, self.automatic.labels)
            candidates += [self._joined(self.automatic, tree, n) for n in tree.levels()[:2]]
        listed = [chosen]
        for result in candidates:
            if result.count not in (1, *(other.count for other in listed)):
                listed.append(result)

        seen = [self._at_seeds(result.labels) for result in listed]
        counts = {1, *(result.count for result in listed)}
        for proposal, kind in self._other_splits():
            is_wanted = kind == "necks" or proposal.count > max(counts) == chosen.count
            if len(listed) <= MOST_ALTERNATIVES and is_wanted and proposal.count not in counts:
                if pairwise_ari([proposal.seed_labels, *seen])[0, 1:].max() <= DISTINCT_ARI:
                    listed.append(self._split_at(proposal, kind))
                    seen.append(proposal.seed_labels)
                    counts.add(listed[-1].count)
        return listed[1:]

    def _other_splits(self) -> list[tuple[Proposal, str]]:
        """Tested splits from both ends inwards, and then those with less evidence."""
        tested = sorted(self._tested, key=lambda one: one.count)
        inwards = [one for pair in zip(tested[::-1], tested, strict=True) for one in pair]
        splits = [(one, "necks") for one in inwards if one.count > self.findings.count]
        for proposals, kind in ((self._doubtful, "doubtful necks"), (self._untested, "")):
            finer = [one for one in proposals if one.count > self.automatic.count]
            if finer and (best := self.findings.best(finer)):
                splits.append((best, kind))
        return splits

    @cached_property
    def _doubtful(self) -> list[Proposal]:
        return self.findings.tested(LENIENCY)

    @cached_property
    def _untested(self) -> list[Proposal]:
        findings = self.findings
        return [findings.proposal(level, level.communities.labels) for level in findings.levels]

    def _finer_than(self, count: int) -> Result:
        """The coarsest proposal with more clusters, or else clusters around sampled points."""
        options = [(one, "necks") for one in self._tested]
        options += [(one, "") for one in self._untested]
        for proposal, kind in sorted(options, key=lambda option: option[0].count):
            if proposal.count > count and (result := self._split_at(proposal, kind)).count > count:
                return result
        xp, points = self.hoods.xp, self.hoods.points
        seeds = xp.concatenate(
            [points.sample(max(4 * count, 100)), first_points(points, self.automatic.labels)]
        )
        labels = xp.full(len(points), NOISE, np.int32)
        xp.put(labels, seeds, 0)
        labels = fill_noise(self.hoods, xp.where(labels == NOISE, NOISE, points.ranks))
        return self.result(labels, "rows grouped by nearness alone")

    def result(self, labels: Array, description: str) -> Result:
        labels, count = number_by_size(self.hoods.points, labels)
        return Result(labels, count, description, self._agreement(labels, count))

    def _unsplit(self) -> Result:
        is_split = self.findings.count > 1
        description = " and ".join(self._kinds) if is_split else "no split that beats chance"
        return self.result(self.findings.labels, description)

    def _split_at(self, proposal: Proposal, kind: str) -> Result:
        """`kind` names the evidence for the proposal's borders, and is empty if there is none."""
        own = f"{kind or 'untested communities'} at resolution {proposal.resolution:.3g}"
        kinds = self._kinds * (self.findings.count > 1)
        return self.result(self.findings.labels_of(proposal), " and ".join([*kinds, own]))

    def _joined(self, result: Result, tree: JoinTree, count: int) -> Result:
        labels = self.hoods.xp.where(result.labels == NOISE, NOISE, tree.cut(count))
        return self.result(labels, f"{result.description}, with near clusters joined")

    def _large(self, result: Result, min_cluster_size: int | None) -> tuple[Array, int]:
        points = self.hoods.points
        return number_by_size(points, drop_small(points, result.labels, min_cluster_size))

    def _at_seeds(self, labels: Array) -> np.ndarray:
        return self.hoods.xp.to_host(self.hoods.xp.take(labels, self.findings.cells.seeds))

    def _agreement(self, labels: Array, count: int) -> float:
        """The mean ARI with the closer half of the proposals; the rest are mostly at other scales.

        That there is no split is a claim about every scale, so even a doubtful neck counts against
        it, and it is only as sure as the points are many.
        """
        if count == 1:
            unsplit = np.mean([one.count == 1 for one in (*self.proposals, *self._doubtful)])
            return float(unsplit) * (1 - 1 / len(self.hoods) ** 0.5 if len(self.hoods) > 1 else 1)
        labelings = [self._at_seeds(labels), *(one.seed_labels for one in self.proposals)]
        likeness = np.sort(pairwise_ari(labelings)[0, 1:])
        return float(likeness[len(likeness) // 2 :].mean())
