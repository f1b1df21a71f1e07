"""Growing pieces in rounds: score the borders that may be joined next, and join the likeliest."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple, Self

import numpy as np

from gpuclust.auto import layout as at
from gpuclust.auto.contraction import contracted, join_pieces
from gpuclust.auto.features import BORDER_FEATURES, describe_borders
from gpuclust.auto.landscape import Landscape, survey
from gpuclust.auto.layout import PieceGraph
from gpuclust.auto.profiles import Members
from gpuclust.auto.scalars import log
from gpuclust.auto.shapes import Sample, Shapes, join_shapes
from gpuclust.backends.cpu.jit import compiled
from gpuclust.neighbors.arithmetic import scrambled

# With no more borders than this, all are scored.
FEW_BORDERS = 60

# A join's turn is its score less this times the logarithms of the sizes. So small pieces go first,
# and a large one is judged when its neighbours have grown too.
PATIENCE = 0.4

# A round takes the joins whose turn is above SURE_TURN, or else this share of the pieces' best.
SURE_TURN = 2.0
ROUND_SHARE = 0.25

# In one round a piece grows by little more than this share, since its other scores are then old.
MOST_GROWTH = 1 / 3

# A shaken tree moves each turn by up to this much either way.
SHAKE = 1.3

# Features are made for this many borders at a time, so that they stay in the cache.
BATCH = 2048

Scorer = Callable[[np.ndarray], np.ndarray]


class Forest(NamedTuple):
    """The pieces at some stage of their growth."""

    graph: PieceGraph
    sample: Sample

    numbers: np.ndarray
    """int32: the present piece of each piece that `sample` names."""

    shapes: Shapes
    sharpness: float

    @classmethod
    def of(cls, graph: PieceGraph, sample: Sample, sharpness: float) -> Self:
        """Growth changes a forest in place, but not the arguments."""
        count = len(graph.pieces)
        graph = graph._replace(pieces=graph.pieces.copy(), scores=graph.scores.copy())
        shapes = Shapes.of(sample.coordinates, sample.pieces, count)
        return cls(graph, sample, np.arange(count, dtype=np.int32), shapes, sharpness)


class Round(NamedTuple):
    """The joins that are about to be made. Its arrays change once the next round is asked for."""

    forest: Forest

    describe: Callable[[np.ndarray], np.ndarray]
    """Gives the features of some borders."""

    scored: np.ndarray
    """The borders whose scores are new."""

    taken: np.ndarray
    """The borders to be joined, in order. The last round has none."""

    movers: np.ndarray
    hosts: np.ndarray


def grow(
    forest: Forest, score: Scorer, least_score: float, fewest: int = 1, shake: int = 0
) -> Iterator[Round]:
    """Until no border has `least_score`, or `fewest` pieces are left. `shake` is a seed, or 0."""
    noise, used = _noise(shake), 0
    while True:
        graph = forest.graph
        members = Members.of(forest.shapes, forest.numbers[forest.sample.pieces])
        describe = partial(_describe, forest, survey(graph, forest.sharpness), members)
        chosen = _candidates(graph) if len(graph.pieces) > fewest else np.zeros(0, np.int64)
        scored = chosen[np.isnan(graph.scores[chosen])]
        for start in range(0, len(scored), BATCH):
            batch = scored[start : start + BATCH]
            graph.scores[batch] = score(describe(batch))[:, 0]

        chosen = chosen[graph.scores[chosen] >= least_score]
        taken, movers, hosts = _likeliest(graph, chosen, noise, used)
        yield Round(forest, describe, scored, taken, movers, hosts)
        if len(taken) == 0:
            return
        forest, used = _joined(forest, taken, movers, hosts), used + len(chosen)


@cache
def _noise(seed: int) -> np.ndarray:
    return (2 * scrambled(np.arange(8191), seed) - 1) * (SHAKE if seed else 0)


def _describe(forest: Forest, land: Landscape, members: Members, chosen: np.ndarray) -> np.ndarray:
    graph, sample, _, shapes, sharpness = forest
    features, marks = np.zeros((len(chosen), BORDER_FEATURES)), np.zeros(len(graph.pieces))
    describe_borders(graph, land, sample, shapes, members, chosen, sharpness, marks, features)
    return features.astype(np.float32)


def _candidates(graph: PieceGraph) -> np.ndarray:
    """Each piece's widest border, its widest for the neighbour's size, and its densest."""
    if len(graph.ends) <= FEW_BORDERS:
        return np.arange(len(graph.ends))
    best = np.full((len(graph.pieces), 3), -1)
    _find_best(graph, np.full(best.shape, -np.inf), best)
    is_chosen = np.zeros(len(graph.ends) + 1, np.bool_)
    is_chosen[best] = True
    return is_chosen[:-1].nonzero()[0]


@compiled
def _find_best(graph: PieceGraph, highest: np.ndarray, best: np.ndarray) -> None:
    for index in range(len(graph.ends)):
        border = graph.borders[index]
        links, density = 1.0 * border[at.LINKS], -border[at.REACH6] - 0.5 * border[at.SHORTEST]
        for side in range(2):
            piece, other = graph.ends[index, side], graph.ends[index, 1 - side]
            merits = links, links / graph.pieces[other, at.VOLUME], density
            for kind in range(3):
                if merits[kind] > highest[piece, kind]:
                    best[piece, kind], highest[piece, kind] = index, merits[kind]


def _likeliest(graph: PieceGraph, chosen: np.ndarray, noise: np.ndarray, used: int) -> np.ndarray:
    """Three rows: borders, and the pieces that move and stay."""
    turns, best = np.empty(len(chosen)), np.full(len(graph.pieces), -np.inf)
    joins = np.empty((3, len(chosen)), np.int64)
    if len(chosen) == 0:
        return joins
    _find_turns(graph, chosen, noise, used, turns, best)
    present = np.sort(best[best > -np.inf])
    ready = (turns >= min(SURE_TURN, present[int((1 - ROUND_SHARE) * len(present))])).nonzero()[0]
    ready = ready[np.argsort(-turns[ready], kind="stable")]
    count = _take_turns(graph, chosen[ready], turns[ready], best, np.zeros(len(best)), joins)
    return joins[:, :count].copy()


@compiled
def _find_turns(
    graph: PieceGraph,
    chosen: np.ndarray,
    noise: np.ndarray,
    used: int,
    turns: np.ndarray,
    best: np.ndarray,
) -> None:
    for place in range(len(chosen)):
        first, second = graph.ends[chosen[place], 0], graph.ends[chosen[place], 1]
        sizes = log(graph.pieces[first, at.SIZE] * graph.pieces[second, at.SIZE])
        turn = graph.scores[chosen[place]] + noise[(used + place) % len(noise)] - PATIENCE * sizes
        turns[place], best[first], best[second] = (
            turn,
            max(best[first], turn),
            max(best[second], turn),
        )


@compiled
def _take_turns(
    graph: PieceGraph,
    ready: np.ndarray,
    turns: np.ndarray,
    best: np.ndarray,
    gains: np.ndarray,
    joins: np.ndarray,
) -> int:
    """A piece moves only over its best border. Its gain is -1 once it has."""
    count = 0
    for place in range(len(ready)):
        mover, host = graph.ends[ready[place], 0], graph.ends[ready[place], 1]
        if graph.pieces[mover, at.SIZE] > graph.pieces[host, at.SIZE]:
            mover, host = host, mover
        has_room = 0 <= gains[host] <= MOST_GROWTH * graph.pieces[host, at.SIZE]
        if has_room and gains[mover] == 0 and turns[place] >= best[mover]:
            gains[mover] = -1
            gains[host] += graph.pieces[mover, at.SIZE]
            joins[0, count], joins[1, count], joins[2, count] = ready[place], mover, host
            count += 1
    return count


def _joined(forest: Forest, taken: np.ndarray, movers: np.ndarray, hosts: np.ndarray) -> Forest:
    graph, sample, numbers, shapes, sharpness = forest
    is_changed, stays = np.zeros(len(graph.pieces), np.bool_), np.ones(len(graph.pieces), np.bool_)
    _join(graph, shapes, taken, movers, hosts, sharpness, is_changed)
    stays[movers] = False
    renamed = np.cumsum(stays, dtype=np.int32) - 1
    renamed[movers] = renamed[hosts]
    graph = contracted(graph, graph.pieces[stays], renamed)
    shapes = Shapes(shapes.slots[stays], *shapes[1:])
    return Forest(graph, sample, renamed[numbers], shapes, sharpness)


@compiled
def _join(
    graph: PieceGraph,
    shapes: Shapes,
    taken: np.ndarray,
    movers: np.ndarray,
    hosts: np.ndarray,
    sharpness: float,
    is_changed: np.ndarray,
) -> None:
    for place in range(len(taken)):
        index, mover, host = taken[place], movers[place], hosts[place]
        border, score = graph.borders[index], graph.scores[index]
        join_pieces(graph.pieces[host], graph.pieces[mover], border, score, sharpness)
        join_shapes(shapes, host, mover)
        is_changed[mover] = is_changed[host] = True
    for index in range(len(graph.ends)):
        if is_changed[graph.ends[index, 0]] or is_changed[graph.ends[index, 1]]:
            graph.scores[index] = np.nan
