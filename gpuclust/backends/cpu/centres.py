"""The CPU's primitives of k-means."""

import numpy as np
from numba.extending import register_jitable

from gpuclust.backends.centre_protocol import COLUMN_STEP, MIXER, Survey, TwoNearest
from gpuclust.backends.coordinates import Coordinates
from gpuclust.backends.cpu import lanes
from gpuclust.backends.cpu.jit import compiled, inlined, read_only
from gpuclust.backends.cpu.prefetch import row_ahead
from gpuclust.backends.cpu.widening import Stored, prefetch_point, widen

# Points that meet a centre together. Their four AVX2 sums hide the latency of an addition.
TILE = 16

_HALF = np.uint64(32)
_ONE = np.uint64(1)
_FRACTION = np.uint64(2**52 - 1)


class CpuCentres:
    """Implements `CentrePrimitives`."""

    def survey(self, points: Coordinates) -> Survey:
        survey = Survey(np.empty(len(points), np.int64), *np.empty((2, len(points))))
        _survey(Stored.of(points), np.empty(points.columns), survey)
        return survey

    def two_nearest(self, points: Coordinates, centres: np.ndarray) -> TwoNearest:
        results = np.empty((3, len(points) + TILE))
        scratch = np.empty(points.columns), np.zeros((points.columns, TILE))
        _two_nearest(Stored.of(points), read_only(centres), *scratch, results)
        labels, first, second = results[:, : len(points)]
        return TwoNearest(labels.astype(np.int32), first, second)

    def add_digits(
        self,
        points: Coordinates,
        labels: np.ndarray,
        weights: np.ndarray,
        scale: float,
        base: float,
        sums: np.ndarray,
    ) -> None:
        terms = read_only(labels), read_only(weights), scale, base
        _add_digits(Stored.of(points), *terms, np.empty(points.columns), sums)


@register_jitable
def key_term(bits: np.ndarray, column: np.ndarray) -> np.ndarray:
    """What one value adds to its point's key. It takes uint64 numbers, or arrays of them."""
    bits = bits + (column + _ONE) * COLUMN_STEP
    bits = (bits ^ bits >> _HALF) * MIXER
    bits = (bits ^ bits >> _HALF) * MIXER
    return bits ^ bits >> _HALF


@inlined
def _lowest_bit_value(magnitude: float) -> float:
    bits = np.float64(magnitude).view(np.uint64)
    if bits & _FRACTION == 0:
        return magnitude
    return magnitude - np.uint64(bits & (bits - _ONE)).view(np.float64)


@compiled
def _survey(points: Stored, wide: np.ndarray, survey: Survey) -> None:
    for point in range(len(survey.keys)):
        widen(points, point, wide)
        key = np.uint64(0)
        largest = 0.0
        finest = np.inf
        for column in range(len(wide)):
            if wide[column] != 0:
                key += key_term(np.float64(wide[column]).view(np.uint64), np.uint64(column))
                largest = max(largest, abs(wide[column]))
                finest = min(finest, _lowest_bit_value(abs(wide[column])))
        survey.keys[point] = key >> _ONE
        survey.largest[point] = largest
        survey.finest[point] = finest


@inlined
def _measure_tile(tile: np.ndarray, centre: np.ndarray) -> lanes.Lanes:
    difference = lanes.subtract(lanes.load(tile, 0, TILE), centre[0])
    total = lanes.multiply(difference, difference)
    for column in range(1, len(centre)):
        difference = lanes.subtract(lanes.load(tile, column * TILE, TILE), centre[column])
        total = lanes.add(total, lanes.multiply(difference, difference))
    return total


@compiled
def _two_nearest(
    points: Stored, centres: np.ndarray, wide: np.ndarray, tile: np.ndarray, results: np.ndarray
) -> None:
    """The rows of `results` are those of TwoNearest, with room for a last whole tile."""
    count = len(points.rows)
    for start in range(0, count, TILE):
        for lane in range(min(TILE, count - start)):
            prefetch_point(points, row_ahead(start + lane, count))
            widen(points, start + lane, wide)
            for column in range(len(wide)):
                tile[column, lane] = wide[column]
        first = _measure_tile(tile, centres[0])
        labels = lanes.multiply(first, 0.0)
        second = lanes.add(labels, np.inf)
        for centre in range(1, len(centres)):
            squared = _measure_tile(tile, centres[centre])
            labels = lanes.where_below(squared, first, centre, labels)
            second = lanes.minimum(second, lanes.maximum(first, squared))
            first = lanes.minimum(first, squared)
        lanes.store(results[0], start, labels)
        lanes.store(results[1], start, first)
        lanes.store(results[2], start, second)


@compiled
def _add_digits(
    points: Stored,
    labels: np.ndarray,
    weights: np.ndarray,
    scale: float,
    base: float,
    wide: np.ndarray,
    sums: np.ndarray,
) -> None:
    for point in range(len(labels)):
        prefetch_point(points, row_ahead(point, len(labels)))
        widen(points, point, wide)
        own, weight = sums[np.uint32(labels[point])], weights[point]
        for column in range(len(wide)):
            rest = wide[column] * scale
            for place in range(len(own)):
                rest *= base
                digit = np.int64(rest)
                rest -= digit
                own[place, column] += digit * weight
