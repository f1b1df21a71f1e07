"""Inputs whose answer nobody would dispute. In their labels, -1 is noise and -2 may be either."""

import numpy as np
from sklearn.datasets import make_moons, make_swiss_roll

from gpuclust.metrics import noise_aware_ari

EITHER = -2


def is_right(truth, found):
    """An ARI of 0.9, nine groups in ten recovered, and four noise rows in five marked."""
    if (truth == -1).any() and np.mean(found[truth == -1] == -1) < 0.8:
        return False
    truth, found = truth[truth >= 0], found[truth >= 0]
    if truth.max() == 0:
        return found.max() == 0 and np.mean(found == 0) >= 0.97
    shared = np.zeros((truth.max() + 1, found.max() + 2))
    np.add.at(shared, (truth, found + 1), 1)
    overlaps = shared / (shared.sum(axis=1)[:, None] + shared.sum(axis=0) - shared)
    recovered = np.mean(overlaps[:, 1:].max(axis=1) >= 0.7)
    return recovered >= 0.9 and noise_aware_ari(truth, found) >= 0.9


def around(rng, centres, sizes, spread=1.0):
    centres = np.asarray(centres, float).reshape(len(centres), -1)
    y = np.repeat(np.arange(len(centres)), sizes)
    return centres[y] + spread * rng.normal(size=(len(y), centres.shape[1])), y


def grid_of(count, step):
    return step * np.column_stack(np.divmod(np.arange(count), int(np.ceil(count**0.5))))


def with_strays(case, strays):
    return np.vstack([case[0], strays]), np.append(case[1], np.full(len(strays), -1))


def unsplit(X):
    return X, np.zeros(len(X), int)


def bursts(rng, count=40, seconds=400):
    starts = np.cumsum(rng.uniform(1, 9, count)) * 86_400
    y = np.repeat(np.arange(count), rng.integers(3, 50, count))
    return np.round(starts[y] + rng.exponential(seconds, len(y)))[:, None], y


def identities(rng):
    sizes = np.maximum(2, 120 / np.arange(1, 81) ** 0.9).astype(int)
    return around(rng, rng.normal(size=(80, 128)), sizes, 0.6)


def ages(rng, rows):
    y = rng.integers(3, size=rows)
    return np.column_stack([rng.normal(20 + 26 * y, 4), rng.normal(70 + 10 * y, 7)]), y


def spirals(rng, rows):
    y, turn = rng.integers(2, size=rows), 4 * np.pi * np.sqrt(rng.random(rows))
    arms = (turn + 3) * np.exp(1j * (turn + np.pi * y))
    return np.column_stack([arms.real, arms.imag]) + rng.normal(0, 0.06, (rows, 2)), y


