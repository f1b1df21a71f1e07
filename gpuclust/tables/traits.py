"""How one column differs between each cluster and the other rows.

A contrast's `strengths` run from 0 to 1 for every kind of column, so that they can be compared: the
chance that a member exceeds another row less the chance of the reverse, which for a category or a
word is the difference in share. They rest on counts, so neither outliers nor row order matter.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from scipy.special import xlogy

from gpuclust.tables.statistics import spaced_evenly
from gpuclust.tables.texts import text_keys
from gpuclust.wording import excerpt, rounded

# About that of means half a standard deviation apart, the usual mark of a visible difference.
_LEAST_STRENGTH = 0.25
# A ring has the median of the rows within it, and spreads over this many times as widely.
_WIDER = 1.5
# A column that had no say in the clusters must beat chance by these odds.
_ODDS = 1000
# Words such as "the" are about as common everywhere, in any language.
_LEAST_WORD_RATIO = 3
_STOP_WORD_HANDICAP = 3
_MOST_WORDS = 5
_TEXTS_READ = 500
_BETWEEN_WORDS = r"'*(?:[^\pL\pM\pN']'*)+|^'+|'+$"
_ADDRESS = r"(?:https?://|www\.)\S+"
# Words are forms of one, as are charge and charging, if they part only in an ending this long.
_ENDING, _SHORTEST_STEM = 3, 3


@dataclass(frozen=True)
class Trait:
    """A column within a cluster and in the other rows. `inside` and `elsewhere` are spelled out."""

    column: str
    kind: Literal["number", "date", "category", "words"]
    inside: str
    elsewhere: str = ""
    median: float | None = None
    median_elsewhere: float | None = None

    def __str__(self) -> str:
        if self.kind == "words":
            return f"{excerpt(self.column)}: {self.inside}"
        return f"{excerpt(self.column)} {self.inside} vs {self.elsewhere}"


class Contrast(NamedTuple):
    strengths: np.ndarray
    """For each cluster; 0 where the column does not set it apart."""

    trait: Callable[[int], Trait | None]
    """None for a cluster with nothing in the column."""

    is_compact: np.ndarray | None = None
    """For numbers: whether each cluster spreads little more than the other rows do."""


class Groups(NamedTuple):
    of_row: np.ndarray
    """Clusters count from 0. Noise is `n_clusters`, and a row that took no part is -1."""

    n_clusters: int

    weights: np.ndarray
    """Of the rows, as integers. Medians and shares use them, while chance goes by the rows."""

    def sizes(self, rows: np.ndarray) -> np.ndarray:
        return np.bincount(self.of_row[rows], minlength=self.n_clusters + 1)

    def totals(self, rows: np.ndarray) -> np.ndarray:
        sums = np.bincount(self.of_row[rows], self.weights[rows], self.n_clusters + 1)
        return sums.astype(np.int64)


def contrast_numbers(
    name: str,
    kind: Literal["number", "date"],
    values: np.ndarray,
    spell: Callable[[float, float], str],
    groups: Groups,
    is_used: bool,
    is_flag: bool = False,
) -> Contrast:
    """`spell` takes a value, and the step to which it must be right."""
    rows = np.flatnonzero(np.isfinite(values) & (groups.of_row >= 0))
    rows = rows[np.argsort(values[rows])]
    ordered, homes = values[rows].astype(np.float64), groups.of_row[rows]
    weights, sizes = groups.weights[rows], groups.totals(rows)
    others, ends = sizes.sum() - sizes, np.cumsum(weights)
    padded = np.append(ordered, np.nan)

    # Each group's places in `ordered`, one group after another. A row has a rank for each unit.
    places = np.argsort(homes, kind="stable")
    starts, owners, own_ends = np.cumsum(sizes) - sizes, homes[places], np.cumsum(weights[places])
    others_before = ends[places] - (own_ends - starts[owners])

    def inside(ranks: np.ndarray) -> np.ndarray:
        found = np.searchsorted(own_ends, starts + ranks, "right")
        return padded[np.append(places, -1)[np.where(sizes > 0, found, -1)]]

    def outside(ranks: np.ndarray) -> np.ndarray:
        is_passed = others_before <= ranks[owners]
        passed = np.bincount(owners, weights[places] * is_passed, len(sizes)).astype(np.int64)
        return padded[np.where(others > 0, np.searchsorted(ends, ranks + passed, "right"), -1)]

    medians = inside((sizes - 1) // 2) / 2 + inside(sizes // 2) / 2
    elsewhere = outside((others - 1) // 2) / 2 + outside(others // 2) / 2
    # Digits that part a cluster from the nearest one, unless that lies well within its own spread.
    spreads = inside(3 * sizes // 4) / 4 - inside(sizes // 4) / 4
    steps = np.fmax(_gaps(medians), spreads)
    steps = np.fmin(steps, np.where(medians == elsewhere, np.inf, abs(medians - elsewhere))) / 2

    bounds = np.flatnonzero(np.diff(ordered, prepend=-np.inf, append=np.inf))
    below = np.append(0, ends)[bounds]
    margins = np.repeat(below[:-1] + below[1:] - sizes.sum(), np.diff(bounds))  # Below less above.
    strengths = np.bincount(homes, margins * weights.astype(np.float64), len(sizes))
    strengths = strengths / np.maximum(sizes * others.astype(np.float64), 1)
    counts = groups.sizes(rows)
    pairs = counts * (len(rows) - counts)
    is_chance = 3 * strengths**2 * pairs < 2 * np.log(_ODDS) * (len(rows) + 1)

    def trait(group: int) -> Trait | None:
        if not sizes[group]:
            return None
        pair = [float(m) for m in (medians[group], elsewhere[group]) if not np.isnan(m)]
        texts = [spell(value, steps[group]) for value in pair]
        figures = [*pair, None] if kind == "number" else [None, None]
        return Trait(name, kind, texts[0], "".join(texts[1:]), figures[0], figures[1])

    is_shown = np.abs(strengths) >= _LEAST_STRENGTH
    is_shown &= is_flag | (strengths * np.sign(medians - elsewhere) > 0)
    strengths = np.where(is_shown & (is_used | ~is_chance), np.abs(strengths), 0)
    widest = _WIDER * (outside(3 * others // 4) / 4 - outside(others // 4) / 4)
    return Contrast(strengths, trait, spreads <= widest)


def contrast_flag(name: str, values: np.ndarray, groups: Groups, is_used: bool) -> Contrast:
    """Of 0 and 1, by the share of ones: a median says 0 for 1% and for 49% alike."""
    rows = np.flatnonzero(~np.isnan(values) & (groups.of_row >= 0))
    ones, totals = groups.totals(rows[values[rows] == 1]), groups.totals(rows)
    inside = ones / np.maximum(totals, 1)
    elsewhere = (ones.sum() - ones) / np.maximum(totals.sum() - totals, 1)
    medians = contrast_numbers(name, "number", values, rounded, groups, is_used, True)

    def trait(group: int) -> Trait | None:
        if (found := medians.trait(group)) is None:
            return None
        other = found.elsewhere and _percent(elsewhere[group])
        return replace(found, inside=_percent(inside[group]), elsewhere=other)

    return Contrast(medians.strengths, trait)


def contrast_levels(name: str, texts: pa.ChunkedArray, groups: Groups, is_used: bool) -> Contrast:
    """By the level that is most over-represented."""
    rows = np.flatnonzero(pc.is_valid(texts).to_numpy() & (groups.of_row >= 0))
    tally = _Tally(texts.take(rows), np.arange(len(rows)), rows, groups)
    margins = tally.share - tally.share_elsewhere
    best = tally.best(np.where(tally.has_others, margins, tally.share), 1)
    is_shown = (margins >= _LEAST_STRENGTH) & tally.has_others & (is_used | tally.beats_chance)

    def trait(group: int) -> Trait | None:
        for entry in best[group].tolist():
            elsewhere = _percent(tally.share_elsewhere[entry]) if tally.has_others[entry] else ""
            inside = f"{tally.term(entry)} {_percent(tally.share[entry])}"
            return Trait(name, "category", inside, elsewhere)
        return None

    return Contrast(np.array([np.sum(margins[e] * is_shown[e]) for e in best]), trait)


def contrast_words(
    name: str, texts: pa.ChunkedArray, groups: Groups, is_used: bool
) -> tuple[Contrast, np.ndarray]:
    """Also gives how many of its cluster's words each row was seen to hold."""
    rows = np.flatnonzero(pc.is_valid(texts).to_numpy() & (groups.of_row >= 0))
    keys = text_keys(texts.take(rows))
    rows = rows[np.concatenate(spaced_evenly(keys, groups.of_row[rows], _TEXTS_READ))]
    homes = groups.of_row[rows]
    lowered = pc.replace_substring(pc.utf8_lower(texts.take(rows)), "’", "'")
    split = pc.split_pattern_regex(
        pc.replace_substring_regex(lowered, _ADDRESS, ""), _BETWEEN_WORDS
    )
    words = pc.list_flatten(split)
    is_word = pc.match_substring_regex(words, r"\pL.|.\pL")
    holders = pc.list_parent_indices(split).filter(is_word).to_numpy()
    tally = _Tally(words.filter(is_word), holders, rows, groups)
    is_stop_word = tally.matches(_stop_words())
    is_telling = tally.beats_chance & (tally.share >= _LEAST_WORD_RATIO * tally.share_elsewhere)
    # The list also has "bill" and "fire", so its words are only marked down.
    scores = tally.evidence / np.where(is_stop_word, _STOP_WORD_HANDICAP, 1)
    if is_used:  # A topic needs a name, however small it is or however like the others.
        is_telling |= tally.recurs & (tally.share > tally.share_elsewhere) & ~is_stop_word
        scores = np.where(tally.has_others, scores, tally.share)
    candidates = tally.best(np.where(is_telling, scores, -np.inf), 4 * _MOST_WORDS)
    best = [some[_first_forms(list(map(tally.term, some)))][:_MOST_WORDS] for some in candidates]

    strengths, held, sizes = np.zeros(len(best)), np.zeros(len(texts), int), groups.sizes(rows)
    for group, entries in enumerate(best):
        if len(entries):
            found, counts = np.unique(tally.holders(entries), return_counts=True)
            is_member = homes[found] == group
            held[rows[found[is_member]]] = counts[is_member]
            strengths[group] = is_member.sum() / sizes[group]
            strengths[group] -= np.sum(~is_member) / max(len(rows) - sizes[group], 1)

    def trait(group: int) -> Trait | None:
        found = ", ".join(map(tally.term, best[group]))
        return Trait(name, "words", found) if found else None

    return Contrast(strengths, trait), held


