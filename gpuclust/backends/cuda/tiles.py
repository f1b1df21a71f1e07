"""Launchers of the pruned search in many dimensions: kernels/tile_*.cu."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from gpuclust.backends.arrays import Array
from gpuclust.backends.coordinates import Coordinates
from gpuclust.backends.cuda.convert import as_arguments, as_optional
from gpuclust.backends.cuda.device import BLOCK_THREADS, Device, blocks_for
from gpuclust.backends.cuda.lists import empty_lists
from gpuclust.backends.cuda.sources import KernelFile
from gpuclust.backends.cuda.tree import common_groups, tree_order
from gpuclust.backends.search_protocol import MIXED_GROUPS

BUILD = KernelFile(
    "tile_build.cu", "tile_centres", "tile_radii", "pack_tiles", "nearest_tiles", "count_visits"
)
SEARCH = KernelFile("tile_search.cu", "search_tiles")

# These two repeat kernels/tile_search.cu.
TILE_QUERIES = 64
TILE_POINTS = 128

# Products in one launch, should nothing be pruned: about 100 ms at 10 TFLOP/s.
LAUNCH_PRODUCTS = 1 << 39


def filter_margin(columns: int) -> float:
    """The relative error that the float32 filter allows for.

    It has two rows a and b, each measured from a centre near them, and estimates their
    squared distance as |a|² + |b|² - 2 a·b. Let u = 2^-24. Rounding the coordinates, and summing
    the products in any order, moves each of the three sums by at most about (columns + 3) u times
    the sum of its terms' magnitudes. As 2 |a·b| <= |a|² + |b|², the estimate is off by at most
    (2 columns + 6) u (|a|² + |b|²). The margin is over twice that, which also covers higher
    orders, the rounding of the test itself, and that of the deciding distance.
    """
    return (4 * columns + 32) * 2.0**-24


class Tiles(NamedTuple):
    """kernels/tile_build.cu describes the arrays."""

    packed: Array
    norms: Array
    centres: Array
    radii: Array
    scale: float


def _make_tiles(
    device: Device, points: Coordinates, order: Array, rows: int, scale: float | None
) -> Tiles:
    """With no `scale`, takes the power of two that brings the median radius below 1."""
    xp = device.xp
    count, columns = len(order), points.columns
    tiles = blocks_for(count, rows)
    centres, radii = xp.empty((columns, tiles), np.float64), xp.empty(tiles, np.float64)
    shared = (
        *as_arguments(device, points),
        order,
        np.int64(count),
        np.int32(columns),
        np.int32(rows),
        np.int64(tiles),
        centres,
    )
    device.launch_threads(BUILD, "tile_centres", tiles * columns, *shared)
    device.launch_warps(BUILD, "tile_radii", tiles, *shared, radii)
    if scale is None:
        scale = math.ldexp(1.0, -math.frexp(xp.item(xp.sort(radii), tiles // 2))[1])
    packed, norms = xp.empty((tiles, columns, rows), np.float32), xp.empty(tiles * rows, np.float32)
    device.launch_threads(
        BUILD, "pack_tiles", tiles * rows, *shared, np.float64(scale), packed, norms
    )
    return Tiles(packed, norms, centres, radii, scale)


def mean_row(device: Device, points: Coordinates, rows: Array) -> Array:
    """The mean of some rows, as a column."""
    count, columns = len(rows), points.columns
    mean = device.xp.empty((columns, 1), np.float64)
    shape = (np.int64(count), np.int32(columns), np.int32(count), np.int64(1))
    device.launch_threads(
        BUILD, "tile_centres", columns, *as_arguments(device, points), rows, *shape, mean
    )
    return mean


@dataclass(frozen=True)
class TileIndex:
    """Implements `CellIndex`."""

    device: Device
    points: Coordinates
    order: Array
    ranks: Array
    tiles: Tiles
    groups: Array
    tile_groups: Array
    cells: Array
    """By position, and ascending."""
    floors: Array | None = None

    @classmethod
    def build(
        cls, device: Device, points: Coordinates, ranks: Array, cells: Array | None = None
    ) -> Self:
        xp = device.xp
        if cells is None:
            order, cells = (
                tree_order(device, points, TILE_QUERIES),
                xp.full(len(points), 0, np.int32),
            )
        else:
            order, cells = xp.argsort(cells).astype(np.int32), xp.sort(cells)
        tiles = _make_tiles(device, points, order, TILE_POINTS, None)
        tile_groups = xp.full(len(tiles.radii), MIXED_GROUPS, np.int32)
        return cls(
            device,
            points,
            order,
            xp.take(ranks, order),
            tiles,
            xp.arange(len(order)),
            tile_groups,
            cells,
        )

    def regrouped(self, groups: Array, floors: Array | None = None) -> Self:
        tile_groups = common_groups(self.device, groups, TILE_POINTS)
        return replace(self, groups=groups, tile_groups=tile_groups, floors=floors)

    def nearest_of_all(self, k: int, stage: str | None) -> None:
        return None

    def nearest_of_all_in(self, k: int, cells: Array, stage: str | None) -> None:
        return None

    def chunk_rows(self, k: int) -> int:
        return len(self.order)

    def nearest(self, queries: Array, k: int, avoid: Array, limits: Array) -> tuple[Array, Array]:
        return self._search(queries, k, avoid, limits, None)

    def nearest_in(
        self, queries: Array, k: int, avoid: Array, limits: Array, cells: Array
    ) -> tuple[Array, Array]:
        return self._search(queries, k, avoid, limits, cells)

    def _search(
        self, queries: Array, k: int, avoid: Array, limits: Array, probes: Array | None
    ) -> tuple[Array, Array]:
        device, own = self.device, self.tiles
        count, columns = queries.shape
        whole = Coordinates.of(device.xp, queries)
        asked = _make_tiles(device, whole, whole.rows, TILE_QUERIES, own.scale)
        avoided = common_groups(device, avoid, TILE_QUERIES)
        homes = self._nearest_tiles(asked, avoided)
        squared, found = empty_lists(device, count, k)
        arguments = (
            *as_arguments(device, self.points),
            *(self.order, np.int64(len(self.order)), own.packed, own.centres, own.radii),
            *(self.tile_groups, self.groups, self.ranks, *as_optional(device, self.floors)),
            *(queries, np.int64(count), asked.packed, asked.norms, asked.centres, asked.radii),
            *(avoided, homes, avoid, limits, self.cells),
            *((avoid, np.int32(0)) if probes is None else (probes, np.int32(probes.shape[1]))),
            *(np.int32(columns), np.float64(own.scale), np.float32(filter_margin(columns))),
        )
        steps = 1 << (len(own.radii) - 1).bit_length()
        stride = LAUNCH_PRODUCTS // (count * TILE_POINTS * columns)
        for part in device.in_turns(steps, stride):
            span = (np.int32(part.start), np.int32(part.stop), np.int32(k))
            device.launch(
                SEARCH, "search_tiles", len(homes), BLOCK_THREADS, *arguments, *span, squared, found
            )
        return squared, found

    def visits(self, matrix: Coordinates, rows: Array, limits: Array) -> Array:
        """int32: how many tiles a search would scan for each tile of `rows`, given its limit."""
        device, own = self.device, self.tiles
        asked = _make_tiles(device, matrix, rows, TILE_QUERIES, own.scale)
        visits = device.xp.full(len(limits), 0, np.int32)
        device.launch_threads(
            BUILD,
            "count_visits",
            len(limits) * len(own.radii),
            *(asked.centres, asked.radii, limits, np.int64(len(limits))),
            *(own.centres, own.radii, np.int64(len(own.radii)), np.int32(matrix.columns), visits),
        )
        return visits

    def _nearest_tiles(self, asked: Tiles, avoided: Array) -> Array:
        homes = self.device.xp.empty(len(avoided), np.int32)
        self.device.launch_warps(
            BUILD,
            "nearest_tiles",
            len(homes),
            *(asked.centres, avoided, np.int64(len(homes))),
            *(self.tiles.centres, self.tile_groups, np.int64(len(self.tile_groups))),
            np.int32(self.points.columns),
            homes,
        )
        return homes
