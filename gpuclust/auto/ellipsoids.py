"""A second opinion on the points at a border, from the ellipsoids that fit the two clusters.

A few neighbours place a border between overlapping clusters roughly, and all their points place it
well. The network is told how often the ellipsoids go against sure points, as they do for curves.
"""

from typing import NamedTuple

import numpy as np

from gpuclust.auto.networks import Network
from gpuclust.auto.scalars import chances, log, logs, squashed
from gpuclust.auto.settle import Settled
from gpuclust.auto.shapes import Shapes
from gpuclust.backends import Array, Arrays
from gpuclust.backends.cpu.jit import compiled, helper

# A point whose chance of belonging to its rival is lower stays. Under SURE_DOUBT it is a witness.
LEAST_DOUBT = 0.0025
SURE_DOUBT = 0.075

# A cluster's shape leans on the pair's as if that had so many points for each column: a little, and
# entirely.
LEANINGS = (3.0, 1000.0)

# Tails are as heavy as Student's with this many degrees of freedom.
FREEDOM = 12.0


class Doubtful(NamedTuple):
    places: np.ndarray
    """In the sample."""

    features: np.ndarray


def reconsider(
    xp: Arrays,
    settled: Settled,
    labels: np.ndarray,
    positions: Array,
    coordinates: np.ndarray,
    network: Network,
) -> None:
    """Changes `settled`. `labels` are the pieces', and the other arrays are the sample's."""
    if not can_reconsider(len(settled.pieces), coordinates) or labels.max() == 0:
        return
    sampled = Settled(*(xp.to_host(xp.take(part, positions)) for part in settled))
    places, features = describe_doubtful(sampled, labels, coordinates)
    if len(places) == 0:
        return
    odds, own, rivals = network(features)[:, 0], sampled.pieces[places], sampled.rivals[places]
    positions = xp.take(positions, xp.to_device(places))
    xp.put(settled.pieces, positions, xp.to_device(np.where(odds > 0, rivals, own)))
    xp.put(settled.rivals, positions, xp.to_device(np.where(odds > 0, own, rivals)))
    xp.put(settled.doubts, positions, xp.to_device(chances(np, -abs(odds)).astype(np.float32)))


def can_reconsider(count: int, coordinates: np.ndarray) -> bool:
    """Only if the sample has all the points. More have enough neighbours along each border."""
    return len(coordinates) == count and coordinates.size > 0


def describe_doubtful(sampled: Settled, labels: np.ndarray, coordinates: np.ndarray) -> Doubtful:
    """The first feature is the logarithm of the odds that the neighbours give."""
    is_kept, count = ~sampled.is_noise, int(labels.max()) + 1
    own, rivals = labels[sampled.pieces], labels[sampled.rivals]
    shapes = Shapes.of(coordinates[is_kept], own[is_kept], count)
    keys = np.minimum(own, rivals).astype(np.int64) * count + np.maximum(own, rivals)
    is_asked = is_kept & (own != rivals) & (shapes.slots[rivals] >= 0)
    is_asked &= np.isin(keys, keys[is_asked & (sampled.doubts >= LEAST_DOUBT)])
    places = np.flatnonzero(is_asked)
    places = places[np.argsort(keys[places], kind="stable")]
    pairs, sizes = np.unique(keys[places], return_inverse=True, return_counts=True)[1:]

    slots, columns = shapes.slots[np.c_[own[places], rivals[places]]], coordinates.shape[1]
    ratios, room = np.zeros((len(LEANINGS), len(places))), np.empty((columns + 1, columns))
    _compare(coordinates[places], slots, np.append(0, np.cumsum(sizes)), shapes, room, ratios)

    doubts = sampled.doubts[places].astype(np.float64)
    is_sure = doubts < SURE_DOUBT
    features = [logs((doubts + 1e-9) / (1 - doubts)), *logs(shapes.counts[slots]).T]
    for ratio in squashed(ratios):
        against = np.bincount(pairs, is_sure & (ratio > 0)) + 0.1
        features += [ratio, logs(against / (np.bincount(pairs, is_sure) + 2))[pairs]]
        features.append((np.bincount(pairs, ratio) / sizes)[pairs])
    is_doubtful = doubts >= LEAST_DOUBT
    return Doubtful(places[is_doubtful], np.column_stack(features)[is_doubtful].astype(np.float32))


@helper
def _factor(shapes: Shapes, slot: int, other: int, leaning: float, lower: np.ndarray) -> float:
    """Cholesky's factor of a cluster's covariance. Returns the logarithm of its determinant."""
    own, theirs, columns = shapes.scatters[slot], shapes.scatters[other], lower.shape[1]
    both, total = shapes.counts[slot] + shapes.counts[other], shapes.counts[slot] + leaning
    ridge, volume = 1e-9, 0.0
    for row in range(columns):
        ridge += (own[row, row] + theirs[row, row]) / (both * columns) * (0.01 + columns / both)
    for row in range(columns):
        for column in range(row + 1):
            pooled = (own[row, column] + theirs[row, column]) / both + ridge * (row == column)
            rest = (own[row, column] + leaning * pooled) / total
            for earlier in range(column):
                rest -= lower[row, earlier] * lower[column, earlier]
            lower[row, column] = np.sqrt(rest) if row == column else rest / lower[column, column]
        volume += log(lower[row, row])
    return volume


@compiled
def _compare(
    points: np.ndarray,
    slots: np.ndarray,
    starts: np.ndarray,
    shapes: Shapes,
    room: np.ndarray,
    ratios: np.ndarray,
) -> None:
    """Adds the logarithm of each point's density under its rival, less that under its own."""
    columns = points.shape[1]
    solved = room[columns]
    for job in range(2 * len(LEANINGS) * (len(starts) - 1)):
        side, kind, pair = job % 2, job // 2 % len(LEANINGS), job // (2 * len(LEANINGS))
        slot, leaning = slots[starts[pair], side], LEANINGS[kind] * (columns + 2)
        size = shapes.counts[slot]
        height = log(size) - _factor(shapes, slot, slots[starts[pair], 1 - side], leaning, room)
        for point in range(starts[pair], starts[pair + 1]):
            squared = 0.0
            for row in range(columns):
                rest = points[point, row] - shapes.means[slot, row]
                for column in range(row):
                    rest -= room[row, column] * solved[column]
                solved[row] = rest / room[row, row]
                squared += solved[row] * solved[row]
            is_own = slots[point, 0] == slot
            if is_own and size > 2:  # As if the point had been left out.
                growth = size / (size - 1)
                squared *= growth * growth / max(1 - squared * growth / (size + leaning), 0.05)
            density = height - (FREEDOM + columns) / 2 * log(1 + squared / FREEDOM)
            ratios[kind, point] += -density if is_own else density
