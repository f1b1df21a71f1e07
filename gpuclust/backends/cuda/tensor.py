"""Launchers of the search on tensor cores: kernels/tensor*.cu, which describe the arrays."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from gpuclust import progress
from gpuclust.backends.arrays import Array, Arrays
from gpuclust.backends.coordinates import Coordinates
from gpuclust.backends.cuda.convert import as_arguments
from gpuclust.backends.cuda.device import WARP_SIZE, Device, blocks_for
from gpuclust.backends.cuda.lists import empty_lists, every_instance, instance_for
from gpuclust.backends.cuda.sources import KernelFile
from gpuclust.backends.cuda.tiles import TileIndex, mean_row

PACK = KernelFile("tensor_pack.cu", "pack_halves")
FILTER = KernelFile("tensor_filter.cu", "filter_tiles")
LISTS = KernelFile("tensor_lists.cu", "tighten", *every_instance("decide"))

# These repeat the kernels' files.
TILE_SLOTS = 128
STEP_COLUMNS = 16
FILTER_THREADS = 128
DECIDE_THREADS = 128
EMPTY_SLOT = -1

# The proof in kernels/tensor_lists.cu needs these two.
MOST_COLUMNS = 1 << 16
LARGEST_SCALE_BITS = 400

# Points are scaled to below this power of two, which leaves queries eight times their range.
RANGE_BITS = 13

CENTRE_SAMPLE = 1024

# Products in one launch: about 100 ms at 40 TFLOP/s. And values that `decide` reads in one.
LAUNCH_PRODUCTS = 1 << 41
LAUNCH_VALUES = 1 << 32

# A block takes a run of up to this many tiles, as long as that leaves blocks to fill any GPU.
LONGEST_RUN = 16
ENOUGH_BLOCKS = 2048


def slip(columns: int) -> float:
    """The products' error, as a share of the two squared norms."""
    return (columns + 32) * 2.0**-21


def list_capacity(k: int) -> int:
    """Room for a whole first tile, and later for k held and twice k new, with chance and ties."""
    return 4 * k + TILE_SLOTS + WARP_SIZE


def query_bytes(k: int, columns: int) -> int:
    """A query's list, its result, and its rounded row."""
    return 8 * list_capacity(k) + 12 * k + 2 * columns + 128


class Halves(NamedTuple):
    """Rounded rows in their slots."""

    numbers: Array
    """int32, for each slot: a point's position, a query's number, or EMPTY_SLOT."""
    packed: Array
    norms: Array
    errors: Array
    starts: Array
    share: Array


class Found(NamedTuple):
    squared: Array
    found: Array
    overflowed: Array
    """A mask of the queries whose lists overflowed. Their rows of the result are empty."""


@dataclass(frozen=True)
class Rounding:
    """Any centre is exact, and any power of two that keeps the points within range."""

    device: Device
    centre: Array
    scale: float

    def pack(
        self, matrix: Coordinates, rows: Array, numbers: Array, whole_rows: bool = False
    ) -> Halves:
        """`rows` gives the row of `matrix` that each of the slots' `numbers` stands for."""
        xp, slots, columns = self.device.xp, len(numbers), matrix.columns
        halves = Halves(
            numbers,
            packed=xp.full(slots * steps(columns) * STEP_COLUMNS, 0, np.uint16),
            norms=xp.empty(slots, np.float64),
            errors=xp.empty(slots, np.float64),
            starts=xp.empty(slots, np.float32),
            share=xp.full(1, 0, np.float32),
        )
        slot_rows = xp.where(numbers == EMPTY_SLOT, numbers, xp.take(rows, xp.maximum(numbers, 0)))
        self.device.launch_warps(
            PACK,
            "pack_halves",
            slots,
            *as_arguments(self.device, matrix),
            *(slot_rows, np.int64(slots), np.int32(columns), np.int32(steps(columns))),
            *(self.centre, np.float64(self.scale), np.float64(slip(columns)), np.bool_(whole_rows)),
            *(halves.packed, halves.norms, halves.errors, halves.starts),
            halves.share.view(np.int32),
        )
        return halves


