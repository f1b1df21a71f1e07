"""Good centres for a sample: greedy k-means++, then rounds that add some and drop the least useful.

The rounds follow breathing k-means (Fritzke 2020). They mend what Lloyd's steps cannot: two centres
in one group, while two other groups share one. A sample has one order, so float sums serve here.
"""

import numpy as np
from scipy import sparse

from gpuclust.backends import Backend
from gpuclust.backends.cpu.jit import compiled
from gpuclust.inputs import fixed_point
from gpuclust.methods.kmeans.lloyd import Solution, lloyd
from gpuclust.methods.kmeans.rows import Rows
from gpuclust.methods.kmeans.sampling import Sample, dense
from gpuclust.methods.kmeans.table import LocalTable

# Rows are drawn and measured this many at a time, and the best few become centres.
CANDIDATES = 32
PICKS = 4

# Lloyd's steps after each change. They need only show whether it was for the better.
TRIAL_STEPS = 8

# A round adds twice its depth in centres. The depth starts at one for every so many, and is halved
# when a round fails.
CENTRES_PER_MOVE = 8
LEAST_DEPTH = 2

# A round that lowers the cost by less than this share has failed.
LEAST_GAIN = 0.002

# A centre splits by a copy that lies this part of the way to one of its rows.
SPLIT_STEP = 0.01

# A sample's weights are counted in so many parts. More would need more digits in its sums.
TOTAL_WEIGHT = 2.0**27


class Seeder:
    def __init__(
        self, backend: Backend, sample: Sample, tolerance: float, random: np.random.RandomState
    ) -> None:
        xp, shares = backend.xp, sample.weights / sample.weights.sum()
        fixed = fixed_point(xp, xp.to_device(shares), TOTAL_WEIGHT)
        values = sample.rows if sparse.issparse(sample.rows) else xp.to_device(sample.rows)
        self._table = LocalTable(Rows.of(backend, values, fixed))
        self._rows, self._shares = sample.rows, shares
        self._tolerance, self._random = tolerance, random

    def seeded(self, k: int) -> np.ndarray:
        """With fewer distinct rows than `k`, the last centres repeat the others."""
        first = dense(self._rows[self._drawn(self._shares, 1)])
        nearest = self._table.rows.distances(first)[:, 0]
        centres = np.concatenate([first, self._greedy(nearest, k - 1)])
        return centres[np.arange(k) % len(centres)]

    def settled(self, centres: np.ndarray) -> Solution:
        return lloyd(self._table, centres, TRIAL_STEPS, self._tolerance, self._random)

    def improved(self, centres: np.ndarray) -> np.ndarray:
        k = len(centres)
        best, depth = self.settled(centres), min(k // 2, max(LEAST_DEPTH, k // CENTRES_PER_MOVE))
        labels, first, _ = self._measured()
        while depth and best.cost > 0:
            added = self._greedy(first.copy(), depth), self._splits(best, labels, first, depth)
            grown = self.settled(np.concatenate([best.centres, *added]))
            trial = self.settled(self._most_useful(grown.centres, k))
            if trial.cost > best.cost * (1 - LEAST_GAIN):
                depth //= 2
            if trial.cost < best.cost:
                best, (labels, first, _) = trial, self._measured()
        return best.centres

    def _measured(self) -> list[np.ndarray]:
        """The sample's TwoNearest among the centres that last settled."""
        xp, notes = self._table.rows.backend.xp, self._table.notes
        return [xp.to_host(notes[name]) for name in ("labels", "first", "second")]

    def _drawn(self, masses: np.ndarray, count: int) -> np.ndarray:
        ends = np.cumsum(masses)
        return np.searchsorted(ends, (1 - self._random.uniform(size=count)) * ends[-1])

    def _greedy(self, nearest: np.ndarray, count: int) -> np.ndarray:
        """Up to `count` rows that most lower the squared distances `nearest`, which it updates."""
        chosen: list[int] = []
        while len(chosen) < count and (masses := self._shares * nearest).any():
            candidates = self._drawn(masses, CANDIDATES)
            squared = self._table.rows.distances(dense(self._rows[candidates]))
            picks = np.empty(min(PICKS, count - len(chosen)), np.int64)
            picked = _pick(squared, self._shares, nearest, np.empty(CANDIDATES), picks)
            chosen += candidates[picks[:picked]].tolist()
        return dense(self._rows[chosen])

    def _splits(
        self, solution: Solution, labels: np.ndarray, first: np.ndarray, count: int
    ) -> np.ndarray:
        """Centres that halve the costliest clusters."""
        masses = self._shares * first
        costs = np.bincount(labels, masses, len(solution.centres))
        costliest = np.argsort(-costs, kind="stable")[:count]
        towards = [self._drawn(masses * (labels == cluster), 1)[0] for cluster in costliest]
        centres = solution.centres[costliest]
        return centres + SPLIT_STEP * (dense(self._rows[towards]) - centres)

    def _most_useful(self, centres: np.ndarray, k: int) -> np.ndarray:
        """Either of two close centres can be spared, but not both."""
        labels, first, second = self._measured()
        losses = np.bincount(labels, self._shares * (second - first), len(centres))
        is_kept, is_needed = np.ones(len(centres), np.bool_), np.zeros(len(centres), np.bool_)
        for _ in range(len(centres) - k):
            spared = np.where(is_kept & ~is_needed, losses, np.inf).argmin()
            is_kept[spared] = False
            apart = np.square(centres - centres[spared]).sum(axis=1)
            is_needed[np.where(is_kept, apart, np.inf).argmin()] = True
        return centres[is_kept]


@compiled
def _pick(
    squared: np.ndarray,
    shares: np.ndarray,
    nearest: np.ndarray,
    gains: np.ndarray,
    picks: np.ndarray,
) -> int:
    """Fill `picks` with the columns that gain the most, one after another. Counts them."""
    for picked in range(len(picks)):
        gains[:] = 0.0
        for row in range(len(squared)):
            share, current = shares[row], nearest[row]
            for column in range(len(gains)):
                gains[column] += share * max(current - squared[row, column], 0.0)
        best = 0
        for column in range(len(gains)):
            if gains[column] > gains[best]:
                best = column
        if gains[best] == 0:
            return picked
        picks[picked] = best
        for row in range(len(squared)):
            nearest[row] = min(nearest[row], squared[row, best])
    return len(picks)
