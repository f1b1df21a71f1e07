"""Run as a program, it compiles the default's later loops while a first fit compiles its search."""

import gc

import numpy as np

from gpuclust.auto import layout as at
from gpuclust.auto.ellipsoids import describe_doubtful
from gpuclust.auto.features import describe_borders
from gpuclust.auto.settle import Settled
from gpuclust.auto.shapes import Sample
from gpuclust.auto.trees import Leaves, grow_tree
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.backends.cpu.code_cache import is_awaited
from gpuclust.backends.point_layout import BACK_STEPS, CLUSTER_TRAITS, TRAITS, LabelledTable


def is_needed() -> bool:
    return is_awaited(describe_borders)


def rehearse() -> None:
    """On two pieces of one point each. The values mean nothing, but their types are a fit's."""
    both = np.arange(2, dtype=np.int32)
    borders, scores = _ones(1, at.BORDER_COLUMNS), _ones(1) * np.nan
    graph = at.PieceGraph(np.ones((2, at.PIECE_COLUMNS)), both[None], borders, scores)
    leaves = Leaves(graph, Sample(np.eye(2), np.zeros(2), both), 1.0, both, np.empty(0))
    grow_tree(leaves, np.ones_like, 0)

    # The fit is now about to cut its trees, so go on from the other end.
    describe_doubtful(Settled(both, both, _ones(2), 0 * _ones(2)), both, np.eye(2))
    neighbors = (1 - both)[:, None], _ones(2, 1), _ones(2, TRAITS), _ones(1, BACK_STEPS)
    table = LabelledTable(*neighbors, both, _ones(2, CLUSTER_TRAITS), np.float32(1))
    CpuBackend(1).graph.describe_points(table, both)


def _ones(*shape: int) -> np.ndarray:
    return np.ones(shape, np.float32)


if __name__ == "__main__":
    gc.disable()
    rehearse()
