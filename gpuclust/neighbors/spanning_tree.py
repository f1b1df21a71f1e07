"""The exact Euclidean minimum spanning tree, by Borůvka rounds.

In each round every piece takes its first edge out, in the order (length, lower rank, higher
rank). That order is total, so the tree is unique and does not depend on the backend.
"""

import numpy as np

from gpuclust import progress
from gpuclust.backends import Array, Arrays, Backend, Coordinates
from gpuclust.backends.graph_protocol import NO_COLUMN, Edges, Exits
from gpuclust.backends.memory import require_memory
from gpuclust.backends.search_protocol import NOT_FOUND
from gpuclust.neighbors.coordinates import extent, rescaled, safe_scale, scaled
from gpuclust.neighbors.distinct import distinct_points, distinct_rows, repeats_seldom
from gpuclust.neighbors.space import Searchable, Space

# With this many neighbours listed, few points must search again until the pieces are large.
LISTED_NEIGHBORS = 6

# One searcher in this many goes first, to find a limit that spares the others most of the work.
SCOUT_STRIDE = 64

# The listed neighbours, and a round's arrays.
ROW_BYTES = 12 * LISTED_NEIGHBORS + 150


def spanning_tree(space: Searchable, floors: Array | None = None) -> Edges:
    """The tree's edges, as positions and squared lengths, in no set order.

    With `floors`, no squared length counts as less than the floor of either end, and ties go by
    no stated rule.
    """
    xp, everyone = space.backend.xp, space.backend.xp.arange(len(space))
    if len(space) == 1:
        return Edges(everyone[:0], everyone[:0], xp.empty(0, np.float64))
    lifted = space if floors is None else space.regrouped(everyone, floors)
    squared, found = lifted.table(everyone, min(LISTED_NEIGHBORS, len(space) - 1))
    if floors is not None:
        squared = xp.maximum(squared, floors[:, None])
    return grow_tree(space, squared, found, floors)


def grow_tree(space: Searchable, squared: Array, found: Array, floors: Array | None) -> Edges:
    """`spanning_tree`, from a table that it uses up.

    Each row rises, and no edge of its point that it leaves out is shorter than its last. A point
    may list itself.
    """
    xp, primitives, count = space.backend.xp, space.backend.graph, len(space)
    tree = Edges(xp.empty(count, np.int32), xp.empty(count, np.int32), xp.empty(count, np.float64))
    names = xp.arange(count)
    with progress.stage("Growing the spanning tree", count - 1) as advance:
        while count > 1:
            exits = primitives.shortest_exits(found, squared, names)
            _search_for_exits(space, squared, found, floors, names, exits)
            joins = primitives.join_by_exits(found, squared, names, exits, space.ranks, tree)
            count -= joins
            advance(joins)
    return Edges(*(part[1:] for part in tree))  # The first point names the last piece.


def row_spanning_tree(backend: Backend, rows: Coordinates) -> tuple[Array, Array]:
    """The tree over rows that may repeat, as `sorted_edges` gives it. Ties go by row number."""
    xp = backend.xp
    require_memory(
        backend, len(rows) * ROW_BYTES, f"A tree over {len(rows):,} rows", "Use fewer rows."
    )
    scale = safe_scale(extent(backend, rows))
    rows = rescaled(backend, rows, scale)
    # A few copies of a row list each other, and so join like any other points.
    if repeats_seldom(backend, rows, LISTED_NEIGHBORS):
        tree = _by_rank(backend, rows, xp.arange(len(rows)))
    else:
        tree = _with_repeats(backend, rows)
    edges, lengths = sorted_edges(xp, tree)
    return edges, scaled(lengths, 1 / scale)


def _by_rank(backend: Backend, points: Coordinates, ranks: Array) -> Edges:
    xp, space = backend.xp, Space.build(backend, points, ranks)
    first, second, squared = spanning_tree(space)
    return Edges(xp.take(space.ranks, first), xp.take(space.ranks, second), squared)


def _with_repeats(backend: Backend, rows: Coordinates) -> Edges:
    """Span the first row of each kind, and hang the others on it."""
    xp = backend.xp
    ranks, first_rows = distinct_points(backend, rows)
    originals = xp.take(first_rows, ranks)
    is_repeat = originals != xp.arange(len(rows))
    repeats = xp.flatnonzero(is_repeat).astype(np.int32)
    kept = xp.flatnonzero(~is_repeat).astype(np.int32)
    tree = _by_rank(backend, rows.take(xp, kept), kept)
    hung = Edges(xp.take(originals, repeats), repeats, xp.full(len(repeats), 0.0, np.float64))
    return Edges(*map(xp.concatenate, zip(hung, tree, strict=True)))


def sorted_edges(xp: Arrays, edges: Edges) -> tuple[Array, Array]:
    """Each edge once, as int64 (lower end, higher end), by length and ends; and the lengths."""
    low, high = xp.minimum(edges.first, edges.second), xp.maximum(edges.first, edges.second)
    ends = xp.concatenate([low[:, None], high[:, None]], axis=1).astype(np.int64)
    if len(ends) == 0:
        return ends, edges.squared
    keys = xp.concatenate([edges.squared[:, None], ends.astype(np.float64)], axis=1)
    order = distinct_rows(xp, keys).first_rows
    return xp.take(ends, order), xp.sqrt(xp.take(edges.squared, order))


def _search_for_exits(
    space: Searchable,
    squared: Array,
    found: Array,
    floors: Array | None,
    names: Array,
    exits: Exits,
) -> None:
    """Add to `exits` those that the table does not list, wherever they could be the shortest.

    A point whose listed neighbours are all in its own piece has no exit shorter than its last
    column. It searches only if that could match its piece's best, and the outcome replaces that
    column for later rounds: either its exit, or the limit within which it has none.
    """
    xp = space.backend.xp
    bounds, last_column = squared[:, -1], found.shape[1] - 1

    def waiting_in(start: int, stop: int) -> Array:
        is_near = bounds[start:stop] <= xp.take(exits.shortest, names[start:stop])
        return xp.flatnonzero((exits.columns[start:stop] == NO_COLUMN) & is_near) + start

    waiting = xp.concatenate(space.backend.map_chunks(waiting_in, len(names), item_bytes=32))
    if len(waiting) == 0:
        return
    grouped = space.regrouped(names, floors)

    def limits_of(points: Array) -> Array:
        return xp.take(exits.shortest, xp.take(names, points))

    def search(searchers: Array) -> None:
        limits = limits_of(searchers)
        lengths, targets = (part[:, 0] for part in grouped.table(searchers, 1, limits))
        if floors is not None:
            lengths = xp.maximum(lengths, xp.take(floors, searchers))
        lucky = targets != NOT_FOUND
        xp.put(bounds, searchers, xp.minimum(lengths, limits))
        xp.put(found[:, -1], searchers, xp.where(lucky, targets, searchers.astype(np.int32)))
        xp.put(exits.columns, searchers, xp.where(lucky, last_column, NO_COLUMN).astype(np.int32))
        xp.minimum_at(exits.shortest, xp.take(names, searchers), lengths)

    search(waiting[::SCOUT_STRIDE])
    hopeful = xp.take(bounds, waiting) <= limits_of(waiting)
    hopeful[::SCOUT_STRIDE] = False
    if len(others := xp.flatnonzero(hopeful)):
        search(xp.take(waiting, others))