def in_background(rng, rows, columns=2, n_strays=None):
    centres = np.pad(grid_of(4, 13), [(0, 0), (0, columns - 2)])
    X, y = around(rng, centres, rows * 9 // 40)
    shape = n_strays or rows // 10, columns
    strays = rng.uniform(centres.min(axis=0) - 12, centres.max(axis=0) + 12, shape)
    is_far = np.linalg.norm(strays[:, None] - centres, axis=2).min(axis=1) > 4 + columns**0.5
    return np.vstack([X, strays]), np.append(y, np.where(is_far, -1, EITHER))


def tracks(rng, rows=12_000):
    """Stays at a few places, some visited often, and journeys between them. In kilometres."""
    places = rng.normal(0, 20, (12, 2)) * rng.lognormal(size=(12, 1))
    parts, here = [], places[0]
    while sum(map(len, parts)) < rows:
        parts.append(here + np.cumsum(rng.normal(0, 0.004, (rng.integers(10, 200), 2)), axis=0))
        there = places[min(rng.geometric(0.25), 12) - 1]
        steps = np.repeat(rng.lognormal(0, 0.7, 10), rng.integers(5, 30))
        done = (np.cumsum(steps) / steps.sum())[:, None]
        bend = np.sin(np.pi * done) * rng.normal(0, 1 + 0.1 * np.linalg.norm(there - here), 2)
        parts.append(here + (there - here) * done + bend)
        here = there
    return np.vstack(parts).round(3)


def rounded_first(X, y):
    return np.column_stack([X[:, 0].round(), X[:, 1:]]), y


def thick_rings(rng, rows=6000):
    y = rng.integers(3, size=rows)
    rings = (1 + y + rng.normal(0, 0.07, rows)) * np.exp(2j * np.pi * rng.random(rows))
    return np.column_stack([rings.real, rings.imag, rng.normal(0, 0.04, (rows, 3))]), y


def stretched(rng):
    X, y = around(rng, [[0, 0], [12, 0], [24, 0]], [60, 120, 250])
    return X * [1, 5], y


def near_copies(rng):
    X, y = around(rng, grid_of(3, 12), 150)
    return X.repeat(4, axis=0) + rng.normal(0, 1e-3, (1800, 2)), y.repeat(4)


def prototypes(rng, rows=800):
    """Yes-or-no answers from four camps."""
    y = rng.integers(4, size=rows)
    return 1.0 * (rng.integers(2, size=(4, 50))[y] ^ (rng.random((rows, 50)) < 0.08)), y


def helix(rng):
    turn = rng.uniform(0, 20, 2500)
    return unsplit(rng.normal(np.column_stack([np.cos(turn), np.sin(turn), turn / 4]), 0.05))


def cross(rng):
    bar = rng.uniform([-5, -0.5], [5, 0.5], (3000, 2))
    return unsplit(np.vstack([bar[:1500], bar[1500:, ::-1]]))


def mostly_whole(rng):
    """One value in thirty has a decimal."""
    values = rng.normal(57, 2.2, 8000)
    written = np.where(np.arange(8000) % 30, values.round(), values.round(1))
    return unsplit(np.column_stack([written, rng.normal(0, 2, 8000)]))


CASES = {
    "helix": helix,
    "cross": cross,
    "rolled sheet": lambda rng: unsplit(
        make_swiss_roll(1500, noise=0.05, random_state=rng.integers(2**31))[0]
    ),
    "mostly whole": mostly_whole,
    "heavy background": lambda rng: in_background(rng, 2000, n_strays=1500),
    "camps": prototypes,
    "coin flips": lambda rng: unsplit(1.0 * rng.integers(2, size=(800, 30))),
    "long box": lambda rng: unsplit(rng.random((2500, 4)) * [10, 1, 1, 1]),
    "three fours": lambda rng: around(rng, [[0, 0], [50, 0], [0, 60]], 4),
    "ten and a stray": lambda rng: with_strays(around(rng, [[0, 0, 0]], 10), [[90, 90, 0]]),
    "three piles": lambda rng: around(rng, [[1, 1], [2, 1], [9, 4]], [300, 200, 40], 0),
    "one-hot patterns": lambda rng: around(rng, np.eye(30), 60, 0),
    "fifteen embeddings": lambda rng: around(rng, rng.normal(size=(5, 300)), 3, 0.6),
    "bursts in time": bursts,
    "many short bursts": lambda rng: bursts(rng, 200, 20),
    "listings": lambda rng: around(rng, rng.normal(size=(300, 12)), rng.integers(2, 15, 300), 0.03),
    "identities": identities,
    "rare types": lambda rng: around(rng, rng.normal(0, 1.5, (5, 30)), [900, 500, 200, 70, 25]),
    "off topic": lambda rng: with_strays(
        around(rng, rng.normal(size=(6, 150)), 120, 0.7), 1.3 * rng.normal(size=(20, 150))
    ),
    "500 of 30": lambda rng: around(rng, grid_of(500, 8), 30),
    "near copies": near_copies,
    "ages in years": lambda rng: rounded_first(*ages(rng, 10_000)),
    "rounded ages": lambda rng: ((case := ages(rng, 10_000))[0].round(), case[1]),
    "two modes": lambda rng: around(rng, [0, 5.5], 10_000),
    "touching": lambda rng: around(rng, grid_of(6, 5.5), 200),
    "touching in 30-D": lambda rng: around(rng, np.pad(grid_of(6, 5.5), [(0, 0), (0, 28)]), 200),
    "stretched": stretched,
    "moons": lambda rng: make_moons(1000, noise=0.05, random_state=rng.integers(2**31)),
    "spirals": lambda rng: spirals(rng, 20_000),
    "thick rings": thick_rings,
    "three strays": lambda rng: with_strays(
        around(rng, [[0, 0], [12, 0]], 500), [[6, 9], [-8, -5], [20, 6]]
    ),
    "background": lambda rng: in_background(rng, 2000),
    "background in 6-D": lambda rng: in_background(rng, 4000, 6),
    "one column": lambda rng: unsplit(rng.normal(size=(800, 1))),
    "uniform": lambda rng: unsplit(rng.random((3000, 3))),
    "large and uniform": lambda rng: unsplit(rng.random((50_000, 2))),
    "correlated": lambda rng: unsplit(rng.normal(size=(2000, 12)) @ rng.normal(size=(12, 12))),
    "cloud in 50-D": lambda rng: unsplit(rng.normal(size=(4000, 50))),
    "rounded": lambda rng: unsplit(rng.normal(0, 4, (20_000, 2)).round()),
    "skewed": lambda rng: unsplit(rng.lognormal(0, 0.5, (2000, 6))),
    "long tail": lambda rng: unsplit(
        np.column_stack([rng.lognormal(10.5, 0.6, 9000), rng.normal(40, 12, (9000, 2))])
    ),
}
