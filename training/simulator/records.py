"""Tables of amounts, counts, flags and categories, as TablePreparer hands them on."""

import numpy as np
from numpy.random import Generator

from gpuclust.tables import TablePreparer
from training.simulator.blobs import blobs
from training.simulator.sampling import Labelled, between, count_between, rotation

_WORDS = np.array(["red", "green", "blue", "grey", "pink"])


def records(rng: Generator, rows: int, count: int = 0) -> Labelled:
    """Each column sees a few hidden factors through noise of its own."""
    hidden, count = count_between(rng, 1, 7), count or count_between(rng, 2, min(7, rows / 50))
    factors, labels = blobs(rng, rows, count, hidden, apart=0.85 + rng.exponential(0.4))
    factors /= np.mean([factors[labels == label].std(axis=0).mean() for label in range(count)])
    discrete = rng.choice([0, rng.uniform(0, 0.6), rng.uniform(0.6, 1.1), rng.uniform(0.7, 1.1)])
    columns = hidden + count_between(rng, 2, 20) + int(discrete * (4 + 2 * count))
    loadings = rotation(rng, columns)[:hidden] * (columns / hidden) ** 0.5
    leanings = rng.normal(factors @ loadings, between(rng, 0.3, 1.5))
    leanings = (leanings - leanings.mean(axis=0)) / leanings.std(axis=0)

    long_tailed, table = rng.choice([0, rng.random(), 1]), {}
    for place, values in enumerate(leanings.T):
        if rng.random() < discrete:
            values = _levels(rng, values)
        elif rng.random() < long_tailed:
            values = _amounts(rng, values)
        else:
            values = values * between(rng, 0.1, 100)
        table["".join(chr(ord("a") + digit) for digit in divmod(place, 26)) + "q"] = values
    return Labelled(np.asarray(TablePreparer(list(table)).fit_transform(table), float), labels)


def _levels(rng: Generator, values: np.ndarray) -> np.ndarray:
    """A small count, a flag, a rating or a category."""
    if rng.random() < 0.15:
        return rng.poisson(between(rng, 0.3, 3) * np.exp(0.6 * values.clip(-3, 3)))
    count = rng.choice([2, 2, 2, 3, 4, 5])
    shares = (np.arange(1, count) + rng.uniform(-0.8, 0.8)) / count
    levels = np.digitize(values, np.quantile(values, shares))
    return _WORDS[levels] if rng.random() < 0.4 else levels


def _amounts(rng: Generator, values: np.ndarray) -> np.ndarray:
    """Some have many zeros."""
    amounts = np.exp(rng.uniform(0.4, 1.5) * values.clip(-4, 4))
    floor = np.quantile(amounts, rng.choice([0, 0, rng.uniform(0, 0.3)]))
    return np.maximum(amounts - floor, 0) * between(rng, 1, 1000)
