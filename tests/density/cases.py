"""Seeded data sets, each with its true labels."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpuclust import MSTDC, RNNLDH, AutoCluster

ESTIMATORS = pytest.mark.parametrize("estimator", [AutoCluster, RNNLDH, MSTDC])


def stack(*parts):
    return np.vstack(parts), np.repeat(np.arange(len(parts)), [len(part) for part in parts])


def blobs(sizes=(200, 150, 100), columns=2, apart=12, seed=0):
    """Unit Gaussians along the first axis."""
    rng = np.random.default_rng(seed)
    step = apart * np.eye(columns)[0]
    return stack(*(rng.normal(size=(size, columns)) + step * i for i, size in enumerate(sizes)))


def topics(count, size, columns=24, apart=6, seed=0):
    """Unit Gaussians in many dimensions, all `apart` from each other, so that they overlap."""
    rng = np.random.default_rng(seed)
    centres = np.eye(columns)[:count] * apart / np.sqrt(2)
    return stack(*(rng.normal(size=(size, columns)) + centre for centre in centres))


def linked_rings(size=500, seed=0):
    rng = np.random.default_rng(seed)
    first, second = rng.uniform(0, 2 * np.pi, (2, size))
    X, y = stack(
        np.column_stack([np.cos(first), np.sin(first), np.zeros(size)]),
        np.column_stack([1 + np.cos(second), np.zeros(size), np.sin(second)]),
    )
    return X + rng.normal(0, 0.01, X.shape), y


def with_background(X, y, share=0.05, seed=0):
    rng = np.random.default_rng(seed)
    extra = rng.uniform(X.min(axis=0) - 6, X.max(axis=0) + 6, (int(share * len(X)), X.shape[1]))
    return np.vstack([X, extra]), np.concatenate([y, np.full(len(extra), -1)])


def assert_same_partition(labels, expected):
    assert_array_equal(labels == -1, expected == -1)
    assert len(set(zip(labels, expected, strict=True))) == len(set(labels)) == len(set(expected))
