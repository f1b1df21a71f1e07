"""Exact search in many dimensions: blocks of points, pruned by their bounding balls."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gpuclust.backends.coordinates import Coordinates
from gpuclust.backends.cpu.block_order import block_order, rough_lengths, rough_squared
from gpuclust.backends.cpu.block_scan import (
    PANEL,
    STEPS,
    Batch,
    Blocks,
    new_batch,
    scan_block,
    settle_pool,
)
from gpuclust.backends.cpu.candidates import BALL_MARGIN, TINY_SQUARE, write_nearest
from gpuclust.backends.cpu.jit import compiled, helper, inlined, read_only
from gpuclust.backends.cpu.prefetch import row_ahead
from gpuclust.backends.cpu.tree import common_groups
from gpuclust.backends.cpu.widening import Stored, prefetch_point, widen
from gpuclust.backends.protocol import Backend
from gpuclust.backends.search_protocol import MIXED_GROUPS

# Queries that share each pass over a block. Centred, they fit the second-level cache.
BATCH_SIZE = 192

# Roughly a quarter of a second of products, should nothing be pruned.
CHUNK_PRODUCTS = 1 << 33


@dataclass(frozen=True)
class BlockIndex:
    """Implements `CellIndex`."""

    blocks: Blocks
    order: np.ndarray

    block_cells: np.ndarray
    """Ascending."""

    @property
    def ranks(self) -> np.ndarray:
        return self.blocks.ranks

    @classmethod
    def build(
        cls,
        backend: Backend,
        points: Coordinates,
        ranks: np.ndarray,
        cells: np.ndarray | None = None,
    ) -> Self:
        order, bounds = block_order(backend, points, cells)
        count = len(bounds) - 1
        first_panel = np.concatenate([[0], np.cumsum(-(-np.diff(bounds) // PANEL))])
        blocks = Blocks(
            points=Stored.of(points.take(backend.xp, order)),
            ranks=ranks[order],
            groups=np.arange(len(points), dtype=np.int32),
            block_groups=np.full(count, MIXED_GROUPS, np.int32),
            floors=np.zeros(len(points)),
            bounds=bounds,
            centres=np.empty((count, points.columns)),
            radii=np.empty(count),
            first_panel=first_panel,
            panels=np.zeros((first_panel[-1], -(-points.columns // 2), PANEL), np.int32),
            offsets=np.zeros((first_panel[-1], PANEL), np.float32),
        )

        def pack(block: int, _: int) -> None:
            rows = np.empty((bounds[block + 1] - bounds[block], points.columns))
            _pack(blocks, block, rows, blocks.panels.view(np.int16))

        backend.map_chunks(pack, count, item_bytes=1, most=1)
        return cls(
            blocks, order, np.zeros(count, np.int32) if cells is None else cells[order[bounds[:-1]]]
        )

    def regrouped(self, groups: np.ndarray, floors: np.ndarray | None = None) -> Self:
        block_groups = common_groups(groups, self.blocks.bounds[:-1])
        floors = np.zeros(len(groups)) if floors is None else floors
        blocks = self.blocks._replace(groups=groups, block_groups=block_groups, floors=floors)
        return replace(self, blocks=blocks)

    def nearest_of_all(self, k: int, stage: str | None) -> None:
        return None

    def nearest_of_all_in(self, k: int, cells: np.ndarray, stage: str | None) -> None:
        return None

    def chunk_rows(self, k: int) -> int:
        values = len(self.order) * self.blocks.centres.shape[1]
        return int(np.clip(CHUNK_PRODUCTS // values, BATCH_SIZE // 8, BATCH_SIZE))

    def nearest(
        self, queries: np.ndarray, k: int, avoid: np.ndarray, limits: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        squared = np.empty((len(queries), k))
        found = np.empty((len(queries), k), np.int32)
        for start in range(0, len(queries), BATCH_SIZE):
            rows = slice(start, start + BATCH_SIZE)
            batch = new_batch(read_only(queries[rows]), k, avoid[rows], limits[rows])
            pivot = batch.queries[len(batch.queries) // 2]
            spread = rough_lengths(batch.queries, pivot)
            reach = rough_lengths(self.blocks.centres, pivot)
            route = np.argsort(reach)
            _visit_all(self.blocks, batch, route, reach, spread)
            _write_results(self.blocks, batch, squared[rows], found[rows])
        return squared, found

    def nearest_in(
        self, queries: np.ndarray, k: int, avoid: np.ndarray, limits: np.ndarray, cells: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        squared = np.empty((len(queries), k))
        found = np.empty((len(queries), k), np.int32)
        batch = new_batch(read_only(queries), k, avoid, limits)
        # Each query first meets its first cell, which gives it a limit that filters the others.
        for columns in (cells[:, :1], cells[:, 1:]):
            visits = np.argsort(columns, axis=None)
            visited, starts = np.unique(columns.ravel()[visits], return_index=True)
            spans = [np.searchsorted(self.block_cells, visited, side) for side in ("left", "right")]
            rows = visits // max(1, columns.shape[1])
            _visit_cells(self.blocks, batch, *spans, np.append(starts, len(rows)), rows)
        _write_results(self.blocks, batch, squared, found)
        return squared, found


@compiled
def _pack(blocks: Blocks, block: int, rows: np.ndarray, halves: np.ndarray) -> None:
    """Find a block's ball, and store its points in int16, relative to that ball.

    `rows` has room for the block's points, and `halves` is `panels` as int16.
    """
    centre, columns = blocks.centres[block], blocks.points.columns
    centre[:] = 0.0
    for item in range(len(rows)):
        prefetch_point(blocks.points, blocks.bounds[block] + row_ahead(item, len(rows)))
        widen(blocks.points, blocks.bounds[block] + item, rows[item])
        for column in range(columns):
            centre[column] += rows[item, column]
    for column in range(columns):
        centre[column] /= len(rows)
    longest = 0.0
    for row in rows:
        longest = max(longest, rough_squared(row, centre))
    radius = math.sqrt(longest + TINY_SQUARE)
    blocks.radii[block] = radius

    for item in range(len(rows)):
        panel, lane = blocks.first_panel[block] + item // PANEL, item % PANEL
        squared = 0.0
        for column in range(columns):
            value = (rows[item, column] - centre[column]) / radius
            halves[panel, column // 2, 2 * lane + column % 2] = np.int16(np.rint(value * STEPS))
            squared += value * value
        blocks.offsets[panel, lane] = -0.5 * squared


@inlined
def _out_of_reach(distance: float, radius: float, limit: float) -> bool:
    """Whether a ball whose centre lies `distance` away holds nothing within a squared limit."""
    return distance * (1 - BALL_MARGIN) > (radius + math.sqrt(limit + 2 * TINY_SQUARE)) * (
        1 + BALL_MARGIN
    )


@helper
def _nearest_block(
    blocks: Blocks,
    query: np.ndarray,
    avoid: int,
    route: np.ndarray,
    reach: np.ndarray,
    spread: float,
) -> int:
    nearest = -1
    least = np.inf
    for block in route:
        if reach[block] - spread > least:
            break
        if blocks.block_groups[block] != avoid:
            distance = math.sqrt(rough_squared(query, blocks.centres[block]))
            if distance < least:
                nearest = block
                least = distance
    return nearest


@inlined
def _enlist(blocks: Blocks, block: int, batch: Batch, row: int, count: int) -> int:
    """Make a query the next active one if the block's ball is within its reach. Counts them."""
    distance = math.sqrt(rough_squared(batch.queries[row], blocks.centres[block]) + TINY_SQUARE)
    if _out_of_reach(distance, blocks.radii[block], batch.limits[row]):
        return count
    batch.active[count] = row
    batch.distances[count] = distance
    return count + 1


