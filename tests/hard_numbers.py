"""Numeric inputs that break neighbour searches, each for any number of rows and columns."""

import numpy as np


def _gaussian(random, shape):
    return random.normal(size=shape)


def _decimals(random, shape):
    return np.round(random.normal(size=shape) * 0.4, 1)


def _lattice(random, shape):
    side = max(2, round(shape[0] ** (1 / shape[1])))
    return random.integers(0, side, shape).astype(np.float32)


def _far_from_origin(random, shape):
    return (4e6 + random.uniform(0, 20, shape)).astype(np.float32)


def _tight_groups_far_apart(random, shape):
    offsets = random.choice([-1e4, 1e4], (shape[0], 1))
    return (offsets + random.normal(size=shape) * 1e-2).astype(np.float32)


def _finer_than_float32(random, shape):
    return random.choice([0, 1e9], (shape[0], 1)) + random.normal(size=shape) * 1e-4


def _one_far_row(random, shape):
    rows = random.normal(size=shape)
    rows[shape[0] // 2] = 1e60
    return rows


def _mostly_equal(random, shape):
    rows = random.normal(size=shape)
    rows[random.random(shape[0]) < 0.7] = rows[0]
    return rows


def _times(factor):
    return lambda random, shape: (random.normal(size=shape) * factor).astype(np.float32)


_KINDS = {
    "gaussian": _gaussian,
    "decimals": _decimals,
    "lattice": _lattice,
    "far_from_origin": _far_from_origin,
    "tight_groups_far_apart": _tight_groups_far_apart,
    "finer_than_float32": _finer_than_float32,
    "one_far_row": _one_far_row,
    "mostly_equal": _mostly_equal,
    "tiny": _times(1e-25),
    "huge": _times(1e25),
}
KINDS = list(_KINDS)


def hard_rows(kind, rows, columns, seed=0):
    return _KINDS[kind](np.random.default_rng(seed), (rows, columns))
