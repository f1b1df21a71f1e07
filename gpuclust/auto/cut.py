"""Cutting a tree where its joins do not hold, and the consensus of several cuts."""

import numpy as np

from gpuclust.auto.layout import Adjacency
from gpuclust.auto.trees import Tree
from gpuclust.backends.cpu.jit import compiled
from gpuclust.backends.cpu.union_find import find


def cut_tree(tree: Tree, holds: np.ndarray, lists: Adjacency) -> np.ndarray:
    """A label for each leaf, which is one of the leaves. `holds` is a mask of the joins.

    Where the larger side of a join has been cut, the smaller goes to the part with most links.
    """
    count = len(tree.sizes) - len(holds)
    names, chain = np.arange(count), np.full(count, -1)
    nodes = np.tile(np.arange(len(tree.sizes)), (4, 1))
    is_mixed, sizes = np.zeros(len(tree.sizes), np.bool_), tree.sizes[:count].copy()
    _replay(tree.children, holds, lists, names, chain, nodes, is_mixed, sizes, np.zeros(count))
    return names


def consensus(cuts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """int32 labels from 0, given a row for each cut.

    Leaves that no cut parts form a cell. From the largest down, a cell joins the earlier one that
    leads a cluster and that most cuts put it with. If no majority does, it leads a new cluster.
    """
    cells = cuts[0]
    for cut in cuts[1:]:
        cells = np.unique(cells * len(sizes) + cut, return_inverse=True)[1]
    order = np.lexsort([cells, -np.bincount(cells, sizes)[cells]])
    labels = np.empty(len(sizes), np.int32)
    _follow_leaders(cuts, order, np.full(cuts.shape, -1), labels)
    return labels


@compiled
def _replay(
    children: np.ndarray,
    holds: np.ndarray,
    lists: Adjacency,
    names: np.ndarray,
    chain: np.ndarray,
    nodes: np.ndarray,
    is_mixed: np.ndarray,
    sizes: np.ndarray,
    votes: np.ndarray,
) -> None:
    """A node's leaves are chained from its head to its tail. Its main cluster is its largest."""
    heads, tails, tops, mains = nodes[0], nodes[1], nodes[2], nodes[3]
    for join in range(len(children)):
        small, large, node = children[join, 0], children[join, 1], len(names) + join
        mover, host = find(names, np.uint32(mains[small])), find(names, np.uint32(mains[large]))
        if holds[join]:
            most = 0.0
            for sweep in range(2 * is_mixed[large]):  # The second clears the votes.
                leaf = heads[small]
                while leaf >= 0:
                    for place in range(lists.starts[leaf], lists.starts[leaf + 1]):
                        other = lists.others[place]
                        if (
                            find(names, np.uint32(leaf)) == mover
                            and find(tops, np.uint32(other)) == large
                        ):
                            name = find(names, np.uint32(other))
                            votes[name] = 0 if sweep else votes[name] + lists.links[place]
                            if votes[name] > most:
                                host, most = name, votes[name]
                    leaf = chain[leaf]
            names[mover] = host
            sizes[host] += sizes[mover]
        main, mover = find(names, np.uint32(mains[large])), find(names, np.uint32(mover))
        mains[node] = main if sizes[main] >= sizes[mover] else mover
        is_mixed[node] = is_mixed[small] or is_mixed[large] or not holds[join]
        tops[small] = tops[large] = node
        heads[node], chain[tails[small]], tails[node] = heads[small], heads[large], tails[large]
    for leaf in range(len(names)):
        names[leaf] = find(names, np.uint32(leaf))


@compiled
def _follow_leaders(
    cuts: np.ndarray, order: np.ndarray, leaders: np.ndarray, labels: np.ndarray
) -> None:
    """`leaders` gets the first leaf to lead a cluster, for each cut and each of its labels."""
    count, last = 0, order[0]
    for leaf in order:
        best, most = -1, len(cuts) // 2
        for cut in range(len(cuts) + 1):
            leader = leaders[cut, cuts[cut, leaf]] if cut < len(cuts) else last
            votes = 0
            for voter in range(len(cuts) * (leader >= 0 and leader != leaf)):
                votes += cuts[voter, leader] == cuts[voter, leaf]
            if votes > most:
                best, most = leader, votes
        if best >= 0:
            labels[leaf] = labels[best]
            continue
        labels[leaf], count, last = count, count + 1, leaf
        for cut in range(len(cuts)):
            if leaders[cut, cuts[cut, leaf]] < 0:
                leaders[cut, cuts[cut, leaf]] = leaf
