"""What real data add to their clusters: copies, trails, clutter, rounding and weights."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from training.simulator.sampling import (
    NOISE,
    Labelled,
    between,
    count_between,
    search_tree,
    spacing,
)


def clumped(rng: Generator, data: Labelled) -> Labelled:
    """Some rows get loose copies, as when one subject is measured twice."""
    (size, columns), rows = data.rows.shape, data.rows
    originals = rng.choice(size, max(1, int(size * between(rng, 0.03, 0.5))), replace=False)
    fifth = search_tree(rows[:, :6]).query(rows[originals, :6], [5])[1][:, 0]
    radii = np.linalg.norm(rows[originals] - rows[fifth], axis=1, keepdims=True)
    # More copies of one row would be a cluster.
    parents = rng.integers(len(originals), size=int(len(originals) * between(rng, 1, 3)))
    looseness = between(rng, 0.05, 0.9) * rng.lognormal(0, 0.5, (len(parents), 1))
    looseness = looseness * rng.lognormal(0, rng.choice([0, 0.8]), (len(radii), columns))[parents]
    spreads = np.minimum(looseness, 1) * radii[parents] / columns**0.5
    copied = originals[parents]
    return data.extended(rng.normal(rows[copied], spreads), data.labels[copied])


def bridged(rng: Generator, data: Labelled) -> Labelled:
    """Thin trails of rows run from cluster to cluster. They belong to the nearer end."""
    rows, labels = data
    for _ in range(int(between(rng, 1, min(labels.max(), 12) + 2))):
        label = rng.choice(labels)
        own, others = rows[labels == label], np.flatnonzero(labels != label)
        end = others[np.linalg.norm(rows[others] - rng.choice(own), axis=1).argmin()]
        start, step = own[np.linalg.norm(own - rows[end], axis=1).argmin()], spacing(own) + 1e-12
        way = rows[end] - start
        done = rng.random(int(min(np.linalg.norm(way) / step * between(rng, 1, 5), len(own) / 12)))
        trail = rng.normal(start + np.outer(done, way), step * between(rng, 0.05, 0.7))
        data = data.extended(trail, np.where(done < 0.5, label, labels[end]))
    return data


def cluttered(rng: Generator, data: Labelled) -> Labelled:
    """Adds a background or a few strays. Those that fall within a cluster belong to it."""
    (size, columns), rows = data.rows.shape, data.rows
    if rng.random() < 0.4:
        margin, share = between(rng, 0.1, 4 if size > 50 else 30), between(rng, 0.002, 0.02)
    else:
        margin, share = rng.choice([0.02, between(rng, 0.05, 1)]), between(rng, 0.02, 0.4)
    margin *= np.ptp(rows, axis=0).mean()
    if columns <= 3 and size > 300 and rng.random() < 0.45:
        margin = between(rng, 0.01, 0.4) * np.ptp(rows, axis=0).mean()
        density = _least_density(data) / between(rng, 5, 60)
        share = np.clip(density * np.prod(np.ptp(rows, axis=0) + 2 * margin) / size, 0.01, 1.8)
    shape = max(1, int(size * share)), columns
    clutter = rng.uniform(rows.min(axis=0) - margin, rows.max(axis=0) + margin, shape)

    # A cluster's extent is read from a sample, so that it does not depend on the number of rows.
    sample = rng.permutation(size)[: 20_000 if columns <= 3 else 3000]
    tree = search_tree(rows[sample])
    gaps, nearest = tree.query(clutter, eps=0.5 * (columns > 3))
    hosts, nearest = np.unique(nearest, return_inverse=True)
    radii = tree.query(rows[sample[hosts]], [min(4, size)])[0][nearest, 0]
    radii = np.minimum(radii, 2.5 * np.median(radii)) * (1 + 0.3 * (columns > 3))
    labels = data.labels[sample[hosts]][nearest]
    is_large = np.bincount(data.labels[sample] + 1)[labels + 1] > 4
    return data.extended(clutter, np.where((gaps < radii) & is_large, labels, NOISE))


def _least_density(data: Labelled) -> float:
    """The median density of the sparsest cluster, in up to three columns."""
    (size, columns), step = data.rows.shape, 1 + len(data.rows) // 2000
    radii = search_tree(data.rows).query(data.rows[::step], [min(9, size)])[0][:, 0]
    radius = max(ndimage.median(radii, data.labels[::step], np.unique(data.labels[::step])))
    return 8 / ((2, np.pi, 4.2)[columns - 1] * radius**columns + 1e-30)


def widened(rng: Generator, data: Labelled) -> Labelled:
    """Adds columns that say nothing."""
    spread = min(
        data.rows[data.labels == label].std(axis=0).min() for label in rng.choice(data.labels, 4)
    )
    more = count_between(rng, 1, 40 if len(data.rows) < 6000 else 4)
    scales = spread * between(rng, 0.01, 1) * rng.lognormal(0, rng.choice([0, 0.5]), more)
    return Labelled(np.c_[data.rows, rng.normal(0, scales, (len(data.rows), more))], data.labels)


def lopsided(rng: Generator, data: Labelled) -> Labelled:
    """Columns in units that dwarf each other, and some with a long tail."""
    rows = (data.rows - data.rows.mean(axis=0)) / (data.rows.std(axis=0) + 1e-12)
    skews = rng.uniform(0.01, 0.9, rows.shape[1]) * (rng.random(rows.shape[1]) < 0.6) + 1e-3
    rows = np.expm1(np.clip(rows, -5, 5) * skews) / skews
    return Labelled(rows * rng.lognormal(0, rng.uniform(0, 4), rows.shape[1]), data.labels)


def thinned(rng: Generator, data: Labelled) -> Labelled:
    """So few rows that the clusters may not show."""
    kept = rng.permutation(len(data.rows))[: count_between(rng, 5, 50)]
    labels = data.labels[kept]
    is_alone = np.bincount(labels + 1)[labels + 1] == 1
    return (
        data if (is_alone | (labels == NOISE)).mean() > 0.3 else Labelled(data.rows[kept], labels)
    )


def rounded(rng: Generator, data: Labelled, most_gaps: float = 6) -> Labelled:
    """Some or all columns keep only whole steps, which are smaller than the clusters."""
    rows, labels = data
    spreads = [rows[labels == label].std(axis=0) for label in rng.choice(labels, 5)]
    least_gap = most_gaps * spacing(rows[:: 1 + len(rows) // 1500, :8])
    steps = np.minimum(np.median(spreads, axis=0) * between(rng, 0.05, 0.6), least_gap) + 1e-9
    is_rounded = rng.random(rows.shape[1]) < rng.choice([0.5, 1, 1])
    return Labelled(np.where(is_rounded, (rows / steps).round() * steps, rows), labels)


def rounded_finely(rng: Generator, data: Labelled) -> Labelled:
    """For shapes that only a thin gap parts."""
    return rounded(rng, data, 0.8)


def draw_weights(rng: Generator, size: int) -> np.ndarray:
    """A survey's, or counts of repeats. They say nothing of the clusters."""
    if rng.random() < 0.6:
        return rng.lognormal(0, rng.uniform(0.2, 1.2), size) * between(rng, 0.1, 1000)
    return np.minimum(rng.zipf(rng.uniform(2, 3.5), size), 200).astype(float)
