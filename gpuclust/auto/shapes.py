"""The pieces' shapes, from the coordinates of a sample of the points in at most 16 columns."""

from typing import NamedTuple, Self

import numpy as np

from gpuclust.auto.gather import Gathered
from gpuclust.auto.networks import dense
from gpuclust.auto.traits import Traits
from gpuclust.backends import Array
from gpuclust.backends.cpu.jit import compiled, helper
from gpuclust.backends.cpu.layers import apply_layers
from gpuclust.backends.point_layout import R12
from gpuclust.neighbors.arithmetic import scrambled
from gpuclust.neighbors.graph import NeighborGraph

MOST_SAMPLED = 8192
MOST_VALUES = 1 << 21
MOST_COLUMNS = 16

# Wider data are projected on principal axes: so many rounds of iteration, on so many rows.
AXIS_ROUNDS = 4
AXIS_ROWS = 768

# Coordinates are in usual radii from the median, and held within this many so that squares fit.
FARTHEST = 1e15

NO_SLOT = -1


class Sample(NamedTuple):
    """Points in an order that is as if random, so that the first of a piece's are a sample too."""

    coordinates: np.ndarray
    """float64. It has no columns if the points have none."""

    radii: np.ndarray
    """R12."""

    pieces: np.ndarray
    """int32: the piece that each was gathered into."""


class Shapes(NamedTuple):
    """The moments of each piece's sampled points. Only a piece that has some has a slot."""

    slots: np.ndarray
    counts: np.ndarray
    means: np.ndarray

    scatters: np.ndarray
    """Sums of products of deviations from the mean."""

    @classmethod
    def of(cls, coordinates: np.ndarray, pieces: np.ndarray, count: int) -> Self:
        """`pieces` has the piece of each row of `coordinates`, and `count` counts all pieces."""
        counts, columns = np.bincount(pieces, minlength=count), coordinates.shape[1]
        slots = np.where(counts > 0, np.cumsum(counts > 0) - 1, NO_SLOT).astype(np.int32)
        counts = counts[counts > 0].astype(np.float64)
        means = np.zeros((len(counts), columns))
        shapes = cls(slots, counts, means, np.zeros((len(counts), columns, columns)))
        _add_moments(coordinates, pieces, shapes)
        return shapes


class Projection(NamedTuple):
    """From the points' coordinates to those of a `Sample`."""

    centre: np.ndarray
    unit: float
    axes: np.ndarray | None

    def __call__(self, coordinates: np.ndarray) -> np.ndarray:
        offsets = (coordinates - self.centre) / self.unit
        offsets = np.clip(offsets, -FARTHEST, FARTHEST, out=offsets)
        return offsets if self.axes is None else _product(offsets, self.axes)


def sample_positions(graph: NeighborGraph) -> Array:
    xp, points = graph.xp, graph.points
    columns = points.space.columns if points.has_coordinates else 1
    positions = points.sample(min(MOST_SAMPLED, max(AXIS_ROWS, MOST_VALUES // columns)))
    shuffle = np.argsort(scrambled(np.arange(len(positions)), 1), kind="stable")
    return xp.take(positions, xp.to_device(shuffle))


def sample_points(
    graph: NeighborGraph, positions: Array, traits: Traits, gathered: Gathered
) -> tuple[Sample, Projection | None]:
    xp, points = graph.xp, graph.points
    radii = xp.to_host(xp.take(traits.table[:, R12], positions)).astype(np.float64)
    pieces = xp.to_host(xp.take(gathered.of_point, positions))
    coordinates = points.host_coordinates(positions)
    if coordinates is None:
        return Sample(np.zeros((len(radii), 0)), radii, pieces), None

    unit = graph.unit * points.scale * traits.usual_radius
    projection = Projection(np.median(coordinates[:99], axis=0), unit, None)
    if coordinates.shape[1] > MOST_COLUMNS:
        projection = projection._replace(axes=_axes(projection(coordinates[:AXIS_ROWS])))
    return Sample(projection(coordinates), radii, pieces), projection


def _product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Unlike a BLAS, it rounds alike everywhere."""
    layer = dense(np.vstack([right, np.zeros(right.shape[1])]), False)
    products = apply_layers(np.ascontiguousarray(left, np.float32), [layer])
    return products[:, : right.shape[1]].astype(np.float64)


def _axes(rows: np.ndarray) -> np.ndarray:
    """The principal axes of the rows' directions, which no outlier sways."""
    rows = (rows / np.sqrt((rows * rows).sum(axis=1, keepdims=True) + 1e-30)).astype(np.float32)
    columns = np.ascontiguousarray(rows.T)
    mixtures = scrambled(np.arange(len(rows) * MOST_COLUMNS), 2).reshape(len(rows), -1) - 0.5
    for _ in range(AXIS_ROUNDS):
        axes = np.ascontiguousarray(_product(columns, mixtures).T)
        for index, axis in enumerate(axes):
            axis /= np.sqrt((axis * axis).sum() + 1e-10)
            axes[index + 1 :] -= (axes[index + 1 :] * axis).sum(axis=1)[:, None] * axis
        mixtures = _product(rows, axes.T)
    return axes.T


@compiled
def _add_moments(coordinates: np.ndarray, pieces: np.ndarray, shapes: Shapes) -> None:
    columns = coordinates.shape[1]
    for point in range(len(pieces)):
        slot = shapes.slots[pieces[point]]
        for column in range(columns):
            shapes.means[slot, column] += coordinates[point, column] / shapes.counts[slot]
    for point in range(len(pieces)):
        slot = shapes.slots[pieces[point]]
        _add_square(shapes.scatters[slot], coordinates[point], shapes.means[slot], 1.0)


@helper
def _add_square(scatter: np.ndarray, one: np.ndarray, other: np.ndarray, weight: float) -> None:
    for row in range(len(one)):
        factor = weight * (one[row] - other[row])
        for column in range(len(one)):
            scatter[row, column] += factor * (one[column] - other[column])


@helper
def join_shapes(shapes: Shapes, host: int, mover: int) -> None:
    into, part = shapes.slots[host], shapes.slots[mover]
    if into == NO_SLOT or part == NO_SLOT:
        shapes.slots[host] = max(into, part)
        return
    share = shapes.counts[part] / (shapes.counts[into] + shapes.counts[part])
    mean, scatter = shapes.means[into], shapes.scatters[into]
    _add_square(scatter, mean, shapes.means[part], shapes.counts[into] * share)
    for row in range(len(mean)):
        mean[row] += share * (shapes.means[part, row] - mean[row])
        for column in range(len(mean)):
            scatter[row, column] += shapes.scatters[part, row, column]
    shapes.counts[into] += shapes.counts[part]