class _Tally:
    """An entry for each group and each term that some of its rows hold."""

    def __init__(
        self, terms: pa.ChunkedArray, holders: np.ndarray, rows: np.ndarray, groups: Groups
    ) -> None:
        """Row `rows[holders[i]]` holds `terms[i]`."""
        homes, weights, totals = groups.of_row[rows], groups.weights[rows], groups.totals(rows)
        self._terms = pc.unique(terms).sort()
        codes = pc.index_in(terms, self._terms).to_numpy()
        shape = (len(homes), len(self._terms))
        self._holding = sparse.csc_array((np.ones(len(codes), bool), (holders, codes)), shape)
        held, codes = self._holding.tocoo().coords
        pairs, entries, inside = np.unique(
            homes[held] * np.int64(shape[1]) + codes, return_inverse=True, return_counts=True
        )
        self._groups, self._codes = np.divmod(pairs, max(shape[1], 1))
        self._n_groups = groups.n_clusters + 1

        own, total = np.bincount(entries, weights[held]), totals[self._groups]
        elsewhere = np.bincount(codes, weights[held])[self._codes] - own
        self.share = own / np.maximum(total, 1)
        self.share_elsewhere = elsewhere / np.maximum(totals.sum() - total, 1)

        sizes, everywhere = np.bincount(homes)[self._groups], np.bincount(codes)[self._codes]
        others = len(homes) - sizes
        self.has_others, self.recurs = others > 0, inside >= np.minimum(sizes, 2)
        self.evidence = (
            _log_likelihood(inside / sizes, sizes)
            + _log_likelihood((everywhere - inside) / np.maximum(others, 1), others)
            - _log_likelihood(everywhere / max(len(homes), 1), len(homes))
        )
        # Among many terms, some stand out by luck.
        self.beats_chance = self.evidence > np.log(_ODDS * max(shape[1], 1))

    def best(self, scores: np.ndarray, most: int) -> list[np.ndarray]:
        """Each group's entries with the highest finite scores. Ties go by the alphabet."""
        order = np.lexsort((-scores, self._groups))
        order = order[np.isfinite(scores[order])]
        starts = np.searchsorted(self._groups[order], np.arange(1, self._n_groups))
        return [entries[:most] for entries in np.split(order, starts)]

    def matches(self, pattern: str) -> np.ndarray:
        found = pc.match_substring_regex(self._terms, pattern)
        return found.to_numpy(zero_copy_only=False)[self._codes]

    def term(self, entry: int) -> str:
        return excerpt(self._terms[self._codes[entry]].as_py())

    def holders(self, entries: np.ndarray) -> np.ndarray:
        return self._holding[:, self._codes[entries]].indices


def _first_forms(words: list[str]) -> np.ndarray:
    """Whether each word is no other form of one before it."""

    def are_forms(one: str, other: str) -> bool:
        short, long = sorted(map(len, (one, other)))
        stem = next((at for at in range(short) if one[at] != other[at]), short)
        return stem >= max(_SHORTEST_STEM + (stem < short), short - 1, long - _ENDING)

    repeats = (any(are_forms(word, one) for one in words[:at]) for at, word in enumerate(words))
    return ~np.fromiter(repeats, bool, len(words))


def _log_likelihood(share: np.ndarray, size: np.ndarray | int) -> np.ndarray:
    return size * (xlogy(share, share) + xlogy(1 - share, 1 - share))


def _gaps(values: np.ndarray) -> np.ndarray:
    """From each value to the nearest different one."""
    distinct, places = np.unique(values, return_inverse=True)
    steps = np.diff(distinct, prepend=-np.inf, append=np.inf)
    return np.fmin(steps[:-1], steps[1:])[places]


def _percent(share: float) -> str:
    """0% and 100% mean none and all."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def _stop_words() -> str:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return rf"^(?:{'|'.join(sorted(ENGLISH_STOP_WORDS))})(?:'\pL+)?$|n't$"
