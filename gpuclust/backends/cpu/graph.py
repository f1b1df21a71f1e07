"""The CPU's passes over a neighbour table: each allocates its result and shares out the rows."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from gpuclust.backends.cpu import boruvka, point_features, spanning_tree, table_rows, union_find
from gpuclust.backends.cpu.layers import apply_layers
from gpuclust.backends.graph_protocol import NO_EDGE, EdgeCosts, Edges, Exits, Layer, Pieces
from gpuclust.backends.point_layout import POINT_FEATURES, LabelledTable
from gpuclust.backends.protocol import Backend


class CpuGraph:
    """Implements `GraphPrimitives`."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def add_reverse_counts(
        self, indices: np.ndarray, start: int, stop: int, counts: np.ndarray
    ) -> None:
        # One thread: shared counters would need an atomic addition for every entry.
        table_rows.count_reverse(indices, start, stop, counts)

    def mutual_ranks(self, indices: np.ndarray) -> np.ndarray:
        width = indices.shape[1]
        mutual = np.full(indices.shape, width, np.uint16)
        self._over_rows(
            len(indices), width * (1 + width // 64), table_rows.mutual_ranks, indices, mutual
        )
        return mutual

    def mutual_components(
        self, indices: np.ndarray, mutual: np.ndarray, k: int, members: np.ndarray
    ) -> np.ndarray:
        parents = np.arange(len(indices), dtype=np.int32)
        self._over_rows(
            len(indices), k, union_find.unite_mutual, indices, mutual, k, members, parents
        )
        union_find.flatten(parents)
        return parents

    def components(self, count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        parents = np.arange(count, dtype=np.int32)
        self._over_rows(len(first), 4, union_find.unite_edges, first, second, parents)
        union_find.flatten(parents)
        return parents

    def first_higher(
        self, indices: np.ndarray, k: int, major: np.ndarray, minor: np.ndarray
    ) -> np.ndarray:
        return self._for_each_row(np.int32, k, table_rows.first_higher, indices, k, major, minor)

    def first_labels(self, indices: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return self._for_each_row(np.int32, 4, table_rows.first_labels, indices, labels)

    def neighbor_sums(self, indices: np.ndarray, k: int, values: np.ndarray) -> np.ndarray:
        return self._for_each_row(np.int64, k, table_rows.neighbor_sums, indices, k, values)

    def neighbor_medians(self, indices: np.ndarray, k: int, values: np.ndarray) -> np.ndarray:
        return self._for_each_row(np.int64, k, table_rows.neighbor_medians, indices, k, values)

    def count_alike(self, indices: np.ndarray, k: int, labels: np.ndarray) -> np.ndarray:
        return self._for_each_row(np.int32, k, table_rows.count_alike, indices, k, labels)

    def describe_points(
        self, table: LabelledTable, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        # One thread: the caller shares out the rows, so that the features stay in the cache.
        features, rivals = np.empty((len(rows), POINT_FEATURES), np.float32), np.empty_like(rows)
        links = np.empty(table.indices.shape[1], np.float32)
        point_features.describe_points(table, rows, links, features, rivals)
        return features, rivals

    def apply_layers(self, features: np.ndarray, layers: Sequence[Layer]) -> np.ndarray:
        return apply_layers(features, layers)

    def lightest_edges(
        self,
        indices: np.ndarray,
        k: int,
        costs: EdgeCosts,
        names: np.ndarray,
        count: int,
        bordering: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        keys, pairs = np.full((2, count), NO_EDGE, np.int64)
        shared = (costs, names, keys, np.empty(len(indices), np.uint16))
        self._over_rows(len(indices), k, boruvka.lower_keys, indices, k, *shared, bordering)
        self._over_rows(len(indices), k, boruvka.lower_pairs, indices, *shared, pairs)
        return keys, pairs

    def join_pieces(
        self, indices: np.ndarray, k: int, costs: EdgeCosts, tolerance: float, pieces: Pieces
    ) -> int:
        keys, pairs = self.lightest_edges(
            indices, k, costs, pieces.names, len(indices), pieces.bordering
        )
        joins = boruvka.take_exits(keys, pairs, costs.by_rank, k, tolerance, pieces)
        boruvka.rename_pieces(keys, pieces)
        return int(joins)

    def shortest_exits(self, indices: np.ndarray, squared: np.ndarray, names: np.ndarray) -> Exits:
        exits = Exits(np.empty(len(names), np.int32), np.full(len(names), np.inf))
        arguments = (squared.view(np.int64), names, exits.columns, exits.shortest.view(np.int64))
        self._over_rows(len(names), 8, spanning_tree.shortest_exits, indices, *arguments)
        return exits

    def join_by_exits(
        self,
        indices: np.ndarray,
        squared: np.ndarray,
        names: np.ndarray,
        exits: Exits,
        ranks: np.ndarray,
        tree: Edges,
    ) -> int:
        leavers = np.full(len(names), -1, np.int32)
        joins = spanning_tree.take_first_exits(indices, squared, names, exits, ranks, leavers, tree)
        union_find.flatten(names)
        return int(joins)

    def _over_rows(self, rows: int, entries: int, loop: Any, *arguments: Any) -> None:
        self._backend.map_chunks(partial(loop, *arguments), rows, item_bytes=4 * entries)

    def _for_each_row(self, dtype: type, entries: int, loop: Any, *arguments: Any) -> np.ndarray:
        result: np.ndarray = np.empty(len(arguments[0]), dtype)
        self._over_rows(len(result), entries, loop, *arguments, result)
        return result
