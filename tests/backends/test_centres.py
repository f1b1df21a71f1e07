"""The primitives of k-means against their definitions."""

import math
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpuclust.backends import Coordinates
from gpuclust.backends.cpu.centres import key_term
from gpuclust.methods.kmeans.rows import Rows
from gpuclust.methods.kmeans.sums import Digits


def literal_squared(first, second):
    total = np.zeros((len(first), len(second)))
    for column in range(first.shape[1]):
        total += (first[:, column, None] - second[:, column]) ** 2
    return total


@pytest.mark.parametrize(("k", "dtype"), [(1, np.float64), (11, np.float32), (16, np.float64)])
def test_two_nearest_has_the_deciding_distances_and_the_first_of_a_tie(backend, k, dtype):
    X = np.random.default_rng(k).normal(size=(101, 5)).round(1).astype(dtype)
    centres = X[np.arange(k) % 7].astype(np.float64)
    xp, chosen = backend.xp, np.arange(100, 0, -3, dtype=np.int32)
    points = Coordinates(xp.to_device(X), xp.to_device(chosen))
    labels, first, second = map(
        xp.to_host, backend.centres.two_nearest(points, xp.to_device(centres))
    )
    squared = literal_squared(X[chosen].astype(np.float64), centres)
    ordered = np.sort(np.column_stack([squared, np.full(len(chosen), np.inf)]))
    assert_array_equal(labels, squared.argmin(axis=1))
    assert_array_equal(np.column_stack([first, second]), ordered[:, :2])


def test_a_survey_finds_keys_and_the_ends_of_the_bits(backend):
    X = np.array([[0, 0], [-0.0, 0], [6, -20], [-20, 6], [6, 20], [0.75, 4], [5e-324, 1e300]])
    points = Coordinates.of(backend.xp, backend.xp.to_device(X))
    keys, largest, finest = map(backend.xp.to_host, backend.centres.survey(points))
    terms = np.where(X == 0, 0, key_term(X.view(np.uint64), np.arange(2, dtype=np.uint64)))
    assert_array_equal(keys, (terms.sum(axis=1) >> 1).astype(np.int64))
    assert keys[0] == keys[1]
    assert len(set(keys)) == len(X) - 1
    assert largest.tolist() == [0, 0, 20, 20, 20, 4, 1e300]
    assert finest.tolist() == [math.inf, math.inf, 2, 2, 2, 0.25, 5e-324]


def test_sums_are_exact_and_means_are_right_to_the_last_place(backend):
    random, xp = np.random.default_rng(0), backend.xp
    X = random.normal(size=(90, 3)) * [1, 1e-9, 1e20]
    labels, weights = np.arange(90, dtype=np.int32) % 3, random.integers(1, 2**30, 90)
    X[labels == 2] = X[2]
    rows = Rows.of(backend, xp.to_device(X), xp.to_device(weights))
    _, largest, finest = map(xp.to_host, rows.survey())
    digits = Digits.spanning(largest.max(), finest.min(), int(weights.sum()))
    totals = rows.totals(xp.arange(90), xp.to_device(labels), rows.weights, 4, digits)
    means = totals.means(digits)
    for (cluster, column), mean in np.ndenumerate(means[:3]):
        own = labels == cluster
        exact = sum(Fraction(x) * int(w) for x, w in zip(X[own, column], weights[own], strict=True))
        places = enumerate(totals.sums[cluster, :, column].tolist(), 1)
        found = sum(Fraction(total, 2 ** (digits.bits * place)) for place, total in places)
        assert found == exact * Fraction(digits.scale)
        assert abs(mean - exact / int(weights[own].sum())) <= np.spacing(abs(mean))
    assert_array_equal(means[2:], [X[2], [0, 0, 0]])
