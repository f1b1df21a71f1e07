"""Dividing space among the workers, so that few points have a neighbour on another."""

from typing import NamedTuple, Self

import numpy as np

from gpuclust.backends import Coordinates
from gpuclust.backends.search_protocol import MOST_TREE_COLUMNS
from gpuclust.distributed.scattered import HOST
from gpuclust.distributed.worker import TaskCpuBackend

# This many points for each region make the regions even to about 3%.
SAMPLED_PER_REGION = 1000

# A cut leans by this much, so that it also parts points that share their value on its axis.
TILT = 2.0**-20


class Regions(NamedTuple):
    """A kd-tree. Each side of its cut is another such tree, or the number of a region."""

    axes: tuple[int, int]
    cut: float
    below: "Regions | int"
    above: "Regions | int"

    @classmethod
    def of(cls, sample: Coordinates, regions: range) -> Self | int:
        """Regions that have equal shares of a sample."""
        if len(regions) == 1 or len(sample) == 0:
            return regions.start
        low, high = np.quantile(TaskCpuBackend().search.widened(sample), [0.1, 0.9], axis=0)
        widest = np.argsort(low - high, kind="stable")
        axes, half = (int(widest[0]), int(widest[:2][-1])), len(regions) // 2
        heights = _heights(sample, axes)
        cut = float(np.sort(heights)[len(sample) * half // len(regions)])
        below, above = (
            sample.take(HOST, np.flatnonzero(side)) for side in (heights < cut, heights >= cut)
        )
        return cls(axes, cut, cls.of(below, regions[:half]), cls.of(above, regions[half:]))


def regions_of(regions: Regions | int, points: Coordinates) -> np.ndarray:
    """uint16: the same on any machine, should a task be run again."""
    if isinstance(regions, int):
        return np.full(len(points), regions, np.uint16)
    found, is_below = np.empty(len(points), np.uint16), _heights(points, regions.axes) < regions.cut
    for side, is_there in ((regions.below, is_below), (regions.above, ~is_below)):
        there = np.flatnonzero(is_there)
        found[there] = regions_of(side, points.take(HOST, there))
    return found


def _heights(points: Coordinates, axes: tuple[int, int]) -> np.ndarray:
    main, other = (_column(points, axis) for axis in axes)
    return main + TILT * other


def _column(points: Coordinates, axis: int) -> np.ndarray:
    return TaskCpuBackend().search.widened(points, range(axis, axis + 1))[:, 0]


def box_of(points: Coordinates) -> np.ndarray:
    """The lowest and highest of each column. In many, where it would rule nothing out, of none."""
    columns = range(points.columns if points.columns <= MOST_TREE_COLUMNS else 0)
    ends = [(column.min(), column.max()) for column in (_column(points, one) for one in columns)]
    return np.array(ends).reshape(-1, 2)


def reach_boxes(points: Coordinates, limits: np.ndarray, boxes: list[np.ndarray]) -> np.ndarray:
    """bool (boxes, points): whether a box may hold anything within a point's squared limit.

    Rounding is monotone, and the sum has the deciding distance's order, so it needs no margin.
    """
    squared = np.zeros((len(boxes), len(points)))
    for axis, ends in enumerate(zip(*boxes, strict=True)):
        column = _column(points, axis)
        least, most = column.min(initial=np.inf), column.max(initial=-np.inf)
        for total, (low, high) in zip(squared, ends, strict=True):
            if low > least or high < most:
                gaps = np.clip(column, low, high) - column
                total += gaps * gaps
    return squared <= limits