class Candidates:
    """Each query's list of the points that may be its neighbours, for a filter to fill."""

    def __init__(self, index: TileIndex, asked: Halves, points: Halves, count: int, k: int) -> None:
        xp = index.device.xp
        self._index, self._asked, self._share, self._k = index, asked, points.share, k
        self.capacity = list_capacity(k)
        self.floors = xp.empty(len(asked.numbers), np.float32)
        self.entries = xp.empty((count, self.capacity), np.uint64)
        self.counts = xp.full(count, 0, np.int32)
        self.tighten()

    @property
    def arguments(self) -> tuple[np.int32, Array, Array]:
        return np.int32(self.capacity), self.entries, self.counts

    def tighten(self) -> None:
        """Raise the floors to what the lists now allow, and drop what lies beyond."""
        asked, slots, columns = self._asked, len(self.floors), self._index.points.columns
        self._index.device.launch_warps(
            LISTS,
            "tighten",
            slots,
            *(asked.numbers, np.int64(slots), np.int32(columns)),
            *(asked.norms, asked.errors, self._share, np.float64(slip(columns))),
            *(np.int32(self._k), *self.arguments, self.floors),
        )

    def decide(self, queries: Coordinates, rows: Array, limits: Array) -> Found:
        """Measure the listed points. The queries are the `rows` of `queries`."""
        index, device, k = self._index, self._index.device, self._k
        columns, capacity = queries.columns, self.capacity
        squared, found = empty_lists(device, len(rows), k)
        for part in device.in_turns(len(rows), LAUNCH_VALUES // (capacity * max(columns, k))):
            count = part.stop - part.start
            device.launch(
                LISTS,
                instance_for("decide", k),
                blocks_for(count * WARP_SIZE, DECIDE_THREADS),
                DECIDE_THREADS,
                *as_arguments(device, index.points),
                *(index.order, index.ranks, np.int32(columns)),
                *as_arguments(device, queries),
                *(rows[part], limits[part], np.int64(count)),
                *(np.int32(capacity), self.entries[part], self.counts[part]),
                *(np.int32(k), squared[part], found[part]),
            )
        return Found(squared, found, self.counts > capacity)


@dataclass(frozen=True)
class TensorSearch:
    """The points of a `TileIndex`, by the same positions."""

    index: TileIndex
    rounding: Rounding
    points: Halves

    @classmethod
    def build(cls, index: TileIndex) -> Self:
        device, xp = index.device, index.device.xp
        sample = xp.contiguous(index.order[:: blocks_for(len(index.order), CENTRE_SAMPLE)])
        centre = mean_row(device, index.points, sample)
        extent = xp.max(abs(index.tiles.centres - centre) + index.tiles.radii[None, :])
        scale = math.ldexp(1.0, min(RANGE_BITS - math.frexp(extent)[1], LARGEST_SCALE_BITS))
        return cls.around(index, centre, scale)

    @classmethod
    def around(cls, index: TileIndex, centre: Array, scale: float) -> Self:
        xp, rounding = index.device.xp, Rounding(index.device, centre, scale)
        numbers = _dealt(xp, shuffle(xp, len(index.order)))
        return cls(index, rounding, rounding.pack(index.points, index.order, numbers))

    def nearest(self, queries: Array, k: int, avoid: Array, limits: Array) -> Found:
        """As `SearchIndex.nearest`, where each position is its own group."""
        xp = self.index.device.xp
        whole = Coordinates.of(xp, queries)
        asked = self.rounding.pack(whole, whole.rows, _dealt(xp, whole.rows))
        return self._filter(asked, k, avoid, None).decide(whole, whole.rows, limits)

    def nearest_of_all(self, k: int, stage: str | None = None) -> Found:
        """Each position's k nearest others, from one product for each pair of tiles."""
        xp, count = self.index.device.xp, len(self.index.order)
        lists = self._filter(self.points, k, xp.arange(count), stage)
        return lists.decide(self.index.points, self.index.order, xp.full(count, np.inf, np.float64))

    def _filter(self, asked: Halves, k: int, avoid: Array, stage: str | None) -> Candidates:
        """Points come in a random order, so each doubling of those seen adds about k to a list."""
        device, points, columns = self.index.device, self.points, self.index.points.columns
        query_tiles, tiles = (len(side.numbers) // TILE_SLOTS for side in (asked, points))
        mutual = asked is points
        lists = Candidates(self.index, asked, points, len(avoid), k)

        def multiply(first: int, last: int) -> None:
            run = min(max(1, query_tiles * (last - first) // ENOUGH_BLOCKS), LONGEST_RUN)
            device.launch(
                FILTER,
                "filter_tiles",
                query_tiles * blocks_for(last - first, run),
                FILTER_THREADS,
                *(asked.packed, asked.starts, asked.numbers),
                *(points.packed, points.starts, points.numbers),
                *(np.int32(tiles), np.int32(steps(columns)), np.bool_(mutual), avoid, lists.floors),
                *(np.int32(first), np.int32(last), np.int32(run), *lists.arguments),
            )

        offsets = tiles // 2 + 1 if mutual else tiles
        stride = max(1, LAUNCH_PRODUCTS // (len(asked.numbers) * TILE_SLOTS * columns))
        with progress.stage(stage, offsets) as advance:
            for start, stop in _doublings(offsets):
                for first in range(start, stop, stride):
                    if first >= stride:
                        device.wait()
                    last = min(first + stride, stop)
                    multiply(first, last)
                    advance(last - first)
                lists.tighten()
        return lists


def steps(columns: int) -> int:
    """How many steps of columns a packed row has. It is even."""
    return 2 * blocks_for(columns, 2 * STEP_COLUMNS)


def _doublings(total: int) -> list[tuple[int, int]]:
    """The ranges 0 to 1, 1 to 2, 2 to 4, and so on up to `total`."""
    ends = [1 << power for power in range((total - 1).bit_length())]
    return list(zip([0, *ends], [*ends, total], strict=True))


def shuffle(xp: Arrays, count: int) -> Array:
    """An int32 permutation that looks random: the order of a multiplicative hash."""
    keys = xp.arange(count, np.uint32)
    for _ in range(3):
        keys = keys * np.uint32(2654435761)
        keys ^= keys >> 16
    return xp.quick_argsort(keys).astype(np.int32)


def _dealt(xp: Arrays, numbers: Array) -> Array:
    """Deal numbers to the tiles in turn, so that no tile is much emptier than another."""
    tiles = blocks_for(len(numbers), TILE_SLOTS)
    slots = xp.arange(tiles * TILE_SLOTS)
    padded = xp.concatenate([numbers, xp.full(len(slots) - len(numbers), EMPTY_SLOT, np.int32)])
    return xp.take(padded, slots % TILE_SLOTS * tiles + slots // TILE_SLOTS)
