"""A fit's trees over its rows, and not its points, in the forms of the hdbscan package."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from gpuclust.backends.cpu.jit import compiled
from gpuclust.backends.cpu.union_find import find
from gpuclust.methods.hdbscan.condensing import NONE, CondensedTree
from gpuclust.methods.hdbscan.reachability import ReachabilityTree
from gpuclust.methods.hdbscan.selection import topmost
from gpuclust.neighbors.points import NO_POINT

CONDENSED = np.dtype(
    [("parent", np.intp), ("child", np.intp), ("lambda_val", float), ("child_size", np.intp)]
)


@dataclass(frozen=True)
class TreeTable:
    """A tree, with a row for each of its edges or merges."""

    _values: np.ndarray
    _columns: ClassVar[list[str] | None] = None

    def to_numpy(self) -> np.ndarray:
        return self._values.copy()

    def to_pandas(self) -> Any:
        import pandas as pd

        return pd.DataFrame(self._values, columns=self._columns, copy=True)


class SpanningTable(TreeTable):
    _columns: ClassVar[list[str]] = ["from", "to", "distance"]


class LinkageTable(TreeTable):
    """Its array is a linkage of SciPy's, for `dendrogram` and `fcluster`."""

    _columns: ClassVar[list[str]] = ["left_child", "right_child", "distance", "size"]

    def to_pandas(self) -> Any:
        frame, rows = super().to_pandas(), len(self._values) + 1
        frame.insert(0, "parent", np.arange(rows, 2 * rows - 1))
        return frame


def row_edges(tree: ReachabilityTree, row_ranks: np.ndarray) -> np.ndarray:
    """(from, to, length), ascending. A repeat hangs on its first row, at their core distance.

    A row with no point hangs on the first of the first point, at no finite distance.
    """
    firsts = np.unique(row_ranks, return_index=True)[1][-len(tree.cores) :]
    others = np.delete(np.arange(len(row_ranks)), firsts)
    own = row_ranks[others]
    hung = firsts[np.maximum(own, 0)], others, np.where(own == NO_POINT, np.inf, tree.cores[own])
    spanning = firsts[tree.first], firsts[tree.second], tree.lengths
    edges = np.vstack([np.column_stack(hung), np.column_stack(spanning)])
    return edges[np.argsort(edges[:, 2], kind="stable")]


def linkage(edges: np.ndarray) -> np.ndarray:
    count = len(edges) + 1
    merges, roots = np.empty((count - 1, 4)), np.arange(2 * count - 1, dtype=np.int32)
    _link(edges, roots, np.ones(2 * count - 1), merges)
    return merges


@compiled
def _link(edges: np.ndarray, roots: np.ndarray, sizes: np.ndarray, merges: np.ndarray) -> None:
    for edge in range(len(edges)):
        node = len(edges) + 1 + edge
        left, right = find(roots, np.uint32(edges[edge, 0])), find(roots, np.uint32(edges[edge, 1]))
        roots[left] = roots[right] = node
        sizes[node] = sizes[left] + sizes[right]
        merges[edge, 0], merges[edge, 1] = left, right
        merges[edge, 2], merges[edge, 3] = edges[edge, 2], sizes[node]


def condensed_rows(tree: CondensedTree, selected: np.ndarray, row_ranks: np.ndarray) -> np.ndarray:
    """A CONDENSED for each row and cluster. Clusters are numbered on from the rows.

    A parent comes before its children, and the `selected` clusters in their order.
    """
    count, root = len(row_ranks), len(tree.parents) - 1
    places = np.full(root + 2, NONE)
    places[selected] = np.arange(len(selected))
    order = np.lexsort((-np.arange(root + 1), places[topmost(tree.parents, places[:-1] != NONE)]))
    numbers = count + np.argsort(order)
    own = np.append(tree.point_clusters, root)[row_ranks]
    sizes = np.bincount(own, minlength=root + 1)
    for cluster in range(root):
        sizes[tree.parents[cluster]] += sizes[cluster]

    table = np.empty(count + root, CONDENSED)
    table["parent"] = numbers[np.concatenate([own, tree.parents[:root]])]
    table["child"] = np.concatenate([np.arange(count), numbers[:root]])
    table["lambda_val"] = np.append(np.append(tree.point_lambdas, 0)[row_ranks], tree.births[:root])
    table["child_size"] = np.append(np.ones(count), sizes[:root])
    return table[np.lexsort((table["lambda_val"], table["parent"]))]


def relative_validity(edges: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
    """DBCV (Moulavi et al. 2014) from the spanning tree's edges alone, as the package has it.

    A cluster scores by how far its shortest edge to another exceeds its longest inner one.
    """
    count, lengths = labels.max() + 1, edges[:, 2]
    first, second = np.maximum(labels, NONE)[edges[:, :2].astype(np.int64)].T
    inner, outer = np.zeros(count + 1), np.full(count + 1, np.inf)
    np.maximum.at(inner, first[first == second], lengths[first == second])
    between = (first != second) & (first != NONE) & (second != NONE) & (lengths < np.inf)
    for ends in (first, second):
        np.minimum.at(outer, ends[between], lengths[between])
    # A cluster that touches no other is taken to be twice the longest edge away from them or, if
    # it is the only one, twice the shortest edge to noise.
    longest = np.max(lengths, where=lengths < np.inf, initial=0)
    apart = np.min(lengths, where=first != second, initial=longest) if count == 1 else longest
    inner, outer = inner[:count], np.where(outer < np.inf, outer, 2 * apart)[:count]
    spans = np.maximum(inner, outer)
    scores = np.divide(outer - inner, spans, out=np.zeros(count), where=spans > 0)
    sizes = np.bincount(labels[labels >= 0], weights[labels >= 0], count)
    return float(np.sum(sizes * scores) / weights.sum())
