"""Launchers of the search in few dimensions: kernels/tree_*.cu."""

from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Self

import numpy as np

from gpuclust.backends.arrays import Array
from gpuclust.backends.coordinates import Coordinates
from gpuclust.backends.cuda.convert import as_arguments, as_optional
from gpuclust.backends.cuda.device import WARP_SIZE, Device, blocks_for
from gpuclust.backends.cuda.lists import empty_lists, every_instance, instance_for
from gpuclust.backends.cuda.sources import KernelFile
from gpuclust.backends.search_protocol import (
    MIXED_GROUPS,
    Norm,
    tree_level_sizes,
    tree_points_seen,
)

ORDER = KernelFile("tree_order.cu", "choose_axes", "split_keys")
BUILD = KernelFile("tree_build.cu", "fill_leaves", "merge_boxes", "common_groups")
SEARCH = KernelFile("tree_search.cu", *every_instance("search_tree"))

# Distances to points in one launch, sized for about 100 ms on a GPU with slow float64.
LAUNCH_DISTANCES = 1 << 31


def tree_order(device: Device, points: Coordinates, leaf_size: int) -> Array:
    """The order of a balanced kd-tree, by one sort for each level."""
    xp = device.xp
    count, columns = points.shape
    order = xp.arange(count)
    keys = xp.empty(count, np.int64)
    width = 1 << (count - 1).bit_length()
    while width > leaf_size:
        runs = blocks_for(count, width)
        axes, origins = xp.empty(runs, np.int32), xp.empty(runs, np.float64)
        ordered = (*as_arguments(device, points), order, np.int64(count))
        level = (np.int64(width), axes, origins)
        device.launch_warps(ORDER, "choose_axes", runs, *ordered, np.int32(columns), *level)
        device.launch_threads(ORDER, "split_keys", count, *ordered, *level, keys)
        order = xp.take(order, xp.argsort(keys))
        width //= 2
    return order


def common_groups(device: Device, groups: Array, width: int) -> Array:
    """For each run of `width` entries, its only group or MIXED_GROUPS."""
    common = device.xp.empty(blocks_for(len(groups), width), np.int32)
    arguments = (groups, np.int64(len(groups)), np.int32(width), common)
    device.launch_warps(BUILD, "common_groups", len(common), *arguments)
    return common


def _as_leaves(leaves: Array) -> tuple[Array, np.bool_]:
    """A kernel takes their bytes, and whether they are float32."""
    return leaves.view(np.uint8), np.bool_(leaves.dtype == np.float32)


@dataclass(frozen=True)
class TreeIndex:
    """Implements `SearchIndex`. kernels/tree_build.cu describes the arrays."""

    device: Device
    order: Array
    ranks: Array
    leaves: Array
    boxes: Array
    level_starts: Array
    groups: Array
    node_groups: Array
    norm: Norm
    floors: Array | None = None

    @classmethod
    def build(cls, device: Device, points: Coordinates, ranks: Array, norm: Norm) -> Self:
        xp = device.xp
        count, columns = points.shape
        order = tree_order(device, points, WARP_SIZE)
        sizes = tree_level_sizes(count, WARP_SIZE, WARP_SIZE)
        starts = [0, *accumulate(sizes)]

        leaves = xp.empty((sizes[-1], columns, WARP_SIZE), points.float_dtype)
        boxes = xp.full((starts[-2], columns, 2, WARP_SIZE), np.inf, np.float64)
        boxes[:, :, 1] = -np.inf
        levels = [boxes[starts[level] : starts[level + 1]] for level in range(len(sizes) - 1)]
        ordered = (*as_arguments(device, points), order, np.int64(count), np.int32(columns))
        results = (*_as_leaves(leaves), levels[-1])
        device.launch_warps(BUILD, "fill_leaves", len(leaves), *ordered, *results)
        for level in range(len(levels) - 1, 0, -1):
            shape = (np.int64(sizes[level]), np.int32(columns))
            device.launch_warps(
                BUILD, "merge_boxes", sizes[level], levels[level], *shape, levels[level - 1]
            )

        level_starts = xp.to_device(np.array(starts[:-1], np.int32))
        node_groups = xp.full(starts[-1], MIXED_GROUPS, np.int32)
        return cls(
            device,
            order,
            xp.take(ranks, order),
            leaves,
            boxes,
            level_starts,
            xp.arange(count),
            node_groups,
            norm,
        )

    def regrouped(self, groups: Array, floors: Array | None = None) -> Self:
        levels = [groups]
        for _ in range(len(self.level_starts)):
            levels.insert(0, common_groups(self.device, levels[0], WARP_SIZE))
        node_groups = self.device.xp.concatenate(levels[:-1])
        return replace(self, groups=groups, node_groups=node_groups, floors=floors)

    def nearest_of_all(self, k: int, stage: str | None) -> None:
        return None

    def chunk_rows(self, k: int) -> int:
        return max(
            1, LAUNCH_DISTANCES // tree_points_seen(len(self.order), self.leaves.shape[1], k)
        )

    def nearest(self, queries: Array, k: int, avoid: Array, limits: Array) -> tuple[Array, Array]:
        squared, found = empty_lists(self.device, len(queries), k)
        levels = np.int32(len(self.level_starts) - 1)
        tree = (
            *_as_leaves(self.leaves),
            self.boxes,
            self.level_starts,
            levels,
            self.node_groups,
            self.groups,
            self.ranks,
            *as_optional(self.device, self.floors),
            np.int32(self.norm),
        )
        for rows in self.device.in_turns(len(queries), self.chunk_rows(k)):
            count = rows.stop - rows.start
            asked = (queries[rows], avoid[rows], limits[rows], np.int64(count), np.int32(k))
            self.device.launch_warps(
                SEARCH,
                instance_for("search_tree", k),
                count,
                *tree,
                np.int32(queries.shape[1]),
                *asked,
                squared[rows],
                found[rows],
            )
        return squared, found
