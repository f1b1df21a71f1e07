"""Launchers of the passes over a neighbour table."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpuclust.backends.arrays import Array
from gpuclust.backends.cuda.device import BLOCK_THREADS, Device
from gpuclust.backends.cuda.sources import KernelFile
from gpuclust.backends.graph_protocol import NO_EDGE, EdgeCosts, Edges, Exits, Layer, Pieces
from gpuclust.backends.point_layout import POINT_FEATURES, LabelledTable

ROWS = KernelFile(
    "table_rows.cu",
    "count_reverse",
    "mutual_ranks",
    "first_higher",
    "first_labels",
    "neighbor_sums",
    "neighbor_medians",
    "count_alike",
)
FEATURES = KernelFile("point_features.cu", "describe_points")
LAYERS = KernelFile("layers.cu", "apply_layer")
UNION_FIND = KernelFile("union_find.cu", "unite_edges", "unite_mutual", "find_roots")
BORUVKA = KernelFile("boruvka.cu", "lower_keys", "lower_pairs", "take_exits", "rename_pieces")
SPANNING = KernelFile("spanning_tree.cu", "shortest_exits", "lower_exit_pairs", "take_first_exits")

# Mutual ranks read width² entries for each row. This many take about 100 ms from the cache.
LAUNCH_ENTRIES = 1 << 35


def _table(indices: Array) -> tuple[Array, np.int64, np.int32]:
    return indices, np.int64(indices.shape[0]), np.int32(indices.shape[1])


class CudaGraph:
    """Implements `GraphPrimitives`."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._xp = device.xp

    def add_reverse_counts(self, indices: Array, start: int, stop: int, counts: Array) -> None:
        arguments = (*_table(indices), np.int32(start), np.int32(stop - start), counts)
        self._device.launch_threads(
            ROWS, "count_reverse", len(indices) * (stop - start), *arguments
        )

    def mutual_ranks(self, indices: Array) -> Array:
        count, width = indices.shape
        mutual = self._xp.full(indices.shape, width, np.uint16)
        # Whole blocks, so that launches do not overlap.
        rows = (1 + LAUNCH_ENTRIES // width**2 // BLOCK_THREADS) * BLOCK_THREADS
        for part in self._device.in_turns(count, rows):
            arguments = (*_table(indices), np.int64(part.start), mutual)
            self._device.launch_warps(ROWS, "mutual_ranks", part.stop - part.start, *arguments)
        return mutual

    def mutual_components(self, indices: Array, mutual: Array, k: int, members: Array) -> Array:
        parents = self._xp.arange(len(indices))
        arguments = (*_table(indices), mutual, np.int32(k), members, parents)
        self._device.launch_warps(UNION_FIND, "unite_mutual", len(indices), *arguments)
        return self._roots(parents)

    def components(self, count: int, first: Array, second: Array) -> Array:
        parents = self._xp.arange(count)
        arguments = (first, second, np.int64(len(first)), parents)
        self._device.launch_threads(UNION_FIND, "unite_edges", len(first), *arguments)
        return self._roots(parents)

    def first_higher(self, indices: Array, k: int, major: Array, minor: Array) -> Array:
        return self._for_each_row(
            np.int32, ROWS, "first_higher", indices, np.int32(k), major, minor
        )

    def first_labels(self, indices: Array, labels: Array) -> Array:
        return self._for_each_row(np.int32, ROWS, "first_labels", indices, labels)

    def neighbor_sums(self, indices: Array, k: int, values: Array) -> Array:
        return self._for_each_row(np.int64, ROWS, "neighbor_sums", indices, np.int32(k), values)

    def neighbor_medians(self, indices: Array, k: int, values: Array) -> Array:
        return self._for_each_row(np.int64, ROWS, "neighbor_medians", indices, np.int32(k), values)

    def count_alike(self, indices: Array, k: int, labels: Array) -> Array:
        return self._for_each_row(np.int32, ROWS, "count_alike", indices, np.int32(k), labels)

    def describe_points(self, table: LabelledTable, rows: Array) -> tuple[Array, Array]:
        count, width = len(rows), np.int32(table.indices.shape[1])
        features = self._xp.empty((count, POINT_FEATURES), np.float32)
        rivals = self._xp.empty(count, np.int32)
        arguments = (*table, width, rows, np.int64(count), features, rivals)
        self._device.launch_threads(FEATURES, "describe_points", count, *arguments)
        return features, rivals

    def apply_layers(self, features: Array, layers: Sequence[Layer]) -> Array:
        for weights, biases, least in layers:
            outputs = self._xp.empty((len(features), len(biases)), np.float32)
            arguments = (*_table(features), weights, biases, np.int32(len(biases)), least, outputs)
            items = len(features) * len(biases)
            self._device.launch_threads(LAYERS, "apply_layer", items, *arguments)
            features = outputs
        return features

    def lightest_edges(
        self, indices: Array, k: int, costs: EdgeCosts, names: Array, count: int, bordering: Array
    ) -> tuple[Array, Array]:
        keys, pairs = (self._xp.full(count, NO_EDGE, np.int64) for _ in range(2))
        table = (*_table(indices), np.int32(k), costs.distances, costs.radii, costs.stretches)
        shared = (len(indices), *table, names, bordering, keys)
        self._device.launch_warps(BORUVKA, "lower_keys", *shared)
        self._device.launch_warps(BORUVKA, "lower_pairs", *shared, costs.ranks, pairs)
        return keys, pairs

    def join_pieces(
        self, indices: Array, k: int, costs: EdgeCosts, tolerance: float, pieces: Pieces
    ) -> int:
        device, xp, count = self._device, self._xp, len(indices)
        exits = self.lightest_edges(indices, k, costs, pieces.names, count, pieces.bordering)
        joins = xp.full(1, 0, np.int32)
        rule = (np.int64(k), np.float64(tolerance), pieces.sizes, pieces.peaks)
        taken = (pieces.names, pieces.keys, pieces.pairs, joins)
        ends = (np.int64(count), *exits, costs.by_rank)
        device.launch_threads(BORUVKA, "take_exits", count, *ends, *rule, *taken)
        merged = (pieces.names, pieces.sizes, pieces.peaks.view(np.int32))
        device.launch_threads(BORUVKA, "rename_pieces", count, np.int64(count), exits[0], *merged)
        return int(xp.item(joins, 0))

    def shortest_exits(self, indices: Array, squared: Array, names: Array) -> Exits:
        count = len(names)
        exits = Exits(self._xp.empty(count, np.int32), self._xp.full(count, np.inf, np.float64))
        table = (*_table(indices), squared.view(np.int64), names)
        results = (exits.columns, exits.shortest.view(np.int64))
        self._device.launch_threads(SPANNING, "shortest_exits", count, *table, *results)
        return exits

    def join_by_exits(
        self, indices: Array, squared: Array, names: Array, exits: Exits, ranks: Array, tree: Edges
    ) -> int:
        device, xp, count = self._device, self._xp, len(names)
        table = (*_table(indices), squared.view(np.int64), names)
        ties = (ranks, exits.columns, xp.full(count, NO_EDGE, np.int64))
        shortest = exits.shortest.view(np.int64)
        device.launch_threads(SPANNING, "lower_exit_pairs", count, *table, shortest, *ties)

        parents, joins = names.copy(), xp.full(1, 0, np.int32)
        taken = (parents, tree.first, tree.second, tree.squared.view(np.int64), joins)
        device.launch_threads(SPANNING, "take_first_exits", count, *table, *ties, *taken)
        names[:] = self._roots(parents)
        return int(xp.item(joins, 0))

    def _roots(self, parents: Array) -> Array:
        roots = self._xp.empty(len(parents), np.int32)
        arguments = (parents, np.int64(len(parents)), roots)
        self._device.launch_threads(UNION_FIND, "find_roots", len(parents), *arguments)
        return roots

    def _for_each_row(
        self, dtype: type, file: KernelFile, name: str, indices: Array, *arguments: Any
    ) -> Array:
        result = self._xp.empty(len(indices), dtype)
        self._device.launch_warps(file, name, len(indices), *_table(indices), *arguments, result)
        return result
