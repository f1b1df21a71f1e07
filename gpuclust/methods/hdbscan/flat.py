"""Labels of points on the host: numbering them, and cutting a tree at one length."""

import numpy as np

from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.methods.hdbscan.reachability import ReachabilityTree
from gpuclust.steps.labels import NOISE


def number_on_host(labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Number clusters from 0 by falling weight, then by their lowest rank. Arrays are by rank."""
    sizes = np.bincount(labels + 1, weights)[1:]
    lowest = np.full(len(sizes) + 1, len(labels))
    np.minimum.at(lowest, labels + 1, np.arange(len(labels)))
    numbers = np.append(np.argsort(np.lexsort((lowest[1:], -sizes))), NOISE)
    return numbers.astype(np.int32)[labels]


def cut_tree(tree: ReachabilityTree, weights: np.ndarray, cut: float, least: float) -> np.ndarray:
    """The components of the edges shorter than `cut`, if they weigh at least `least`."""
    kept = np.searchsorted(tree.lengths, cut)
    roots = CpuBackend(1).graph.components(len(weights), tree.first[:kept], tree.second[:kept])
    is_large = np.bincount(roots, weights)[roots] >= least
    return number_on_host(np.where(is_large & (tree.cores < cut), roots, NOISE), weights)
