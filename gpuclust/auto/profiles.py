"""How two pieces lie along the line that parts them best: one hill, or two?"""

from typing import NamedTuple, Self

import numpy as np

from gpuclust.auto.scalars import log, squash
from gpuclust.auto.shapes import MOST_COLUMNS, NO_SLOT, Sample, Shapes
from gpuclust.backends.cpu.jit import compiled, helper, inlined

PROFILE_FEATURES = 28

# A piece is shown by at most this many of its sampled points, and has a profile from FEWEST.
MOST_MEMBERS = 256
FEWEST_MEMBERS = 4

# Density is read at this many places, from one piece's mean to the other's.
STOPS = 9

_TINY = 1e-12


class Members(NamedTuple):
    """The first sampled points of each slot of `Shapes`, and room to work in."""

    starts: np.ndarray
    stops: np.ndarray
    points: np.ndarray
    vectors: np.ndarray
    places: np.ndarray
    heights: np.ndarray

    @classmethod
    def of(cls, shapes: Shapes, pieces: np.ndarray) -> Self:
        """`pieces` has the present piece of each sampled point."""
        counts = np.minimum(shapes.counts, MOST_MEMBERS).astype(np.int64)
        stops = np.cumsum(counts)
        members = cls(
            stops - counts,
            stops,
            np.empty(stops[-1], np.int32),
            np.empty((5, MOST_COLUMNS)),
            np.empty(MOST_MEMBERS),
            np.empty((3, STOPS)),
        )
        _list_members(shapes.slots, pieces, members.starts.copy(), members)
        return members


@compiled
def _list_members(
    slots: np.ndarray, pieces: np.ndarray, filled: np.ndarray, members: Members
) -> None:
    for point in range(len(pieces)):
        slot = slots[pieces[point]]
        if filled[slot] < members.stops[slot]:
            members.points[filled[slot]] = point
            filled[slot] += 1


@helper
def _dot(one: np.ndarray, other: np.ndarray, count: int) -> float:
    total = 0.0
    for index in range(count):
        total += one[index] * other[index]
    return total


@helper
def _parting_line(shapes: Shapes, one: int, other: int, vectors: np.ndarray) -> float:
    """Conjugate gradients towards Fisher's direction, with a ridge. Returns the mean variance."""
    line, way, rest, step, image = vectors[0], vectors[1], vectors[2], vectors[3], vectors[4]
    columns, first, second = shapes.means.shape[1], shapes.scatters[one], shapes.scatters[other]
    shown = min(shapes.counts[one], MOST_MEMBERS), min(shapes.counts[other], MOST_MEMBERS)
    count = shown[0] + shown[1]
    weights = shown[0] / shapes.counts[one] / count, shown[1] / shapes.counts[other] / count
    variance = _TINY * _dot(line, line, columns) + 1e-60
    for row in range(columns):
        variance += (weights[0] * first[row, row] + weights[1] * second[row, row]) / columns
        way[row], rest[row], step[row] = 0, line[row], line[row]
    for _ in range(min(columns, 3)):
        before = _dot(rest, rest, columns)
        if before <= _TINY * _dot(line, line, columns):
            break
        for row in range(columns):
            image[row] = (0.02 + 2 * columns / count) * step[row]
        for row in range(columns):
            factors = weights[0] * step[row] / variance, weights[1] * step[row] / variance
            for column in range(columns):
                image[column] += factors[0] * first[row, column] + factors[1] * second[row, column]
        length = before / _dot(step, image, columns)
        for row in range(columns):
            way[row] += length * step[row]
            rest[row] -= length * image[row]
        turn = _dot(rest, rest, columns) / before
        for row in range(columns):
            step[row] = rest[row] + turn * step[row]
    return variance


@helper
def _add_side(
    sample: Sample, shapes: Shapes, members: Members, slot: int, side: int, out: np.ndarray
) -> tuple[float, float]:
    """Adds a piece to the heights. Returns its deviation, and its reach towards the other."""
    way, mean, columns = members.vectors[1], shapes.means[slot], shapes.means.shape[1]
    start, count = members.starts[slot], members.stops[slot] - members.starts[slot]
    origin, towards = _dot(mean, way, columns), 1.0 - 2 * side
    squares = cubes = fourths = reach = 0.0
    for index in range(count):
        place = _dot(sample.coordinates[members.points[start + index]], way, columns) - origin
        members.places[index] = place + side
        square = place * place
        squares, cubes, fourths = (
            squares + square,
            cubes + square * place,
            fourths + square * square,
        )
        reach = max(reach, towards * place)
    variance = squares / count + 1e-6
    deviation = np.sqrt(variance)
    out[8 + side] = squash(towards * cubes / (count * variance * deviation))
    out[10 + side] = log(fourths / (count * variance * variance) + 0.5)

    width = max(2.4 * deviation / np.sqrt(np.sqrt(1.0 * count)), 0.175)
    weight = shapes.counts[slot] / (count * width)
    for index in range(count):
        radius = sample.radii[members.points[start + index]]
        for stop in range(STOPS):
            offset = (members.places[index] - stop / (STOPS - 1)) * (1 / width)
            bump = max(1 - offset * offset, 0.0)
            members.heights[side, stop] += weight * bump * bump
            members.heights[2, stop] += weight * bump * bump * radius
    return deviation, reach


