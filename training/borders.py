"""Examples for the network that scores borders, from the states that its last version reaches."""

from collections.abc import Iterable, Iterator

import numpy as np

from gpuclust.auto import layout as at
from gpuclust.auto.features import BORDER_FEATURES
from gpuclust.auto.growth import Round
from gpuclust.auto.networks import Network
from training.cases import Case
from training.fitting import Examples
from training.targets import Tally, sameness, stakes

EXAMPLES_OF_SET = 220

# A border that is joined at once is this many times as likely to be an example.
TAKEN_ODDS = 3


def first_guess(features: np.ndarray) -> np.ndarray:
    """Stands for the network until there is one: small pieces join across wide, dense borders."""
    size, share, rise = features[:, 0], features[:, 2], features[:, 19]
    return (4.5 + 1.5 * share - 0.5 * size - rise)[:, None]


class Recorder:
    """Stands between the growth and the network, and remembers the borders that it scores."""

    def __init__(self, case: Case, border: Network | None) -> None:
        self._case = case
        self._network = border.given(case.pieces.traits.overall) if border else first_guess
        self._features: list[np.ndarray] = []
        self._rounds: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []

    def score(self, features: np.ndarray) -> np.ndarray:
        self._features.append(features)
        return self._network(features)

    def watched(
        self, rounds: Iterable[Round], of_piece: np.ndarray | None = None
    ) -> Iterator[Round]:
        """`of_piece` leads from the gathered pieces to those with which the rounds begin."""
        for step in rounds:
            graph, numbers = step.forest.graph, step.forest.numbers
            ends, odds = graph.ends[step.scored], np.ones(len(graph.ends))
            odds[step.taken] = TAKEN_ODDS
            sizes, scores = graph.pieces[ends, at.SIZE].min(axis=1), graph.scores[step.scored]
            odds = odds[step.scored] * stakes(sizes, scores, self._case.truth, 0.08)
            self._rounds.append((numbers if of_piece is None else numbers[of_piece], ends, odds))
            yield step

    def examples(self) -> Examples:
        case, odds = self._case, np.concatenate([one[2] for one in self._rounds])
        is_kept = case.rng.random(len(odds)) * odds.sum() < EXAMPLES_OF_SET * case.richness * odds
        tally, start, targets = (
            Tally.of(case.pieces.gathered.of_point, case.truth),
            0,
            [np.zeros(0)],
        )
        purity = case.purity
        for numbers, ends, _ in self._rounds:
            kept, start = ends[is_kept[start : start + len(ends)]], start + len(ends)
            if len(kept):
                counts = tally.among(numbers, kept.ravel())
                targets.append(sameness(counts[::2], counts[1::2], 0.9 * purity))
        features = np.vstack([np.zeros((0, BORDER_FEATURES), np.float32), *self._features])
        overall = case.pieces.traits.overall
        return Examples.of(features[is_kept], overall, np.concatenate(targets)[:, None])
