"""The steps of a fit: seed on a sample, improve on a better one, and finish on all the rows."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from gpuclust import progress
from gpuclust.backends import Array, Arrays, Backend
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.methods.kmeans.lloyd import IMPORTANCE_STEPS, Solution, by_cost, lloyd, measure
from gpuclust.methods.kmeans.sampling import Sample, dense, draw
from gpuclust.methods.kmeans.seeding import Seeder
from gpuclust.methods.kmeans.table import Notes, Table

# The rows in the first sample.
SAMPLED_PER_CENTRE = 32
FEWEST_SAMPLED = 1024

# The second is up to so many times as large. It gets dozens of steps, so it grows only while it is
# this small a share of the rows, or while so few values make those steps cheap.
MOST_GROWTH = 4
SAMPLED_SHARE = 1 / 16
CHEAP_VALUES = 1 << 16

# With fewer terms of distances in a step, the host is done before a GPU has been asked.
FEWEST_GPU_TERMS = 1 << 25

Start = str | Callable[[np.random.RandomState], np.ndarray]
"""Either "k-means++" or "random", or what gives the first centres."""


class Settings(NamedTuple):
    k: int
    start: Start
    runs: int
    most_steps: int

    tolerance: float
    """As a share of the columns' mean variance."""


def k_means(
    table: Table, backend: Backend, settings: Settings, random: np.random.RandomState
) -> Solution:
    """The best of the runs. `backend` is this process's, and works on the samples."""
    k, size = settings.k, max(FEWEST_SAMPLED, SAMPLED_PER_CENTRE * settings.k)
    best: Solution | None = None
    for _ in range(settings.runs):
        with progress.stage("Placing centres"):
            sample = draw(table, size, random.uniform())
            tolerance = settings.tolerance * _mean_variance(sample)
            if callable(settings.start):
                centres = settings.start(random)
            elif settings.start == "random":
                centres = _random_rows(sample, k, random)
            else:
                is_small = size * k * sample.rows.shape[1] < FEWEST_GPU_TERMS
                seeding = CpuBackend(backend.threads) if is_small else backend
                seeder_of = partial(Seeder, seeding, tolerance=tolerance, random=random)
                centres = _good_centres(table, sample, seeder_of, k, size, random.uniform())
        found = lloyd(table, centres, settings.most_steps, tolerance, random, "Moving centres")
        if best is None or found.cost < best.cost:
            best = found
    assert best is not None
    # The table's notes must be those of the best run.
    return best if best is found else measure(table, best.centres)._replace(steps=best.steps)


def _good_centres(
    table: Table,
    sample: Sample,
    seeder_of: Callable[[Sample], Seeder],
    k: int,
    size: int,
    offset: float,
) -> np.ndarray:
    """An even sample misses small groups. Its centres show where they are, for a second one."""
    seeder = seeder_of(sample)
    centres = seeder.seeded(k)
    if not sample.is_whole:
        rough = measure(table, seeder.settled(centres).centres)
        if rough.cost == 0:
            return rough.centres
        evenness = rough.sizes.mean() / np.maximum(rough.sizes, 1) * IMPORTANCE_STEPS
        importance = partial(_importance, rough.cost, np.ceil(evenness).astype(np.int64))
        wanted = max(SAMPLED_SHARE * sample.population, CHEAP_VALUES / centres.shape[1])
        size = int(np.clip(wanted, size, MOST_GROWTH * size))
        seeder = seeder_of(draw(table, size, offset, importance))
        centres = rough.centres
    return seeder.improved(centres)


def _importance(cost: float, evenness: np.ndarray, xp: Arrays, notes: Notes) -> Array:
    """Half of the sample goes by cost, and the other half to each cluster alike."""
    return by_cost(cost, xp, notes) + xp.take(xp.to_device(evenness), notes["labels"])


def _random_rows(sample: Sample, k: int, random: np.random.RandomState) -> np.ndarray:
    count, shares = len(sample.weights), sample.weights / sample.weights.sum()
    chosen = random.choice(count, min(k, count), replace=False, p=shares)
    return dense(sample.rows[np.resize(chosen, k)])


def _mean_variance(sample: Sample) -> float:
    rows: Any = sample.rows
    shares = (sample.weights / sample.weights.sum())[:, None]
    if sparse.issparse(rows):
        means = (rows * shares).sum(axis=0)
        return max(float(np.mean((rows * rows * shares).sum(axis=0) - means * means)), 0.0)
    offsets = rows - (rows * shares).sum(axis=0)
    return float(np.mean((offsets * offsets * shares).sum(axis=0)))
