"""Exact search in few dimensions: a tree of boxes, eight children to a node.

One vector step measures a query against a node's eight boxes, or against a leaf's 32 points.
Rounding is monotone, and both sums run over the columns in the same order, so the distance to a
box never exceeds the deciding distance to a point inside it. Pruning needs no margin.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from gpuclust.backends.cpu import lanes
from gpuclust.backends.cpu.candidates import (
    BALL_MARGIN,
    COUNT_LANES,
    LARGEST_KEY,
    TINY_SQUARE,
    full_size,
    new_pools,
    next_thinning,
    thin,
    write_nearest,
)
from gpuclust.backends.cpu.jit import compiled, helper, inlined, read_only
from gpuclust.backends.cpu.tree_order import LEAF_SIZE, tree_order
from gpuclust.backends.protocol import Backend
from gpuclust.backends.search_protocol import MIXED_GROUPS, Norm, tree_level_sizes, tree_points_seen

FAN_OUT = 8

EUCLIDEAN, MANHATTAN, CHEBYSHEV = map(int, Norm)

# 2^31 points make nine levels, and each leaves fewer than FAN_OUT nodes waiting.
STACK_SIZE = 10 * FAN_OUT

# A query first tries the last one's squared radius times this, which spares it most thinning.
# From 2 to 8 columns and for k from 8 to 64, anything between 1.5 and 2.2 does about as well.
GUESS_FACTOR = 1.7

# A query that finds nothing looks this many times its squared limit ahead, if the query SCOUTED
# places on is of its group too.
SCOUT_FACTOR = 2.0
SCOUTED = 32

# Some tens of milliseconds of work.
CHUNK_DISTANCES = 1 << 24


@dataclass(frozen=True)
class TreeIndex:
    """Implements `SearchIndex`. Nodes are numbered level by level from the root, leaves last."""

    order: np.ndarray
    ranks: np.ndarray
    leaves: np.ndarray
    """(leaf, column, LEAF_SIZE) float32 or float64 coordinates, padded with infinity."""
    boxes: np.ndarray
    """(inner node, column, low or high, FAN_OUT) bounds of the children; absent ones are empty."""
    first_child: np.ndarray
    groups: np.ndarray
    node_groups: np.ndarray
    floors: np.ndarray
    """Padded to whole leaves, or empty."""
    norm: Norm

    @classmethod
    def build(cls, backend: Backend, points: np.ndarray, ranks: np.ndarray, norm: Norm) -> Self:
        order = tree_order(backend, points)
        sizes = tree_level_sizes(len(points), LEAF_SIZE, FAN_OUT)
        starts = np.cumsum(sizes)
        first_child = np.concatenate(
            [
                start + FAN_OUT * np.arange(size)
                for start, size in zip(starts, sizes[:-1], strict=False)
            ]
        )

        leaves, low, high = pack_leaves(points, order)
        levels = []
        for _ in sizes[:-1]:
            low, high = _by_parent(low, np.inf), _by_parent(high, -np.inf)
            levels.append(np.stack([low, high], axis=1).transpose(0, 3, 1, 2))
            low, high = low.min(axis=1), high.max(axis=1)
        boxes = np.ascontiguousarray(np.concatenate(levels[::-1]))
        groups = np.arange(len(points), dtype=np.int32)
        node_groups = np.full(starts[-1], MIXED_GROUPS, np.int32)
        return cls(
            order, ranks[order], leaves, boxes, first_child, groups, node_groups, np.empty(0), norm
        )

    def regrouped(self, groups: np.ndarray, floors: np.ndarray | None = None) -> Self:
        levels = [common_groups(groups, np.arange(0, len(groups), LEAF_SIZE))]
        while len(levels) == 1 or len(levels[0]) > 1:
            levels.insert(0, common_groups(levels[0], np.arange(0, len(levels[0]), FAN_OUT)))
        padded = np.empty(0) if floors is None else np.pad(floors, (0, -len(floors) % LEAF_SIZE))
        return replace(self, groups=groups, node_groups=np.concatenate(levels), floors=padded)

    def nearest_of_all(self, k: int, stage: str | None) -> None:
        return None

    def chunk_rows(self, k: int) -> int:
        return max(
            16, CHUNK_DISTANCES // tree_points_seen(len(self.order), self.leaves.shape[1], k)
        )

    def nearest(
        self, queries: np.ndarray, k: int, avoid: np.ndarray, limits: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        squared = np.empty((len(queries), k))
        found = np.empty((len(queries), k), np.int32)
        keys, positions = new_pools(1, k)
        tree = (
            self.leaves,
            self.boxes,
            self.first_child,
            self.node_groups,
            self.groups,
            self.floors,
            int(self.norm),
            self.ranks,
        )
        scratch = (
            keys[0],
            positions[0],
            np.empty(STACK_SIZE, np.int64),
            *np.empty((2, STACK_SIZE)),
        )
        _search(tree, scratch, read_only(queries), avoid, limits, squared, found)
        return squared, found


def common_groups(groups: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """For each run that begins at one of `starts`, its only group or MIXED_GROUPS."""
    lowest = np.minimum.reduceat(groups, starts)
    return np.where(lowest == np.maximum.reduceat(groups, starts), lowest, MIXED_GROUPS)


def pack_leaves(points: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Store each run of LEAF_SIZE points by column. Also returns the runs' boxes."""
    count = -(-len(order) // LEAF_SIZE)
    leaves = np.empty((count, points.shape[1], LEAF_SIZE), points.dtype)
    low, high = np.empty((2, count, points.shape[1]))
    _fill_leaves(points, order, leaves, low, high)
    return leaves, low, high


def _by_parent(bounds: np.ndarray, padding: float) -> np.ndarray:
    padded = np.pad(bounds, ((0, -len(bounds) % FAN_OUT), (0, 0)), constant_values=padding)
    return padded.reshape(-1, FAN_OUT, bounds.shape[1])


@compiled
def _fill_leaves(
    points: np.ndarray, order: np.ndarray, leaves: np.ndarray, low: np.ndarray, high: np.ndarray
) -> None:
    for leaf in range(len(leaves)):
        size = min(LEAF_SIZE, len(order) - leaf * LEAF_SIZE)
        for column in range(points.shape[1]):
            least = np.inf
            greatest = -np.inf
            for lane in range(size):
                value = points[order[leaf * LEAF_SIZE + lane], column]
                leaves[leaf, column, lane] = value
                least = min(least, value)
                greatest = max(greatest, value)
            for lane in range(size, LEAF_SIZE):
                leaves[leaf, column, lane] = np.inf
            low[leaf, column] = least
            high[leaf, column] = greatest


@inlined
def measure_leaf(leaves: np.ndarray, leaf: int, query: np.ndarray) -> lanes.Lanes:
    """Deciding distances from `query` to the points of a leaf."""
    offset = leaf * len(query) * LEAF_SIZE
    difference = lanes.subtract(lanes.widened(lanes.load(leaves, offset, LEAF_SIZE)), query[0])
    total = lanes.multiply(difference, difference)
    for column in range(1, len(query)):
        offset += LEAF_SIZE
        values = lanes.widened(lanes.load(leaves, offset, LEAF_SIZE))
        difference = lanes.subtract(values, query[column])
        total = lanes.add(total, lanes.multiply(difference, difference))
    return total


@inlined
def _gathered(total: lanes.Lanes, magnitudes: lanes.Lanes, norm: int) -> lanes.Lanes:
    """One more column of a norm other than the Euclidean."""
    return lanes.add(total, magnitudes) if norm == MANHATTAN else lanes.maximum(total, magnitudes)


@inlined
def _magnitudes(leaves: np.ndarray, offset: int, value: float) -> lanes.Lanes:
    values = lanes.widened(lanes.load(leaves, offset, LEAF_SIZE))
    return lanes.absolute(lanes.subtract(values, value))


@inlined
def _measure_leaf_by(leaves: np.ndarray, leaf: int, query: np.ndarray, norm: int) -> lanes.Lanes:
    if norm == EUCLIDEAN:
        return measure_leaf(leaves, leaf, query)
    offset = leaf * len(query) * LEAF_SIZE
    total = _magnitudes(leaves, offset, query[0])
    for column in range(1, len(query)):
        offset += LEAF_SIZE
        total = _gathered(total, _magnitudes(leaves, offset, query[column]), norm)
    return lanes.multiply(total, total)


@inlined
def _gaps(boxes: np.ndarray, offset: int, value: float) -> lanes.Lanes:
    below = lanes.subtract(lanes.load(boxes, offset, FAN_OUT), value)
    above = lanes.subtract(value, lanes.load(boxes, offset + FAN_OUT, FAN_OUT))
    return lanes.maximum(lanes.maximum(below, above), 0.0)


@inlined
def _measure_children(boxes: np.ndarray, node: int, query: np.ndarray, norm: int) -> lanes.Lanes:
    offset = node * len(query) * 2 * FAN_OUT
    total = _gaps(boxes, offset, query[0])
    if norm == EUCLIDEAN:
        total = lanes.multiply(total, total)
        for column in range(1, len(query)):
            offset += 2 * FAN_OUT
            gap = _gaps(boxes, offset, query[column])
            total = lanes.add(total, lanes.multiply(gap, gap))
        return total
    for column in range(1, len(query)):
        offset += 2 * FAN_OUT
        total = _gathered(total, _gaps(boxes, offset, query[column]), norm)
    return lanes.multiply(total, total)


@helper
def _gather(
    tree: tuple, scratch: tuple, query: np.ndarray, k: int, avoid: int, limit: float, thin_at: int
) -> int:
    """Fill the pool with the k nearest points and a few more, walking nearer boxes first."""
    leaves, boxes, first_child, node_groups, groups, floors, norm, ranks = tree
    keys, positions, waiting, waiting_keys, measured = scratch
    size = 0
    waiting[0] = 0
    waiting_keys[0] = 0.0
    top = 1
    while top > 0:
        top -= 1
        node = waiting[np.uint64(top)]
        if waiting_keys[np.uint64(top)] > limit or node_groups[np.uint64(node)] == avoid:
            continue
        if node < len(boxes):
            distances = _measure_children(boxes, node, query, norm)
            lanes.store(measured, 0, distances)
            within = lanes.mask_at_most(distances, limit)
            bottom = top
            while within:
                child = lanes.lowest_bit(within)
                within &= within - 1
                key = measured[np.uint64(child)]
                slot = top
                while slot > bottom and waiting_keys[np.uint64(slot - 1)] < key:
                    waiting_keys[np.uint64(slot)] = waiting_keys[np.uint64(slot - 1)]
                    waiting[np.uint64(slot)] = waiting[np.uint64(slot - 1)]
                    slot -= 1
                waiting_keys[np.uint64(slot)] = key
                waiting[np.uint64(slot)] = first_child[np.uint64(node)] + child
                top += 1
            continue
        leaf = node - len(boxes)
        distances = _measure_leaf_by(leaves, leaf, query, norm)
        if len(floors):
            distances = lanes.maximum(distances, lanes.load(floors, leaf * LEAF_SIZE, LEAF_SIZE))
        lanes.store(measured, 0, distances)
        within = lanes.mask_at_most(distances, limit)
        while within:
            lane = lanes.lowest_bit(within)
            within &= within - 1
            position = leaf * LEAF_SIZE + lane
            keys[np.uint64(size)] = measured[np.uint64(lane)]
            positions[np.uint64(size)] = position
            size += groups[np.uint64(position)] != avoid
        if size >= thin_at:
            size, limit = thin(keys, positions, size, k, ranks)
            thin_at = next_thinning(size, k)
    return size


@inlined
def _clearance(
    tree: tuple, scratch: tuple, query: np.ndarray, k: int, avoid: int, limit: float
) -> float:
    """The distance to the nearest point, floors aside, looking somewhat beyond a squared limit."""
    least = min(limit * SCOUT_FACTOR, LARGEST_KEY)
    leaves, boxes, first_child, node_groups, groups, floors, norm, ranks = tree
    plain = (leaves, boxes, first_child, node_groups, groups, floors[:0], norm, ranks)
    for slot in range(_gather(plain, scratch, query, k, avoid, least, k)):
        least = min(least, scratch[0][slot])
    return math.sqrt(least)


@inlined
def _is_clear(
    queries: np.ndarray, row: int, limit: float, scout: int, clearance: float, norm: int
) -> bool:
    """Whether a query's whole reach lies within the scout's clearance."""
    if clearance == 0:
        return False
    squares, magnitudes = TINY_SQUARE, 0.0
    for column in range(queries.shape[1]):
        squares += (queries[row, column] - queries[scout, column]) ** 2
        magnitudes += abs(queries[row, column] - queries[scout, column])
    # The Euclidean distance also bounds Chebyshev's.
    apart = magnitudes if norm == MANHATTAN else math.sqrt(squares)
    return (apart + math.sqrt(limit + TINY_SQUARE)) * (1 + BALL_MARGIN) < clearance


@compiled
def _search(
    tree: tuple,
    scratch: tuple,
    queries: np.ndarray,
    avoid: np.ndarray,
    limits: np.ndarray,
    squared: np.ndarray,
    found: np.ndarray,
) -> None:
    norm, ranks = tree[-2:]
    keys, positions = scratch[:2]
    k = found.shape[1]
    guess = np.inf
    scout: Any = np.int64(0)
    clearance = 0.0  # The query `scout` has no point nearer than this.
    for row in range(len(queries)):
        limit = min(limits[row], LARGEST_KEY)
        size = 0
        if avoid[row] != avoid[scout] or not _is_clear(queries, row, limit, scout, clearance, norm):
            # Finding k points within a guessed radius proves that the nearest k lie within it.
            if guess < limit:
                size = _gather(tree, scratch, queries[row], k, avoid[row], guess, full_size(k))
            if size < k:
                size = _gather(tree, scratch, queries[row], k, avoid[row], limit, k)
            # Deep inside a large group, one wider look spares the next queries their own.
            if size == 0 and row + SCOUTED < len(queries) and avoid[row + SCOUTED] == avoid[row]:
                scout = row
                clearance = _clearance(tree, scratch, queries[row], k, avoid[row], limit)
        if size > k + k // 2 + COUNT_LANES:
            size, _ = thin(keys, positions, size, k, ranks)
        write_nearest(keys, positions, size, ranks, squared[row], found[row])
        guess = squared[row, k - 1] * GUESS_FACTOR