@compiled
def _visit_all(
    blocks: Blocks, batch: Batch, route: np.ndarray, reach: np.ndarray, spread: np.ndarray
) -> None:
    """`reach` and `spread` are the blocks' and the queries' distances from one pivot."""
    queries = batch.queries
    for row in range(len(queries)):
        home = _nearest_block(blocks, queries[row], batch.avoid[row], route, reach, spread[row])
        batch.homes[row] = home

    # Each query first meets its nearest block, which gives it a limit that prunes the others.
    for at_home in (True, False):
        for block in route:
            radius = blocks.radii[block]
            count = np.int64(0)
            for row in range(len(queries)):
                if (
                    (batch.homes[row] == block) == at_home
                    and blocks.block_groups[block] != batch.avoid[row]
                    and not _out_of_reach(reach[block], radius + spread[row], batch.limits[row])
                ):
                    count = _enlist(blocks, block, batch, row, count)
            if count:
                scan_block(blocks, block, batch, count)


@compiled
def _visit_cells(
    blocks: Blocks,
    batch: Batch,
    first_blocks: np.ndarray,
    last_blocks: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
) -> None:
    """The queries `rows[starts[c] : starts[c + 1]]` visit the c-th range of blocks."""
    for cell in range(len(first_blocks)):
        for block in range(first_blocks[cell], last_blocks[cell]):
            count = np.int64(0)
            for row in rows[starts[cell] : starts[cell + 1]]:
                count = _enlist(blocks, block, batch, row, count)
            if count:
                scan_block(blocks, block, batch, count)


@compiled
def _write_results(blocks: Blocks, batch: Batch, squared: np.ndarray, found: np.ndarray) -> None:
    for row in range(len(squared)):
        size = settle_pool(blocks, batch, row)
        write_nearest(
            batch.keys[row], batch.positions[row], size, blocks.ranks, squared[row], found[row]
        )