@inlined
def _describe_valley(heights: np.ndarray, count: float, sharpness: float, out: np.ndarray) -> None:
    overlap = area = 0.0
    for stop in range(STOPS):
        overlap += min(heights[0, stop], heights[1, stop])
        area += heights[0, stop]
        heights[0, stop] += heights[1, stop] + 1
        heights[2, stop] /= heights[0, stop] - 0.999
    total, radii, low = heights[0], heights[2], 1
    for stop in range(2, STOPS - 1):
        low = stop if total[stop] < total[low] else low
    left = right = 1.0
    for stop in range(STOPS):
        left = max(left, total[stop]) if stop < low else left
        right = max(right, total[stop]) if stop > low else right
    falls = log(left / total[low]), log(right / total[low])
    out[12], out[13] = squash(3 * falls[0]), squash(3 * falls[1])
    out[14] = squash(min(falls[0], falls[1]) * np.sqrt(count) / 2)
    out[15] = overlap / (area + _TINY)
    out[16] = squash(3 * log(total[STOPS // 2] / np.sqrt(total[0] * total[-1])))
    if total[low] > 1.5:
        out[17] = squash(3 * sharpness * (radii[low] - radii[0]))
        out[18] = squash(3 * sharpness * (radii[low] - radii[-1]))


@helper
def describe_shapes(
    sample: Sample,
    shapes: Shapes,
    members: Members,
    one: int,
    other: int,
    sharpness: float,
    out: np.ndarray,
) -> None:
    """Fill PROFILE_FEATURES zeros for two slots, the smaller piece first, as far as they allow."""
    columns, line, way = shapes.means.shape[1], members.vectors[0], members.vectors[1]
    if columns == 0 or min(one, other) == NO_SLOT:
        return
    counts, first, second = shapes.counts, shapes.scatters[one], shapes.scatters[other]
    traces = other_traces = 0.0
    for row in range(columns):
        line[row] = shapes.means[other, row] - shapes.means[one, row]
        traces, other_traces = traces + first[row, row], other_traces + second[row, row]
    apart = _dot(line, line, columns) + 1e-60
    variances = traces / counts[one] + 1e-4 * apart, other_traces / counts[other] + 1e-4 * apart
    out[0], out[1], out[2] = 1, log(apart / variances[0] + 0.01), log(apart / variances[1] + 0.01)
    out[3], out[4] = squash(log(variances[0])), squash(log(variances[1]))
    if min(counts[one], counts[other]) < FEWEST_MEMBERS:
        return

    variance = _parting_line(shapes, one, other, members.vectors)
    along, length = _dot(line, way, columns), np.sqrt(_dot(way, way, columns))
    if along < 1e-4 * np.sqrt(variance) * length or length == 0:
        return
    for row in range(columns):
        way[row] /= along
    for stop in range(STOPS):
        members.heights[0, stop] = members.heights[1, stop] = members.heights[2, stop] = 0
    small, small_reach = _add_side(sample, shapes, members, one, np.int64(0), out)
    large, large_reach = _add_side(sample, shapes, members, other, np.int64(1), out)
    _describe_valley(members.heights, min(counts[one], MOST_MEMBERS), sharpness, out)

    share, span = counts[one] / (counts[one] + counts[other]), (along / length) ** 2
    within = share * small * small + (1 - share) * large * large
    # What two Gaussians gain over one, for each point.
    gain = log(within + share * (1 - share)) / 2
    gain += share * log(share / small) + (1 - share) * log((1 - share) / large)
    out[5], out[6], out[7] = 1, squash(-2 * log(small + large)), squash(log(small / large))
    out[19] = squash((1 - small_reach - large_reach) / (small + large))
    out[20] = squash(log(within * span / variance + 1e-3))
    out[21], out[22] = np.sqrt(span / apart), squash(3 * gain / share)
    out[23] = squash(log(small * small * span / variances[0] + 1e-3))
    out[24] = squash(log(large * large * span / variances[1] + 1e-3))

    own = theirs = shared = 1e-100
    for row in range(columns):
        for column in range(columns):
            own += first[row, column] * first[row, column]
            theirs += second[row, column] * second[row, column]
            shared += first[row, column] * second[row, column]
    out[25] = log(traces * traces / own + 0.1)
    out[26] = log(other_traces * other_traces / theirs + 0.1)
    out[27] = shared / (np.sqrt(own) * np.sqrt(theirs))
