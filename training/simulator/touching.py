"""Clusters that only a dip in density parts."""

import numpy as np
from numpy.random import Generator

from training.simulator.curves import path
from training.simulator.sampling import (
    Labelled,
    between,
    count_between,
    draw_sizes,
    rotation,
    search_tree,
    unit_rows,
)


def species(rng: Generator, rows: int) -> Labelled:
    """Kinds that vary alike, mostly in size, and may have two sexes that do not count as kinds."""
    columns = count_between(rng, 3, 16)
    count = 1 if rng.random() < 0.12 else count_between(rng, 2, min(7, rows / 25))
    labels = np.repeat(np.arange(count), draw_sizes(rng, count, rows, 25))
    apart, centres = rng.uniform(3.2, 5.5), np.zeros((1, columns))
    while len(centres) < count:
        distance = apart * (between(rng, 1, 3) if rng.random() < 0.4 else 1.01)
        way = unit_rows(rng.normal(size=columns) / np.arange(1, columns + 1) ** 0.5)
        if (
            np.linalg.norm((centre := rng.choice(centres) + distance * way) - centres, axis=1).min()
            > apart
        ):
            centres = np.vstack([centres, centre])

    offsets = rng.normal(size=(len(labels), columns))
    sexes = rng.choice([0, rng.uniform(0.5, 1.3)]) * rng.choice([-1, 1], len(labels))
    offsets[:, 0] = (offsets[:, 0] + sexes) / np.sqrt(1 + sexes**2)
    offsets *= rng.lognormal(0, rng.uniform(0, 0.25), (count, columns))[labels]
    scales = np.append(between(rng, 1.2, 4), np.sort(rng.uniform(0.4, 1, columns - 1))[::-1])
    values = (centres[labels] + offsets) * scales @ rotation(rng, columns)
    values = np.exp(values / values.std() * between(rng, 0.03, 0.3))
    return Labelled(values / values.std(axis=0) ** rng.choice([0, 1, 1]), labels)


def mounds(rng: Generator, rows: int) -> Labelled:
    """Ridges and hills in the plane whose slopes meet. A hill often lies in a ridge's bend."""
    count, power = count_between(rng, 2, min(7, rows / 70)), rng.uniform(2, 4)
    # Midway between two crests, the density is this share of theirs.
    reach = (2 * np.log(2 / between(rng, 0.06, 0.55))) ** (1 / power)
    crests, widths = list[np.ndarray](), list[float]()
    for _ in range(count):
        is_ridge = rng.random() < 0.5
        crest = path(rng)[::4] * (between(rng, 5, 16) if is_ridge else between(rng, 0.01, 2))
        widths.append(rng.lognormal(0, 0.2) * (1 if is_ridge else between(rng, 1, 2)))
        crest = (crest - crest.mean(axis=0)) @ rotation(rng, 2)
        needed = reach * (np.array(widths[:-1]) + widths[-1])
        crests.append(_moved_clear(rng, crest, crests, needed) if crests else crest)

    low, high = np.min(crests, axis=(0, 1)) - 8, np.max(crests, axis=(0, 1)) + 8
    places = rng.uniform(low, high, (12 * rows + 2000, 2))
    distances = np.array([search_tree(crest).query(places)[0] for crest in crests]).T
    heights = np.exp(-((distances / widths) ** power) / 2) * rng.lognormal(0, 0.3, count)
    kept = np.argsort(rng.random(len(places)) / (heights.sum(axis=1) + 1e-30))
    kept = kept[: int(min(rows, heights.sum() / heights.max()))]
    labels = np.unique(heights[kept].argmax(axis=1), return_inverse=True)[1]
    return Labelled(_evened(places[kept], rng.choice([0, 0, 2, 6])), labels)


def _moved_clear(
    rng: Generator, crest: np.ndarray, others: list[np.ndarray], needed: np.ndarray
) -> np.ndarray:
    start, way = others[rng.integers(len(others))].mean(axis=0), rotation(rng, 2)[0]
    tried = crest + start + np.arange(0, 60, 0.15)[:, None, None] * way
    gaps = np.array([search_tree(other).query(tried[:, ::3])[0].min(axis=1) for other in others]).T
    return tried[np.append(np.all(gaps[:-1] >= needed, axis=1), True).argmax()]


def _evened(rows: np.ndarray, rounds: int) -> np.ndarray:
    """As if placed by hand: each row backs away from any that is much nearer than its usual."""
    for _ in range(rounds):
        distances, near = search_tree(rows).query(rows, [2, 7])
        push = np.maximum(0.55 * distances[:, 1] / distances[:, 0] - 1, 0) * 0.4
        rows = rows + push[:, None] * (rows - rows[near[:, 0]])
    return rows
