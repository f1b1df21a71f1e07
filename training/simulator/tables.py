"""Tables as people collect them: measurements, answers to questions, and counts in cells."""

import numpy as np
from numpy.random import Generator
from scipy.special import ndtri

from training.simulator.blobs import blobs
from training.simulator.sampling import (
    Labelled,
    between,
    count_between,
    draw_sizes,
    rotation,
    unit_rows,
)


def measurements(rng: Generator, rows: int, count: int = 0) -> Labelled:
    """A few hidden factors, seen through skewed, noisy and idle columns."""
    hidden, count = count_between(rng, 2, 12), count or count_between(rng, 2, min(14, rows / 25))
    factors, labels = blobs(rng, rows, count, hidden, apart=0.85 + rng.exponential(0.35))
    members = [labels == label for label in range(count)]
    factors /= np.mean([factors[mask].std(axis=0).mean() for mask in members])
    for mask in members if rng.random() < 0.5 else []:
        phases = (factors[mask] - factors[mask].mean(axis=0)) @ rng.normal(size=(hidden, hidden))
        bends = np.sin(0.8 * phases / hidden**0.5 + rng.uniform(0, 6, hidden))
        factors[mask] += rng.uniform(0, 0.8) * bends @ rotation(rng, hidden)

    columns = hidden + count_between(rng, 1, 40) - 1
    values = rng.normal(factors @ rotation(rng, columns)[:hidden], between(rng, 0.05, 0.7))
    scales = values.std(axis=0)
    skews = rng.uniform(-0.6, 0.6, columns) * rng.choice([0, 0.5, 1]) + 1e-4
    values = np.expm1(np.clip((values - values.mean(axis=0)) / scales, -5, 5) * skews) / skews
    return Labelled(values * scales ** rng.choice([1, 0.5, 0.5, 0]), labels)


def answers(rng: Generator, rows: int, count: int = 0) -> Labelled:
    """Yes-or-no answers or ratings, from camps whose members also differ by degree."""
    count = count or count_between(rng, 2, min(7, rows / 60))
    levels, columns = rng.choice([2, 2, 3, 5, 7, 10]), count_between(rng, 10, 70)
    labels = np.repeat(np.arange(count), draw_sizes(rng, count, rows, 25))
    views = rng.normal(size=(count, columns)) * (rng.random(columns) < rng.uniform(0.5, 1.3))
    views = unit_rows(views - views.mean(axis=0) + 1e-9) * between(rng, 3, 9) * (count > 1)
    zeal = rng.normal(1, rng.uniform(0, 0.35), (len(labels), 1))
    traits = rng.normal(size=(len(labels), rng.integers(1, 5)))
    loadings = rng.normal(0, rng.uniform(0, 0.5), (traits.shape[1], columns))
    noise = rng.lognormal(0, rng.uniform(0, 0.4), (count, 1))[labels]
    leanings = rng.normal(views[labels] * zeal + traits @ loadings, noise)
    leanings = leanings / leanings.std(axis=0) + rng.normal(0, rng.uniform(0.1, 0.8), columns)
    values = np.digitize(leanings, ndtri(np.arange(1, levels) / levels)).astype(float)

    skipped = rng.choice([0, between(rng, 0.005, 0.08)]) * rng.exponential(size=(len(labels), 1))
    values[rng.random(values.shape) < skipped] = (levels - 1) / 2
    if rng.random() < 0.5:
        values /= values.std(axis=0) + 1e-9
    return Labelled(values, labels)


def cells(rng: Generator, rows: int, count: int = 0) -> Labelled:
    """Principal components of the logarithms of counts, in types that descend from each other."""
    genes, count = count_between(rng, 100, 260), count or count_between(rng, 2, min(25, rows / 40))
    labels = np.repeat(np.arange(count), draw_sizes(rng, count, min(rows, 4000), 12))
    effect, changed = between(rng, 0.9, 2.5), between(rng, 0.04, 0.3)

    def programmes(many: int) -> np.ndarray:
        return rng.normal(size=(many, genes)) * (rng.random((many, genes)) < changed)

    types = programmes(count) * effect * rng.lognormal(0, 0.35, (count, 1))
    for index in range(1, count):
        types[index] += types[rng.integers(index)] * rng.choice([0, 1, 1])
    states = rng.normal(size=(len(labels), 3)) @ programmes(3) * rng.uniform(0, 0.3)
    states += rng.normal(size=(len(labels), 1)) * programmes(count)[labels] * rng.uniform(0, 0.5)
    logs = rng.normal(0, 1, genes) + types[labels] + effect * states
    rates = np.exp(logs + between(rng, 0.15, 0.6) * rng.standard_normal(logs.shape, np.float32))
    rates /= rates.sum(axis=1, keepdims=True)
    doublets = np.flatnonzero(rng.random(len(labels)) < rng.choice([0, 0.01, 0.04]))
    rates[doublets] += rng.uniform(0.3, 1) * rates[rng.integers(len(labels), size=len(doublets))]

    depth = genes * between(rng, 0.7, 15)
    depths = depth * rng.lognormal(0, rng.uniform(0.1, 0.6), (len(labels), 1))
    counts = rng.poisson(rates * depths * rng.lognormal(0, 0.25, (count, 1))[labels])
    values = np.log1p(counts / (counts.sum(axis=1, keepdims=True) + 1) * depth).astype(np.float32)
    values -= values.mean(axis=0)
    if rng.random() < 0.5:
        values = np.clip(values / (values.std(axis=0) + 1e-6), -10, 10)
    axes = np.linalg.eigh(values.T @ values)[1][:, -rng.choice([10, 20, 30, 50]) :]
    return Labelled((values @ axes).astype(float), labels)
