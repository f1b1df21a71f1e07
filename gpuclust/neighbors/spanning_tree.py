"""The exact Euclidean minimum spanning tree, by Borůvka rounds.

In each round every piece takes its first edge out, in the order (length, lower rank, higher
rank). That order is total, so the tree is unique and does not depend on the backend.
"""

from typing import NamedTuple

import numpy as np

from gpuclust import progress
from gpuclust.backends import Array, Arrays, Backend
from gpuclust.backends.graph_protocol import NO_COLUMN, NO_EDGE
from gpuclust.backends.memory import require_memory
from gpuclust.neighbors.arithmetic import renumber_roots, row_entries
from gpuclust.neighbors.coordinates import safe_scale, scaled
from gpuclust.neighbors.distinct import distinct_rows
from gpuclust.neighbors.space import Space

# With this many neighbours listed, few points must search again until the pieces are large.
LISTED_NEIGHBORS = 8

# One searcher in this many goes first, to find a limit that spares the others most of the work.
SCOUT_STRIDE = 64

# The listed neighbours, and a round's arrays.
ROW_BYTES = 12 * LISTED_NEIGHBORS + 150


class Edges(NamedTuple):
    first: Array
    second: Array
    squared: Array


def spanning_tree(space: Space) -> Edges:
    """The tree's edges, as positions and squared lengths, in no set order."""
    backend, xp = space.backend, space.backend.xp
    pieces, count = xp.arange(len(space)), len(space)
    rounds = [Edges(pieces[:0], pieces[:0], xp.empty(0, np.float64))]
    if count == 1:
        return rounds[0]
    with progress.stage("Growing the spanning tree", count - 1) as advance:
        squared, found = space.table(pieces, min(LISTED_NEIGHBORS, count - 1))
        while count > 1:
            exits = _shortest_exits(space, squared, found, pieces, count)
            edges = _first_exits(xp, exits, space.index.ranks, pieces, count)
            roots = backend.graph.components(
                count, xp.take(pieces, edges.first), xp.take(pieces, edges.second)
            )
            merged, count = renumber_roots(xp, roots)
            pieces = xp.take(merged, pieces)
            rounds.append(edges)
            advance(len(edges.first))
    return Edges(*(xp.concatenate(parts) for parts in zip(*rounds, strict=True)))


def row_spanning_tree(backend: Backend, rows: Array) -> tuple[Array, Array]:
    """The tree over rows that may repeat, as `sorted_edges` gives it. Ties go by row number."""
    xp = backend.xp
    require_memory(
        backend, len(rows) * ROW_BYTES, f"A tree over {len(rows):,} rows", "Use fewer rows."
    )
    scale = safe_scale(xp, rows)
    rows = scaled(rows, scale)
    ranks, first_rows = distinct_rows(xp, rows)
    originals = xp.take(first_rows, ranks)
    is_repeat = originals != xp.arange(len(rows))
    repeats = xp.flatnonzero(is_repeat).astype(np.int32)
    kept = xp.flatnonzero(~is_repeat).astype(np.int32)

    space = Space.build(backend, xp.take(rows, kept) if len(repeats) else rows, kept)
    tree = spanning_tree(space)
    edges, lengths = sorted_edges(
        xp,
        Edges(
            xp.concatenate([xp.take(originals, repeats), xp.take(space.index.ranks, tree.first)]),
            xp.concatenate([repeats, xp.take(space.index.ranks, tree.second)]),
            xp.concatenate([xp.full(len(repeats), 0.0, np.float64), tree.squared]),
        ),
    )
    return edges, scaled(lengths, 1 / scale)


def sorted_edges(xp: Arrays, edges: Edges) -> tuple[Array, Array]:
    """Each edge once, as int64 (lower end, higher end), by length and ends; and the lengths."""
    low, high = xp.minimum(edges.first, edges.second), xp.maximum(edges.first, edges.second)
    ends = xp.concatenate([low[:, None], high[:, None]], axis=1).astype(np.int64)
    if len(ends) == 0:
        return ends, edges.squared
    keys = xp.concatenate([edges.squared[:, None], ends.astype(np.float64)], axis=1)
    order = distinct_rows(xp, keys).first_rows
    return xp.take(ends, order), xp.sqrt(xp.take(edges.squared, order))


def _shortest_exits(space: Space, squared: Array, found: Array, pieces: Array, count: int) -> Edges:
    """The shortest edges out of each piece, at most one from each point.

    A point whose listed neighbours are all in its own piece has no exit shorter than its last
    column. It searches only if that could match its piece's best, and the outcome replaces that
    column for later rounds: either its exit, or the limit within which it has none.
    """
    xp = space.backend.xp
    columns = space.backend.graph.first_outside(found, pieces)
    listed = xp.flatnonzero(columns != NO_COLUMN)
    columns_listed = xp.take(columns, listed)
    exits = [
        Edges(listed, *(row_entries(xp, part, listed, columns_listed) for part in (found, squared)))
    ]
    shortest = xp.full(count, np.inf, np.float64)
    xp.minimum_at(shortest, xp.take(pieces, listed), exits[0].squared)

    floors = squared[:, -1]
    waiting = columns == NO_COLUMN
    grouped = None
    for stride in (SCOUT_STRIDE, 1):
        searchers = xp.flatnonzero(waiting & (floors <= xp.take(shortest, pieces)))[::stride]
        if len(searchers) == 0:
            break
        grouped = grouped or space.regrouped(pieces)
        limits = xp.take(shortest, xp.take(pieces, searchers))
        lengths, targets = (part[:, 0] for part in grouped.table(searchers, 1, limits))
        xp.put(floors, searchers, xp.minimum(lengths, limits))
        xp.put(waiting, searchers, False)
        lucky = xp.flatnonzero(targets >= 0)
        exits.append(Edges(*(xp.take(part, lucky) for part in (searchers, targets, lengths))))
        xp.put(found[:, -1], exits[-1].first, exits[-1].second)
        xp.minimum_at(shortest, xp.take(pieces, exits[-1].first), exits[-1].squared)

    every = Edges(*(xp.concatenate(parts) for parts in zip(*exits, strict=True)))
    return _chosen(xp, every, every.squared == xp.take(shortest, xp.take(pieces, every.first)))


def _first_exits(xp: Arrays, exits: Edges, ranks: Array, pieces: Array, count: int) -> Edges:
    """Among equally short exits keep each piece's first, and only once if both ends chose it."""
    first_ranks, second_ranks = xp.take(ranks, exits.first), xp.take(ranks, exits.second)
    pairs = xp.minimum(first_ranks, second_ranks).astype(np.int64) << 32 | xp.maximum(
        first_ranks, second_ranks
    )
    own, other = xp.take(pieces, exits.first), xp.take(pieces, exits.second)
    least = xp.full(count, NO_EDGE, np.int64)
    xp.minimum_at(least, own, pairs)
    repeated = (pairs == xp.take(least, other)) & (other < own)
    return _chosen(xp, exits, (pairs == xp.take(least, own)) & ~repeated)


def _chosen(xp: Arrays, edges: Edges, mask: Array) -> Edges:
    kept = xp.flatnonzero(mask)
    return Edges(
        xp.take(edges.first, kept).astype(np.int32),
        xp.take(edges.second, kept),
        xp.take(edges.squared, kept),
    )
